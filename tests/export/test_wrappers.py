"""scikit-learn's thresholds and calibrations around a booster, in onnxruntime."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import feed, messy, tree, untied
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator as Frozen
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier as Fixed
from sklearn.model_selection import GridSearchCV
from sklearn.model_selection import TunedThresholdClassifierCV as Tuned
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import samme
from samme import SAMMEClassifier, SAMMERClassifier
from samme.compat import AdaBoostClassifier, load
from samme.export import to_onnx

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")

X, y, _ = untied(4, 900)
X, WORDS = X.astype(np.float32), np.where(y > 2, "bad", "good")
METHODS = ["sigmoid", "isotonic"] + ["temperature"] * (
    "temperature" in Calibrated.__doc__
)


def assert_exported(model, rows=X, inputs="matrix"):
    onnx.checker.check_model(exported := to_onnx(model, inputs), full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    given = {"X": rows} if inputs == "matrix" else feed(session, rows)
    labels, probabilities = session.run(None, given)
    assert_allclose(probabilities, model.predict_proba(rows), atol=1e-5, rtol=0)
    assert_array_equal(labels, model.predict(rows))
    return labels


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("labels", [y, WORDS], ids=["four classes", "two"])
def test_a_calibration(Booster, method, labels):
    booster = Booster(n_estimators=9, class_weight="balanced", random_state=0)
    for inner in booster, AdaBoostClassifier(n_estimators=9, random_state=0):
        frozen = Frozen(inner.fit(X[:300], labels[:300]))
        for model in Calibrated(frozen), Calibrated(inner, cv=2):
            model.set_params(method=method).fit(X[300:600], labels[300:600])
            assert_exported(model)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_a_calibration_from_an_old_file(method):
    from stored.make_sklearn_files import inputs

    model = load(Path(__file__).parents[1] / f"stored/sklearn/1.5.2/{method}.joblib")
    assert_exported(model, inputs()[method][0].astype(np.float32))


@pytest.mark.parametrize("response", ["auto", "decision_function"])
@pytest.mark.parametrize("positive", [None, "bad", "good"])
def test_a_threshold(response, positive):
    booster = SAMMERClassifier(n_estimators=9, random_state=0).fit(X[:300], WORDS[:300])
    scorer = make_scorer(f1_score, pos_label=positive) if positive else "accuracy"
    options = {"response_method": response, "pos_label": positive}
    for inner in booster, Frozen(booster):
        for threshold in "auto", 0.9:
            model = Fixed(inner, threshold=threshold, **options).fit(X, WORDS)
            labels = assert_exported(model)
        assert (labels != booster.predict(X)).any()
        tuned = Tuned(
            inner, scoring=scorer, response_method=response, cv=2, thresholds=9
        )
        assert_exported(tuned.fit(X, WORDS))


def test_a_threshold_that_is_a_rows_own_probability():
    booster = SAMMEClassifier(tree(1), n_estimators=5).fit(X, y > 1)
    for threshold in np.unique(booster.predict_proba(X)[:, 1]):
        assert_exported(Fixed(Frozen(booster), threshold=threshold).fit(X, y > 1))


@pytest.mark.parametrize("method", METHODS)
def test_a_threshold_on_folds_that_each_read_the_columns(method):
    frame, labels = messy()
    folds = Calibrated(SAMMERClassifier(n_estimators=9), method=method, cv=2)
    model = Fixed(folds, threshold=0.3141).fit(frame, labels > 1)
    assert_exported(model, frame, "columns")
    with pytest.raises(ValueError, match=r'no one matrix .* inputs="columns"'):
        to_onnx(model)


def test_what_cannot_be_exported_is_named():
    booster = SAMMEClassifier(n_estimators=2).fit(X, WORDS)
    twice = Calibrated(Frozen(Calibrated(Frozen(booster)).fit(X, WORDS)))
    for model, message in {
        Fixed(GaussianNB()): "not GaussianNB",
        Calibrated(make_pipeline(booster), cv=2): "not Pipeline. .*register_converters",
        GridSearchCV(booster, {}, cv=2): "not GridSearchCV. Pass its best_estimator_",
        twice: "CalibratedClassifierCV cannot be exported around another",
    }.items():
        with pytest.raises((TypeError, ValueError), match=message):
            to_onnx(model.fit(X, WORDS))
    for unfitted in Fixed, Tuned, Calibrated:
        with pytest.raises(NotFittedError):
            to_onnx(unfitted(SAMMEClassifier()))


def test_the_metadata():
    frame, labels = messy()
    frame = frame[["label", "shop", "when", "there", "wait", "day", "member"]]
    model = SAMMEClassifier(n_estimators=2).fit(
        frame, np.array(['"', "é", "c"])[labels]
    )
    found = {
        entry.key: entry.value for entry in to_onnx(model, "columns").metadata_props
    }
    assert found["samme_version"] == samme.__version__
    assert json.loads(found["classes"]) == ['"', "c", "é"]
    kinds = (
        "category",
        "category",
        "date",
        "time-zoned date",
        "duration",
        "date",
        "number",
    )
    assert json.loads(found["inputs"]) == dict(zip(frame, kinds, strict=True))
