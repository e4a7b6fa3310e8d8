name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        id: newer
        with:
          python-version: "3.13"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: .ci/run
        env:
          NEWER_PYTHON: ${{ steps.newer.outputs.python-path }}

  elsewhere:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - if: runner.os == 'macOS'
        # LightGBM, which the tutorial compares with, needs libomp.
        run: brew install libomp && python -m pip install ".[test]"
      - if: runner.os == 'Windows'
        # MSVC, and not the runner's MinGW.
        run: python -m pip install --config-settings=setup-args=--vsenv ".[test]"
      - run: python -m pytest -n auto
