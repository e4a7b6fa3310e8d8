"""Threads, forks, limits, failures and Ctrl-C."""

import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from helpers import assert_same_model, tree, untied, with_holes
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

from samme import SAMMEClassifier, SAMMEClassifierCV, SAMMERClassifier
from samme._algorithm.rules import Samme
from samme._data.dataset import Part
from samme._learners.base import Task
from samme._learners.native import NativeLearner
from samme._model.native import NativeEnsemble
from samme._threads import Threads, usable_cores
from samme._trees.growing.constraints import Constraints
from samme._trees.growing.prepare import BinnedTable

# Large enough for threads to share both features and subtrees.
X, y = make_classification(20_000, 30, n_informative=9, n_classes=4, random_state=0)
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork")
needs_resource = pytest.mark.skipif(
    sys.platform != "linux", reason="needs resource to cap memory"
)


@pytest.mark.parametrize(
    ("base", "data"),
    [
        (None, X),
        (tree(5), with_holes(X)),
        (tree(None, max_leaf_nodes=40), np.tile(X.round(), 2)),
        (tree(9), X.round(1)),
        (tree(6, criterion="entropy"), sparse.csr_array(X * (X > 0))),
    ],
    ids=["default", "exact", "tied columns", "subtracted", "sparse"],
)
def test_any_number_of_threads_gives_the_same_model(Booster, base, data):
    one, *more = (
        Booster(base, n_estimators=3, n_jobs=n_jobs, random_state=0).fit(data, y)
        for n_jobs in (1, 2, 5)
    )
    for other in more:
        assert_same_model(one, other, data)
        assert_array_equal(one.feature_importances_, other.feature_importances_)


def threaded_fit():
    model = SAMMEClassifier(n_estimators=3, n_jobs=2, random_state=0)
    return Threads(2).count, model.fit(X, y).predict_proba(X)


@needs_fork
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_threads_work_after_a_fork():
    _, expected = threaded_fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        n_threads, probabilities = pool.apply_async(threaded_fit).get(120)
    assert n_threads == 2
    assert_array_equal(probabilities, expected)


def test_a_joblib_backend_lends_no_threads():
    with joblib.parallel_config("threading", n_jobs=64):
        assert Threads(-1).count == Threads(1000).count == 8  # as conftest.py has it


def starts_threads(call):
    names = set()
    threading.setprofile(lambda *_: names.add(threading.current_thread().name))
    try:
        call()
    finally:
        threading.setprofile(None)
    return any(name.startswith("ThreadPool") for name in names)  # tqdm has one too


