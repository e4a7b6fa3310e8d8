"""The data that the benchmarks run on."""

import gzip
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold, train_test_split

TABLES = (
    "letter",
    "nursery",
    "pendigits",
    "satimage",
    "segmentation",
    "thyroid",
    "vowel",
    "optdigits",
    "dna",
    "covertype_15k",
    "wine_quality_white",
    "isolet_1560",
)


class Split(NamedTuple):
    X_train: np.ndarray
    X_test: np.ndarray
    y_train: np.ndarray
    y_test: np.ndarray


def table(folder, name):
    """A UCI table, from NAME.npz with the four arrays of a Split."""
    with np.load(Path(folder) / f"{name}.npz") as arrays:
        return Split(*(arrays[field] for field in Split._fields))


def folds(split, n_folds, seed=0):
    """Cross-validation within the training rows."""
    X, y = split.X_train, split.y_train
    for train, test in StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(
        X, y
    ):
        yield Split(X[train], X[test], y[train], y[test])


def cut(X, y, n_train, seed):
    return Split(
        *train_test_split(X, y, train_size=n_train, random_state=seed, stratify=y)
    )


def with_wrong_labels(split, share, seed):
    """Give a share of the training rows another class; test labels stay right."""
    rng, y = np.random.default_rng(seed), split.y_train
    n_classes = y.max() + 1
    other = (y + rng.integers(1, n_classes, len(y))) % n_classes
    return split._replace(y_train=np.where(rng.random(len(y)) < share, other, y))


def waveform(seed, n_train=300, n_test=5000):
    rng, n = np.random.default_rng(seed), n_train + n_test
    waves = np.maximum(6 - abs(np.arange(1, 22) - np.array([[11], [15], [7]])), 0)
    y, u = rng.integers(3, size=n), rng.random((n, 1))
    first, second = np.array([[0, 1], [0, 2], [1, 2]])[y].T
    X = u * waves[first] + (1 - u) * waves[second] + rng.normal(size=(n, 21))
    return Split(X[:n_train], X[n_train:], y[:n_train], y[n_train:])


def nested_spheres(seed, n_train=3000, n_test=10_000):
    X, y = datasets.make_gaussian_quantiles(
        n_samples=n_train + n_test, n_features=10, n_classes=3, random_state=seed
    )
    return cut(X, y, n_train, seed)


def clusters(n_train, n_features, n_classes, seed=0, n_test=5000, **options):
    X, y = datasets.make_classification(
        n_train + n_test,
        n_features,
        n_classes=n_classes,
        random_state=seed,
        **{"n_informative": n_features // 2, **options},
    )
    return cut(X.astype(np.float32), y, n_train, seed)


def large(n_train, n_classes, n_features=40, n_test=20_000):
    X, y = datasets.make_classification(
        n_train + n_test,
        n_features,
        n_informative=20,
        n_classes=n_classes,
        flip_y=0.05,
        random_state=5,
    )
    return Split(X[:n_train], X[n_train:], y[:n_train], y[n_train:])


def sparse_rows(n_train=20_000, n_features=50_000, per_row=100, n_test=2000):
    """Ten classes, each with a tenth of its values in 50 columns of its own."""
    rng, n = np.random.default_rng(0), n_train + n_test
    y = rng.integers(10, size=n)
    columns = rng.integers(n_features, size=(n, per_row), dtype=np.int32)
    columns[:, ::10] = columns[:, ::10] % 50 + 50 * y[:, None]
    columns = rng.permutation(n_features).astype(np.int32)[columns]
    starts = np.arange(n + 1, dtype=np.int32) * per_row
    values = rng.random(n * per_row, np.float32)
    X = sparse.csr_array((values, columns.ravel(), starts), shape=(n, n_features))
    X.sum_duplicates()
    return Split(X[:n_train], X[n_train:], y[:n_train], y[n_train:])


def fashion_mnist(folder):
    def read(name, header):
        with gzip.open(Path(folder) / f"{name}-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=header)

    parts = "train", "t10k"
    images = [read(f"{part}-images-idx3", 16).reshape(-1, 784) for part in parts]
    labels = [read(f"{part}-labels-idx1", 8) for part in parts]
    return Split(*(X.astype(np.float32) for X in images), *labels)
