"""Lists of dicts, as JSON requests give them."""

import json

import numpy as np
import pytest
from helpers import assert_same_model, messy, tree, untied
from numpy.testing import assert_array_equal
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from samme import SAMMERClassifier

pd = pytest.importorskip("pandas")
FRAME, LABELS = messy()
FRAME["opens"] = FRAME["when"].dt.time.where(FRAME["when"].notna(), None)


def request(frame):
    frame = frame.astype({"day": "M8[s]"})
    return json.loads(frame.to_json(orient="records", date_format="iso"))


@pytest.fixture(scope="module", params=[None, tree(8)])
def fitted(request):
    model = SAMMERClassifier(request.param, n_estimators=9, random_state=0)
    with pytest.warns() if request.param else np.errstate():  # of float32
        return model.fit(FRAME, LABELS)


@pytest.mark.filterwarnings("error")
def test_rows_are_read_by_name_in_any_order(fitted):
    rng = np.random.default_rng(0)
    rows = [{k: row[k] for k in rng.permutation(list(row))} for row in request(FRAME)]
    expected = fitted.predict_proba(FRAME)
    assert_array_equal(fitted.predict_proba(rows), expected)
    for i in range(40):  # alone, a row's gaps are whole columns of None
        assert_array_equal(fitted.predict_proba(rows[i : i + 1]), expected[i : i + 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"colour": 1}, r"Row 1 of X has the unknown keys \['colour'\]"),
        ({"wait": ...}, r"Row 1 of X lacks the keys \['wait'\]"),
        ({"when": "3/1/2024"}, "'when' held dates .* '3/1/2024'. Give ISO text"),
        ({"when": 1709251200000}, "'when' held dates"),
        ({"when": "2024-03-01T00:00Z"}, "'when' held dates .* time-zoned"),
        ({"there": "2024-03-01"}, "'there' held time-zoned dates"),
        ({"when": "1701011200000"}, "'when' held dates"),
        ({"when": "20240301"}, "'when' held dates"),
        ({"wait": "10"}, "'wait' held durations"),
        ({"wait": "1030"}, "'wait' held durations"),
        ({"wait": 10**400}, "'wait' held durations"),
        ({"price ($)": 10**400}, r"'price \(\$\)' of X holds inf"),
        ({"price ($)": "-" + "9" * 5000}, r"'price \(\$\)' of X holds -inf"),
        ({"label": 10**5000}, "'label' held categories"),
        ({"wait": "P1Y"}, "'wait' held durations"),
        ({"wait": "P" + "9" * 30 + "D"}, "'wait' held durations"),
        ({"price ($)": "dear"}, r"'price \(\$\)' held numbers"),
        ({"label": ["a"]}, "'label' holds values such as"),
    ],
)
def test_a_bad_request_names_its_key(fitted, change, message):
    good, row = request(FRAME[:2])
    row = {key: value for key, value in (row | change).items() if value is not ...}
    with pytest.raises(ValueError, match=message):
        fitted.predict([good, row])


def test_a_lone_row_is_told_how_to_come(fitted):
    for row in request(FRAME[:1])[0], FRAME.iloc[0]:
        with pytest.raises(ValueError, match=r"one row as \[row\]"):
            fitted.predict(row)
    assert fitted.predict([FRAME.iloc[0].to_dict()]) == fitted.predict(FRAME[:1])
    with pytest.raises(ValueError, match="Row 1 of X is no dict"):
        fitted.predict([*request(FRAME[:1]), [1, 2]])


def test_a_list_of_series_is_read_by_name(fitted):
    rows = [FRAME.iloc[i, ::-1] for i in range(9)]
    assert_array_equal(fitted.predict_proba(rows), fitted.predict_proba(FRAME[:9]))


@pytest.mark.filterwarnings("ignore::samme.RowOrderWarning")
def test_durations_below_0():
    frame = pd.DataFrame({"late": pd.to_timedelta(np.arange(-200, 200), "h")})
    model = SAMMERClassifier(n_estimators=9).fit(frame, np.arange(400) // 40)
    rows = json.loads(frame.to_json(orient="records", date_format="iso"))
    rows[32], rows[199] = {"late": "-P1W"}, {"late": "-PT1H"}
    assert_array_equal(model.predict_proba(rows), model.predict_proba(frame))


def test_a_base_that_was_fitted_on_a_frame_asks_for_one():
    frame = FRAME[["member"]]
    model = SAMMERClassifier(GaussianNB(), n_estimators=1).fit(frame, LABELS)
    with pytest.raises(ValueError, match="Pass a frame"):
        model.predict([{"member": True}])


def test_frames_stay_strict(fitted):
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(FRAME.iloc[:, ::-1])
    with pytest.raises(ValueError, match="'when' held dates"):
        fitted.predict(FRAME.assign(when="03/01/2024"))


def test_dicts_can_be_fitted_and_are_left_to_a_base_that_reads_them(model):
    X, y, _ = untied(3, 200)
    frame = pd.DataFrame(X).rename(columns=str)
    rows, other = frame.to_dict("records"), SAMMERClassifier()
    assert_same_model(
        type(model)(random_state=0).fit(rows, y), model.fit(frame, y), rows
    )
    with pytest.raises(ValueError, match="had no names"):
        model.fit(X, y).predict(rows)
    other.set_params(
        estimator=make_pipeline(DictVectorizer(sparse=False), GaussianNB())
    )
    assert other.set_params(n_estimators=2).fit(rows, y).score(rows, y) > 0.5