@pytest.mark.parametrize("limit", [None, "1", "1,4", "64", "0", "many"])
def test_by_default_large_work_takes_the_cores_that_it_may(limit, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    if limit:
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
    may = joblib.cpu_count(only_physical_cores=True) > 1 and limit not in ("1", "1,4")
    model = SAMMEClassifier(tree(2), n_estimators=20, temperature=1.0)
    assert starts_threads(lambda: model.fit(X, y)) == may
    assert starts_threads(lambda: model.predict(X)) == may
    assert not starts_threads(lambda: model.predict(X[:100]))
    assert not starts_threads(lambda: model.fit(X[:100], y[:100]))
    assert not starts_threads(lambda: model.set_params(n_jobs=1).fit(X, y).predict(X))


def test_by_default_a_users_base_is_called_from_one_thread():
    model = SAMMEClassifierCV(GaussianNB(), n_estimators=1, cv=2)
    assert not starts_threads(lambda: model.fit(X, y))
    assert starts_threads(lambda: model.set_params(n_jobs=2).fit(X, y))


def test_a_parallel_search_shares_the_cores_out(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    counts = joblib.Parallel(-1)(joblib.delayed(usable_cores)() for _ in "ab")
    assert counts == [1, 1]


def test_threads_work_inside_a_parallel_search():
    model = SAMMEClassifier(n_estimators=2, random_state=0)
    search = GridSearchCV(
        model, {"n_jobs": [1, 2]}, cv=2, n_jobs=2, error_score="raise"
    )
    one, two = search.fit(X, y).cv_results_["mean_test_score"]
    assert one == two


def test_many_threads_predict_with_one_model():
    model = SAMMEClassifier(n_estimators=60, n_jobs=2).fit(X[:2000], y[:2000])
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(model.predict_proba, np.split(X, 4)))
    assert_array_equal(np.vstack(parts), model.predict_proba(X))


def test_a_very_deep_tree():
    column, labels = np.arange(12_000.0)[:, None], np.arange(12_000) % 2
    model = SAMMEClassifier(tree(None), n_estimators=1, temperature=1.0).fit(
        column, labels
    )
    model = pickle.loads(pickle.dumps(model))
    assert model.estimators_[0].get_depth() > 10_000
    assert_array_equal(model.predict(column), labels)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.filterwarnings("ignore:The class 69999 has only one row")
def test_more_classes_than_16_bits_can_number(Booster):
    column, labels = np.arange(70_000.0)[:, None], np.arange(70_000)
    model = Booster(tree(2), n_estimators=1, temperature=1.0)
    model.fit(column, labels, np.where(labels == 69_999, 1e6, 1))
    assert model.predict(column[-1:]) == 69_999


PAST_THE_LIMITS = """
import resource
import numpy as np
from scipy import sparse
from samme import SAMMEClassifier

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 100 * 2**20, -1))
for X, y in [
    (np.broadcast_to(0.0, (10**8 + 1, 1)), np.broadcast_to(0, 10**8 + 1)),
    (sparse.csr_array((2, 2 * 10**7 + 1)), [0, 1]),
    (sparse.csr_array((2, 2**31 + 5)), [0, 1]),
    (np.zeros((100_000, 2)), np.arange(100_000)),
]:
    try:
        SAMMEClassifier().fit(X, y)
    except ValueError as error:
        print(error)
"""


@needs_resource
def test_past_the_limits_is_refused_with_no_memory_to_spare():
    command = [sys.executable, "-c", PAST_THE_LIMITS]
    *sizes, classes = subprocess.check_output(
        command, text=True, timeout=120
    ).splitlines()
    limits = "at most 100,000,000 rows and 20,000,000 columns"
    assert [limits in message for message in sizes] == [True] * 3
    assert "100,000 classes, and the limit is 80,000" in classes


def test_where_arange_gives_32_bits(Booster, wine, engine, monkeypatch):
    """As on Windows with numpy 1.26."""
    arange, (X, y) = np.arange, wine
    X, y = np.vstack([X, X[:9]]), np.append(y, y[:9])
    options = {"n_estimators": 3, "engine": engine, "cv": 2, "random_state": 0}
    models = [
        Booster(base, early_stopping=stops, subsample=share, **options)
        for base in (None, tree(2), *[GaussianNB()] * (engine == "sklearn"))
        for stops, share in ((False, 1.0), (True, 0.7))
    ]
    expected = [model.fit(X, y).predict_proba(X) for model in models]

    def narrow(*bounds, **options):
        values = arange(*bounds, **options)
        return values if options or values.dtype != int else values.astype(np.int32)

    monkeypatch.setattr(np, "arange", narrow)
    assert_array_equal([m.fit(X, y).predict_proba(X) for m in models], expected)


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize("warm_start", [False, True])
def test_a_failed_fit_leaves_the_estimator_as_it_was(Booster, wine, error, warm_start):
    class Fragile(GaussianNB):
        fits_left = np.inf

        def fit(self, X, y, sample_weight=None):
            Fragile.fits_left -= 1
            if Fragile.fits_left < 0:
                raise error
            return super().fit(X, y, sample_weight)

    model = Booster(Fragile(), n_estimators=2, warm_start=warm_start, random_state=0)
    probabilities = model.fit(*wine).predict_proba(wine[0])
    before = dict(vars(model.set_params(n_estimators=9)))
    Fragile.fits_left = 3
    with pytest.raises(error):
        model.fit(*(wine if warm_start else (X, y)))
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())
    assert_array_equal(model.predict_proba(wine[0]), probabilities)


