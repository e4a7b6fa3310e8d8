"""Constraints hold exactly, by brute force: sweep each column, and walk each path."""

from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from helpers import (
    assert_monotone,
    assert_same_model,
    loss,
    paths,
    tree,
    untied,
)
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import Oracle
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier
from samme._algorithm.loop import NoBetterThanChance
from samme._selection.presets import PRESETS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SEEDS = st.integers(0, 2**32 - 1)
CONTAINERS = st.sampled_from([np.asarray, sparse.csr_array])
X, y, WEIGHTS = untied(2)


def wavy(seed, n_columns):
    """Labels that go up and down with every column, and with their products."""
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([30, 200, 700])
    X = rng.normal(size=(n_rows, n_columns)).round(rng.choice([0, 1, 5]))
    X[rng.random(X.shape) < rng.choice([0, 0.5])] = 0
    signal = np.sin(3 * X).sum(axis=1) + X[:, 0] * X[:, -1] + X[:, 0]
    X[rng.random(X.shape) < rng.choice([0, 0.2])] = np.nan
    y = signal + rng.logistic(size=n_rows) > 0.3
    return X, y, 10 ** -rng.uniform(0, rng.choice([0, 1, 9]), n_rows)


@st.composite
def default_trees(draw):
    """A function that fits one preset, with or without sampling and bins."""
    Booster = draw(st.sampled_from([SAMMEClassifier, SAMMERClassifier]))
    number = draw(st.integers(0, 2))
    model = Booster(
        n_estimators=6,
        random_state=draw(SEEDS),
        sample_size=draw(st.sampled_from(["auto", None, 40])),
        max_bins=draw(st.sampled_from(["auto", None, 4])),
        subsample=draw(st.sampled_from([1.0, 1.0, 0.6])),
        temperature=draw(st.sampled_from([1.0, "auto"])),
    )

    def fit(*rows, **options):
        presets = {name: [of_rule[number]] for name, of_rule in PRESETS.items()}
        with patch.dict(PRESETS, presets):
            return model.set_params(**options).fit(*rows)

    return fit


@given(
    default_trees(),
    SEEDS,
    st.lists(st.integers(-1, 1), min_size=1, max_size=4),
    CONTAINERS,
)
def test_no_sweep_of_a_column_finds_a_reversal(fit, seed, directions, container):
    X, y, weights = wavy(seed, len(directions))
    try:
        model = fit(container(X), y, weights, monotonic_cst=directions)
    except NoBetterThanChance:
        return
    assert_monotone(model.decision_function, X, directions)


@given(
    default_trees(),
    SEEDS,
    st.sampled_from(["no_interactions", "pairwise"])
    | st.lists(st.sets(st.integers(0, 11), max_size=10), max_size=4),
    CONTAINERS,
    st.sampled_from(["auto", None]),
)
def test_no_path_has_a_forbidden_pair(fit, seed, sets, container, max_features):
    X, y, weights = wavy(seed, 12)
    labels = y + (X[:, 3] > 0)
    options = {"interaction_cst": sets, "max_features": max_features}
    model = fit(container(X), labels, weights, **options)
    if isinstance(sets, str):
        sets = combinations(range(12), 1 + (sets == "pairwise"))
    sets = list(map(set, sets))
    sets.append(set(range(12)).difference(*sets))
    for path in paths(model):
        assert any(path <= allowed for allowed in sets)


def test_what_is_allowed_is_used_and_what_is_forbidden_would_be(Booster):
    X, y, _ = wavy(0, 5)
    model = Booster(min_samples_leaf=1, max_leaf_nodes=None, random_state=0)
    with pytest.raises(AssertionError):
        assert_monotone(model.fit(X, y).decision_function, X, [1, 0, 0, 0, 0])
    assert max(map(len, paths(model))) > 2
    model.set_params(interaction_cst=[[0, 1], [1, 2]]).fit(X, y)
    pairs = {path for path in paths(model) if len(path) > 1}
    assert pairs == set(map(frozenset, [(0, 1), (1, 2), (3, 4)]))


