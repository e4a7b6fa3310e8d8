"""What a file holds of the training rows."""

import copy
import io
import pickle
import re
import zipfile

import joblib
import numpy as np
import pytest
import sklearn
from helpers import assert_same_model, logistic, tree, untied
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from samme import SAMMERClassifier, SAMMERClassifierCV
from samme.export import to_onnx
from samme.inspection import encode

AMOUNT, NAME = 1234.56787109375, "Planted Q. Name"  # float32 holds the first exactly


def planted(n_rows=3000):
    pd, rng = pytest.importorskip("pandas"), np.random.default_rng(0)
    table = pd.DataFrame({"amount": rng.normal(1234, 9, n_rows)})
    table["town"] = rng.choice(["Graz", "Oslo"], n_rows)
    table.loc[17] = AMOUNT, NAME
    return table, table["amount"] + 20 * rng.logistic(size=n_rows) > 1234


def as_joblib(model):
    joblib.dump(model, file := io.BytesIO())
    return file.getvalue()


def as_skops(model):
    saved = zipfile.ZipFile(io.BytesIO(pytest.importorskip("skops.io").dumps(model)))
    return b"".join(map(saved.read, saved.namelist()))


def as_onnx(model):
    pytest.importorskip("onnx")
    return to_onnx(model, "columns").SerializeToString()


