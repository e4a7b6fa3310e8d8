"""Tables with categories, text and gaps fit as they are."""

import pickle

import numpy as np
import pytest
from helpers import assert_same_model, tree
from numpy.testing import assert_array_equal
from sklearn.base import clone

from samme.inspection import encode

pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")

SIZES = ["small", "medium", "large"]
RNG = np.random.default_rng(0)
CODES = RNG.integers([3, 3, 3, 2, 9], size=(300, 5)).astype(float)
CODES[RNG.random(CODES.shape) < 0.1] = np.nan
y = np.where(CODES[:, 0] >= 1, "tall", "short")
VALUES = {
    name: [None if np.isnan(code) else options[int(code)] for code in column]
    for (name, options), column in zip(
        {
            "size": SIZES,
            "colour": ["blue", "green", "red"],
            "town": ["Graz", "Oslo", "Århus"],
            "sold": [False, True],
            "count": range(9),
        }.items(),
        CODES.T,
        strict=True,
    )
}


def in_pandas(values):
    types = pd.CategoricalDtype(SIZES, True), "category", "string", "boolean", "Int64"
    return pd.DataFrame(values).astype(dict(zip(values, types, strict=True)))


def in_polars(values):
    types = pl.Enum(SIZES), pl.Categorical, pl.String, pl.Boolean, pl.Int64
    return pl.DataFrame(values, dict(zip(values, types, strict=True)))


@pytest.fixture(params=[in_pandas, in_polars])
def frame_of(request):
    return request.param


def test_a_frame_is_the_model_of_its_codes(Booster, engine, frame_of):
    frame = frame_of(VALUES)
    model = Booster(tree(2), n_estimators=5, engine=engine, random_state=0).fit(
        frame, y
    )
    assert_array_equal(encode(model, frame), CODES)
    assert_same_model(model, clone(model).fit(CODES, y), frame, CODES)
    assert_same_model(model, pickle.loads(pickle.dumps(model)), frame)
    assert model.feature_names_in_.tolist() == list(VALUES)
    assert model.feature_names_in_[model.feature_importances_.argmax()] == "size"


@pytest.mark.filterwarnings("error:X .* feature names")
@pytest.mark.parametrize("names", [list(VALUES)[::-1], list(VALUES)[1:]])
def test_other_columns_are_refused(Booster, frame_of, names):
    frame = frame_of(VALUES)
    model = Booster(n_estimators=3).fit(frame, y)
    assert model.score(frame, y) > 0.9
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame[names])


@pytest.mark.filterwarnings("ignore:In column 'colour'")
def test_to_the_users_tree_an_unseen_category_is_missing(Booster, frame_of):
    model = Booster(tree(2), n_estimators=3).fit(frame_of(VALUES), y)
    new = frame_of(VALUES | {"colour": ["pink"] * 300, "town": ["Oslo", "Lima"] * 150})
    assert np.isnan(encode(model, new)[:, 1]).all()
    assert_array_equal(encode(model, new)[:2, 2], [1, np.nan])


def test_categories_are_matched_by_value_across_libraries(Booster):
    model = Booster(tree(2), n_estimators=3).fit(in_pandas(VALUES), y)
    recoded = in_pandas(VALUES)
    recoded["colour"] = recoded["colour"].cat.reorder_categories(
        ["red", "blue", "green"]
    )
    for frame in (recoded, in_polars(VALUES), pd.DataFrame(VALUES)):
        assert_array_equal(encode(model, frame), CODES)


def test_early_stopping_and_warm_start_take_frames(Booster, frame_of):
    frame = frame_of(VALUES)
    model = Booster(n_estimators=2, early_stopping=True, scoring="f1_macro")
    model.set_params(warm_start=True, random_state=0).fit(
        frame, y, X_val=frame, y_val=y
    )
    model.set_params(n_estimators=5).fit(frame, y, X_val=frame, y_val=y)
    assert model.validation_score_[-1] > 0.95


@pytest.mark.parametrize(
    "column",
    [
        [[1], [2], [3], [4]],
        [1j, 2, 3, 4],
        [pd.Timestamp(0), "soon"] * 2,
        [np.inf, 0] * 2,
    ],
)
def test_a_column_that_cannot_be_read_is_named(Booster, column):
    with pytest.raises(ValueError, match=r"Column 'odd' .*holds"):
        Booster().fit(pd.DataFrame({"fine": 1, "odd": column}), [0, 1, 0, 1])
