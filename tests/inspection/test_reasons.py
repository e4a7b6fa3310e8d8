"""SHAP values of derived columns, of Pipelines and of sparse rows."""

from copy import deepcopy
from itertools import combinations
from math import comb

import numpy as np
import pytest
import scipy
from helpers import messy, tree, untied
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from samme import SAMMERClassifier, SAMMERClassifierCV
from samme.inspection import encode, shap_explainer

shap, pd = pytest.importorskip("shap"), pytest.importorskip("pandas")
needs_sparse_cubes = pytest.mark.skipif(
    np.lib.NumpyVersion(scipy.__version__) < "1.15.0", reason="the shap extra has later"
)


def brute_force(model, row):
    """Shapley's formula. An unknown column sends a row both ways, by the counts."""
    fitted = model._model

    def expected(tree, scores, known, node=0):
        if (left := tree.left[node]) < 0:
            return scores[node]
        if (j := tree.feature[node]) in known:
            return expected(tree, scores, known, left + (row[j] > tree.threshold[node]))
        sides = [expected(tree, scores, known, left + side) for side in (0, 1)]
        return np.average(sides, weights=tree.count[left : left + 2].astype(float))

    trees = [
        (
            tree,
            np.diff(fitted.ensemble.rule.votes(tree.shares, weight).to_dense(2))[:, 0],
        )
        for tree, weight, *_ in fitted.ensemble.members
    ]
    n, values = len(row), np.zeros(len(row))
    subsets = [s for size in range(n + 1) for s in combinations(range(n), size)]
    worth = {
        frozenset(s): sum(expected(*member, s) for member in trees) for s in subsets
    }
    for known in worth:
        for j in set(range(n)) - known:
            values[j] += (
                (worth[known | {j}] - worth[known]) / n / comb(n - 1, len(known))
            )
    return fitted.scale() * values


def test_a_derived_column_is_a_reason_under_its_own_name():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"list price": rng.uniform(1, 99, 1500)})
    table["paid"] = table["list price"] * rng.uniform(0.8, 1.2, 1500)
    table["age"] = rng.normal(size=1500)
    ratio = table["paid"] / table["list price"]
    y = 30 * np.log(ratio) + table["age"] + rng.logistic(size=1500) > 0
    model = SAMMERClassifierCV(
        n_estimators=5, cv=3, linear_member=False, random_state=0
    )
    model.fit(table, y)
    explanation = shap_explainer(model)(table[:200])
    assert explanation.feature_names == [*table, *model.derived_columns_]
    (name,) = (name for name in model.derived_columns_ if " / " in name)
    assert_allclose(
        explanation[:, name].data,
        table[:200].eval(name.replace("list price", "`list price`")),
        1e-6,
    )
    assert (
        explanation.feature_names[abs(explanation.values).mean(axis=0).argmax()] == name
    )
    for i in range(2):
        exact = brute_force(model, explanation.data[i].astype(np.float32))
        assert_allclose(explanation.values[i], exact, atol=1e-6)


def reviews(n_classes):
    rng = np.random.default_rng(0)
    y, words = rng.integers(n_classes, size=400), rng.integers(3000, size=(400, 9))
    telling = np.array(["awful", "superb", "fair"])[y]
    return [
        f"{t} " + " ".join(f"w{n}" for n in numbers)
        for t, numbers in zip(telling, words, strict=True)
    ], y


