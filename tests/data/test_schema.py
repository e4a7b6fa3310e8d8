"""Each column gives the right values, or a message that names it."""

import io

import numpy as np
import pytest
from helpers import assert_same_model, saved_state, signed, tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.naive_bayes import GaussianNB

from samme import SAMMERClassifier
from samme.inspection import encode

pd = pytest.importorskip("pandas")

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")

RNG = np.random.default_rng(0)


def column(values):
    return pd.DataFrame({"odd": values})


def from_csv(*lines):
    return pd.read_csv(io.StringIO("\n".join(["odd", *lines])), skip_blank_lines=False)


def fitted(X, base=None, y=None, **options):
    y = np.arange(len(X)) % 2 if y is None else y
    return SAMMERClassifier(base, n_estimators=5, random_state=0, **options).fit(X, y)


@pytest.mark.parametrize(
    ("trained", "later", "codes"),
    [
        (["1", "2", "3", "4+"], from_csv("3", "1"), [2, 0]),
        (["1", "2", "3", "4+"], from_csv("3", "NA"), [2, np.nan]),
        (["01", "02", "x1"], from_csv("02", "01"), [1, 0]),
        (["1.50", "2.25", "x1"], from_csv("2.25", "1.50"), [1, 0]),
        (["FALSE", "TRUE", "maybe"], from_csv("TRUE", "FALSE"), [1, 0]),
        (pd.Categorical([10, 20, 30]), column(["30", "10.0"]), [2, 0]),
        (pd.Categorical([10.0, 20.0]), column([20, 10]), [1, 0]),
        (pd.Categorical([False, True]), column(["true", "False"]), [1, 0]),
        ([b"a", b"b"], column(["b", "a"]), [1, 0]),
        (["a", "b", "c", 1, "1", 2.0], column(["2", 1]), [1, 0]),
        ([1.5, 2.5], column(["2.5", " "]), [2.5, np.nan]),
        ([True, False], column(["True", "false"]), [1, 0]),
        ([np.nan, np.nan], column(["late", "text"]), [np.nan, np.nan]),
        ([None, None], column(["late", "text"]), [np.nan, np.nan]),
        (["a", "b"], from_csv("NA", "NA"), [np.nan, np.nan]),
        (
            pd.Categorical([2**60, 2**60 + 1]),
            column(pd.array([2**60 + 1, None])),
            [1, np.nan],
        ),
    ],
)
def test_a_type_that_drifts_is_matched_by_value(trained, later, codes):
    model = fitted(pd.concat([column(trained)] * 4), tree())
    assert_array_equal(encode(model, later)[:, 0], codes)
    assert_array_equal(encode(model, later[:1])[:, 0], codes[:1])


@pytest.mark.parametrize(
    ("trained", "later", "shown"),
    [
        (["a", "b"], [0, 1], "0"),
        (["1", "01", "x1"], [1, 1], "1"),
        ([1.5, 2.5], ["1.5", "?"], r"'\?'"),
        ([1.5, 2.5], ["1.5", "1_0"], "'1_0'"),
        ([1.5, 2.5], pd.to_datetime(["2024-01-02"]), "the date 2024-01-02"),
        (["early", "late"], pd.to_datetime(["2024-01-02"]), "the date 2024"),
        (pd.to_datetime(["2024-01-02", "2024-01-03"]), ["01/02/2024"], "'01/02/2024'"),
        (pd.to_datetime(["2024-01-02", "2024-01-03"]), [20240102], "20240102"),
        (pd.Categorical([2**60, 2**60 + 1]), [2.0**60], "1.15"),
    ],
)
def test_or_else_it_is_refused(trained, later, shown):
    model = fitted(pd.concat([column(trained)] * 4))
    with pytest.raises(ValueError, match=f"Column 'odd' held .* now holds {shown}"):
        model.predict(column(later))


TOWNS = ["Graz", "Oslo", "Lima", "Pune"]


@pytest.mark.parametrize(
    ("later", "shown"),
    [
        (["oslo"], "'oslo'.*'Oslo'"),
        ([" Lima", " Lima", "Graz"], "' Lima'.*'Lima'"),
        (["AT", "NO", "PE"] * 5, "'AT'.*'Graz'"),
    ],
)
def test_a_batch_of_unseen_categories_gets_one_warning(later, shown):
    model = fitted(column(TOWNS * 9))
    with pytest.warns(UserWarning, match=f"column 'odd'.*{shown}") as caught:
        model.predict(column(later))
    assert [warning.filename for warning in caught] == [__file__]


