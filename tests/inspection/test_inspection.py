"""Margins, the error curve and SHAP values."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import PEER_SPLITS_NAN_WELL, tree, untied, with_holes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from samme import SAMMEClassifier
from samme.compat import AdaBoostClassifier
from samme.inspection import BoostingCurveDisplay, encode, margins, shap_explainer

X, y, _ = untied(4, 300)


def test_samme_margins_are_differences_between_shares_of_the_vote():
    model = SAMMEClassifier(tree(2), n_estimators=9).fit(X, y)
    ballots = [np.eye(4)[member.predict(X)] for member in model.estimators_]
    shares = np.average(ballots, axis=0, weights=model.estimator_weights_)
    is_true = np.eye(4, dtype=bool)[y]
    assert_allclose(
        margins(model, X, y), shares[is_true] - (shares * ~is_true).max(axis=1)
    )


@pytest.mark.parametrize("labels", [y, y > 1, y.astype(str)])
def test_a_margin_is_positive_where_the_model_is_right(Booster, engine, labels):
    model = Booster(tree(2), n_estimators=9, engine=engine, class_weight="balanced")
    values = margins(model.fit(X, labels), X, labels)
    assert_array_equal(values > 0, model.predict(X) == labels)
    assert abs(values).max() <= 1


def test_a_class_of_weight_0_leaves_the_scale_of_margins():
    model = SAMMEClassifier(tree(None), class_weight={0: 0}).fit(X, y)
    assert_allclose(margins(model, X, y), np.where(y == 0, -1, 1))


def test_a_sure_member_gives_margins_of_1(Booster):
    model = Booster(tree(None)).fit(X, y)
    assert_allclose(margins(model, X, y), 1)
    assert_allclose(margins(model, X, (y + 1) % 4), -1)
    with pytest.raises(ValueError, match="labels that the training rows do not"):
        margins(model, X, y + 1)


@pytest.fixture
def ax():
    return pytest.importorskip("matplotlib.figure").Figure().subplots()


def test_the_curve_shows_the_staged_errors(Booster, ax):
    steps = make_pipeline(StandardScaler(), Booster(tree(2), n_estimators=7))
    steps.fit(X[:200], y[:200])
    display = BoostingCurveDisplay.from_estimator(
        steps, X[:200], y[:200], X[200:], y[200:], ax=ax
    )
    for line, rows in zip(display.lines_, (slice(200), slice(200, None)), strict=True):
        stages = steps[1].staged_predict(steps[0].transform(X[rows]))
        assert_array_equal(line.get_xdata(), range(1, 8))
        assert_allclose(line.get_ydata(), [np.mean(p != y[rows]) for p in stages])
    assert display.ax_ is ax


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc"])
def test_the_curve_shows_any_score(Booster, ax, scoring):
    rare, weights = X[:, 0] + y > 5, np.arange(300) % 3
    for model in Booster(n_estimators=7), AdaBoostClassifier(n_estimators=7):
        display = BoostingCurveDisplay.from_estimator(
            model.fit(X, rare), X, rare, scoring=scoring, sample_weight=weights, ax=ax
        )
        metric = log_loss if "loss" in scoring else roc_auc_score
        stages = model.staged_predict_proba(X)
        expected = [metric(rare, p[:, 1], sample_weight=weights) for p in stages]
        assert_allclose(display.lines_[0].get_ydata(), expected)
    assert ax.get_ylabel() == ("Log loss" if "loss" in scoring else "Roc auc")


def test_the_curve_refuses_a_threshold_that_its_stages_lack():
    policy = FixedThresholdClassifier(SAMMEClassifier(n_estimators=2)).fit(X, y > 1)
    with pytest.raises(TypeError, match="the booster inside it"):
        BoostingCurveDisplay.from_estimator(policy, X, y > 1)


def test_a_name_in_the_legend_stays_text(ax):
    BoostingCurveDisplay(train_error=[0.5, 0.2], name=r"_cost $\nope{$").plot(ax)
    ax.figure.draw_without_rendering()
    (text,) = ax.get_legend().get_texts()
    assert "_cost" in text.get_text()


def assert_shap_adds_up(model, X):
    pytest.importorskip("shap")
    explainer = shap_explainer(model)
    explanation = explainer(encode(model, X))
    totals = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(totals, model.decision_function(X), atol=1e-6, rtol=0)
    return explainer


@pytest.mark.parametrize("labels", [y, y > 1], ids=["four classes", "two"])
@pytest.mark.parametrize("base", [None, tree(3)], ids=["default", "depth 3"])
@pytest.mark.filterwarnings("ignore::samme.RowOrderWarning")
def test_shap_values_add_up_to_the_scores(Booster, engine, labels, base):
    model = Booster(base, n_estimators=6, cv=2, engine=engine, class_weight={1: 4})
    holes = with_holes(X)
    explainer = assert_shap_adds_up(model.fit(holes, labels), holes)
    if engine == "native" or PEER_SPLITS_NAN_WELL:
        mean = model.decision_function(holes).mean(axis=0)
        assert_allclose(explainer.expected_value, mean)
    explainer = assert_shap_adds_up(model.fit(X, labels), holes)
    assert_allclose(explainer.expected_value, model.decision_function(X).mean(axis=0))
    assert_shap_adds_up(model, sparse.csr_array(X * (X > 0)))


@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R"])
def test_shap_of_the_stand_in(algorithm):
    assert_shap_adds_up(AdaBoostClassifier(tree(2), algorithm=algorithm).fit(X, y), X)


def test_shap_needs_trees():
    pytest.importorskip("shap")
    with pytest.raises(ValueError, match="plain decision trees"):
        shap_explainer(SAMMEClassifier(GaussianNB(), n_estimators=2).fit(X, y))
    with pytest.raises(TypeError, match="one of samme's classifiers"):
        shap_explainer(GaussianNB())


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(ImportError, match=r"samme\[shap\]"):
        shap_explainer(SAMMEClassifier(n_estimators=1).fit(X, y))


def test_the_core_imports_no_tool():
    code = "import samme, sys; print(*sys.modules)"
    modules = set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
    tools = {"samme.compat", "samme.inspection", "samme.export"}
    assert not modules & (tools | {"matplotlib", "shap", "onnx"})
