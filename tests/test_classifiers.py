"""Both estimators behave as scikit-learn expects."""

import pickle

import numpy as np
import pytest
from helpers import assert_same_model, tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ks_2samp
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import (
    DecisionTreeClassifier,
    ExtraTreeClassifier,
    export_text,
    plot_tree,
)
from sklearn.utils.estimator_checks import parametrize_with_checks

from samme import SAMMEClassifier, SAMMERClassifier
from samme.compat import AdaBoostClassifier

NAMES = np.array(["barolo", "grignolino", "barbera"])


@parametrize_with_checks(
    [
        SAMMEClassifier(),
        SAMMERClassifier(),
        AdaBoostClassifier(),
        AdaBoostClassifier(algorithm="SAMME.R"),
        SAMMEClassifier(tree(3), n_estimators=3),
        SAMMERClassifier(ExtraTreeClassifier(), n_estimators=3),
        SAMMEClassifier(GaussianNB(), n_estimators=3),
        SAMMERClassifier(
            LogisticRegression(tol=1e-12, solver="newton-cg"), n_estimators=3, cv=2
        ),
    ]
)
@pytest.mark.filterwarnings("ignore::samme.RowOrderWarning")  # of unseeded noise
@pytest.mark.filterwarnings("ignore:.*line search")  # of the base, at its tight tol
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: StackingClassifier([("boosted", model)], cv=2),
    ],
    ids=["pipeline", "calibration", "stacking"],
)
def test_inside_other_estimators_with_string_labels(Booster, wine, wrap):
    X, y = wine
    model = wrap(Booster(n_estimators=20, random_state=0))
    assert cross_val_score(model, X, NAMES[y], cv=3).mean() > 0.88


def test_a_grid_search_reaches_the_base(Booster, digits):
    X, _, y, _ = digits
    grid = {"estimator__max_depth": [1, 6]}
    search = GridSearchCV(Booster(tree(), n_estimators=10), grid, cv=2)
    assert search.fit(X, y).best_estimator_.estimators_[0].get_depth() == 6


def test_clone_and_pickle_keep_the_model(Booster, engine, wine):
    X, y = wine
    model = Booster(n_estimators=4, cv=2, engine=engine, random_state=0).fit(
        X, NAMES[y]
    )
    assert_same_model(model, clone(model).fit(X, NAMES[y]), X)
    assert_same_model(model, pickle.loads(pickle.dumps(model)), X)


def test_members_are_real_trees_that_speak_the_users_labels(Booster, wine):
    X, y = wine
    model = Booster(tree(2), n_estimators=4, random_state=0).fit(X, NAMES[y])
    first, alone = model.estimators_[0], tree(2, random_state=0).fit(X, NAMES[y])
    assert model.engine_ == "native"
    assert type(first) is DecisionTreeClassifier
    assert_array_equal(first.predict(X), alone.predict(X))
    assert_allclose(first.feature_importances_, alone.feature_importances_)
    assert export_text(first, show_weights=True) == export_text(
        alone, show_weights=True
    )
    assert len(model.estimators_[1:]) == 3
    with pytest.raises(TypeError):
        model.estimators_[0] = alone


def test_plot_tree_draws_a_member(wine):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    pytest.importorskip("matplotlib.backends.backend_agg").FigureCanvasAgg(figure)
    member = SAMMEClassifier(tree(2), n_estimators=2).fit(*wine).estimators_[1]
    labels = [box.get_text() for box in plot_tree(member, ax=figure.subplots())]
    assert sum("samples" in label for label in labels) == member.tree_.node_count


@pytest.mark.parametrize("name", ["classes_", "estimators_", "temperature_"])
def test_fitted_attributes_need_a_fit(Booster, name):
    with pytest.raises(NotFittedError):
        getattr(Booster(), name)


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        (None, "native"),
        (tree(3, criterion="log_loss", max_features="log2"), "native"),
        (ExtraTreeClassifier(), "native"),
        (tree(3, ccp_alpha=0.01), "sklearn"),
        (tree(3, splitter="random"), "native"),
        (tree(3, class_weight="balanced"), "sklearn"),
        (type("Subclass", (DecisionTreeClassifier,), {})(max_depth=2), "sklearn"),
    ],
)
def test_the_engine_serves_only_what_it_implements(Booster, wine, base, expected):
    assert Booster(base, n_estimators=2).fit(*wine).engine_ == expected
    if expected == "sklearn":
        with pytest.raises(ValueError, match='engine="native" cannot serve'):
            Booster(base, engine="native").fit(*wine)
        with pytest.raises(ValueError, match="max_bins=9 needs the native engine"):
            Booster(base, max_bins=9).fit(*wine)


def test_max_bins_bounds_the_cuts_of_a_column(Booster):
    X = np.random.default_rng(0).normal(size=(2000, 1))
    y = np.sin(9 * X[:, 0]) > 0

    def n_cuts(max_bins):
        model = Booster(tree(5), n_estimators=5, max_bins=max_bins).fit(X, y)
        nodes = [member.tree_ for member in model.estimators_]
        return len({t for n in nodes for t in n.threshold[n.feature == 0]})

    assert n_cuts(8) <= 7 < n_cuts(None)


@pytest.mark.parametrize("base", [None, GaussianNB(), make_pipeline(GaussianNB())])
@pytest.mark.parametrize("name", ["eval_set", "group"])
def test_another_librarys_argument_is_answered_with_ours(Booster, wine, base, name):
    with pytest.raises(TypeError, match=f"no argument '{name}'.* X_val and y_val"):
        Booster(base).fit(*wine, **{name: wine[1]})


@pytest.mark.parametrize("kind", [np.random.PCG64, np.random.Philox, np.random.MT19937])
def test_a_random_state_of_any_kind(Booster, wine, kind):
    first, again = (
        Booster(n_estimators=4, random_state=np.random.RandomState(kind(0))).fit(*wine)
        for _ in range(2)
    )
    assert_same_model(first, pickle.loads(pickle.dumps(again)), wine[0])
    assert (
        first.set_params(warm_start=True, n_estimators=6).fit(*wine).n_estimators_ == 6
    )


@pytest.mark.parametrize("distinct", [50, 2000], ids=["few values", "many"])
def test_random_thresholds_fall_as_scikit_learns_do(distinct):
    """Evenly over a column's range, however its values crowd within it."""
    x = np.resize(np.linspace(0, 1, distinct) ** 4, 2000)
    X, y = np.column_stack([x, x[::-1]]), x > 0.3
    base = ExtraTreeClassifier(max_depth=1, max_features=None)
    ours, theirs = (
        [
            SAMMERClassifier(base, n_estimators=1, engine=engine, temperature=1.0)
            .set_params(random_state=seed)
            .fit(X, y)
            .estimators_[0]
            .tree_.threshold[0]
            for seed in range(200)
        ]
        for engine in ("native", "sklearn")
    )
    assert ks_2samp(ours, theirs).pvalue > 0.01


def test_apply_gives_the_leaves_of_the_members(Booster, engine, wine):
    X, y = wine
    for base in None, tree(3):
        model = Booster(base, n_estimators=4, temperature=1.0, engine=engine).fit(X, y)
        leaves = [member.apply(X + 0.1) for member in model.estimators_]
        assert_array_equal(model.apply(X + 0.1), np.transpose(leaves))
    with pytest.raises(ValueError, match="boosts GaussianNB"):
        Booster(GaussianNB(), n_estimators=2).fit(X, y).apply(X)