def test_unseen_categories_that_are_to_be_expected_get_none():
    model = fitted(column(TOWNS * 9))
    for later in ["Rome"], ["Rome", "Nice"], TOWNS * 5 + ["Rome", "Nice"] * 3:
        assert len(model.predict(column(later))) == len(later)
    names = [f"user {i}" for i in range(200)]
    with pytest.warns(UserWarning, match="a value that no other row has"):
        model = fitted(column(names[:100]))
    assert len(model.predict(column(names[100:]))) == 100


@pytest.mark.parametrize(
    "values",
    [[20240103, 20240104, 20240105], [1.7e9, 1.7e9 + 1], [48.1000001, 48.1000002]],
)
@pytest.mark.parametrize(
    "container", [column, lambda values: np.array(values)[:, None]]
)
def test_numbers_that_float32_merges(values, container):
    X, y = container(values * 20), np.arange(20 * len(values)) % len(values)
    assert fitted(X, y=y).score(X, y) == 1
    with pytest.warns(UserWarning, match="cannot tell .* in column ('odd'|0)"):
        fitted(X, tree(), y)


def test_measurements_that_merge_by_chance_are_left_as_they_are():
    X = np.column_stack([RNG.normal(size=50_000), RNG.lognormal(9, 3, 50_000).round()])
    assert_array_equal(encode(fitted(X, tree()), X), X.astype(np.float32))


@pytest.mark.parametrize("base", [None, GaussianNB()])
@pytest.mark.parametrize(
    "names",
    [
        [2021, 2022],
        [0, 1],
        [0.5, 1.5],
        [("a", 1), ("a", 2)],
        pd.to_datetime(["2020", "2021"]),
    ],
)
def test_reordered_columns_are_refused_whatever_their_names(base, names):
    X = pd.DataFrame(RNG.normal(size=(30, 2)), columns=names)
    model = fitted(X, base, X.iloc[:, 0] > 0)
    assert model.score(X, X.iloc[:, 0] > 0) > 0.8
    with pytest.raises(ValueError, match="same order"):
        model.predict(X.iloc[:, ::-1])


@pytest.mark.parametrize("declared", [["b"], [1], [False, True], np.array([1])])
def test_categorical_features_names_the_categories(declared):
    X = pd.DataFrame({"a": pd.Categorical([5, 7, 9] * 4), "b": [30, 10, 20] * 4})
    model = fitted(X, tree(), categorical_features=declared)
    assert_array_equal(encode(model, X)[:3], [[5, 2], [7, 0], [9, 1]])
    model = fitted(X, tree(), categorical_features=None)
    assert_array_equal(encode(model, X), X.to_numpy(float))


@pytest.mark.parametrize("declared", [["c"], [2], [-1], [True], [0.5], "b"])
def test_categorical_features_that_are_not_there(declared):
    with pytest.raises(ValueError, match="categorical_features"):
        fitted(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), categorical_features=declared)


def test_categorical_features_is_for_trees():
    with pytest.raises(ValueError, match="X reaches GaussianNB as it is"):
        fitted(np.eye(4), GaussianNB(), categorical_features=[0])


def odd_categories():
    days = pd.date_range("2020", periods=12)
    values = {
        "intervals": pd.cut(np.arange(12), 3),
        "periods": days.to_period("W"),
        "days": days[:6].repeat(2),
        "bytes": [b"\xff", b"a", b"b"] * 4,
        "tuples": pd.Series([(1, 2), (3, 4), (5, 6)] * 4),
        "floats": np.float32([0.1, 0.2, 0.3] * 4),
        "large": [2**63, 2**63 + 1, 1] * 4,
    }
    return pd.DataFrame(values).astype("category").assign(time=days)


def test_skops_loads_any_kind_of_category():
    skops, X = pytest.importorskip("skops.io"), odd_categories()
    model = fitted(X)
    loaded = skops.loads(skops.dumps(model), trusted=[type(model)])
    assert not np.isnan(encode(loaded, X)).any()
    assert_same_model(model, loaded, X)


@pytest.mark.parametrize(
    ("index", "field", "value"),
    [
        (0, "position", 8),
        (0, "kind", "colour"),
        (1, "values", ["a", "a", "b"]),
        (1, "places", np.zeros(1, np.float32)),
        (7, "knots", -np.arange(12.0)),
        (7, "ranks", None),
    ],
)
def test_an_unsound_schema_is_refused_on_load(index, field, value):
    state = saved_state(fitted(odd_categories()))
    state["_model"]["schema"]["columns"][index][field] = value
    state = signed(state)
    with pytest.raises(ValueError, match="saved model is damaged"):
        SAMMERClassifier().__setstate__(state)


