"""Drive the compiled engine over random problems, against independent answers."""

from unittest.mock import patch

import numpy as np
import pytest
from helpers import PEER_SPLITS_NAN_WELL, saved_state, signed
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import Oracle
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier
from samme._data.heavy_rows import capped
from samme._selection.presets import PRESETS
from samme._trees.growing import prepare

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SEEDS = st.integers(0, 2**32 - 1)
COLUMNS = {
    "continuous": lambda rng, n: rng.normal(size=n),
    "few values": lambda rng, n: rng.integers(-2, 3, n),
    "many ties": lambda rng, n: rng.integers(0, 1 + n // 2, n),
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.3),
    "constant": lambda rng, n: np.full(n, rng.choice([0.0, 7.0, np.nan])),
    "neighbours": lambda rng, n: 1 + rng.integers(0, 4, n) * 2.0**-23,
    "extreme": lambda rng, n: rng.choice(
        [-3.4e38, -1e-45, -0.0, 0.0, 1e-45, 3.4e38], n
    ),
}
TREES = st.builds(
    DecisionTreeClassifier,
    criterion=st.sampled_from(["gini", "entropy"]),
    max_depth=st.sampled_from([1, 2, 4, None]),
    max_leaf_nodes=st.sampled_from([None, None, 2, 7]),
    min_samples_split=st.sampled_from([2, 2, 9, 0.3]),
    min_samples_leaf=st.sampled_from([1, 1, 3, 0.1]),
    min_weight_fraction_leaf=st.sampled_from([0.0, 0.0, 0.07]),
    min_impurity_decrease=st.sampled_from([0.0, 0.0, 0.011]),
    max_features=st.sampled_from([None, None, 1, "sqrt", 0.6]),
)


@st.composite
def problems(draw, rows=(1, 40), max_features=10):
    n, rng = draw(st.integers(*rows)), np.random.default_rng(draw(SEEDS))
    kinds = draw(
        st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=max_features)
    )
    X = np.column_stack([COLUMNS[kind](rng, n) for kind in kinds]).astype(float)
    y = rng.integers(draw(st.integers(1, 6)), size=n)
    if draw(st.booleans()):  # labels that mostly follow the first column
        y = np.where(rng.random(n) < 0.8, X[:, 0] > np.median(X[:, 0]), y)
    X[rng.random(X.shape) < draw(st.sampled_from([0, 0, 0.1, 0.6]))] = np.nan
    weights = 10 ** -rng.uniform(0, draw(st.sampled_from([0, 1, 6, 13])), n)
    return X, np.unique(y, return_inverse=True)[1], weights


def first_tree(base, X, y, weights, seed, **options):
    model = SAMMERClassifier(base, n_estimators=1, temperature=1.0, engine="native")
    model.set_params(random_state=seed, **options).fit(X, y, weights)
    return model.estimators_[0]


def floored(weights):
    return np.maximum(weights / weights.sum(), np.finfo(float).eps)


@given(problems(), TREES, SEEDS, st.sampled_from([np.asarray, sparse.csr_array]))
def test_each_split_is_the_best(problem, base, seed, container):
    X, y, weights = problem
    member = first_tree(base, container(X), y, weights, seed)
    Oracle(base, X, y, floored(weights)).check(member)


@given(problems((250, 700), max_features=2), TREES, SEEDS)
def test_splits_stay_exact_with_more_values_than_bins(problem, base, seed):
    X, y, weights = problem
    member = first_tree(base.set_params(max_depth=1), X, y, weights, seed)
    Oracle(base, X, y, floored(weights)).check(member)


@given(problems((100, 900), max_features=6), TREES, SEEDS, st.sampled_from([3, 9]))
def test_subtraction_changes_no_tree(problem, base, seed, max_bins):
    """It needs more than eight features, and more rows than bins times classes."""
    X, y, weights = problem
    rng = np.random.default_rng(seed)
    X = np.hstack([X, rng.integers(3, size=(len(y), 12)) + (y[:, None] > 1)])
    weights *= np.where(X[:, -1] > 0, rng.choice([1, 1e-8, 1e-15]), 1)
    base.set_params(max_features=None)
    subtracted = first_tree(base, X, y, weights, seed, max_bins=max_bins)
    with patch.object(prepare, "spare_bytes", return_value=0):
        summed = first_tree(base, X, y, weights, seed, max_bins=max_bins)
    assert_array_equal(subtracted.tree_.feature, summed.tree_.feature)
    assert_array_equal(subtracted.tree_.threshold, summed.tree_.threshold)


