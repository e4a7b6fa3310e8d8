"""The numbers of categories."""

import pickle

import numpy as np
import pytest
from helpers import NOISY, X, assert_same_model, loss, y
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

from samme._data.encoder import principal_axes
from samme.inspection import encode


@pytest.mark.parametrize("n_classes", [3, 4, 10, 128])
@pytest.mark.parametrize("layout", [np.tile, np.repeat])
def test_words_that_decide_classes_of_one_size_stay_apart(model, n_classes, layout):
    labels = layout(np.arange(n_classes), 60)
    words = np.char.mod("w%d", labels)[:, None]
    assert model.fit(words, labels).score(words, labels) == 1


def labelled_by_a_word(n_classes, seed):
    pd, rng = pytest.importorskip("pandas"), np.random.default_rng(seed)
    words = rng.integers(1000, size=16_000)
    frame = pd.DataFrame(rng.normal(size=(16_000, 4)), columns=list("abcd"))
    return frame.assign(word=[f"w{w}" for w in words]), rng.integers(
        n_classes, size=1000
    )[words]


@pytest.mark.parametrize(("n_classes", "seed"), [(3, 0), (3, 1), (3, 2), (8, 0)])
def test_a_column_of_many_words_decides(model, n_classes, seed):
    X, y = labelled_by_a_word(n_classes, seed)
    model.set_params(n_estimators=20).fit(X[:12_000], y[:12_000])
    assert model.score(X[12_000:], y[12_000:]) > 0.97


@pytest.mark.parametrize("n_words", [500, 10**9])
@pytest.mark.filterwarnings("ignore:.*a value that no other row has")
def test_a_category_does_not_leak_its_rows_own_label(model, n_words):
    pd, rng = pytest.importorskip("pandas"), np.random.default_rng(0)
    frame = pd.DataFrame(NOISY[0]).add_prefix("x")
    frame["id"] = [f"id{i}" for i in rng.integers(n_words, size=6000)]
    with_id = clone(model).fit(frame[:2000], y)
    assert loss(with_id, frame[2000:]) < 1.02 * loss(model.fit(X, y))


def test_many_categories_get_a_number_beside_their_code(model):
    pd = pytest.importorskip("pandas")
    words = list("abcdefghijkl") * 60 + ["l"] * 2
    labels = np.array([ord(word) % 2 for word in words])
    frame = pd.DataFrame({"free": words, "rank": pd.Categorical(words, ordered=True)})
    model.set_params(n_estimators=3).fit(frame.assign(row=np.arange(722) % 61), labels)
    numbers, ranks, _, codes = encode(model, frame.assign(row=0))[:12].T
    assert_array_equal(np.sign(numbers), 2 * labels[:12] - 1)
    assert_array_equal(ranks, range(12))
    assert_array_equal(codes, [*range(1, 12), 0])  # the commonest comes first
    new = pd.DataFrame({"free": ["z", None], "rank": ["z", None], "row": 0})
    nan = np.nan
    assert_array_equal(encode(model, new), [[0, nan, 0, nan], [nan, nan, 0, nan]])


@pytest.mark.parametrize("planned", [False, True])
def test_a_frame_is_resumed_exactly(model, planned):
    X, y = (part[:1500] for part in labelled_by_a_word(3, 0))
    X = X.assign(day=np.datetime64("2024-01-01", "s") + np.arange(1500).astype("m8[s]"))
    parts = clone(model).set_params(n_estimators=12, warm_start=planned).fit(X, y)
    parts = pickle.loads(pickle.dumps(parts)).set_params(
        n_estimators=30, warm_start=True
    )
    assert_same_model(model.set_params(n_estimators=30).fit(X, y), parts.fit(X, y), X)


def test_the_axis_is_the_first_principal_component():
    rng = np.random.default_rng(0)
    shares = 0.25 + np.outer(rng.uniform(-1, 1, 30), [0.2, -0.2, 0.05, -0.05])
    counts = rng.multinomial(500, shares)
    scores = principal_axes(sparse.csr_array(counts.astype(float)), 10, 1).scores[0]
    component = np.linalg.svd(counts - counts.mean(axis=0))[2][0]
    assert abs(np.corrcoef(scores, component)[0, 1]) > 0.9999


@pytest.mark.parametrize("layout", ["by shop", "by label"])
def test_shops_listed_once_for_each_label_get_their_rates(model, layout):
    rng, rates = np.random.default_rng(0), np.linspace(0.05, 0.95, 40)
    shops = np.char.mod("shop %d", rng.permutation(40))[:, None]
    weights = np.column_stack([1 - rates, rates]) * rng.uniform(10, 100, (40, 1))
    rows = np.arange(80) if layout == "by shop" else np.r_[:80:2, 1:80:2]
    model.fit(shops[rows // 2], rows % 2, weights.ravel()[rows])
    assert abs(model.predict_proba(shops)[:, 1] - rates).mean() < 0.05


def test_categories_of_noise_do_no_more_harm_than_integers(Booster, seed):
    """Encoding these categories by their labels would add 0.02 or more to the loss."""
    pd, rng = pytest.importorskip("pandas"), np.random.default_rng(seed)
    useful, noise = rng.normal(size=(24_000, 3)), rng.integers(60, size=(24_000, 20))
    labels = useful @ [1, 0.8, 0.6] + rng.logistic(size=24_000) > 0
    integers = pd.DataFrame(np.c_[useful, noise])
    words = integers.astype(dict.fromkeys(range(3, 23), "category"))
    model = Booster(random_state=seed)
    as_words, as_integers = (
        loss(model.fit(X[:4000], labels[:4000]), X[4000:], labels[4000:])
        for X in (words, integers)
    )
    assert as_words < as_integers + 0.007


@pytest.mark.parametrize("planned", [False, True])
@pytest.mark.filterwarnings("ignore:.*a value that no other row has")
def test_a_warm_start_refuses_values_in_a_column_that_was_empty(model, planned):
    X, y = (part[:300] for part in labelled_by_a_word(3, 0))
    model.set_params(n_estimators=2, warm_start=planned).fit(X.assign(a=np.nan), y)
    with pytest.raises(ValueError, match=r"the data, .* differ"):
        model.set_params(n_estimators=4, warm_start=True).fit(X, y)
    assert model.fit(X.assign(a=np.nan), y).n_estimators_ == 4


def test_a_column_that_only_one_class_has_filled(model):
    pd, rng = pytest.importorskip("pandas"), np.random.default_rng(0)
    reasons = np.where(y, np.char.mod("r%d", rng.integers(20, size=len(y))), None)
    frame = pd.DataFrame({"reason": reasons, "x": X[:, 0]})
    assert model.fit(frame, y, rng.uniform(1, 3, len(y))).score(frame, y) > 0.95
