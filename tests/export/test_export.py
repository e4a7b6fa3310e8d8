"""Exported models give the same answers in onnxruntime."""

import numpy as np
import pytest
from helpers import import_skl2onnx, tree, untied, with_holes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from samme.compat import AdaBoostClassifier
from samme.export import register_converters, to_onnx
from samme.inspection import encode

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")

X, y, _ = untied(4, 400)
X = X.astype(np.float32)


def assert_same_answers(exported, model, X, given=None):
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    labels, probabilities = session.run(None, {"X": X if given is None else given})
    assert_allclose(probabilities, model.predict_proba(X), atol=1e-5, rtol=0)
    assert_array_equal(labels, model.predict(X))
    return session


def around_thresholds(model):
    """Rows whose values lie on a threshold, or one float32 to either side of it."""
    nodes = [member.tree_ for member in model.estimators_]
    rng, columns = np.random.default_rng(0), []
    for feature in range(model.n_features_in_):
        cuts = np.concatenate(
            [[0], *(n.threshold[n.feature == feature] for n in nodes)]
        )
        columns.append(rng.choice(cuts[np.isfinite(cuts)], 500))
    on = np.column_stack(columns).astype(np.float32)
    return np.vstack([on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf)])


@pytest.mark.parametrize("labels", [y * 10, y > 1, y.astype(str), y * 0])
@pytest.mark.parametrize("temperature", ["auto", 1.0])
def test_probabilities_match(Booster, engine, labels, temperature):
    model = Booster(n_estimators=40, engine=engine, class_weight="balanced")
    model.set_params(temperature=temperature, random_state=0).fit(with_holes(X), labels)
    rows = np.vstack([with_holes(X, 0.3), around_thresholds(model)])
    session = assert_same_answers(to_onnx(model), model, rows)
    assert [output.name for output in session.get_outputs()] == [
        "label",
        "probabilities",
    ]


@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R"])
def test_the_stand_in(algorithm):
    model = AdaBoostClassifier(tree(2), algorithm=algorithm).fit(X, y)
    assert_same_answers(to_onnx(model), model, X)


def test_a_frame_goes_through_encode(Booster):
    frame = pytest.importorskip("pandas").DataFrame({"a": X[:, 0], "b": y.astype(str)})
    model = Booster(n_estimators=5).fit(frame, y)
    assert_same_answers(to_onnx(model), model, frame, encode(model, frame))


@pytest.mark.parametrize("labels", [y, y > 1, y.astype(str)])
def test_a_whole_pipeline(Booster, labels):
    skl2onnx = import_skl2onnx()
    register_converters()
    steps = make_pipeline(StandardScaler(), Booster(n_estimators=9, random_state=0))
    exported = skl2onnx.to_onnx(steps.fit(X, labels), X[:1], options={"zipmap": False})
    assert_same_answers(exported, steps, X)


def test_skl2onnx_with_float64_input(Booster):
    skl2onnx = import_skl2onnx()
    register_converters()
    model, rows = Booster(n_estimators=9).fit(X, y), X.astype(np.float64)
    exported = skl2onnx.to_onnx(model, rows[:1], options={"zipmap": False})
    assert_same_answers(exported, model, rows)


def test_only_trees_are_exported(Booster):
    with pytest.raises(ValueError, match="plain decision trees, but this model boosts"):
        to_onnx(Booster(GaussianNB(), n_estimators=2).fit(X, y))
