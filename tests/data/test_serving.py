"""Tables and tools that a fitted model meets."""

import pickle
import tracemalloc

import numpy as np
import pytest
from helpers import assert_same_model, logistic, messy, tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.tree import export_text

from samme import SAMMERClassifier, SAMMERClassifierCV
from samme.inspection import encode, encoded_names

pd = pytest.importorskip("pandas")

GRADES = list("abcdef")


def graded(grades, levels):
    return pd.DataFrame({"grade": pd.Categorical(list(grades), list(levels), True)})


@pytest.mark.parametrize("base", [None, tree(3, monotonic_cst=[1])])
def test_a_new_level_of_a_monotone_column_keeps_the_direction(Booster, base):
    rng = np.random.default_rng(0)
    steps = rng.integers(3, size=900)
    X, y = (
        graded(np.array(list("bce"))[steps], "bce"),
        rng.random(900) < 0.2 + steps / 4,
    )
    model = Booster(base, n_estimators=9, monotonic_cst=None if base else [1])
    model = pickle.loads(pickle.dumps(model.fit(X, y)))
    a, b, c, d, e, f = model.predict_proba(graded(GRADES, GRADES))[:, 1]
    assert a == b < c == d < e == f
    for unplaced in pd.DataFrame({"grade": ["f"]}), graded("f", GRADES[::-1]):
        with pytest.raises(
            ValueError, match=r"'grade' has a monotone .* where 'f' lies"
        ):
            model.predict(unplaced)


@pytest.mark.parametrize("base", [None, DummyClassifier()])
def test_arrows_views_can_be_cut_into_rows(base):
    pl, pa = map(pytest.importorskip, ("polars", "pyarrow"))
    X, y = logistic(300, seed=0)
    words = np.where(X[:, 0] > 0, "up", "down")
    frame = pl.DataFrame({"word": words, "bytes": words.astype("S"), "x": X[:, 1]})
    table = pa.table(frame)
    assert table["word"].type == pa.string_view()
    model, other = (
        SAMMERClassifier(base, early_stopping=True, scoring="accuracy", random_state=0)
        for _ in range(2)
    )
    assert_same_model(model.fit(table, y), other.fit(frame, y), table[:1], frame[:1])


@pytest.mark.parametrize("n_rows", [1, 2])
def test_a_fine_column_that_comes_as_float32_is_named_in_any_batch(n_rows):
    X = pd.DataFrame({"town": ["Graz", "Oslo"] * 30, "stamp": 20240101 + np.arange(60)})
    model = SAMMERClassifier(n_estimators=2).fit(X, X["town"])
    with pytest.warns(UserWarning, match="'stamp' is now float32"):
        model.predict(X[:n_rows].astype({"stamp": "f4"}))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_mapie_gives_prediction_sets_and_codes_are_still_refused():
    conformal = pytest.importorskip("mapie.classification").SplitConformalClassifier
    X, y = messy(3000)
    model = SAMMERClassifier(n_estimators=20, random_state=0).fit(X[:1000], y[:1000])
    with pytest.warns(UserWarning, match="one row of zeros.* not their codes"):
        sets = conformal(model, 0.9).conformalize(X[1000:2000], y[1000:2000])
    is_in_set = sets.predict_set(X[2000:])[1][np.arange(1000), y[2000:], 0]
    assert 0.83 < is_in_set.mean() < 0.97
    for codes in np.ones((1, X.shape[1])), np.zeros((2, X.shape[1])):
        with pytest.raises(ValueError, match="Column 1 held categories"):
            model.predict(codes)


def hashed_words(n_columns):
    """400 texts of five words, in 300 of these many columns."""
    rng = np.random.default_rng(0)
    y, columns = rng.integers(2, size=400), rng.choice(n_columns, 300, replace=False)
    words = columns[rng.integers(170, size=(400, 5)) + 130 * y[:, None]].ravel()
    at = np.arange(400).repeat(5).astype(np.int32), words.astype(np.int32)
    return sparse.csr_array((np.ones(2000), at), (400, n_columns)), y


@pytest.mark.parametrize(
    "model",
    [SAMMERClassifier(), SAMMERClassifier(tree(9)), SAMMERClassifierCV(cv=2)],
    ids=["default", "own", "CV"],
)
def test_an_empty_sparse_column_costs_a_few_bytes(model):
    X, y = hashed_words(2**22)
    tracemalloc.start()
    try:
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * X.shape[1]
    assert model.score(X, y) > 0.9


def test_constraints_and_warm_starts_keep_their_columns_among_empty_ones():
    X, y = hashed_words(2000)
    directions = np.where(X[y == 1].sum(axis=0) > 0, -1, 0)
    model = SAMMERClassifier(n_estimators=5, monotonic_cst=directions, random_state=0)
    model.set_params(interaction_cst=[np.flatnonzero(directions)])
    opened = pickle.loads(pickle.dumps(model.fit(X, y)))
    opened.set_params(warm_start=True, n_estimators=20).fit(X, y)
    assert_same_model(opened, model.set_params(n_estimators=20).fit(X, y), X)
    one_word, no_word = np.eye(2000), np.zeros((1, 2000))
    rises = model.decision_function(one_word) - model.decision_function(no_word)
    assert rises[directions < 0].max() < 1e-12 < -rises.min()


def test_the_columns_of_encode_have_names():
    rng = np.random.default_rng(0)
    towns = rng.integers(40, size=2000)
    X = pd.DataFrame({"town": [f"t{k}" for k in towns], "age": rng.random(2000)})
    model = SAMMERClassifier(n_estimators=2).fit(X, towns % 4)
    names = encoded_names(model)
    assert names == ["town (score 1)", "age", "town (code)"]
    by_name = pd.DataFrame(np.asarray(encode(model, X)), columns=names)
    assert_allclose(by_name["age"], X["age"], rtol=1e-6)
    assert_array_equal(np.unique(by_name["town (code)"]), range(40))
    assert "town (" in export_text(model.estimators_[0], feature_names=names)
    assert encoded_names(model.fit(np.eye(2), [0, 1])) == ["x0", "x1"]
