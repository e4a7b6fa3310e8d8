"""Exported models give the same answers in onnxruntime."""

import numpy as np
import pytest
from helpers import (
    assert_monotone,
    feed,
    import_skl2onnx,
    messy,
    tree,
    untied,
    with_holes,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from samme import SAMMEClassifier, SAMMERClassifier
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
@pytest.mark.parametrize(
    "options",
    [{}, {"temperature": 1.0}, {"engine": "sklearn", "n_estimators": 5, "cv": 2}],
)
def test_probabilities_match(Booster, labels, options):
    model = Booster(n_estimators=40, class_weight="balanced", random_state=0)
    model.set_params(**options).fit(with_holes(X), labels)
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


@pytest.mark.filterwarnings("ignore:.*the training error rose")
def test_only_trees_are_exported(Booster):
    with pytest.raises(ValueError, match="plain decision trees, but this model boosts"):
        to_onnx(Booster(GaussianNB(), n_estimators=2).fit(X, y))


@pytest.mark.parametrize("base", [None, tree(6)])
@pytest.mark.filterwarnings("ignore:Trees work in float32")
def test_columns_are_served_by_name(Booster, base):
    (frame, labels), (new, _) = messy(), messy(seed=1)
    model = Booster(base, n_estimators=30, random_state=0)
    model.set_params(max_leaf_nodes="auto" if base else 32).fit(frame, labels)
    assert (model.feature_importances_ > 0).sum() >= 10
    new = new.astype({"shop": float, "dose": float, "label": object})
    new.loc[:9, ["label", "shop", "dose"]] = "unseen", 1.5, 0.15
    new.loc[10:19, "when"] += np.timedelta64(999, "D")
    exported = to_onnx(model, inputs="columns")
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    assert [source.name for source in session.get_inputs()] == list(frame)
    labels, chances = session.run(["label_", "probabilities"], feed(session, new))
    assert_allclose(chances, model.predict_proba(new), atol=1e-5, rtol=0)
    assert_array_equal(labels, model.predict(new))
    assert_same_answers(to_onnx(model), model, new, encode(model, new))


def test_an_empty_word_that_training_saw_is_not_missing():
    words = np.array(["", "a", "b", None])[y, None]
    model = SAMMEClassifier(n_estimators=3).fit(words, y)
    exported = to_onnx(model, inputs="columns").SerializeToString()
    fed = np.array(["", "a", "b", "<NA>"], object)[y, None]
    labels, _ = onnxruntime.InferenceSession(exported).run(None, {"x0": fed})
    assert_array_equal(labels, y)


@pytest.mark.parametrize("labels", [y.astype("M8[ns]"), y.astype(np.uint64) + 2**63])
def test_labels_that_int64_would_change_are_refused(labels):
    with pytest.raises(ValueError, match="cannot be exported"):
        to_onnx(SAMMEClassifier(tree(2), n_estimators=1).fit(X, labels))


def test_columns_with_no_names_or_with_those_of_the_graph(Booster):
    pd = pytest.importorskip("pandas")
    names = ["", "Cast_0", "constant_0", "probabilities", "a\nb", "_"]
    for table in X, pd.DataFrame(X, columns=names):
        model = Booster(n_estimators=3).fit(table, y)
        exported = to_onnx(model, inputs="columns").SerializeToString()
        session = onnxruntime.InferenceSession(exported)
        _, chances = session.run(None, feed(session, pd.DataFrame(table)))
        assert_allclose(chances, model.predict_proba(table), atol=1e-5)
    with pytest.raises(ValueError, match='"matrix" or "columns"'):
        to_onnx(model, inputs="frame")


@pytest.mark.parametrize("labels", [y, y > 1])
def test_a_calibrated_booster_gets_its_raw_scores(Booster, labels):
    skl2onnx, labels = import_skl2onnx(), labels.astype(int)
    register_converters()
    for inner in Booster(n_estimators=9, class_weight={0: 3}), AdaBoostClassifier():
        model = CalibratedClassifierCV(inner, cv=2).fit(X, labels)
        exported = skl2onnx.to_onnx(model, X[:1], options={"zipmap": False})
        session = onnxruntime.InferenceSession(exported.SerializeToString())
        _, chances = session.run(None, {"X": X})
        assert_allclose(chances, model.predict_proba(X), atol=1e-5)


def test_the_options_of_skl2onnx(Booster):
    skl2onnx = import_skl2onnx()
    register_converters()
    model = Booster(n_estimators=9).fit(X, np.array(list("abcd"))[y])
    chances = model.predict_proba(X)

    def run(**options):
        exported = skl2onnx.to_onnx(model, X[:1], options={"zipmap": False} | options)
        session = onnxruntime.InferenceSession(exported.SerializeToString())
        return session.run(None, {"X": X})

    assert_allclose(run(raw_scores=True)[1], model.decision_function(X), atol=1e-4)
    assert_array_equal(run(nocl=True)[0], chances.argmax(axis=1))
    assert_array_equal(run(output_class_labels=True)[2], model.classes_)
    assert_allclose([row["c"] for row in run(zipmap=True)[1]], chances[:, 2], atol=1e-5)
    assert_allclose(np.column_stack(run(zipmap="columns")[1:]), chances, atol=1e-5)


def test_what_no_runtime_could_load_is_refused(monkeypatch):
    chain = np.arange(4100.0)[:, None], np.arange(4100) % 2
    with pytest.raises(ValueError, match=r"4,099 deep.* max_depth"):
        to_onnx(SAMMEClassifier(tree(None)).fit(*chain))
    model = SAMMERClassifier(n_estimators=200, random_state=0).fit(X, y)
    size = to_onnx(model).ByteSize()
    monkeypatch.setattr("samme.export._ensemble.MAX_BYTES", size)
    with pytest.raises(ValueError, match="limit is 2 GB"):
        to_onnx(model)


def test_the_export_keeps_the_directions(model):
    X, y, _ = untied(2)
    X, directions = with_holes(X), [1, -1, 1, 0, -1, 0]
    exported = to_onnx(model.set_params(monotonic_cst=directions).fit(X, y))
    session = onnxruntime.InferenceSession(exported.SerializeToString())

    def risk(rows):
        return session.run(None, {"X": rows.astype(np.float32)})[1][:, 1]

    assert_monotone(risk, X, directions)


@pytest.mark.parametrize(("trained", "fed"), [("f4", "f8"), ("f8", "f4")])
@pytest.mark.parametrize("base", [None, tree(3)])
def test_a_fraction_is_one_category_in_either_precision(trained, fed, base):
    doses = np.array([0.1, 0.2, 0.3, 1.0])[y, None]
    model = SAMMERClassifier(base, n_estimators=3, categorical_features=[0])
    session = onnxruntime.InferenceSession(
        to_onnx(model.fit(doses.astype(trained), y), "columns").SerializeToString()
    )
    rows = np.array([[0.1], [0.2], [0.3], [1], [0.25], [-1], [9], [np.nan]], fed)
    labels, p = session.run(None, {"x0": rows.astype(float)})
    assert_array_equal(labels[:4], range(4))
    assert_allclose(p, model.predict_proba(rows), atol=1e-5)


def test_many_fractional_categories_need_no_table_of_rows_by_categories():
    doses = (np.arange(10_000) % 5000 / 7)[:, None]
    model = SAMMERClassifier(n_estimators=3, categorical_features=[0])
    exported = to_onnx(model.fit(doses, np.arange(10_000) % 2), "columns")
    for value in onnx.shape_inference.infer_shapes(exported).graph.value_info:
        sizes = [axis.dim_value for axis in value.type.tensor_type.shape.dim]
        assert max(sizes[1:], default=0) <= 2
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    _, p = session.run(None, {"x0": doses})
    assert_allclose(p, model.predict_proba(doses), atol=1e-5)