@pytest.mark.parametrize("spread", [0, 15])
def test_subtraction_changes_no_deep_tree_of_close_rivals(spread):
    """On noise, a bound that is slightly too high rules the best feature out."""
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(4000, 20)), rng.integers(3, size=4000)
    problem = DecisionTreeClassifier(), X, y, 10 ** -rng.uniform(0, spread, 4000), 0
    subtracted = first_tree(*problem)
    with patch.object(prepare, "spare_bytes", return_value=0):
        assert_array_equal(subtracted.tree_.feature, first_tree(*problem).tree_.feature)


@given(problems((60, 400), 3), TREES, SEEDS, st.sampled_from(["best", "random"]))
def test_lists_of_flags_change_no_tree(problem, base, seed, splitter):
    X, y, weights = problem
    rng = np.random.default_rng(seed)
    one_hot = np.eye(50)[(rng.integers(20, size=len(y)) * 2 + y % 3) % 50]
    flags = np.hstack([one_hot, 5 - np.eye(40)[rng.integers(40, size=len(y))]])
    flags[0, :3] = np.nan
    problem = (
        base.set_params(splitter=splitter),
        np.hstack([X, flags]),
        y,
        weights,
        seed,
    )
    with patch.object(prepare, "list_flags", return_value=None):
        searched = first_tree(*problem)
    assert_array_equal(first_tree(*problem).tree_.feature, searched.tree_.feature)


@given(problems((1, 300)), TREES, SEEDS, st.sampled_from([None, 2, 5, 255]))
def test_dense_and_sparse_give_one_valid_tree(problem, base, seed, max_bins):
    X, y, weights = problem
    dense, stored = (
        first_tree(base, data, y, weights, seed, max_bins=max_bins)
        for data in (X, sparse.csc_array(X))
    )
    Oracle(base, X, y, floored(weights)).check(dense, exact=False)
    assert_array_equal(dense.tree_.feature, stored.tree_.feature)
    assert_array_equal(dense.tree_.threshold, stored.tree_.threshold)