def found_in(saved, weights):
    numbers = [np.array(AMOUNT, kind).tobytes() for kind in ("<f4", "<f8", ">f8")]
    marks = [NAME.encode(), str(AMOUNT).encode(), *numbers]
    rows = np.frombuffer(saved[: len(saved) // 8 * 8 - 8], np.uint8)
    doubles = [np.frombuffer(saved, "<f8", len(rows) // 8, k) for k in range(8)]
    with np.errstate(all="ignore"):
        has_weight = np.isclose(np.hstack(doubles), weights[17], 1e-12, 0).any()
    return [mark for mark in marks if mark in saved] + ["a weight"] * int(has_weight)


@pytest.mark.parametrize("save", [pickle.dumps, as_joblib, as_skops, as_onnx])
def test_a_file_holds_no_row_and_no_weight_of_one(Booster, save):
    table, y = planted()
    model = Booster(n_estimators=9, warm_start=True, random_state=0).fit(table, y)
    weights, model.a_note = model.sample_weight_, table
    if save is not as_onnx:
        assert found_in(save(model), weights) == ["a weight"]
    assert found_in(save(model.set_params(warm_start=False)), weights) == []
    assert found_in(save(model.fit(table, y)), weights) == []


@pytest.mark.parametrize("save", [pickle.dumps, as_onnx])
def test_a_file_of_a_search_holds_no_row(save):
    model = SAMMERClassifierCV(n_estimators=5, cv=2, random_state=0).fit(*planted())
    assert found_in(save(model), np.full(99, np.nan)) == []


def test_nothing_of_stray_text_is_saved(Booster):
    (table, y), files = planted(), []
    table = table[["amount"]].astype(object)
    for name in "Jane Smith", "John Smith":
        table.loc[17, "amount"] = name
        with pytest.warns(UserWarning, match="taken as missing"):
            model = Booster(n_estimators=2, random_state=0).fit(table, y)
        files.append(pickle.dumps(model))
    assert files[0] == files[1]


@pytest.mark.parametrize("save", [pickle.dumps, as_joblib, as_skops, as_onnx])
@pytest.mark.parametrize("n_digits", [9, 16])
@pytest.mark.parametrize("n_people", [30, 20_000])
def test_a_file_holds_no_id(save, n_digits, n_people):
    rng = np.random.default_rng(0)
    lowest = 4 * 10 ** (n_digits - 1)
    people = rng.integers(lowest, 1.4 * lowest, n_people, np.int64)
    people[1] = people[0] + 7  # which float32 cannot tell apart
    X = np.column_stack([np.resize(people, 20_000), rng.normal(size=20_000)])
    model = SAMMERClassifier(n_estimators=5).fit(X, X[:, 0] > np.median(people))
    saved = save(model)
    for dtype in "<f8", ">f8", "<i8":
        for start in range(8):
            stored = np.frombuffer(saved, dtype, len(saved) // 8 - 1, start)
            assert not np.isin(stored, people.astype(dtype)).any()
    assert {*map(int, re.findall(rb"\d{9,}", saved))}.isdisjoint(people.tolist())
    assert len(np.unique(encode(model, X)[:, 0])) == len(np.unique(people))


@pytest.mark.parametrize("save", [pickle.dumps, as_joblib, as_skops])
def test_the_file_of_a_search_holds_nothing_for_each_row(save):
    X, y = logistic(40_000, seed=0)
    model = SAMMERClassifierCV(tree(1), n_estimators=2, cv=2).fit(X, y)
    assert len(save(model)) < 2 * len(y)
    assert_array_equal(
        copy.deepcopy(model).out_of_fold_proba_, model.out_of_fold_proba_
    )
    with pytest.raises(AttributeError, match=r"labels away.* numpy.save"):
        _ = pickle.loads(pickle.dumps(model)).out_of_fold_proba_


@pytest.mark.parametrize("save", [pickle.dumps, as_joblib, as_skops])
@pytest.mark.parametrize("has_base", [False, True])
def test_a_clone_with_requests_holds_no_earlier_model(Booster, save, has_base):
    X, y = logistic(300, seed=0)
    earlier_labels = np.where(y, NAME, "other")
    with sklearn.config_context(enable_metadata_routing=True):
        base = None
        if has_base:
            base = tree(2).set_fit_request(sample_weight=True).fit(X, earlier_labels)
        earlier = Booster(base, n_estimators=2).set_fit_request(sample_weight="cost")
        model = clone(earlier.fit(X, earlier_labels)).fit(X, y)
        assert NAME.encode() not in save(model)
        opened = pickle.loads(pickle.dumps(model))
        assert str(opened.get_metadata_routing()) == str(model.get_metadata_routing())
        assert opened.get_metadata_routing().consumes("fit", ["cost"])


@pytest.mark.parametrize("options", [{}, {"early_stopping": True}])
def test_a_file_does_not_grow_with_the_rows_and_can_be_boosted_on(Booster, options):
    X, y, _ = untied(3, 5000)
    model = Booster(tree(2), n_estimators=3, random_state=0, **options).fit(X, y)
    saved = pickle.dumps(model)
    assert len(saved) < 2 * len(y)
    assert_array_equal(copy.deepcopy(model).sample_weight_, model.sample_weight_)
    loaded = pickle.loads(saved)
    with pytest.raises(AttributeError, match=r"labels away.* warm_start is on"):
        _ = loaded.sample_weight_
    loaded.set_params(warm_start=True, n_estimators=5).fit(X, y)
    assert_same_model(loaded, model.set_params(n_estimators=5).fit(X, y), X)


def test_a_scorer_can_save_the_stage_that_it_gets(Booster):
    (table, y), files = planted(), []

    def saving(stage, X, y):
        if stage.n_estimators_:
            files.append(pickle.dumps(stage.set_params(scoring=None)))
        return stage.score(X, y)

    model = Booster(n_estimators=3, early_stopping=True, scoring=saving).fit(table, y)
    assert found_in(files[-1], model.sample_weight_) == []
    assert pickle.loads(files[-1]).n_estimators_ == 3


@pytest.mark.parametrize("save", [pickle.dumps, as_joblib])
@pytest.mark.parametrize("base", [None, tree(2)])
def test_a_checkpoint_opens_and_holds_no_row(Booster, base, save):
    callback = pytest.importorskip("sklearn.callback")
    (table, y), files = planted(), []

    class Saving(callback.FitCallback):
        def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
            files.append(save(fitted_estimator))

    (saving := Saving()).rows = table
    table = table if base is None else table[["amount"]]  # which keeps every category
    model = Booster(base, n_estimators=2, warm_start=True, random_state=0).fit(table, y)
    model.set_params(n_estimators=6).set_callbacks(saving).fit(table, y)
    stages = list(model.staged_predict_proba(table))
    for n, saved in enumerate(files[:4], 3):
        assert found_in(saved, model.sample_weight_) == []
        assert len(saved) < 8 * len(y)
        opened = joblib.load(io.BytesIO(saved))
        assert_allclose(list(opened.staged_predict_proba(table)), stages[:n])
    with pytest.raises(ValueError, match="callback's checkpoint"):
        opened.fit(table, y)