ONE_ENDLESS_TREE = """
import signal, sys, threading
import numpy as np
from sklearn.tree import DecisionTreeClassifier
from samme import SAMMEClassifier

signal.signal(signal.SIGINT, signal.default_int_handler)
rows = np.arange(2_000_000)  # alternating labels: a tree as deep as it has rows
model = SAMMEClassifier(DecisionTreeClassifier(), n_jobs=int(sys.argv[1]))
threading.Timer(2, signal.raise_signal, [signal.SIGINT]).start()
model.fit(rows[:, None], rows % 2)
"""


@pytest.mark.parametrize("n_jobs", ["1", "2"])
def test_ctrl_c_stops_a_fit_inside_a_tree(n_jobs):
    command = [sys.executable, "-c", ONE_ENDLESS_TREE, n_jobs]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode in (-signal.SIGINT, 0xC000013A)  # the second on Windows
    assert ended.stderr.endswith("KeyboardInterrupt\n")


SHORT_OF_MEMORY = """
import resource
import numpy as np
from sklearn.tree import DecisionTreeClassifier
from samme import SAMMEClassifier

X, y = np.random.default_rng(0).random((200_000, 8)), np.arange(200_000) % 300
model = SAMMEClassifier(DecisionTreeClassifier(max_depth=12), n_estimators=1)
model.fit(X[:900], y[:900])
for megabytes in np.geomspace(1, 500, 15).astype(int).tolist():
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, -1))
    try:
        model.fit(X, y)
        break
    except MemoryError:
        print("MemoryError")
print("fitted", len(model.sample_weight_))
"""


@needs_resource
def test_running_out_of_memory_raises_memory_error():
    command = [sys.executable, "-c", SHORT_OF_MEMORY]
    lines = subprocess.check_output(command, text=True, timeout=300).splitlines()
    assert (lines[0], lines[-1]) == ("MemoryError", "fitted 200000")


@pytest.mark.parametrize(
    ("limit", "constraints"),
    [
        ({"min_samples_leaf": 5}, Constraints()),
        ({"max_features": 2}, Constraints()),
        ({}, Constraints(most_on_path=1)),
    ],
)
def test_a_tree_owes_nothing_to_the_trees_grown_before_it(limit, constraints):
    X, y, weights = untied(2, 1500)
    rows = Part.whole(X, X, y.astype(np.int32), weights)
    fresh, used = (BinnedTable(X, rows.labels, 2, 255, Threads(1)) for _ in "ab")

    def thresholds(table, base, constraints):
        ensemble = NativeEnsemble(Samme(2, 1.0), np.arange(2), base, [], 6, 1.0)
        task = Task(train=rows, random=np.random.RandomState(0))
        learner = NativeLearner(ensemble, task, table, constraints, Threads(1))
        return learner.advance(1)[0].member.fitted.threshold

    expected = thresholds(fresh, tree(None), Constraints())
    assert len(thresholds(used, tree(None, **limit), constraints)) != len(expected)
    assert_array_equal(thresholds(used, tree(None), Constraints()), expected)


@pytest.mark.parametrize("max_leaf_nodes", [12, 70, 300, None])
def test_threads_that_share_rows_features_and_nodes_change_nothing(
    Booster, max_leaf_nodes
):
    X, y, _ = untied(3, 30_000)
    base = tree(None, max_leaf_nodes=max_leaf_nodes, min_samples_leaf=2)
    for options in {"max_leaf_nodes": max_leaf_nodes}, {"estimator": base}:
        model = Booster(n_estimators=3, random_state=0, **options)
        shared = clone(model).set_params(n_jobs=3).fit(X, y)
        assert_same_model(shared, model.fit(X, y), X)


def test_a_wide_table_gives_one_model_whatever_was_in_memory(monkeypatch):
    rng, empty = np.random.default_rng(0), np.empty
    X = rng.normal(size=(400, 70))
    y = (X[:, 0] > 0).astype(int)
    X[::20], y[::20] = X[10::20], 1 - y[10::20]  # equal rows of different classes

    def probabilities(n_stale_values):
        def stale(*args, **options):
            array = empty(*args, **options)
            if array.dtype == np.uint8:
                array[...] = rng.integers(n_stale_values, size=array.shape)
            return array

        monkeypatch.setattr(np, "empty", stale)
        return SAMMERClassifier(random_state=0).fit(X, y).predict_proba(X)

    assert_array_equal(probabilities(1), probabilities(256))
