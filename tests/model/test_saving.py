"""Saved models open whole, now and in every later release."""

import pickle
import pickletools
from pathlib import Path

import joblib
import numpy as np
import pytest
from helpers import assert_same_model, messy, tree, untied
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB
from stored import make_resumed_models_2 as format_2
from stored.make_resumed_models import RESUMED, resumed_cases

from samme import SAMMERClassifier, SAMMERClassifierCV
from samme._model.saving import FORMAT

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("version", [*range(1, FORMAT + 1), "4_windows"])
@pytest.mark.parametrize("suffix", ["pickle", "joblib"])
@pytest.mark.filterwarnings("error")
def test_models_of_every_format_predict_as_they_did(version, suffix):
    pytest.importorskip("pandas")
    from stored.make_saved_models import cases

    folder, inputs = STORED / f"format_{version}", cases()
    with np.load(folder / "outputs.npz") as outputs:
        for key, expected in outputs.items():
            name, method = key.split(".")
            model = joblib.load(folder / f"{name}.{suffix}")
            unfitted, X, _ = inputs[name]
            if method == "predict":
                assert_array_equal(model.predict(X), expected)
            else:
                assert_allclose(getattr(model, method)(X), expected, atol=1e-12)
            if version == 1:  # when that was the default
                unfitted.set_params(learning_rate=1.0)
            assert repr(model) == repr(unfitted)
            if name == "linear_mix":
                assert model.cv_results_["weight"][-1] > 0.5
            elif name.endswith("mix"):
                assert "weekday of day" in model.derived_columns_
            else:
                assert model.estimators_[-1].get_depth() > 0
            assert model.feature_importances_.sum() == pytest.approx(1)


def through_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


def through_skops(model, path):
    skops = pytest.importorskip("skops.io")
    skops.dump(model, path)
    untrusted = skops.get_untrusted_types(file=path)
    assert untrusted == [f"samme._classifiers.{type(model).__name__}"]
    return skops.load(path, trusted=untrusted)


@pytest.mark.parametrize("copy", [through_joblib, through_skops])
@pytest.mark.parametrize("base", [None, tree(2), GaussianNB()])
def test_a_round_trip_keeps_the_whole_model(Booster, wine, tmp_path, copy, base):
    X, y = wine[0], np.array(["a", "b", "c"])[wine[1]]
    model = Booster(base, n_estimators=4, warm_start=True, random_state=0).fit(X, y)
    loaded = copy(model, tmp_path / "model")
    assert_same_model(model, loaded, X)
    assert_array_equal(model.sample_weight_, loaded.sample_weight_)
    assert (loaded.stop_reason_, repr(loaded)) == (model.stop_reason_, repr(model))
    assert_same_model(
        *(m.set_params(n_estimators=7).fit(X, y) for m in (model, loaded)), X
    )


@pytest.mark.parametrize("base", [None, tree(2)])
def test_a_native_model_holds_nothing_of_scikit_learns(Booster, wine, base):
    saved = pickle.dumps(Booster(base, n_estimators=3).fit(*wine))
    words = [word for _, word, _ in pickletools.genops(saved) if isinstance(word, str)]
    assert [w for w in words if w.startswith(("sklearn", "samme"))] == [
        "samme._classifiers"
    ]


def test_a_newer_format_asks_for_an_upgrade(Booster, wine):
    state = Booster(n_estimators=2).fit(*wine).__getstate__()
    with pytest.raises(ValueError, match=rf"format {FORMAT + 1}, .* Upgrade samme"):
        Booster().__setstate__(state | {"_format": FORMAT + 1})


@pytest.mark.parametrize("n_classes", [127, 128, 129, 257])
def test_counts_at_the_edge_of_a_narrow_type_survive(Booster, n_classes):
    y = np.arange(n_classes).repeat(3)
    X = np.diag(np.ones(n_classes))[y]
    for base, rows in ((tree(None), X), (tree(1), X * 0)):
        weights = 1.0 + (y == n_classes - 1)
        model = Booster(base, n_estimators=1).fit(rows, y, weights)
        assert_same_model(model, pickle.loads(pickle.dumps(model)), rows)


@pytest.mark.parametrize("name", RESUMED)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_format_1_opens_and_goes_on_only_with_its_own_base(name):
    pytest.importorskip("pandas")
    folder, arguments = STORED / "format_1_resumed", resumed_cases()[name][1]
    model, X = joblib.load(folder / f"{name}.joblib"), arguments[0]
    with np.load(folder / "outputs.npz") as outputs:
        for method in format_2.METHODS:
            expected = outputs[f"{name}.4.{method}"]
            assert_allclose(getattr(model, method)(X), expected, atol=1e-9)
        if goes_on(model, 9, arguments):
            expected = outputs[f"{name}.9.decision_function"]
            assert_allclose(model.decision_function(X), expected, atol=1e-9)


def goes_on(model, n_rounds, arguments):
    model.set_params(n_estimators=n_rounds, warm_start=True)
    if model.estimator is not None and not model.early_stopping:
        return model.fit(*arguments)
    with pytest.raises(ValueError, match=r"samme 0.2 or earlier.*warm_start=False"):
        model.fit(*arguments)
    return None


def test_a_model_holds_no_scores_of_rows_unless_it_is_to_be_resumed(Booster):
    y = np.arange(6000) // 3
    X = np.random.default_rng(0).normal(y[:, None], 1, (6000, 2))
    for base in None, tree(8):
        assert len(pickle.dumps(Booster(base, n_estimators=1).fit(X, y))) < 2e6


