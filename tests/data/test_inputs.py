"""The same values give the same model, and bad input gives a clear error."""

import numpy as np
import pytest
from helpers import assert_same_model, tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

RNG = np.random.default_rng(0)
X = RNG.integers(-3, 4, (120, 5)) * (RNG.random((120, 5)) < 0.7) * 1.0
y = (X[:, 0] > 0) + (X[:, 1] + RNG.normal(size=120) > 0) * 1


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    view = np.zeros(X.nbytes + 1, np.uint8)[1:].view(float).reshape(X.shape)
    view[:] = X
    return view


def untidy(X):
    """Each value in two halves, the columns backwards, and zeros stored too."""
    n, d = X.shape
    columns = np.tile(np.arange(d)[::-1], 2 * n)
    values = np.tile(X[:, ::-1] / 2, 2).ravel()
    return sparse.csr_matrix((values, columns, np.arange(n + 1) * 2 * d), X.shape)


def with_long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMS = {
    "Fortran order": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(">f8"),
    "int8": lambda X: X.astype(np.int8),
    "int64": lambda X: X.astype(np.int64),
    "float16": lambda X: X.astype(np.float16),
    "float32": lambda X: X.astype(np.float32),
    "objects": lambda X: X.astype(object),
    "lists": np.ndarray.tolist,
    "pandas": lambda X: pytest.importorskip("pandas").DataFrame(X),
    "nullable": lambda X: pytest.importorskip("pandas").DataFrame(X).astype("Int64"),
    "polars": lambda X: pytest.importorskip("polars").DataFrame(X),
    "CSR": sparse.csr_array,
    "CSC": sparse.csc_matrix,
    "COO": sparse.coo_array,
    "DOK": sparse.dok_array,
    "LIL": sparse.lil_matrix,
    "numbers as text": lambda X: X.astype(str),
    "unmasked": np.ma.array,
    "untidy CSR": untidy,
    "untidy CSC": lambda X: untidy(X.T).T,
    "64-bit indices": with_long_indices,
}


@pytest.fixture
def model(Booster):
    return Booster(n_estimators=6, cv=2, random_state=0)


@pytest.mark.parametrize("base", [None, tree(3)], ids=["default", "exact"])
@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_x_does_not_matter(model, base, form):
    given, model = FORMS[form](X), model.set_params(estimator=base)
    assert_same_model(clone(model).fit(X, y), model.fit(given, y), X, given)


def test_booleans_and_memory_maps(model, tmp_path):
    np.save(tmp_path / "X.npy", (X > 0) * 1.0)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_same_model(clone(model).fit(mapped, y), model.fit(X > 0, y), mapped, X > 0)


def test_the_users_matrix_is_left_as_it_is(model, engine):
    given = untidy(X)
    model.set_params(engine=engine).fit(given, y).predict(given)
    assert_array_equal(given.data, untidy(X).data)


def test_labels_of_any_kind(model, engine):
    labels = (y > 0) * 1
    plain = clone(model.set_params(engine=engine)).fit(X, labels)
    for names in ["a", "b"], [False, True], [-7, 1000], np.array(["a", "é"], object):
        names = np.asarray(names)
        assert_same_model(plain, model.fit(X, names[labels]), X)
        assert_array_equal(model.predict(X), names[plain.predict(X)], strict=True)


def test_whole_weights_are_repeats_for_the_default_tree(model):
    repeats = RNG.integers(0, 5, len(y))
    repeated = clone(model).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(
        model.fit(X, y, repeats).predict_proba(X), repeated.predict_proba(X)
    )


def spoilt(value):
    return np.where(np.arange(5) == 2, value, X)


BAD_X = {
    "infinity": (spoilt(np.inf), "Column 2 .* inf: infinity"),
    "sparse infinity": (sparse.csr_array(spoilt(-np.inf)), "Column 2 .* -inf"),
    "past float32": (spoilt(1e39), "too large for float32"),
    "one dimension": (X[:, 0], "2D array"),
    "three dimensions": (X[:, :, None], "dim 3"),
    "no columns": (X[:, :0], "0 feature"),
    "complex": (X + 1j, "Complex"),
}


@pytest.mark.parametrize("name", BAD_X)
def test_bad_x_is_refused_in_fit_and_predict(model, name):
    bad, message = BAD_X[name]
    with pytest.raises(ValueError, match=message):
        model.fit(bad, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y).predict(bad)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:0], y[:0]), "0 sample"),
        ((X, y + 0.5), "continuous"),
        ((X, y[1:]), "inconsistent numbers"),
        ((X, np.column_stack([y, y])), "1d array"),
        ((X, np.where(y, y, np.nan)), "NaN"),
        ((X, np.array(["a", None] * 60)), "missing labels"),
        ((X, y, np.ones(3)), "one weight per row"),
    ],
)
def test_bad_targets_and_weights_are_refused(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)


def test_other_columns_are_refused(model, engine):
    frame = pytest.importorskip("pandas").DataFrame(X, columns=list("abcde"))
    model.set_params(engine=engine).fit(frame, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("edcba")])
    with pytest.raises(ValueError, match="has 4 features"):
        model.fit(X, y).predict(X[:, 1:])


def test_a_sparse_matrix_that_points_outside_itself_is_refused(model):
    for layout in (sparse.csr_array, sparse.csc_array):
        broken = layout(X)
        broken.indices[-1] = 10**9
        with pytest.raises(
            ValueError, match=r"^(column |row )?ind(ices|ex values) must be < \d+$"
        ):
            model.fit(broken, y)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_estimators", 0),
        ("n_estimators", 2.0),
        ("learning_rate", 0),
        ("learning_rate", np.nan),
        ("class_weight", "even"),
        ("class_weight", {0: -1}),
        ("subsample", 1.5),
        ("temperature", -1.0),
        ("engine", "gpu"),
        ("max_bins", 256),
        ("early_stopping", "auto"),
        ("validation_fraction", 1.0),
        ("n_iter_no_change", 0),
        ("tol", -1),
        ("scoring", 3),
        ("warm_start", None),
        ("n_jobs", 0),
        ("verbose", -1),
        ("random_state", "seed"),
    ],
)
def test_a_bad_parameter_is_named(model, name, value):
    with pytest.raises(ValueError, match=name):
        model.set_params(**{name: value}).fit(X, y)


def test_a_bad_parameter_of_the_tree_is_named(model):
    with pytest.raises(ValueError, match="max_depth"):
        model.set_params(estimator=tree(-1)).fit(X, y)


def test_a_negative_weight_is_refused_by_name(model, wine):
    with pytest.raises(ValueError, match=r"Negative values in sample_weight\. Use"):
        model.fit(*wine, np.arange(178) - 1)
