"""Columns of words: free text, other spellings, and words that are read as gaps."""

import io
import pickle
import warnings

import numpy as np
import pytest
from helpers import tree
from numpy.testing import assert_allclose, assert_array_equal

pd = pytest.importorskip("pandas")

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(2000, 3)), columns=["a", "b", "c"])
y = (X["a"] + RNG.logistic(size=2000) > 0).to_numpy()
TOWNS = pd.DataFrame({"town": ["Lyon", "Graz", "Oslo"] * 100})


def remarks(n_common):
    return ["thanks"] * n_common + [
        f"private remark {i}" for i in range(n_common, 2000)
    ]


@pytest.mark.parametrize("n_common", [0, 200])
@pytest.mark.parametrize("dtype", [object, "category"])
def test_free_text_gets_a_warning_and_is_not_kept(model, n_common, dtype):
    table = X.assign(remark=pd.Series(remarks(n_common), dtype=dtype))
    with pytest.warns(UserWarning, match="'remark'.* Drop the column") as caught:
        model.set_params(warm_start=True).fit(table, y)
    assert len(caught) == 1
    assert model.feature_importances_[-1] < 0.02
    saved = pickle.dumps(model)
    assert b"private" not in saved
    assert (b"thanks" in saved) == bool(n_common)
    with warnings.catch_warnings(action="error"):
        loaded = pickle.loads(saved)
        assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
    with pytest.warns(UserWarning, match="'remark'"):
        assert loaded.set_params(n_estimators=101).fit(table, y).n_estimators_ == 101


@pytest.mark.filterwarnings("ignore:In column 'remark'")
def test_whether_there_is_a_remark_is_still_learnt_and_exported(model):
    runtime = pytest.importorskip("onnxruntime")
    from samme.export import to_onnx

    table = pd.DataFrame({"remark": np.where(y, remarks(0), None)})
    assert model.fit(table, y).score(table, y) == 1
    exported = to_onnx(model, "columns").SerializeToString()
    assert b"private" not in exported
    feed = {"remark": table.fillna("").to_numpy(object)}
    _, p = runtime.InferenceSession(exported).run(None, feed)
    assert_allclose(p, model.predict_proba(table), atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_a_value_of_one_row_is_not_kept_in_any_column(model):
    table = pd.concat([TOWNS, pd.DataFrame({"town": ["Tiny Hamlet"]})])
    model.fit(table, table["town"] == "Lyon")
    assert b"Hamlet" not in pickle.dumps(model)
    assert model.score(table, table["town"] == "Lyon") > 0.99


@pytest.mark.parametrize("base", [None, tree(2)])
@pytest.mark.parametrize(
    "spelling", ["lyon", " Lyon", "Lyon.", "'LYON'", "\u201cLyon\u201d"]
)
def test_another_spelling_in_a_few_rows_gets_a_warning(Booster, base, spelling):
    model = Booster(base, n_estimators=3).fit(TOWNS, TOWNS["town"] == "Lyon")
    later = TOWNS.copy()
    later.loc[:2, "town"] = spelling, "Bern", "Bern"
    with pytest.warns(UserWarning, match="'town'.*'Lyon'") as caught:
        model.predict(later)
    assert [repr(spelling) in str(w.message) for w in caught] == [True]


@pytest.mark.filterwarnings("error")
def test_a_sign_makes_another_category(model):
    grades = np.array([["A"], ["B"], ["C"]] * 20)
    model.set_params(n_estimators=3).fit(grades, grades[:, 0] == "A")
    assert len(model.predict([["A+"], ["B-"], ["A"], ["C"]])) == 4


@pytest.mark.parametrize("word", ["NA", "", "None"])
def test_a_category_that_read_csv_takes_for_a_gap_gets_a_warning(model, word):
    table = TOWNS.replace("Oslo", word).assign(one=1)
    labels = table["town"] == word
    later = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    with pytest.warns(UserWarning, match=f"'town' now has missing .* {word!r}"):
        model.set_params(n_estimators=3).fit(table, labels).predict(later)
    with warnings.catch_warnings(action="error"):
        model.predict(table)
        model.fit(table.mask(table == "Graz"), labels).predict(later)
        model.fit(TOWNS.assign(one=1), labels).predict(later)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stray", [7, 7.5, True, "123"])
def test_a_stray_number_of_one_row_among_words(model, stray):
    table, labels = (
        pd.DataFrame({"c": ["a", "b"] * 49 + ["a", stray]}),
        np.arange(100) % 2,
    )
    assert (
        model.set_params(n_estimators=3).fit(table, labels).score(table, labels) > 0.98
    )
    assert len(model.predict(pd.DataFrame({"c": ["a", 123]}))) == 2
    with pytest.raises(ValueError, match="held categories such as 'a'"):
        model.fit(table.replace({stray: "c"}), labels).predict(pd.DataFrame({"c": [7]}))


def test_codes_of_one_row_each_get_a_warning_and_stay_numbers_in_onnx(model):
    runtime = pytest.importorskip("onnxruntime")
    from samme.export import to_onnx

    table = X[:12].assign(id=np.arange(12))
    with pytest.warns(UserWarning, match="'id', 100% of the rows"):
        model.set_params(n_estimators=3, categorical_features=["id"]).fit(table, y[:12])
    session = runtime.InferenceSession(to_onnx(model, "columns").SerializeToString())
    _, p = session.run(None, {c: table[[c]].to_numpy(float) for c in table})
    assert_allclose(p, model.predict_proba(table), atol=1e-6)


def test_rows_of_weight_0_bring_no_category_into_the_model(model):
    table = pd.concat([TOWNS, pd.DataFrame({"town": ["Left Out"] * 5})])
    model.set_params(n_estimators=3).fit(
        table, table["town"] == "Lyon", np.arange(305) < 300
    )
    assert b"Left Out" not in pickle.dumps(model)


def test_a_polars_frame_of_one_wide_column(model):
    pl = pytest.importorskip("polars")
    table = pl.DataFrame({"id": range(60)}, {"id": pl.Int128})
    assert model.fit(table, np.arange(60) > 29).score(table, np.arange(60) > 29) == 1
