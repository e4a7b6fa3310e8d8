"""The parts of a date with a zone are those on its own clocks."""

import datetime as dt
import pickle

import numpy as np
import pytest
from helpers import loss
from numpy.testing import assert_allclose, assert_array_equal

from samme import SAMMERClassifierCV
from samme._data.derived import Derived
from samme._data.zones import Zone
from samme.export import to_onnx

pd = pytest.importorskip("pandas")
FIXED = dt.timezone(dt.timedelta(hours=5, minutes=30))


def times(n_rows, seed, zone, years=3):
    seconds = np.random.default_rng(seed).integers(years * 31_557_600, size=n_rows)
    start = pd.Timestamp("1965-01-01" if years > 9 else "2021-01-01", tz="UTC")
    return pd.Series(start + pd.to_timedelta(seconds, "s")).dt.tz_convert(zone)


def as_seconds(dates):
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


@pytest.mark.parametrize("zone", ["Australia/Lord_Howe", "America/New_York", FIXED])
def test_hours_and_weekdays_are_those_of_pandas(zone):
    dates = times(50_000, 0, zone, years=70)
    clocks = Zone.of(dates[0].tzinfo)
    for cycle, expected in {
        "hour": dates.dt.hour,
        "weekday": dates.dt.day_of_week,
    }.items():
        column = Derived(cycle, (0,), clocks)
        assert_array_equal(
            column.values(lambda _: as_seconds(dates)) // column.unit, expected
        )


def weekends(n_rows, seed, zone):
    table, rng = (
        pd.DataFrame({"at": times(n_rows, seed, zone)}),
        np.random.default_rng(seed),
    )
    table["x"] = rng.normal(size=n_rows)
    return table, (table["at"].dt.day_of_week > 4) ^ (rng.random(n_rows) < 0.1)


@pytest.mark.parametrize("zone", ["Australia/Sydney", FIXED])
@pytest.mark.parametrize("library", ["pandas", "dicts"])
def test_a_weekend_is_the_local_one(zone, library):
    (table, y), (new, y_new) = weekends(3000, 0, zone), weekends(3000, 1, zone)
    table.loc[0, "at"] = None
    given = table if library == "pandas" else table.to_dict("records")
    model = SAMMERClassifierCV(cv=3, n_estimators=30, random_state=0).fit(given, y)
    model, elsewhere = pickle.loads(pickle.dumps(model)), new["at"].dt.tz_convert("UTC")
    assert loss(model, new, y_new) < 0.35
    expected = model.predict_proba(new)
    assert_array_equal(model.predict_proba(new.assign(at=elsewhere)), expected)
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(to_onnx(model, "columns").SerializeToString())
    feed = {"at": as_seconds(new["at"])[:, None], "x": new[["x"]].to_numpy()}
    assert_allclose(session.run(None, feed)[1], expected, atol=1e-5)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_libraries_give_the_same_zone(library):
    table, y = weekends(1000, 0, "Australia/Sydney")
    module = pytest.importorskip(library)
    other = (module.from_pandas if library == "polars" else module.table)(table)
    model = SAMMERClassifierCV(cv=2, n_estimators=9, random_state=0)
    expected = model.fit(table, y).predict_proba(table)
    assert "weekday of at" in model.derived_columns_
    assert_array_equal(model.fit(other, y).predict_proba(table), expected)
