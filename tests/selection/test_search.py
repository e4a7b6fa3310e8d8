"""The CV estimators: the mix, derived columns, the clock, and the tools on top."""

import pickle
import time
import traceback

import numpy as np
import pytest
from helpers import (
    X_TEST,
    Y_TEST,
    X,
    assert_monotone,
    base_loss,
    customers,
    import_skl2onnx,
    logistic,
    loss,
    messy,
    tree,
    y,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import RepeatedKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from samme import SAMMEClassifierCV, SAMMERClassifier, SAMMERClassifierCV
from samme._data.derived import DAY, Derived
from samme._selection.loss import WeightedLabels
from samme.inspection import BoostingCurveDisplay, SearchDisplay, encode, margins

BOTH = [SAMMEClassifierCV, SAMMERClassifierCV]
EITHER = pytest.mark.parametrize("CV", BOTH)


def quick(CV=SAMMERClassifierCV, **options):
    return CV(**{"n_estimators": 10, "cv": 3, "random_state": 0} | options)


def ratios(n_rows=2000, seed=0):
    """The first two columns are nearly equal, and which is the larger decides."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 9, (n_rows, 4)).astype(np.float32)
    X[:, 1] = X[:, 0] * rng.uniform(0.9, 1.1, n_rows)
    return X, (40 * np.log(X[:, 1] / X[:, 0]) + X[:, 2] + rng.logistic(size=n_rows) > 5)


def contracts(n_rows=2500, seed=0):
    pd, rng = pytest.importorskip("pandas"), np.random.default_rng(seed)
    numbers, is_up = ratios(n_rows, seed)
    table = pd.DataFrame(numbers, columns=["paid $", "owed $", "age", "noise"])
    days = pd.to_timedelta(rng.integers(9000, size=n_rows), "D")
    table["signed"] = pd.Timestamp("1960-01-01") + days
    table["shop"] = rng.choice(["a", "b", "c"], n_rows)
    labels = np.where(table["signed"].dt.day_of_week == 5, 2, is_up)
    table.loc[::50, ["signed", "paid $"]] = np.nan
    table.loc[1::50, ["paid $", "owed $"]] = 0
    return table, labels


@pytest.fixture(scope="module", params=BOTH)
def on_contracts(request):
    return quick(request.param, n_estimators=20).fit(*contracts())


@parametrize_with_checks([quick(CV, n_estimators=4) for CV in BOTH])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_proportions_are_those_that_the_labels_came_from():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 4, 50_000))
    logits = 1.5 * scores[0] + 0.5 * scores[1] - scores[2] / 20 + [[1], [0], [0], [-1]]
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=0)
    held_out = WeightedLabels(labels, np.ones(50_000), np.bincount(labels) / 50_000)
    assert_allclose(
        (scales := held_out.best_fit(scores, True)[0]) / scales.sum(),
        [0.75, 0.25, 0],
        atol=0.01,
    )


def test_the_parts_of_a_date_are_those_of_the_calendar():
    pd = pytest.importorskip("pandas")
    seconds = np.random.default_rng(0).integers(-(2**31), 2**31, 500).astype(float)
    dates = pd.to_datetime(seconds, unit="s")
    hour, weekday, season = (
        Derived(cycle, (0,)).values(lambda _: seconds)
        for cycle in ("hour", "weekday", "time of year")
    )
    assert_array_equal(hour // 3600, dates.hour)
    assert_array_equal(weekday / DAY, dates.day_of_week)
    assert abs((season / DAY - dates.day_of_year + 180) % 365.25 - 180).max() < 2.5


@EITHER
def test_the_mix_is_no_worse_than_the_plain_model_and_its_folds_say_so(CV):
    model = CV(random_state=0).fit(X, y)
    assert loss(model) < loss(SAMMERClassifier(random_state=0).fit(X, y)) + 0.005
    assert log_loss(y, model.out_of_fold_proba_) == pytest.approx(loss(model), abs=0.05)
    results = pytest.importorskip("pandas").DataFrame(model.cv_results_)
    assert results["weight"].sum() == pytest.approx(1)
    assert results["rounds"].sum() == model.n_estimators_
    shares_of_rounds = results["rounds"] / model.n_estimators_
    assert_allclose(shares_of_rounds, results["weight"], atol=0.01)
    assert results["candidate"].is_unique


def test_no_column_is_derived_where_one_decides_alone():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.uniform(size=(1500, 8))
        assert (
            not quick()
            .fit(X, 4 * X[:, 0] + rng.logistic(size=1500) > 2)
            .derived_columns_
        )


def test_of_derived_columns_that_tell_the_same_not_all_are_taken(seed):
    X, y = ratios(seed=seed)
    with_copies = X[:, [0, 1, 2, 0, 1]]  # which offer four equal ratios
    names = quick(random_state=seed).fit(with_copies, y).derived_columns_
    assert 1 <= sum("/" in name and "x2" not in name for name in names) <= 2


def test_a_division_by_zero_is_missing():
    sources = np.array([[1.0, 0, -1, 1], [0, 0, 0, 2]])
    quotients = Derived("/", (0, 1)).values(sources.__getitem__)
    assert_array_equal(quotients, [np.nan, np.nan, np.nan, 0.5])


def test_derived_columns_are_found_and_named(on_contracts):
    names = on_contracts.derived_columns_
    assert "weekday of signed" in names
    assert {"paid $ / owed $", "owed $ / paid $"} & set(names)
    plain = SAMMERClassifier(random_state=0).fit(*contracts())
    assert loss(on_contracts, *contracts(seed=1)) < 0.7 * loss(
        plain, *contracts(seed=1)
    )
    importances = on_contracts.feature_importances_
    assert importances.sum() == pytest.approx(1)
    # A derived column's credit is shared among its sources, whatever they add to it.
    idle = [5] if any("noise" in name for name in names) else [3, 5]
    assert importances[[0, 1, 4]].min() > 2 * importances[idle].max()


def test_a_row_is_predicted_alike_from_any_container_or_a_file(on_contracts, tmp_path):
    pl, io = pytest.importorskip("polars"), pytest.importorskip("skops.io")
    table = contracts(60, 1)[0]
    expected = on_contracts.predict_proba(table)
    assert_array_equal(on_contracts.predict_proba(pl.from_pandas(table)), expected)
    assert_array_equal(on_contracts.predict_proba(table[7:8]), expected[7:8])
    with pytest.warns(UserWarning, match="feature names"):
        assert_array_equal(on_contracts.predict_proba(table.to_numpy()), expected)
    name = f"samme._cv_classifiers.{type(on_contracts).__name__}"
    for loaded in (
        pickle.loads(pickle.dumps(on_contracts)),
        io.loads(io.dumps(on_contracts), [name]),
    ):
        assert_array_equal(loaded.predict_proba(table), expected)


def test_shap_values_are_of_the_users_columns_and_the_derived_ones(on_contracts):
    pytest.importorskip("shap")
    from samme.inspection import shap_explainer

    table, explainer = contracts(5, 1)[0], shap_explainer(on_contracts)
    explanation, matrix = explainer(table), encode(on_contracts, table)
    names = [*table, *on_contracts.derived_columns_]
    assert explanation.shape == (*explanation.data.shape, 3) == (5, len(names), 3)
    weekdays = explanation[:, names.index("weekday of signed")].data
    assert_array_equal(weekdays, table["signed"].dt.day_of_week)
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, on_contracts.decision_function(table), atol=1e-8)
    assert_array_equal(explainer(matrix).values, explanation.values)
    assert_array_equal(explainer.shap_values(table.iloc[2]), explanation.values[2])
    pairs = explainer.shap_interaction_values(table[:2])
    assert_allclose(pairs.sum(axis=2), explanation.values[:2], atol=1e-8)


def run_onnx(exported, feed):
    runtime = pytest.importorskip("onnxruntime")
    return runtime.InferenceSession(exported.SerializeToString()).run(None, feed)[1]


def test_onnx_takes_the_users_columns(on_contracts):
    pd, _ = pytest.importorskip("pandas"), pytest.importorskip("onnx")
    from samme.export import to_onnx

    table = contracts(500, 1)[0]
    expected = on_contracts.predict_proba(table)
    fed = table.assign(signed=(table["signed"] - pd.Timestamp(0)).dt.total_seconds())
    feed = {c: fed[[c]].to_numpy(object if c == "shop" else float) for c in fed}
    assert_allclose(
        run_onnx(to_onnx(on_contracts, "columns"), feed), expected, atol=1e-5
    )
    feed = {"X": encode(on_contracts, table)}
    assert_allclose(run_onnx(to_onnx(on_contracts), feed), expected, atol=1e-5)


def test_onnx_derives_from_a_plain_matrix():
    pytest.importorskip("onnx")
    from samme.export import register_converters, to_onnx

    X, y = ratios()
    model = quick().fit(X, y)
    assert model.derived_columns_
    expected = model.predict_proba(X)
    assert_array_equal(model.predict_proba(sparse.csr_array(X)), expected)
    assert_allclose(run_onnx(to_onnx(model), {"X": X}), expected, atol=1e-5)
    skl2onnx = import_skl2onnx()
    register_converters()
    exported = skl2onnx.to_onnx(model, X[:1], options={"zipmap": False})
    assert_allclose(run_onnx(exported, {"X": X}), expected, atol=1e-5)


def test_the_plot_names_what_was_tried(on_contracts):
    pytest.importorskip("matplotlib").use("agg")
    display = SearchDisplay.from_estimator(on_contracts)
    display.figure_.canvas.draw()
    results, ax = on_contracts.cv_results_, display.ax_
    assert {t.get_text() for t in ax.get_yticklabels()} == set(results["candidate"])
    assert len(ax.texts) == np.count_nonzero(results["weight"])
    assert "weekday of signed" in ax.get_title("left")
    assert r"\$" in ax.get_title("left")
    with pytest.raises(TypeError, match="Plot it with SearchDisplay"):
        BoostingCurveDisplay.from_estimator(on_contracts, *contracts(9))
    with pytest.raises(TypeError, match="no search to plot"):
        SearchDisplay.from_estimator(SAMMERClassifier())


def test_a_mix_has_margins_and_refuses_validation_rows(on_contracts):
    table, labels = contracts(200, 1)
    is_right = on_contracts.predict(table) == labels
    assert_array_equal(margins(on_contracts, table, labels) > 0, is_right)
    with pytest.raises(TypeError, match=r"takes no X_val. .*PredefinedSplit"):
        quick().fit(X, y, X_val=X, y_val=y)


def test_threads_change_nothing(on_contracts):
    other = clone(on_contracts).set_params(n_jobs=3).fit(*contracts())
    table = contracts(200, 1)[0]
    assert_array_equal(other.predict_proba(table), on_contracts.predict_proba(table))


@EITHER
def test_no_derived_column_breaks_a_direction(CV):
    X, y = ratios()
    model = quick(CV, monotonic_cst={0: -1}).fit(X, y)
    assert not any("x0" in name for name in model.derived_columns_)
    assert_monotone(model.decision_function, X[:200], [-1, 0, 0, 0])
    model.set_params(monotonic_cst={2: -1}).fit(X, y)
    assert model.derived_columns_
    assert_monotone(model.decision_function, X[:200], [0, 0, -1, 0])


@pytest.mark.parametrize(
    ("sets", "apart"),
    [("no_interactions", [0]), ([[0, 2], [1, 3]], [0, 2]), ([[0, 1], [2, 3]], [0, 1])],
)
def test_no_derived_column_joins_what_must_stay_apart(sets, apart):
    X, y = ratios()
    model = quick(interaction_cst=sets).fit(X, y)
    assert bool(model.derived_columns_) == (apart == [0, 1])
    score, is_apart = model.decision_function, np.isin(range(4), apart)
    halves = score(np.where(is_apart, X, X[0])) + score(np.where(is_apart, X[0], X))
    assert_allclose(halves, score(X) + score(X[:1]), atol=1e-9)


@EITHER
@pytest.mark.parametrize("base", [tree(3), GaussianNB()])
def test_with_an_estimator_the_candidates_are_rates(CV, base):
    model = quick(CV, estimator=base).fit(X, y)
    assert sorted(model.cv_results_["learning_rate"]) == [0.1, 0.3, 1]
    assert loss(model) < 0.75 * base_loss(y)
    loaded = pickle.loads(pickle.dumps(model))
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_groups_are_held_out_whole():
    (X, y, groups), new = customers(300), customers(1000, 1)[:2]
    rows = np.random.default_rng(0).permutation(len(y))
    assert loss(quick().fit(X[rows], y[rows]), *new) > 0.8
    assert loss(quick().fit(X[rows], y[rows], groups=groups[rows]), *new) < 0.66


def test_rows_that_are_never_held_out_have_no_probabilities():
    weights, rows = np.arange(2010) % 100 != 99, np.r_[:2000, 1900:1910]
    model = quick(cv=TimeSeriesSplit(4)).fit(X[rows], y[rows], weights)
    p = model.out_of_fold_proba_
    assert_array_equal(np.isnan(p[:, 0]), (np.arange(2010) < 402) | ~weights)
    assert_array_equal(p[2000:], p[1900:1910])
    assert loss(model) < 0.75 * base_loss(y)
    model.set_params(cv=RepeatedKFold(n_splits=2, n_repeats=2, random_state=0))
    assert_allclose(model.fit(X, y).out_of_fold_proba_.sum(axis=1), 1)


def test_the_probabilities_of_equal_rows_do_not_give_their_labels_away():
    rng = np.random.default_rng(0)
    cells, noise = rng.integers(3, size=(2000, 3)), rng.integers(2, size=2000)
    stacked = np.c_[cells, quick().fit(cells, noise).out_of_fold_proba_]
    assert (
        tree(None).fit(stacked[::2], noise[::2]).score(stacked[1::2], noise[1::2])
        < 0.56
    )


def test_class_weights_multiply_the_probabilities():
    plain, weighted = (quick(class_weight=w).fit(X, y) for w in (None, {1: 3}))
    for get in lambda m: m.predict_proba(X), lambda m: m.out_of_fold_proba_:
        expected = get(plain) * [1, 3]
        assert_allclose(get(weighted), expected / expected.sum(axis=1, keepdims=True))
    assert not quick(class_weight={1: 0}).fit(X, y).predict(X).any()


@EITHER
def test_every_kind_of_table(CV):
    frame, labels = messy()
    assert loss(quick(CV).fit(frame, labels), frame, labels) < base_loss(labels)
    stored = sparse.csr_array(X * (abs(X) > 0.5))
    assert quick(CV).fit(stored, y).score(X_TEST, Y_TEST) > 0.8


@pytest.mark.parametrize("base", [None, tree(2)])
def test_with_no_time_three_candidates_make_the_model(base):
    model = quick(estimator=base, max_time=1e-9).fit(X, y)
    assert len(model.cv_results_["weight"]) == 3
    assert bool(model.skipped_candidates_) == (base is None)
    assert model.n_estimators_ <= (11 if base is None else 30)
    assert loss(model) < 0.75 * base_loss(y)


class Slow(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        time.sleep(0.05)
        return super().fit(X, y, sample_weight)


def test_the_folds_that_time_does_not_reach_are_left_out():
    """A fold's three fits outlast the limit, however fast the machine is."""
    model = quick(estimator=Slow(), n_estimators=1, cv=5, max_time=0.1).fit(X, y)
    is_held_out = np.isfinite(model.out_of_fold_proba_[:, 0])
    assert is_held_out.mean() == pytest.approx(0.2, abs=0.05)
    assert loss(model) < base_loss(y)


@pytest.mark.parametrize("base", [None, tree(3)])
def test_every_row_of_a_large_table_gets_its_out_of_fold_probability(base):
    X, y = logistic(60_000, seed=0)
    X = np.column_stack([X, np.random.default_rng(0).integers(9000, size=len(y))])
    model = quick(estimator=base, cv=3, n_estimators=10, categorical_features=[5])
    p = model.fit(X, y).out_of_fold_proba_
    assert_allclose(p.sum(axis=1), 1)
    best = log_loss(y, expit(X[:, :3] @ [1.2, 0.8, 0.5]))
    assert best < log_loss(y, p) < best + 0.03
    del model.out_of_fold_proba_
    assert not hasattr(model, "out_of_fold_proba_")


def test_verbose_shows_a_bar_that_fills(capsys):
    quick(verbose=1).fit(X, y)
    assert "100%" in capsys.readouterr().err.split("\r")[-1]
    quick().fit(X, y)
    assert not capsys.readouterr().err


@EITHER
@pytest.mark.parametrize("base", [None, tree(2)])
def test_with_no_time_a_fold_that_can_judge_is_finished(CV, base, seed):
    X, y = logistic(600, seed)
    rows = np.r_[np.flatnonzero(y == 0)[:100], np.flatnonzero(y)[:100], 200:600]
    X = X[rows] + np.random.default_rng(seed).normal(0, 0.01, X.shape)
    model = quick(CV, estimator=base, cv=TimeSeriesSplit(5), max_time=1e-9)
    model = pickle.loads(pickle.dumps(model.fit(X, y[rows])))
    assert loss(model, *logistic(2000, seed + 1)) < np.log(2)


@pytest.mark.parametrize("random_state", [None, np.random.RandomState(0)])
def test_two_fits_differ_unless_they_have_one_seed(random_state):
    model = quick(random_state=random_state)
    first, second = (model.fit(X[:300], y[:300]).predict_proba(X) for _ in range(2))
    assert (first != second).any()


@pytest.mark.parametrize(
    "options",
    [
        {"estimator": tree(), "monotonic_cst": {0: 1}},
        {"estimator": GaussianNB(var_smoothing=-1)},
    ],
)
def test_a_wrong_parameter_is_not_blamed_on_a_rare_class(options):
    with pytest.raises(ValueError, match=r"monotonic_cst|var_smoothing") as caught:
        quick(**options).fit(X, y)
    assert "rare" not in "".join(traceback.format_exception_only(caught.value))


def test_a_class_too_rare_for_a_fold_is():
    class NeedsTwoRows(GaussianNB):
        def fit(self, X, y, sample_weight=None):
            if np.sum(y == 2) < 2:
                raise ValueError("Class 2 has too few rows.")
            return super().fit(X, y, sample_weight)

    with pytest.raises(ValueError, match="a class is too rare"):
        quick(estimator=NeedsTwoRows()).fit(X, np.append([2, 2], y[2:]))
