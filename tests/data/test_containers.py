"""The same values give the same model, in whichever container they come."""

import datetime as dt
import pickle
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from helpers import assert_same_model, tree
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone

from samme import SAMMERClassifier
from samme.inspection import encode

pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore:X .* feature names", "ignore::DeprecationWarning"
)

START = dt.datetime(2021, 3, 27, 22)
KINDS = {
    "float": lambda k: k / 7,
    "integer": lambda k: k - 3,
    "date as integer": lambda k: 20240101 + k,
    "boolean": lambda k: k % 2 == 0,
    "text": lambda k: [*"zäbc", " d"][k % 5] * (1 + k // 5) + "!",
    "grade": lambda k: ["1", "2", "3", "4+"][k % 4],
    "bytes": lambda k: "é".encode() * (1 + k),
    "date": lambda k: START.date() + dt.timedelta(k),
    "second": lambda k: START + dt.timedelta(seconds=k + 10**9 * (k > 9)),
    "zoned": lambda k: (
        START.replace(tzinfo=dt.UTC) + dt.timedelta(hours=k)
    ).astimezone(ZoneInfo("Europe/Oslo")),
    "ISO text": lambda k: str(START + dt.timedelta(hours=9 * k)),
    "duration": lambda k: dt.timedelta(days=400, seconds=k),
    "time of day": lambda k: dt.time(k, 30),
    "empty": lambda k: None,
}


def rows(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


def categorical(columns):
    frame = pd.DataFrame(columns)
    words = [name for name in frame if name.startswith(("text", "grade"))]
    return frame.astype(dict.fromkeys(words, "category"))


def dictionaries(columns):
    return pa.table(
        {
            name: pa.array(v).dictionary_encode() if name.startswith("text") else v
            for name, v in columns.items()
        }
    )


def views(columns):
    return pa.table(pl.DataFrame(columns))


CONTAINERS = [
    pd.DataFrame,
    categorical,
    lambda columns: pd.DataFrame(columns, dtype=object),
    lambda columns: pd.DataFrame(columns).convert_dtypes(),
    lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    lambda columns: pd.DataFrame(columns).convert_dtypes().to_numpy(object),
    pl.DataFrame,
    pa.table,
    dictionaries,
    views,
    rows,
    lambda columns: np.array(rows(columns), object),
]


@given(
    st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=5),
    st.sampled_from(CONTAINERS),
    st.sampled_from(CONTAINERS),
    st.sampled_from([0, 0.2]),
    st.integers(0, 10**6),
)
def test_any_table_in_any_container(kinds, fit_in, predict_in, holes, seed):
    rng = np.random.default_rng(seed)
    draws = rng.integers(12, size=(len(kinds), 80))
    y = (draws[0] + rng.integers(2, size=80)) // 5
    columns = {
        f"{kind} {j}": [None if rng.random() < holes else KINDS[kind](k) for k in ks]
        for j, (kind, ks) in enumerate(zip(kinds, draws.tolist(), strict=True))
    }
    plain = SAMMERClassifier(n_estimators=3, random_state=0).fit(rows(columns), y)
    model = pickle.loads(pickle.dumps(clone(plain).fit(fit_in(columns), y)))
    assert_same_model(plain, model, rows(columns), predict_in(columns))
    whole = encode(plain, rows(columns))
    for start, stop in (0, 1), (1, 2), (2, 5):
        batch = {name: values[start:stop] for name, values in columns.items()}
        assert_array_equal(encode(model, predict_in(batch)), whole[start:stop])


def fitted(X, base=None):
    return SAMMERClassifier(base, n_estimators=2).fit(X, np.arange(len(X)) % 2)


def test_an_order_is_kept_in_every_container():
    sizes = ["S", "M", "L"]
    frame = pd.DataFrame(
        {"size": pd.Categorical(["L", "S", None, "M"] * 5, sizes, True)}
    )
    table = pa.table(frame)
    backed = table.to_pandas(types_mapper=pd.ArrowDtype)
    enum = pl.DataFrame(table.to_pydict(), {"size": pl.Enum(sizes)})
    for X in frame, table, backed, enum:
        assert_array_equal(encode(fitted(X), X)[:4, 0], [2, 0, np.nan, 1])


@pytest.mark.parametrize(
    "mark", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s")]
)
@pytest.mark.parametrize("kind", ["float", "text", "second"])
def test_every_mark_of_a_missing_value(mark, kind):
    X = [[KINDS[kind](k)] for k in range(9)] + [[mark]]
    for table in X, np.array(X, object), pd.DataFrame(X, dtype=object):
        assert np.isnan(encode(fitted(table), table)[:, 0]).nonzero()[0].tolist() == [9]


@pytest.mark.parametrize("step", [1, -1])
def test_an_accent_matches_however_it_is_encoded(step):
    X, other = ([[town], ["Graz"]] * 4 for town in ("S\u00e3o", "Sa\u0303o")[::step])
    assert_array_equal(encode(fitted(X), other), encode(fitted(X), X))


def test_a_masked_value_is_missing():
    X = np.ma.masked_equal([[1], [2], [-999], [4]], -999)
    assert_array_equal(encode(fitted(X), X)[:, 0], [1, 2, np.nan, 4])


@pytest.mark.parametrize("dtype", ["U", "S", getattr(np.dtypes, "StringDType", "O")])
def test_an_array_of_text(dtype):
    X = [[k / 4, "abc"[k % 3]] for k in range(12)]
    text = np.array(X).astype(dtype() if callable(dtype) else dtype)
    assert_array_equal(encode(fitted(text, tree()), text), encode(fitted(X, tree()), X))


def test_the_records_of_loadarff():
    X = np.array(
        [(k / 4, b"abc"[k % 3 :]) for k in range(12)], [("x", "f8"), ("w", "S3")]
    )
    frame = pd.DataFrame({"x": X["x"], "w": X["w"].astype(str)})
    for given_as in X, pd.DataFrame(X):
        model = fitted(given_as, tree())
        assert model.feature_names_in_.tolist() == ["x", "w"]
        assert_array_equal(
            encode(model, given_as), encode(fitted(frame, tree()), frame)
        )


@pytest.mark.parametrize("base", [None, tree()])
@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_times_are_ordered_to_the_second_in_any_unit(base, unit):
    rng = np.random.default_rng(0)
    ticks = np.unique(rng.integers(2 * 10**9, size=(3000, 1)) + np.arange(3))
    for kind in "Mm":
        X = ticks.astype(f"{kind}8[s]")[:, None]
        model, other = fitted(X, base), X.astype(f"{kind}8[{unit}]")
        assert (np.diff(encode(model, X)[:, 0]) > 0).all()
        assert_array_equal(encode(model, other), encode(model, X))
        assert_array_equal(encode(model, pd.DataFrame(other)), encode(model, X))


def test_a_time_zone_does_not_move_an_instant():
    X = pd.DataFrame({"t": pd.date_range("2024-03-30", periods=60, freq="h", tz="UTC")})
    model = fitted(X)
    elsewhere = X.assign(t=X["t"].dt.tz_convert("America/Lima"))
    assert_array_equal(encode(model, elsewhere), encode(model, X))
    with pytest.raises(
        ValueError, match=r"'t' held time-zoned dates .* date 2024-03-30"
    ):
        model.predict(X.assign(t=X["t"].dt.tz_localize(None)))


LARGE = [2**60 + 1, 2**60 + 2]
LABELS = {
    "nullable boolean": (pd.Series([True, False] * 9, dtype="boolean"), "b"),
    "Int64": (pd.Series(LARGE * 9, dtype="Int64"), "i"),
    "Arrow-backed": (pd.Series(LARGE * 9, dtype="int64[pyarrow]"), "i"),
    "category": (pd.Series(LARGE * 9, dtype="category"), "i"),
    "objects": (np.array(LARGE * 9, object), "i"),
    "polars": (pl.Series([True, False] * 9), "b"),
    "dictionary": (pa.chunked_array([["a", "b"] * 9]).dictionary_encode(), "OU"),
    "bytes": (np.array([b"a", b"b"] * 9), "S"),
    "text": (
        np.array(["a", "b"] * 9, getattr(np.dtypes, "StringDType", str)() or str),
        "OU",
    ),
}


@pytest.mark.parametrize("name", LABELS)
def test_the_users_labels_come_back(Booster, name):
    (y, kinds), X = LABELS[name], np.arange(18)[:, None] % 2
    model = Booster(n_estimators=2).fit(X, y)
    assert model.predict(X).dtype.kind in kinds
    assert model.predict(X).tolist() == np.asarray(y).tolist()
    if kinds != "S":  # which no metric of scikit-learn takes
        assert model.score(X, y) == list(model.staged_score(X, y))[-1] == 1


@pytest.mark.parametrize(
    "y",
    [
        pd.Series([True, None, False], dtype="boolean"),
        pd.Series(["a", None, "b"], dtype="string"),
        pa.chunked_array([["a", None, "b"]]).dictionary_encode(),
    ],
)
def test_a_missing_label_is_refused(Booster, y):
    with pytest.raises(ValueError, match="missing labels"):
        Booster().fit([[0], [1], [2]], y)
