"""The linear member of `SAMMERClassifierCV`."""

import pickle
import tracemalloc
import warnings
from itertools import permutations

import numpy as np
import pytest
from helpers import (
    assert_monotone,
    feed,
    import_skl2onnx,
    loss,
    messy,
    saved_state,
    signed,
    tree,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from samme import SAMMEClassifierCV, SAMMERClassifierCV
from samme.export import register_converters, to_onnx
from samme.inspection import SearchDisplay, encode, margins, shap_explainer

pd = pytest.importorskip("pandas")


def quick(**options):
    return SAMMERClassifierCV(
        **{"n_estimators": 10, "cv": 3, "random_state": 0} | options
    )


def linear_weight(model):
    results = pd.DataFrame(model.cv_results_)
    return results["weight"][results["candidate"].str.startswith("logistic")].sum()


def slanted(n_rows, seed=0, n_classes=2, n_columns=30):
    """The class follows the sum of all columns, which no split can."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    score = X.sum(axis=1) / n_columns**0.5 + rng.logistic(size=n_rows) / 8
    return X, np.digitize(score, np.linspace(-1, 1, n_classes + 1)[1:-1])


def untidy(n_rows, seed=0, n_classes=2):
    """Such columns with gaps and outliers, beside one of every other kind."""
    (X, y), (others, _) = slanted(n_rows, seed, n_classes), messy(n_rows, seed)
    rng = np.random.default_rng([seed, 1])
    X[rng.random(X.shape) < 0.01] = np.nan
    X[:3, :3] = 1e9
    towns = rng.integers(60, size=n_rows)
    X[:, 5] -= 2 * (towns % 2)  # which the town makes up for
    others["town"] = [f"town {number}" for number in towns]
    return pd.DataFrame(X).add_prefix("x").join(others), y


@pytest.fixture(scope="module", params=[2, 3])
def mixed(request):
    model = quick().fit(*untidy(1200, n_classes=request.param))
    assert linear_weight(model) > 0.3
    return model, *untidy(600, seed=1, n_classes=request.param)


def test_it_comes_close_to_logistic_regression_where_trees_cannot(seed):
    (X, y), new = slanted(1000, seed, 3), slanted(3000, seed + 100, 3)
    model = quick(random_state=seed).fit(X, y)
    trees = clone(model).set_params(linear_member=False).fit(X, y)
    best = loss(LogisticRegression().fit(X, y), *new)
    assert loss(model, *new) < best + 0.06 < loss(trees, *new) - 0.2
    assert log_loss(y, model.out_of_fold_proba_) < best + 0.12
    assert not any("logistic" in name for name in trees.cv_results_["candidate"])


def spectra(n_rows, seed, cuts=(0,)):
    """Broad bands move all columns, and a faint narrow one tells the class."""
    rng, waves = np.random.default_rng(seed), np.linspace(0, np.pi, 50)
    bands = np.cos(np.outer(range(8), waves)) * np.geomspace(1, 0.02, 8)[:, None]
    amounts = rng.normal(size=(n_rows, 8))
    X = amounts @ bands + 0.002 * rng.normal(size=(n_rows, 50))
    return X, np.digitize(amounts[:, -1], cuts)


def spoilt(X, value):
    X = X.copy()
    X[range(len(X)), np.arange(len(X)) % X.shape[1]] = value
    return X


@pytest.mark.parametrize("cuts", [[0], [-0.43, 0.43]], ids=["halves", "thirds"])
def test_it_reads_spectra_and_is_not_sure_of_one_with_a_spike_or_a_gap(cuts, seed):
    model = quick(random_state=seed).fit(*spectra(300, seed, cuts))
    X, y = spectra(1000, seed + 100, cuts)
    assert model.score(X, y) > 0.88
    base_rate_loss = np.log(len(cuts) + 1)
    for value in 1e9, np.nan:
        assert loss(model, spoilt(X, value), y) < base_rate_loss + 0.25


def test_columns_that_do_not_cancel_can_do_without_one(seed):
    model = quick(random_state=seed).fit(*slanted(1000, seed))
    X, y = slanted(1000, seed + 100)
    assert model.score(spoilt(X, np.nan), y) > model.score(X, y) - 0.06


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_it_reads_rare_words_in_spite_of_a_wild_row(layout, seed):
    words = np.random.default_rng(seed).integers(1000, size=(3000, 7))
    X, y = np.zeros((3000, 1000)), (words % 2).sum(axis=1) > 3
    np.put_along_axis(X, words, 1, axis=1)
    clean = LogisticRegression().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
    X[0] = 1e4
    model = quick(random_state=seed).fit(layout(X[:2000]), y[:2000])
    assert model.score(layout(X[2000:]), y[2000:]) > clean - 0.06  # trees lose 0.15


def test_it_has_margins_and_no_warning_of_few_rows_in_a_class(mixed):
    assert abs(margins(*mixed)).max() < 1
    X = slanted(80)[0]
    with warnings.catch_warnings(action="error"):
        quick().fit(X, np.arange(80) // 2 % 39)


def test_without_a_clear_gain_the_model_is_that_of_trees_only(seed):
    X = np.random.default_rng(seed).normal(size=(1000, 4))
    y = abs(X[:, 0]) > abs(X[:, 1])
    model, trees = (quick(linear_member=flag).fit(X, y) for flag in (True, False))
    assert model.cv_results_["candidate"][-1].startswith("logistic regression")
    assert_array_equal(model.predict_proba(X), trees.predict_proba(X))


@pytest.mark.parametrize(
    "model", [quick(estimator=tree(2)), SAMMEClassifierCV(n_estimators=5, cv=2)]
)
def test_other_searches_do_not_try_it(model):
    assert not any(
        "logistic" in n for n in model.fit(*slanted(200)).cv_results_["candidate"]
    )


def test_it_takes_gaps_outliers_and_categories(mixed):
    model, X, y = mixed
    trees = clone(model).set_params(linear_member=False)
    trees.fit(*untidy(1200, n_classes=model.n_classes_))
    assert loss(model, X, y) < 0.8 * loss(trees, X, y)
    importances = pd.Series(model.feature_importances_, X.columns)
    assert importances.sum() == pytest.approx(1)
    assert importances.filter(like="x").min() > importances["member"]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_far_value_does_not_make_it_sure(layout):
    X, y = slanted(1000)
    model, far = quick().fit(layout(X), y), np.zeros((2, 30))
    far[:, 0] = 5, 1e30
    just_beyond, far_beyond = model.predict_proba(layout(far))
    assert linear_weight(model) > 0.5
    assert_array_equal(far_beyond, just_beyond)
    assert far_beyond.max() < 0.9999


def test_a_row_gets_the_same_in_any_batch_file_and_number_of_threads(mixed):
    model, X, _ = mixed
    expected = model.predict_proba(X)
    other = clone(model).set_params(n_jobs=2)
    other.fit(*untidy(1200, n_classes=model.n_classes_))
    for same in other, pickle.loads(pickle.dumps(model)):
        assert_array_equal(same.predict_proba(X), expected)
    for row in range(9):
        assert_array_equal(model.predict_proba(X[row : row + 1])[0], expected[row])


@pytest.mark.parametrize("name", ["coefficients", "intercepts", "term_importances"])
def test_an_unsound_member_is_refused_on_load(mixed, name):
    state = saved_state(mixed[0])
    state["_model"]["linear"][0][name] = state["_model"]["linear"][0][name][1:]
    with pytest.raises(ValueError, match="saved model is damaged"):
        SAMMERClassifierCV().__setstate__(signed(state))


def test_its_file_holds_no_value_of_a_row():
    X, y = slanted(1000)
    X[:, 0] = np.random.default_rng(0).integers(10**6, 10**7, 1000)  # IDs
    model = quick().fit(X, y)
    assert linear_weight(model) > 0.5
    terms = saved_state(model)["_model"]["linear"][0]["terms"]
    low, high = terms["lows"][0], terms["highs"][0]
    unwidened = np.array([low, high]) + np.array([1, -1]) * (high - low) * 0.4 / 1.8
    assert abs(X[:, :1] - [low, high, *unwidened, terms["means"][0]]).min() > 0.1


def test_it_is_exported_by_columns_and_by_matrix(mixed):
    runtime, (model, X, _) = pytest.importorskip("onnxruntime"), mixed
    for inputs in "columns", "matrix":
        session = runtime.InferenceSession(to_onnx(model, inputs).SerializeToString())
        given = feed(session, X) if inputs == "columns" else {"X": encode(model, X)}
        labels, p = session.run(None, given)
        assert_allclose(p, model.predict_proba(X), atol=1e-5, rtol=0)
        assert_array_equal(labels, model.predict(X))


@pytest.mark.parametrize("by_skl2onnx", [False, True])
def test_it_abstains_in_onnx_too(by_skl2onnx):
    runtime = pytest.importorskip("onnxruntime")
    X, y = spectra(300, seed=0)
    model = quick().fit(X, y)
    X = np.vstack([X, spoilt(X, 1e9), spoilt(X, np.nan)]).astype(np.float32)
    if by_skl2onnx:
        skl2onnx = import_skl2onnx()
        register_converters()
        exported = skl2onnx.to_onnx(model, X[:1], options={"zipmap": False})
    else:
        exported = to_onnx(model)
    _, p = runtime.InferenceSession(exported.SerializeToString()).run(None, {"X": X})
    assert_allclose(p, model.predict_proba(X), atol=1e-5, rtol=0)


def test_shap_values_add_up_for_huge_columns_and_where_it_abstains():
    pytest.importorskip("shap")
    X, y = spectra(300, seed=0)
    model = quick().fit(1e18 * X, y)
    X = 1e18 * np.vstack([X[:5], spoilt(X[:5], np.nan)])
    explanation = shap_explainer(model)(X)
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, model.decision_function(X), atol=1e-8)


def test_its_shap_values_add_up(mixed):
    pytest.importorskip("shap")
    model, X, _ = mixed
    explainer = shap_explainer(model)
    explanation = explainer(X[:20])
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, model.decision_function(X[:20]), atol=1e-8)
    pairs = explainer.shap_interaction_values(X[:1])
    assert_allclose(pairs.sum(axis=2), explanation.values[:1], atol=1e-8)


def test_an_additive_mix_has_the_shap_values_of_their_definition():
    pytest.importorskip("shap")
    X, y = slanted(400, n_columns=4)
    model = quick(n_estimators=2, interaction_cst="no_interactions").fit(X, y)
    assert linear_weight(model) > 0.3
    # A column's value is its mean effect, over all orders of revealing the values.
    expected = np.zeros(4)
    for order in permutations(range(4)):
        rows = X.copy()
        for j in order:
            before = model.decision_function(rows).mean()
            rows[:, j] = X[0, j]
            expected[j] += (model.decision_function(rows).mean() - before) / 24
    assert_allclose(shap_explainer(model).shap_values(X[0]), expected, atol=1e-6)


def test_directions_hold_even_against_the_data():
    X, y = slanted(1000)
    directions = np.r_[1, -1, -1, np.zeros(27, int)]
    model = quick(monotonic_cst=directions).fit(X, y)
    assert linear_weight(model) > 0.5
    assert_monotone(model.decision_function, X, directions)


def test_a_class_of_weight_0_is_never_predicted():
    X, y = slanted(600, n_classes=3)
    model = quick(class_weight={2: 0}).fit(X, y)
    assert linear_weight(model) > 0.5
    assert model.predict(np.full((1, 30), 1e9)) == 1


def test_a_sparse_table_stays_sparse():
    rng = np.random.default_rng(0)
    words = rng.integers(600, size=(3000, 30), dtype=np.int32)
    y = (words % 2).sum(axis=1) + rng.logistic(size=3000) / 2 > 15
    rows = np.arange(3000, dtype=np.int32).repeat(30)
    X = sparse.csr_array(
        (np.ones(90_000), (rows, 300 * words.ravel())), (3000, 180_000)
    )
    tracemalloc.start()
    try:
        model = quick().fit(X[:2000], y[:2000])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100e6  # a dense copy takes 1.4 GB
    assert model.score(X[2000:], y[2000:]) > 0.72
    assert_allclose(model.predict_proba(X[:5].toarray()), model.predict_proba(X[:5]))
    pytest.importorskip("scipy", "1.15")
    if pytest.importorskip("shap"):
        explanation = shap_explainer(model)(X[:5])
        totals = explanation.values.sum(axis=1) + explanation.base_values
        assert_allclose(totals, model.decision_function(X[:5]), atol=1e-8)


def test_a_date_that_the_trees_leave_out_is_left_out():
    X, y = slanted(1500)
    table = (
        pd.DataFrame(X).add_prefix("x").assign(day=pd.date_range("2020", periods=1500))
    )
    model = quick().fit(table, y)
    assert linear_weight(model) > 0.5
    later = table.assign(day=pd.Timestamp("2030"))
    assert model.derived_columns_ == []
    assert_array_equal(model.predict_proba(later), model.predict_proba(table))


def test_it_is_plotted_and_is_skipped_for_lack_of_time(mixed):
    pytest.importorskip("matplotlib")
    labels = SearchDisplay.from_estimator(mixed[0]).ax_.get_yticklabels()
    assert any(label.get_text().startswith("logistic regression") for label in labels)
    model = quick(max_time=1e-9).fit(*slanted(300))
    assert model.skipped_candidates_[-1].startswith("logistic regression")
