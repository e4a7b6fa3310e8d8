"""The compiled run against the readable loop, which is handed the same trees."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MEMBERS = st.sampled_from(
    [
        {"estimator": DecisionTreeClassifier(max_depth=2)},
        {"estimator": DecisionTreeClassifier(max_leaf_nodes=9, splitter="random")},
        {"estimator": DecisionTreeClassifier(max_depth=3), "max_bins": 7},
        {"max_leaf_nodes": 6},
        {"max_depth": 3, "sample_size": 40},
        {"max_depth": 3, "max_bins": None},
    ]
)


@dataclass(eq=False, repr=False)
class Handed(ClassifierMixin, BaseEstimator):
    """It takes the tree of its seed, and fills the leaves from its own rows."""

    tree_of: object
    random_state: int = 0

    def fit(self, X, y, sample_weight):
        self.given_ = self.tree_of(self.random_state) or reject()  # it was dropped
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.weights_ = np.zeros((self.given_.tree_.node_count, len(self.classes_)))
        np.add.at(self.weights_, (self.given_.apply(X), labels), sample_weight)
        return self

    def predict_proba(self, X):
        weights = self.weights_[self.given_.apply(X)]
        return weights / weights.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def problem(seed, n_classes):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 5)) * (rng.random((200, 5)) < [1, 1, 0.5, 0.3, 0.1])
    y = (
        (X[:, 0] + X[:, 2] + rng.normal(size=200)).argsort().argsort()
        * n_classes
        // 200
    )
    return X, y, 10 ** -rng.uniform(0, 2, 200)


@given(
    st.sampled_from([SAMMEClassifier, SAMMERClassifier]),
    MEMBERS,
    st.sampled_from([np.asarray, sparse.csr_array]),
    st.sampled_from([1.0, 0.7]),
    st.sampled_from([2, 3, 7]),
    st.integers(0, 2**32 - 1),
)
def test_both_loops_give_one_model(
    Booster, members, container, subsample, n_classes, seed
):
    X, y, weights = problem(seed, n_classes)
    shared = Booster(n_estimators=6, learning_rate=0.6, subsample=subsample)
    shared.set_params(temperature=1.0, random_state=seed)
    if Booster is SAMMERClassifier:
        shared.set_params(smoothing=0.2)
    compiled = clone(shared).set_params(**members).fit(container(X), y, weights)
    trees = {tree.random_state: tree for tree in compiled.estimators_}
    looped = shared.set_params(estimator=Handed(lambda seed: trees.get(seed)))
    looped.fit(X, y, weights)
    # The leaves of a sampled tree are rounded to float32.
    rtol = 1e-10 if "estimator" in members else 1e-5
    for name in "estimator_weights_", "estimator_errors_", "sample_weight_":
        assert_allclose(getattr(compiled, name), getattr(looped, name), rtol)
    assert_allclose(compiled.predict_proba(X), looped.predict_proba(X), rtol)


@pytest.mark.parametrize("rows", [300, 40_000])
def test_rounds_one_at_a_time_are_those_of_a_stretch(Booster, rows):
    """With many rows, a stretch ends before it has used all its seeds."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, 30)), rng.integers(2, size=rows)
    base = DecisionTreeClassifier(max_depth=3, max_features=0.9)
    whole = Booster(base, n_estimators=14, max_bins=16, temperature=1.0, random_state=0)
    stepwise = clone(whole).set_params(early_stopping=True, n_iter_no_change=99, tol=1)
    stepwise.fit(X, y, X_val=X[:50], y_val=y[:50])
    assert_array_equal(stepwise.predict_proba(X), whole.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_dense_table_of_mostly_zeros_gets_the_trees_of_any_other(splitter):
    """A dense table of ones, beside it, keeps it from being read as a sparse one."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 60)) * (rng.random((600, 60)) < 0.03)
    y, weights = (X[:, :20].sum(axis=1) > 0) + (X[:, 20] < 0) * 1, rng.random(600)
    base = DecisionTreeClassifier(max_depth=5, splitter=splitter)
    model = SAMMERClassifier(base, n_estimators=5, temperature=1.0, random_state=0)
    padded = np.hstack([X, np.ones((600, 10))])
    expected = clone(model).fit(padded, y, weights).predict_proba(padded)
    assert_allclose(model.fit(X, y, weights).predict_proba(X), expected)
