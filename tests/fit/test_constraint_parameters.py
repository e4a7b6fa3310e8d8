"""How constraints name columns, and what they refuse."""

import pickle

import numpy as np
import pytest
from helpers import assert_same_model, messy, tree, untied
from numpy.testing import assert_allclose
from sklearn.base import clone

X, y, _ = untied(2, 200)


@pytest.fixture
def table():
    frame, labels = messy()
    return frame, labels > 0


@pytest.mark.parametrize("name", ["price ($)", "size", "when", "wait", "stamp"])
@pytest.mark.parametrize("sign", [-1, 1])
def test_numbers_dates_and_ordered_categories_keep_their_direction(
    model, table, name, sign
):
    frame, _ = table
    model.set_params(n_estimators=20, monotonic_cst={name: sign}).fit(*table)
    values = frame[name].dropna().drop_duplicates().sort_values()
    rows = frame.iloc[np.arange(10).repeat(len(values))].copy()
    rows[name] = values.iloc[np.tile(np.arange(len(values)), 10)].array
    steps = np.diff(model.predict_proba(rows)[:, 1].reshape(10, -1))
    assert (sign * steps).min() > -1e-12


def test_names_and_positions_are_the_same(model, table):
    pd, (frame, _) = pytest.importorskip("pandas"), table
    model.set_params(n_estimators=5, interaction_cst=[("size", 0), {"when", "label"}])
    by_name = clone(model).set_params(monotonic_cst={"size": -1}).fit(*table)
    model.set_params(interaction_cst=np.array([[3, 0], [1, 5]]))
    for directions in {3: -1}, -np.eye(11)[3], pd.Series({"size": -1}):
        model.set_params(monotonic_cst=directions)
        assert_same_model(by_name, model.fit(*table), frame)


def test_with_no_interactions_the_scores_are_a_sum_of_curves(model):
    model.set_params(interaction_cst="no_interactions").fit(X, y)
    score, first = model.decision_function, X[:1]
    curves = [score(np.where(only, X, first)) - score(first) for only in np.eye(6) > 0]
    assert_allclose(score(first) + sum(curves), score(X), atol=1e-9)


@pytest.mark.parametrize("planned", [False, True])
def test_a_saved_model_resumes_under_the_same_constraints_only(model, planned):
    model.set_params(monotonic_cst={0: 1, 1: -1}, interaction_cst=[{0, 1}, {1, 2}])
    parts = clone(model).set_params(n_estimators=4, warm_start=planned).fit(X, y)
    parts = pickle.loads(pickle.dumps(parts))
    parts.set_params(n_estimators=9, warm_start=True, monotonic_cst={1: -1, 0: 1})
    assert_same_model(parts.fit(X, y), model.set_params(n_estimators=9).fit(X, y), X)
    with pytest.raises(ValueError, match="monotonic_cst changed"):
        parts.set_params(monotonic_cst={0: 1}).fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotonic_cst": {"label": 1}}, "'label', whose .* Make it an ordered"),
        ({"monotonic_cst": {"shop": -1}}, "'shop', whose categories have no order"),
        ({"monotonic_cst": {"prize": 1}}, "'prize', which is not a column .*'size'"),
        ({"monotonic_cst": {11: 1}}, "position from 0 to 10"),
        ({"monotonic_cst": [1, 0]}, "2 entries, but X has 11 columns"),
        ({"monotonic_cst": {"size": 2}}, "has 2 for column 'size'. Use 1"),
        ({"monotonic_cst": {"size": "up"}}, "has 'up' for column"),
        ({"monotonic_cst": {"size": 1, 3: -1}}, "two directions"),
        ({"monotonic_cst": 1}, "must be None or a list or a dict"),
        ({"interaction_cst": [["size", "prize"]]}, "'prize', which is not a column"),
        ({"interaction_cst": [[-1]]}, "-1, which is not a column"),
        ({"interaction_cst": ["size", "when"]}, "list of lists of columns, but"),
        ({"interaction_cst": [[["size"]]]}, "list of lists of columns, but"),
        ({"interaction_cst": "none"}, "'no_interactions' or 'pairwise'"),
        ({"interaction_cst": "pairwise", "estimator": tree()}, "leave `estimator` out"),
        ({"monotonic_cst": {0: 1}, "estimator": tree()}, "Set it on your own"),
        ({"monotonic_cst": {0: 1}, "engine": "sklearn"}, "needs the native engine"),
    ],
)
@pytest.mark.filterwarnings("ignore:Trees work in float32")
def test_a_bad_constraint_names_the_remedy(model, table, options, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(*table)


def test_the_users_tree_is_warned_of_a_direction_on_words(Booster):
    words = np.array([["low"], ["middle"], ["high"]] * 9)
    with pytest.warns(UserWarning, match="whose categories have no order"):
        Booster(tree(monotonic_cst=[1])).fit(words, words[:, 0] == "middle")


def test_a_direction_needs_two_classes_and_a_name_needs_names(Booster):
    for model in Booster(monotonic_cst={0: 1}), Booster(tree(monotonic_cst=[1] * 6)):
        with pytest.raises(ValueError, match=r"two classes, and y has 3\. Merge"):
            model.fit(X, np.arange(200) % 3)
    Booster(n_estimators=2, monotonic_cst=[0] * 6).fit(X, np.arange(200) % 3)
    with pytest.raises(ValueError, match="pass X as a frame"):
        Booster(monotonic_cst={"x0": 1}).fit(X, y)
