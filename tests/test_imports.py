"""Imports run one way, from the estimators down to the mathematics."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src/samme"
# From the bottom up. A part imports only from itself and from rows before its own.
LAYERS = [
    ["_types", "_caching", "_extras", "_warnings"],
    ["_algorithm", "_layout", "_threads", "_unwrapping"],
    ["_data", "_statistics", "_trees"],
    ["_model", "_config"],
    ["_learners"],
    ["_selection"],
    ["_fit"],
    ["_base"],
    ["_boosters", "_classifiers"],
    ["_cv_classifiers"],
    ["__init__", "compat", "inspection", "dask"],
    ["export"],
]
HEIGHTS = {part: height for height, parts in enumerate(LAYERS) for part in parts}
FILES = [f for f in SOURCE.rglob("*") if f.suffix in (".py", ".pyi", ".pyx", ".pxd")]


def part_of(file):
    """Return the name of the top-level module or folder of samme that holds a file."""
    return file.relative_to(SOURCE).parts[0].split(".")[0]


def imports(file):
    """Return the names of the modules that a source file imports or cimports."""
    return re.findall(r"^\s*(?:from|c?import) ([\w.]+)", file.read_text("utf-8"), re.M)


@pytest.mark.parametrize("part", HEIGHTS)
def test_a_part_imports_only_what_lies_below_it(part):
    files = [file for file in FILES if part_of(file) == part]
    assert files
    for module in (module for file in files for module in imports(file)):
        package, *path = module.split(".")
        assert not (package == "sklearn" and "._" in module)
        if package == "samme":
            assert path[0] == part or HEIGHTS[path[0]] < HEIGHTS[part], module
            if (part, path[0]) == ("_trees", "_algorithm"):
                assert module == "samme._algorithm.table"


def test_every_part_has_a_layer():
    assert {part_of(file) for file in FILES} == set(HEIGHTS)