K = np.arange(300) % 3


@pytest.mark.parametrize(
    "words", [["Nan", "Bob", "Al"], ["18_24", "25_34", "65+"], ["01", "1", "001"]]
)
@pytest.mark.parametrize("container", [list, np.array])
def test_text_in_rows_is_read_by_column_whatever_the_batch(words, container):
    rows = container([[words[k]] for k in K])
    model = fitted(rows, y=K)
    assert [model.predict(rows[k : k + 1])[0] for k in range(3)] == [0, 1, 2]
    assert_array_equal(
        model.predict_proba(rows),
        fitted(pd.DataFrame(rows), y=K).predict_proba(pd.DataFrame(rows)),
    )


def test_an_array_of_nothing_but_numerals_is_read_as_numbers():
    X = np.array([["2"], ["10"], ["1"]])[K]
    assert_array_equal(encode(fitted(X, tree(2), K), X[:3])[:, 0], [2, 10, 1])


def test_two_spellings_of_a_number_are_two_codes():
    X = column(np.array(["1.1", "1.10", "1.2"])[K])
    assert fitted(X, y=K).score(X, K) == 1


@pytest.mark.parametrize(("first", "later"), [("f8", "f4"), ("f4", "f8")])
def test_a_fraction_is_one_category_in_either_precision(first, later):
    X = column(np.array([0.1, 0.2, 1.0])[K])
    model = fitted(X.astype(first), y=K, categorical_features=["odd"])
    assert model.score(X.astype(later), K) == 1


def test_values_that_float32_has_merged_are_reported():
    X = column(20240103 + K)
    with pytest.warns(UserWarning, match="'odd' is now float32"):
        fitted(X, y=K).predict(X.astype("f4"))
    with pytest.warns(UserWarning, match="20240103 from 20240104 in column 1"):
        fitted(sparse.csr_array(np.column_stack([K, X])), y=K)
    with pytest.warns(UserWarning, match="20240103 from 20240104 in column 'odd'"):
        fitted(X.astype(pd.SparseDtype(int, 0)), y=K)


def test_periods_are_ordered_by_time():
    X = column(pd.period_range("2000-01", periods=80, freq="M"))
    y = np.arange(80) >= 40
    assert fitted(X[::2], y=y[::2]).score(X[1::2], y[1::2]) > 0.95


def test_an_ordered_category_that_training_lacks_keeps_its_rank():
    X = column(pd.Categorical(list("bcd") * 9 + ["a", "e"], list("abcde"), True))
    assert_array_equal(encode(fitted(X[:-2]), X[-3:])[:, 0], [3, 0, 4])


def test_one_row_keeps_a_long_code_beside_a_float():
    X = column(pd.Categorical(2**60 + K)).assign(other=0.5)
    assert fitted(X, y=K).predict(X[1:2]) == 1


@pytest.mark.parametrize("fill", [np.nan, 1.0, 0.0])
def test_a_sparse_column_may_leave_out_any_value(fill):
    values = np.array([np.nan, 1, 0])[K]
    X = column(pd.arrays.SparseArray(values, fill_value=fill))
    assert_same_model(fitted(X, y=K), fitted(column(values), y=K), X, column(values))


def test_categorical_features_among_names_that_are_integers():
    X = pd.DataFrame({2021: 10 * K, 2022: 10 * K})
    model = fitted(X, tree(), categorical_features=[2022])
    assert_array_equal(encode(model, X)[2], [20, 2])
    with pytest.raises(ValueError, match="names or positions"):
        fitted(X.set_axis([1, 2], axis=1), categorical_features=[1])


@pytest.mark.parametrize(
    "y",
    [
        ["a", "b", np.nan],
        np.ma.masked_equal([0, 1, -999], -999),
        np.array(["2024", "2025", "NaT"], "M8[D]"),
    ],
)
def test_a_missing_label_never_becomes_a_class(y):
    with pytest.raises(ValueError, match="missing labels"):
        fitted(K[:3, None], y=y)


def test_odd_labels_are_scored_or_refused_with_a_remedy():
    X, y = K[:, None], np.array([b"a", b"\xff", b"c"])[K]
    assert fitted(X, y=y).score(X, y) == 1
    with pytest.raises(ValueError, match=r"Interval.*to strings"):
        fitted(X, y=pd.cut(K, 3))


def test_dates_beyond_those_of_training_keep_their_distances():
    days = pd.DataFrame({"day": pd.date_range("2020", periods=41)})
    model = fitted(days[10:30])
    assert_allclose(np.diff(encode(model, days)[:, 0]), 1, rtol=1e-5)
