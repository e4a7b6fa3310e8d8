"""Every parameter of a tree counts, on every route to the native engine."""

import numpy as np
import pytest
from helpers import tree, untied
from numpy.testing import assert_allclose
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMEClassifierCV, SAMMERClassifier
from samme.compat import AdaBoostClassifier

X, y, WEIGHTS = untied(2, 1000)
USUAL = {"max_depth": 3, "min_samples_leaf": 20}
CHANGES = {
    "ccp_alpha": 0.02,
    "class_weight": {0: 3},
    "criterion": "entropy",
    "max_depth": 2,
    "max_leaf_nodes": 5,
    "min_impurity_decrease": 0.01,
    "min_samples_leaf": 90,
    "min_samples_split": 400,
    "min_weight_fraction_leaf": 0.1,
    "monotonic_cst": [1, 0, -1, 1, 0, -1],
}
RANDOM = {"max_features": 2, "splitter": "random"}
# How to boost a tree, and what scikit-learn's own trees make of the same.
ROUTES = {
    "compat": (AdaBoostClassifier, ensemble.AdaBoostClassifier),
    "SAMME": (SAMMEClassifier, ensemble.AdaBoostClassifier),
    "SAMME.R": (SAMMERClassifier, SAMMERClassifier),
    "CV": (SAMMEClassifierCV, SAMMEClassifierCV),
}


class Unserved(DecisionTreeClassifier):
    """The native engine leaves a subclass to its own `fit`."""


def scores(Model, base):
    model = Model(base, n_estimators=4, random_state=0).fit(X, y, WEIGHTS)
    decision = model.decision_function(X)
    return decision / np.linalg.norm(decision)


def test_no_parameter_is_left_out():
    known = {*CHANGES, *RANDOM, "random_state", "categorical_features"}
    assert known >= tree().get_params().keys()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", CHANGES)
def test_a_parameter_has_the_effect_that_it_has_in_scikit_learn(route, name):
    (Ours, Theirs), options = ROUTES[route], USUAL | {name: CHANGES[name]}
    ours = scores(Ours, DecisionTreeClassifier(**options))
    assert_allclose(ours, scores(Theirs, Unserved(**options)), atol=1e-7)
    assert not np.allclose(ours, scores(Ours, DecisionTreeClassifier(**USUAL)))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", RANDOM)
def test_a_random_tree_is_not_the_best_one(route, name):
    Ours, options = ROUTES[route][0], USUAL | {name: RANDOM[name]}
    random, best = (scores(Ours, DecisionTreeClassifier(**o)) for o in (options, USUAL))
    assert not np.allclose(random, best)