def test_the_weights_of_rows_can_be_left_out_of_a_warm_start(Booster):
    model = Booster(n_estimators=3, warm_start=True).fit(*untied(3, 200)[:2])
    del model.sample_weight_
    assert not hasattr(pickle.loads(pickle.dumps(model)), "sample_weight_")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_old_file_keeps_its_weights(version):
    model = joblib.load(STORED / f"format_{version}/samme.joblib")
    assert model.sample_weight_.shape == (150,)


def stored_format_2(name):
    pytest.importorskip("pandas")
    folder = STORED / "format_2_resumed"
    with np.load(folder / "outputs.npz") as outputs:
        of_this_model = {
            tuple(key.split(".")[1:]): value
            for key, value in outputs.items()
            if key.startswith(f"{name}.")
        }
    arguments = format_2.resumed_cases()[name][1]
    return joblib.load(folder / f"{name}.joblib"), arguments, of_this_model


@pytest.mark.parametrize("name", format_2.RESUMED)
def test_a_model_of_format_2_keeps_every_stage(name):
    model, (X, *_), outputs = stored_format_2(name)
    for method in format_2.METHODS:
        stages = list(getattr(model, f"staged_{method}")(X[:30]))
        assert_allclose(stages, outputs["stages", method], atol=1e-12)


@pytest.mark.parametrize("name", ["pilot", "planned", "frame"])
def test_a_default_tree_of_format_2_is_not_boosted_on(name):
    model, arguments, _ = stored_format_2(name)
    assert not goes_on(model, 11, arguments)


def test_your_own_base_of_format_3_goes_on_with_its_data_alone():
    pytest.importorskip("pandas")
    from stored.make_saved_models import cases

    unfitted, X, y = cases()["samme_r"]
    model = joblib.load(STORED / "format_3/samme_r.joblib")
    with pytest.raises(ValueError, match="differ"):
        goes_on(model, 9, (X + 1, y))
    whole = unfitted.set_params(n_estimators=9).fit(X, y)
    assert_allclose(goes_on(model, 9, (X, y)).predict_proba(X), whole.predict_proba(X))


def fields_of(value):
    """Yield each dict in a state with each of its keys."""
    if isinstance(value, dict):
        yield from ((value, key) for key in list(value))
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from fields_of(item)


def test_every_field_and_its_name_is_covered_by_the_checksum():
    X, y = messy(60)
    state = SAMMERClassifierCV(n_estimators=1, cv=2).fit(X, y).__getstate__()
    for fields, name in fields_of(state):
        before = dict(fields)
        renamed = {key + "_" * (key == name): value for key, value in before.items()}
        for damaged in renamed, before | {name: "other"}:
            fields.clear()
            fields.update(damaged)
            with pytest.raises(ValueError, match="saved model is damaged"):
                SAMMERClassifierCV().__setstate__(state)
        fields.clear()
        fields.update(before)


def test_a_flipped_bit_in_any_byte_is_refused_or_changes_nothing():
    X = np.array([[0, "a"], [1, "b"], [2, "a"], [3, "b"]] * 5, object)
    model = SAMMERClassifier(n_estimators=1, random_state=0).fit(X, X[:, 0] > 1)
    saved, expected = pickle.dumps(model), model.predict_proba(X)
    n_opened = 0
    for place, bit in enumerate(np.random.default_rng(0).integers(8, size=len(saved))):
        damaged = bytearray(saved)
        damaged[place] ^= 1 << int(bit)
        try:
            # The compiled unpickler may fill gigabytes for a damaged index.
            opened = pickle._loads(bytes(damaged))
            p = opened.predict_proba(X)
        except Exception:  # of pickle's or ours
            continue
        n_opened += 1
        assert_array_equal(p, expected)
        assert repr(opened) == repr(model)
    assert n_opened < len(saved) / 10


@pytest.mark.parametrize("copy", [through_joblib, through_skops])
@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": {False: 1, True: np.float32(3)}},
        {"class_weight": {np.int64(0): 1.5}, "random_state": np.random.RandomState(0)},
        {"interaction_cst": [{0, 1}, (2, 3), [4]], "monotonic_cst": {0: 1}},
        {"categorical_features": np.zeros(6, bool), "learning_rate": np.float64(0.5)},
    ],
)
def test_the_checksum_holds_for_any_form_of_parameter(tmp_path, copy, options):
    X, y, _ = untied(2, 100)
    model = SAMMERClassifier(n_estimators=2, **options).fit(X, y)
    assert_same_model(model, copy(model, tmp_path / "model"), X)


def test_an_old_file_keeps_its_out_of_fold_probabilities():
    model = joblib.load(STORED / "format_4/mix.joblib")
    assert model.out_of_fold_proba_.shape == (600, 2)
    assert not hasattr(pickle.loads(pickle.dumps(model)), "out_of_fold_proba_")


@pytest.mark.parametrize("name", ["own_dates", "own_dates_warm"])
def test_your_own_tree_of_format_4_goes_on_with_dates_as_it_read_them(name):
    pytest.importorskip("pandas")
    from stored.make_saved_models import cases

    _, X, y = cases()[name]
    model = joblib.load(STORED / f"format_4/{name}.joblib")
    before = model.decision_function(X)
    stages = list(goes_on(model, 9, (X, y)).staged_decision_function(X))
    assert len(stages) == 9
    assert_array_equal(stages[4], before)