@pytest.mark.parametrize("n_classes", [2, pytest.param(3, marks=needs_sparse_cubes)])
def test_a_text_pipeline_gives_sparse_values_of_words(n_classes):
    texts, y = reviews(n_classes)
    booster = SAMMERClassifier(n_estimators=9, random_state=0)
    model = make_pipeline(TfidfVectorizer(), booster).fit(texts, y)
    explanation = (explainer := shap_explainer(model))(pd.Series(texts[:20]))
    assert sparse.issparse(explanation.values)
    assert sparse.issparse(explanation.data)
    assert explanation.feature_names == model[0].get_feature_names_out().tolist()
    dense = shap_explainer(booster)(model[0].transform(texts[:20]).toarray())
    totals = dense.values.sum(axis=1) + dense.base_values
    assert_allclose(totals, model.decision_function(texts[:20]), atol=1e-8)
    assert_array_equal(explanation.values.toarray(), dense.values)
    assert_array_equal(explainer.shap_values(texts[:20]).toarray(), dense.values)
    j = explanation.feature_names.index("awful")
    assert_array_equal(explanation[3].values, dense.values[3])
    assert_array_equal(explanation[2:5, "awful"].values, dense.values[2:5, j])
    assert_array_equal(explanation[:, [j, 7]].data, dense.data[:, [j, 7]].astype("f4"))

    assert_array_equal(explanation[..., 1].values, dense.values[..., 1])

    plt = pytest.importorskip("matplotlib.pyplot")
    one_class = (1,) * (n_classes > 2)
    shap.plots.waterfall(explanation[(0, slice(None), *one_class)], show=False)
    shap.plots.beeswarm(explanation.used[(slice(None),) * 2 + one_class], show=False)
    assert "awful" in [text.get_text() for text in plt.gca().get_yticklabels()]
    plt.close("all")


def test_wrappers_are_explained_or_told_which_model_to_pass():
    X, y, _ = untied(2, 200)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    inner = make_pipeline(StandardScaler(), SAMMERClassifier(n_estimators=3))
    steps = make_pipeline(StandardScaler(), inner).fit(frame, y)
    policy = FixedThresholdClassifier(FrozenEstimator(steps), threshold=0.2).fit(
        frame, y
    )
    explainer, scores = shap_explainer(policy), steps.decision_function(frame)
    steps.fit(frame * 2 + 1, 1 - y)
    explanation = explainer(frame)
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, scores)
    assert explanation.feature_names == list(frame)
    nameless = make_pipeline(FunctionTransformer(np.exp), inner[-1]).fit(X, y)
    assert shap_explainer(nameless)(X).feature_names is None
    calibrated = CalibratedClassifierCV(FrozenEstimator(steps)).fit(frame, y)
    with pytest.raises(TypeError, match=r"calibrated_classifiers_\[0\].estimator"):
        shap_explainer(calibrated)
    assert shap_explainer(calibrated.calibrated_classifiers_[0].estimator)(frame[:1])


@needs_sparse_cubes
def test_interactions_of_sparse_rows():
    X = sparse.csr_array(np.random.default_rng(0).random((300, 30)) < 0.3) * 1.0
    y = X[:, [20, 25]].sum(axis=1) == 2
    explainer = shap_explainer(SAMMERClassifier(tree(2), n_estimators=3).fit(X, y))
    stored, dense = (
        explainer(rows, interactions=True) for rows in (X[:3], X[:3].toarray())
    )
    assert dense.values[:, 20, 25].all()
    for item in 0, (0, 20, 25), (slice(None), 25), (..., 20):
        assert_array_equal(stored[item].values, dense.values[item])


def test_another_models_matrix_is_never_taken_for_this_ones():
    (frame, y), model = messy(), SAMMERClassifier(n_estimators=3, random_state=0)
    matrix = encode(model.fit(frame, y > 0), frame)
    assert shap_explainer(deepcopy(model))(matrix[:2])
    with pytest.raises(ValueError, match="not for this model"):
        shap_explainer(model.fit(frame[:99], y[:99] > 0))(matrix)
    for stacked in make_pipeline(StandardScaler(), clone(model)), model:
        explanation = shap_explainer(stacked.fit(matrix, y > 0))(matrix)
        totals = explanation.values.sum(axis=1) + explanation.base_values
        assert_allclose(totals, stacked.decision_function(matrix), atol=1e-8)
