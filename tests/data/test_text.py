"""Text that spells dates or numbers, as `read_csv` leaves it."""

import io
import pickle

import numpy as np
import pytest
from helpers import assert_same_model, tree
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from samme import SAMMERClassifier, SAMMERClassifierCV
from samme.inspection import encode

pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")

RNG = np.random.default_rng(0)
HOURS = RNG.integers(24 * 400, size=1000)
DATES = pd.Series(pd.Timestamp("2023-06-01") + pd.to_timedelta(HOURS, "h"))
AGES = RNG.integers(18, 80, 1000)
y = HOURS / 4000 + AGES / 30 + RNG.logistic(size=1000) / 3 > 2.8
ISO = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%MZ", "%Y-%m-%dT%H:%M:%S.%f+05:30"]


def column(values):
    return pd.DataFrame({"odd": values})


def fitted(X, base=None, **options):
    model = SAMMERClassifier(base, n_estimators=5, random_state=0, **options)
    return model.fit(X, y[: len(X)])


@pytest.mark.parametrize("spelling", ISO)
@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_iso_text_gives_the_model_of_its_dates(spelling, container):
    words = [None, *DATES[1:].dt.strftime(spelling)]
    text, dates = container({"odd": words}), column(pd.to_datetime(words))
    from_text, from_dates = pickle.loads(pickle.dumps(fitted(text))), fitted(dates)
    assert_same_model(from_text, from_dates, text, dates)
    assert_same_model(from_text, from_dates, dates, text)
    assert_same_model(from_text, from_dates, text[1:2], [{"odd": words[1]}])


@pytest.mark.parametrize("spelling", ISO[1::2])
def test_a_search_finds_the_hour_in_iso_text(spelling):
    text, is_night = column(DATES.dt.strftime(spelling)), HOURS % 24 < 7
    dates = column(pd.to_datetime(text["odd"]))
    from_text, from_dates = (
        SAMMERClassifierCV(n_estimators=9, cv=2, random_state=0).fit(X, is_night)
        for X in (text, dates)
    )
    assert "hour of odd" in from_text.derived_columns_
    assert_array_equal(from_text.predict_proba(text), from_dates.predict_proba(dates))


def test_iso_text_that_is_declared_a_category_stays_one():
    X = column(["2024-01-09", "2024-01-01", "2024-01-02"] * 9)
    later = column(["2024-01-09", "2024-01-05"])
    for model in (
        fitted(X.astype("category"), tree()),
        fitted(X, tree(), categorical_features=["odd"]),
    ):
        assert_array_equal(encode(model, later)[:, 0], [2, np.nan])


def test_stray_text_among_dates_is_named_and_missing():
    words = ["0000-00-00", "unknown", "", *DATES[3:].astype(str)]
    with pytest.warns(UserWarning, match="'odd' holds dates, and in 2 of 999 rows"):
        model = fitted(column(words))
    clean = column(DATES.mask(DATES.index < 3))
    assert_same_model(model, fitted(clean), column(words), clean)


def test_dates_with_and_without_a_zone_are_refused():
    with pytest.raises(ValueError, match=r"'odd' holds a date .* a time-zoned date"):
        fitted(column(["2024-03-01 12:00"] * 9 + ["2024-03-01 12:00Z"]))


@pytest.mark.parametrize(
    "spelling",
    [
        *("%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%m/%d/%Y %I:%M %p", "%Y-%m", "%m/%Y"),
        *("%d-%b-%Y", "%d%b%y", "%b %d, %Y", "%d %B %Y", "%b-%y", "%d-%b"),
        *("%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y", "%A, %B %d, %Y"),
        *("%H:%M", "%I:%M %p", "%H:%M:%S", "%Y-%m-%d %H:%M UTC", "%d days %H:%M:%S"),
    ],
)
@pytest.mark.parametrize("n_rows", [8, 1000])
def test_other_spellings_of_time_are_named(spelling, n_rows):
    X = column(DATES[:n_rows].dt.strftime(spelling))
    with pytest.warns(UserWarning, match="'odd' holds dates or times written as text"):
        fitted(X)


@pytest.mark.parametrize(
    "form", ["${}.50", "{},5", "{}%", "{},000", "{} kg", "1.0{},50 €", "1 0{}", "{}"]
)
def test_amounts_left_as_text_are_named(form):
    X = column([form.format(age) for age in AGES])
    with pytest.warns(UserWarning, match="'odd' holds numbers written as text"):
        fitted(X)
    assert fitted(X.astype("category")).n_features_in_ == 1


@pytest.mark.parametrize(
    "words",
    [
        ["May", "June", "Marketing 1", "Decor 2"],
        ["36 months", "60 months"],
        ["18-24", "25-34", "35-44"],
        [f"{k:05}" for k in range(0, 90_000, 999)],
    ],
)
def test_ordinary_categories_get_no_warning(words):
    X = column(np.resize(words, 1000))
    assert_array_equal(np.unique(encode(fitted(X, tree()), X)), range(len(words)))


@pytest.mark.parametrize(
    "stray",
    [
        ["?"],
        ["1,5"],
        ["?", "-", "dk", "n/a"],
        [f"see note {k}" for k in range(60)],
        ["refused", "unknown"] * 200,
    ],
    ids=len,
)
@pytest.mark.parametrize("numbers", [AGES, AGES / 8, AGES % 5], ids=["ages", "/", "%"])
@pytest.mark.parametrize("as_cell", [str, float])
def test_a_column_that_is_mostly_numbers_is_numbers(stray, numbers, as_cell):
    if stray == ["1,5"] and numbers.max() < 5:
        stray = ["one and a half"]  # since "1,5" could be one more level, as "4+" is
    X = column([*stray, *map(as_cell, numbers[len(stray) :])])
    with pytest.warns(UserWarning, match=f"'odd' holds numbers, and in {len(stray)} "):
        model = fitted(X)
    clean = column(np.where(X.index < len(stray), np.nan, numbers))
    assert_same_model(model, fitted(clean), X, clean)


def test_whole_numbers_that_a_blank_left_as_text_are_numbers():
    lines = ["odd", '" "', *map(str, AGES[1:])]
    X, clean = pd.read_csv(io.StringIO("\n".join(lines))), column([np.nan, *AGES[1:]])
    assert_same_model(fitted(X), fitted(clean), X, clean)


def test_far_more_stray_text_than_in_training_is_named():
    with pytest.warns(UserWarning, match="taken as missing"):
        model = fitted(column(["?", *map(str, AGES[1:])]))
    with pytest.warns(
        UserWarning, match="'odd' .* in 1 of 2 rows text such as '1,200'"
    ):
        assert_array_equal(encode(model, column(["950", "1,200"]))[:, 0], [950, np.nan])


@pytest.mark.parametrize(
    "model",
    [
        SAMMERClassifier(n_estimators=2, n_jobs=2),
        SAMMERClassifierCV(n_estimators=2, cv=2, n_jobs=2),
        make_pipeline("passthrough", SAMMERClassifier(n_estimators=2)),
        GridSearchCV(SAMMERClassifier(), {"n_estimators": [2]}, cv=2),
    ],
)
def test_warnings_point_at_the_users_line(model):
    X = column(["?" if i % 9 == 0 else str(age) for i, age in enumerate(AGES)])
    X["day"] = DATES.dt.strftime("%m/%Y")
    with pytest.warns(UserWarning, match="Column") as caught:
        model.fit(X, y).predict(X[:1])
    assert {warning.filename for warning in caught} == {__file__}