@settings(max_examples=settings.default.max_examples // 5)
@given(st.integers(20, 99), st.integers(2, 5), st.sampled_from([4, 255]), SEEDS)
def test_the_default_tree_takes_the_best_binned_split_of_its_draw(n, K, max_bins, seed):
    """On so few rows, it has no sample."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.permutation(n) / n, rng.integers(4, size=(n, 8))])
    y = np.unique(X[:, 0] * K // 1 * (rng.random(n) < 0.8), return_inverse=True)[1]
    X[rng.random(X.shape) < 0.05] = np.nan
    weights = rng.uniform(0.1, 1, n)
    searched = {name: presets[1:2] for name, presets in PRESETS.items()}
    with patch.dict(PRESETS, searched):
        member = first_tree(None, X, y, weights, seed, max_bins=max_bins)
    assert member.max_features_ < X.shape[1]
    oracle = Oracle(member, X, y, weights)
    oracle.check(member, exact=False)
    oracle.check_binned(member, max_bins)


@given(problems((1, 400)), TREES, SEEDS, st.sampled_from([None, None, 5, 255]))
def test_random_thresholds_give_one_valid_tree(problem, base, seed, max_bins):
    X, y, weights = problem
    base.set_params(splitter="random")
    dense, stored = (
        first_tree(base, data, y, weights, seed, max_bins=max_bins)
        for data in (X, sparse.csc_array(X))
    )
    Oracle(base, X, y, floored(weights)).check(dense, exact=False)
    assert_array_equal(dense.tree_.feature, stored.tree_.feature)
    assert_array_equal(dense.tree_.threshold, stored.tree_.threshold)


@given(problems((2, 300)), SEEDS, st.sampled_from([None, 5, 255]), st.integers(1, 200))
def test_a_tree_grown_on_a_sample_holds_all_rows(problem, seed, max_bins, size):
    X, y, weights = problem
    X = np.column_stack([X, np.arange(len(X))])  # so that no rows are merged
    weights *= np.random.default_rng(seed).uniform(0.9, 1, len(y))
    dense, stored = (
        first_tree(None, data, y, weights, seed, max_bins=max_bins, sample_size=size)
        for data in (X, sparse.csr_array(X))
    )
    learnt = floored(capped(y, weights))  # the default tree cuts heavy rows down
    for member in dense, stored:
        Oracle(member, X, y, learnt).check_totals(member)


@given(problems((100, 1500), max_features=4), st.integers(1, 80), SEEDS)
def test_shortlists_give_one_valid_tree_on_any_threads(problem, n_further, seed):
    X, y, weights = problem
    rng = np.random.default_rng(seed)
    X = np.column_stack([X, rng.normal(size=(len(X), n_further))])
    weights *= rng.uniform(0.9, 1, len(y))
    options = {"max_features": 1.0, "sample_size": len(y), "max_leaf_nodes": 70}
    with patch.dict(PRESETS, {name: PRESETS[name][:1] for name in PRESETS}):
        one, three = (
            first_tree(None, X, y, weights, seed, n_jobs=n_jobs, **options)
            for n_jobs in (1, 3)
        )
    Oracle(one, X, y, floored(capped(y, weights))).check_totals(one)
    assert_array_equal(one.tree_.feature, three.tree_.feature)
    assert_array_equal(one.tree_.threshold, three.tree_.threshold)


@given(problems((2, 200)), TREES, SEEDS, st.sampled_from([1.0, 0.5]))
def test_compiled_scores_are_those_of_the_scikit_learn_members(
    problem, base, seed, share
):
    X, y, weights = problem
    model = SAMMERClassifier(base, n_estimators=3, smoothing=0.2, subsample=share)
    model.set_params(random_state=seed).fit(X, y, weights)
    new = np.vstack(
        [X, np.random.default_rng(seed).permuted(X, axis=0), X[:1] * np.nan]
    )
    K = model.n_classes_
    with np.errstate(all="ignore"):  # scikit-learn sums X to look for NaN
        shares = [member.predict_proba(new) for member in model.estimators_]
    f = (K - 1) * np.log(0.8 * np.array(shares) + 0.2 / K).sum(axis=0)
    f -= f.mean(axis=1, keepdims=True)
    expected = f[:, 1] - f[:, 0] if K == 2 else f
    assert_allclose(model.decision_function(new), expected, atol=1e-9)
    assert_allclose(model.decision_function(sparse.csr_array(new)), expected, atol=1e-9)
    assert_allclose(model.predict_proba(new).sum(axis=1), 1)


@given(
    st.sampled_from([SAMMEClassifier, SAMMERClassifier]),
    st.sampled_from(["gini", "entropy"]),
    st.integers(2, 5),
    st.sampled_from([0, 0.2] if PEER_SPLITS_NAN_WELL else [0]),
    SEEDS,
)
def test_native_equals_wrapped_without_ties(Booster, criterion, n_classes, holes, seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.integers(400, size=(300, 3)) / 7, rng.uniform(0.1, 1, 300)
    y = (X[:, 0] // 20 + rng.integers(2, size=300)).astype(int) % n_classes
    y[::3] = rng.integers(n_classes, size=100)
    X[rng.random(X.shape) < holes] = np.nan
    base = DecisionTreeClassifier(criterion=criterion, max_depth=2, min_samples_leaf=25)
    native, wrapped = (
        Booster(base, n_estimators=3, cv=2, engine=engine, random_state=0).fit(
            X, y, weights
        )
        for engine in ("native", "sklearn")
    )
    assert_allclose(native.estimator_errors_, wrapped.estimator_errors_, atol=1e-9)
    assert_allclose(native.predict_proba(X), wrapped.predict_proba(X), atol=1e-6)


def damaged(array, rng):
    array, way = array.copy(), rng.integers(6)
    if way == 0 or not array.size:
        return np.resize(array, rng.integers(2 * array.size + 2))
    if way == 1:
        return array.astype(rng.choice(["i1", "i4", "i8", "f4", "f8", "u4"]))
    if way == 2:
        return rng.permutation(array)
    place = rng.integers(array.size)
    if way == 3:
        array.view(np.uint8)[rng.integers(array.nbytes)] ^= 1 << rng.integers(8)
    elif array.dtype.kind == "f":
        array[place] = rng.choice([np.nan, np.inf, -np.inf, -1, 0, 1e30])
    else:
        array[place] = rng.choice(
            [-2, -1, 0, 1, 2, array.size, 2**31 - 1, -(2**31)]
        ).astype(array.dtype)
    return array


@given(problems((5, 40)), SEEDS)
def test_a_damaged_state_is_refused_or_harmless(problem, seed):
    """Even with a checksum that matches, so that the checks behind it are reached."""
    X, y, weights = problem
    rng = np.random.default_rng(seed)
    model = SAMMERClassifier(n_estimators=3, random_state=seed).fit(X, y, weights)
    state = saved_state(model)
    places = [
        (holder, name)
        for holder in (state["_model"], state["_model"]["trees"])
        for name, value in holder.items()
        if isinstance(value, np.ndarray)
    ]
    with np.errstate(all="ignore"):
        for choice in rng.choice(len(places), rng.integers(1, 3)):
            holder, name = places[choice]
            holder[name] = damaged(holder[name], rng)
        state = signed(state)
        loaded, refusal = SAMMERClassifier(), None
        try:
            loaded.__setstate__(state)
        except ValueError as error:
            refusal = str(error)
        if refusal:
            assert "saved model is damaged" in refusal
        else:
            assert (
                len(loaded.predict(X))
                == len(list(loaded.staged_predict(X))[-1])
                == len(X)
            )
            assert loaded.feature_importances_.shape == X.shape[1:]
            assert loaded.estimators_[-1].apply(X).min() >= 0