@given(
    SEEDS, st.sampled_from([-1, 1]), CONTAINERS, st.sampled_from(["gini", "entropy"])
)
def test_a_stump_takes_the_best_split_that_keeps_the_order(
    seed, direction, container, criterion
):
    X, y, weights = wavy(seed, 1)
    base = tree(criterion=criterion, monotonic_cst=[direction])
    model = SAMMERClassifier(base, n_estimators=1, temperature=1.0)
    stump = model.fit(container(X), y, weights).estimators_[0].tree_
    oracle, rows = Oracle(base, X, y.astype(int), weights), np.arange(len(y))

    def cost(left):
        rise = np.diff([np.average(y[s], weights=weights[s]) for s in (left, ~left)])
        is_allowed = direction * rise >= 0 or np.isnan(X[~left]).all()
        return oracle.cost(rows[left], rows[~left]) if is_allowed else np.inf

    x = oracle.X[:, 0]
    sides = [
        (x <= v) | (np.isnan(x) & too) for v in np.unique(x) for too in (False, True)
    ]
    costs = [cost(left) for left in sides if 0 < left.sum() < len(y)]
    found = oracle.cost(rows)
    if stump.node_count > 1:
        found = cost(oracle.goes_left(stump, 0, rows))
    assert found == pytest.approx(min([oracle.cost(rows), *costs]), rel=1e-7)


@pytest.mark.parametrize("directions", [[1, -1, 0, 1, 0, -1], [-1] * 6])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_users_monotone_tree_is_native_and_is_scikit_learns(
    Booster, directions, container
):
    base = tree(4, min_samples_leaf=20, monotonic_cst=directions)
    native, wrapped = (
        Booster(base, n_estimators=4, engine=engine, random_state=0)
        for engine in ("auto", "sklearn")
    )
    assert native.fit(container(X), y, WEIGHTS).engine_ == "native"
    wrapped.fit(X, y, WEIGHTS)
    assert_allclose(native.decision_function(X), wrapped.decision_function(X), 1e-7)


@given(SEEDS, st.sampled_from([None, 5]), st.sampled_from([-1, 1]))
@example(538, 5, 1)  # these have ties, which rounding must not decide
@example(64, None, -1)
def test_dense_and_sparse_random_thresholds_give_one_monotone_tree(seed, bins, sign):
    X, y, weights = wavy(seed, 3)
    base = DecisionTreeClassifier(splitter="random", monotonic_cst=[sign, 0, 1])
    model = SAMMERClassifier(base, n_estimators=1, max_bins=bins, random_state=seed)
    dense = model.fit(X, y, weights).decision_function(X)
    assert_monotone(model.decision_function, X, base.monotonic_cst)
    assert_allclose(
        model.fit(sparse.csr_array(X), y, weights).decision_function(X), dense
    )


def test_a_missing_value_is_outside_the_order(model):
    X = np.random.default_rng(0).normal(size=(2000, 2))
    X[::3, 0] = np.nan
    for sign in -1, 1:
        model.set_params(monotonic_cst=[sign, 0]).fit(X, np.isnan(X[:, 0]))
        assert_array_equal(model.predict([[-9, 0], [np.nan, 0], [9, 0]]), [0, 1, 0])


def test_a_true_direction_costs_nothing(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 4))
    y = X @ [1, -1, 0.5, 0] + rng.logistic(size=12_000) > 0
    free = loss(model.fit(X[:2000], y[:2000]), X[2000:], y[2000:])
    model.set_params(monotonic_cst=[1, -1, 1, 0]).fit(X[:2000], y[:2000])
    assert loss(model, X[2000:], y[2000:]) < free + 0.002


def test_threads_change_nothing(Booster):
    X, y, _ = untied(2, 30_000)
    options = {
        "monotonic_cst": {0: 1, 2: -1},
        "interaction_cst": [[0, 1, 2], [2, 3, 4]],
    }
    options |= {"max_leaf_nodes": None, "min_samples_leaf": 1, "n_estimators": 3}
    one, two = (Booster(n_jobs=n, random_state=0, **options).fit(X, y) for n in (1, 3))
    assert_same_model(one, two, X)
