import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from packaging.version import Version
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

from samme._model.plain import checksum, from_plain, to_plain

# Older trees miscount the rows around NaN. The oracle covers NaN under every version.
PEER_SPLITS_NAN_WELL = Version(sklearn.__version__) >= Version("1.9")
# Training rows, and then twice as many test rows, with a fifth of the labels redrawn.
NOISY = make_classification(6000, flip_y=0.2, random_state=0)
X, y, X_TEST, Y_TEST = (a[rows] for rows in np.s_[:2000, 2000:] for a in NOISY)


def tree(depth=1, **options):
    return DecisionTreeClassifier(max_depth=depth, **options)


def untied(n_classes=3, n_rows=600, seed=0):
    """X, y and uneven weights, on which shallow trees meet no tied splits."""
    X, y = make_classification(
        n_rows,
        6,
        n_informative=5,
        n_redundant=0,
        n_classes=n_classes,
        flip_y=0.1,
        random_state=seed,
    )
    return X, y, np.random.default_rng(seed).uniform(0.5, 2, n_rows)


def with_holes(X, share=0.15):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


def assert_same_model(first, second, X, X_second=None):
    """To the last bit."""
    assert_array_equal(first.estimator_weights_, second.estimator_weights_)
    assert_array_equal(first.estimator_errors_, second.estimator_errors_)
    X_second = X if X_second is None else X_second
    assert_array_equal(first.predict_proba(X), second.predict_proba(X_second))


def import_skl2onnx():
    """Version 1.20 fails on import under scikit-learn 1.10."""
    return pytest.importorskip("skl2onnx", exc_type=ImportError)


class Spy(ClassifierMixin, BaseEstimator):
    """A stump on the first column that records what it was given."""

    def fit(self, X, y, sample_weight=None, note=None):
        self.X_, self.weights_, self.note_ = X, sample_weight, note
        self.stump_ = tree().fit(X[:, :1], y, sample_weight)
        self.classes_ = self.stump_.classes_
        return self

    def predict(self, X):
        return self.stump_.predict(X[:, :1])

    def predict_proba(self, X):
        return self.stump_.predict_proba(X[:, :1])


def messy(n_rows=600, seed=0):
    """A frame with every kind of column, and labels that depend on them all."""
    pd, rng = pytest.importorskip("pandas"), np.random.default_rng(seed)
    codes = rng.integers(4, size=(n_rows, 9))
    seconds = pd.to_timedelta(codes[:, 5] * 86_400 + rng.integers(99, size=n_rows), "s")
    start = pd.Timestamp("2024-03-01")
    frame = pd.DataFrame(
        {
            "price ($)": codes[:, 0] + rng.normal(size=n_rows),
            "label": np.array(["$1-$2", "caf\u00e9", "<b>", "None"])[codes[:, 1]],
            "shop": pd.Categorical(np.array([30, 1, 2, 10**10])[codes[:, 2]]),
            "size": pd.Categorical.from_codes(codes[:, 3], list("SMLX"), ordered=True),
            "dose": pd.Categorical(codes[:, 4] / 10),
            "when": start + seconds,
            "there": (start + seconds).tz_localize("Asia/Tokyo"),
            "wait": seconds,
            "day": pd.Categorical(start + pd.to_timedelta(codes[:, 6], "D")),
            "stamp": 20240100.0 + codes[:, 7],
            "member": codes[:, 8] > 1,
        }
    )
    holes = rng.random(frame.shape) < 0.05 * (frame.columns != "member")
    return frame.mask(holes), np.digitize((codes % 2).sum(axis=1), [4, 6])


def customers(n_customers, seed=0, n_rows=8):
    """X, y and groups. The label and five columns belong to a customer."""
    rng, groups = np.random.default_rng(seed), np.arange(n_customers).repeat(n_rows)
    traits = rng.normal(size=(n_customers, 5))
    labels = (traits[:, 0] + rng.logistic(size=n_customers) > 0).astype(int)
    noise = rng.normal(size=(len(groups), 2))
    return np.column_stack([traits[groups], noise]), labels[groups], groups


def logistic(n_rows, seed, intercept=0.0):
    """X and y. The log odds are linear in three of five normal columns."""
    rng = np.random.default_rng([seed, 7])
    X = rng.normal(size=(n_rows, 5))
    log_odds = X[:, :3] @ [1.2, 0.8, 0.5] + intercept
    return X, (log_odds + rng.logistic(size=n_rows) > 0).astype(int)


def by_shop_and_label(seed):
    """3,000 rows sorted by an idle shop and then by label, and 6,000 new ones."""
    rng = np.random.default_rng([seed, 8])
    x, shops = rng.normal(size=9000), rng.integers(12, size=9000)
    X, y = np.column_stack([x, shops]), (2 * x + rng.logistic(size=9000) > 0) * 1
    rows = np.lexsort((y[:3000], shops[:3000]))
    return (X[rows], y[rows]), (X[3000:], y[3000:])


def loss(model, X=X_TEST, y=Y_TEST, weights=None):
    p = model.predict_proba(X)
    return log_loss(y, p, sample_weight=weights, labels=model.classes_)


def base_loss(y, weights=None):
    shares = np.bincount(y, weights) / np.bincount(y, weights).sum()
    return -shares @ np.log(shares)


def assert_monotone(score, X, directions):
    """Move each of 20 rows through the values of each column that has a direction."""
    for j in np.flatnonzero(directions):
        values = np.unique(np.r_[X[~np.isnan(X[:, j]), j], -1e9, 1e9])
        rows = X[:20].repeat(len(values), axis=0)
        rows[:, j] = np.resize(values, len(rows))
        steps = np.diff(score(rows).reshape(-1, len(values)))
        assert (directions[j] * steps).min() > -1e-12


def paths(model):
    """The sets of columns between a member's root and its nodes."""
    found = set()
    for member in model.estimators_:
        nodes, waiting = member.tree_, [(0, frozenset())]
        for node, path in waiting:
            found.add(path)
            for child in nodes.children_left[node], nodes.children_right[node]:
                if child >= 0:
                    waiting.append((child, path | {nodes.feature[node]}))
    return found


def feed(session, frame):
    """Each column as the manual says to give it."""
    pd, inputs = pytest.importorskip("pandas"), {}
    for source, (_, values) in zip(session.get_inputs(), frame.items(), strict=True):
        values = pd.Series(values.tolist())
        if source.type == "tensor(string)":
            values = values.astype(object).fillna("")
        elif values.dtype.kind == "M":
            values = values - pd.Timestamp(0, tz=values.dt.tz and "UTC")
        if values.dtype.kind == "m":
            values = values.dt.total_seconds()
        kind = object if source.type == "tensor(string)" else float
        inputs[source.name] = values.to_numpy(kind)[:, None]
    return inputs


def saved_state(model):
    """The state with its arrays, and with no checksum, so that a test can damage it."""
    return {
        k: v for k, v in from_plain(model.__getstate__()).items() if k != "_checksum"
    }


def signed(state):
    """Such a state as it is saved, with a checksum that matches."""
    return (plain := to_plain(state)) | {"_checksum": checksum(plain)}
