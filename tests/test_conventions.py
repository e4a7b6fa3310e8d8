"""What scikit-learn's users expect of splitters, settings, threads and failures."""

import io
import os
import queue
import re
import signal
import sys
import threading
from itertools import pairwise

import numpy as np
import pytest
from helpers import X, assert_same_model, loss, tree, y
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB

from samme import SAMMEClassifier, SAMMERClassifier, SAMMERClassifierCV

GROUPS = np.arange(len(y)) % 4


@pytest.fixture(params=[SAMMEClassifier, SAMMERClassifierCV])
def model(request):
    return request.param(n_estimators=4, random_state=0)


def assert_alike(first, second):
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))


def test_a_cv_of_none_is_the_default(model):
    assert_alike(clone(model).set_params(cv=None).fit(X, y), model.fit(X, y))


def test_a_splitter_gets_its_groups_under_another_name(model):
    direct = clone(model).set_params(cv=list(GroupKFold(3).split(X, y, GROUPS)))
    with config_context(enable_metadata_routing=True):
        model.set_params(cv=GroupKFold(3).set_split_request(groups="customer"))
        assert_alike(model.fit(X, y, customer=GROUPS), direct.fit(X, y))
        with pytest.raises(TypeError, match="client"):
            model.fit(X, y, customer=GROUPS, client=GROUPS)


@pytest.mark.parametrize("inner", [LeaveOneGroupOut(), 5])
def test_groups_serve_an_outer_and_an_inner_splitter(model, inner):
    with config_context(enable_metadata_routing=True):
        scores = cross_validate(
            model.set_params(cv=inner),
            X,
            y,
            cv=LeaveOneGroupOut(),
            params={"groups": GROUPS},
            error_score="raise",
        )
    assert scores["test_score"].min() > 0.75


def test_threads_keep_scikit_learns_settings():
    seen = set()

    class Watching(GaussianNB):
        def predict_proba(self, X):
            seen.add((threading.get_ident(), get_config()["transform_output"]))
            return super().predict_proba(X)

    with config_context(transform_output="pandas"):
        SAMMERClassifierCV(Watching(), n_estimators=10, n_jobs=2).fit(X, y)
    assert [setting for _, setting in seen] == ["pandas"] * 2


def test_every_row_that_a_fold_holds_out_has_probabilities():
    rows = np.r_[:2000, :300]
    model = SAMMERClassifierCV(cv="auto", n_estimators=4)
    many = make_classification(8000, 4, random_state=0)
    assert_allclose(model.fit(*many).out_of_fold_proba_.sum(axis=1), 1)
    model.set_params(cv=PredefinedSplit(np.where(np.arange(2300) < 1800, -1, 0)))
    p = model.fit(X[rows], y[rows]).out_of_fold_proba_
    assert_allclose(p[1800:].sum(axis=1), 1)
    assert np.isnan(p[300:1800]).all()


def test_ctrl_c_stops_the_other_thread_within_a_round():
    is_busy, is_interrupted, late_fits = threading.Event(), threading.Event(), []

    class Interrupted(GaussianNB):
        def fit(self, X, y, sample_weight=None):
            if threading.current_thread() is threading.main_thread():
                is_busy.wait(60)
                is_interrupted.set()
                raise KeyboardInterrupt
            is_busy.set()
            is_interrupted.wait(60)
            late_fits.append(threading.Event().wait(0.2))
            return super().fit(X, y, sample_weight)

    model = SAMMERClassifierCV(Interrupted(), n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert len(late_fits) <= 2  # of the 100 in its run
    assert not hasattr(model, "classes_")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_can_fit_whatever_another_thread_was_doing(seed):
    """The process forks at some dozens of points in the other thread's fit."""
    model = SAMMERClassifier(n_estimators=2, random_state=seed)
    is_paused, may_go_on = queue.SimpleQueue(), threading.Semaphore(0)
    functions_seen = set()

    def pause_in_every_tenth_function(frame, event, _):
        is_ours = frame.f_globals.get("__name__", "").startswith("samme.")
        if event == "call" and is_ours and frame.f_code not in functions_seen:
            functions_seen.add(frame.f_code)
            if (len(functions_seen) + seed) % 10 == 0:
                is_paused.put(True)
                may_go_on.acquire(timeout=60)

    def fit_with_pauses(other_model):
        sys.setprofile(pause_in_every_tenth_function)
        try:
            other_model.fit(X[:200], y[:200])
        finally:
            is_paused.put(False)

    def n_members_fitted_in_a_child():
        child = os.fork()
        if child == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(30)  # ends a child that hangs
            try:
                os._exit(model.fit(X[:200], y[:200]).n_estimators_)
            finally:
                os._exit(1)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    clone(model).fit(X[:200], y[:200])  # so that no pause falls within an import
    other = threading.Thread(target=fit_with_pauses, args=(clone(model),))
    other.start()
    try:
        while is_paused.get(timeout=60):
            assert n_members_fitted_in_a_child() == 2
            may_go_on.release()
    finally:
        may_go_on.release(10_000)  # for all the pauses that remain
        other.join()
    assert len(functions_seen) > 100


def test_a_callback_that_fails_at_the_very_end_leaves_the_old_model():
    class Failing(pytest.importorskip("sklearn.callback").FitCallback):
        def on_fit_task_end(self, estimator, context):
            if context.task_name == "fit":
                raise OSError("the disk is full")

    model = SAMMEClassifier(tree(), n_estimators=2, random_state=0).fit(X, y)
    before = clone(model).fit(X, y)
    with pytest.raises(OSError, match="disk"):
        model.set_callbacks(Failing()).fit(X, 1 - y)
    assert_same_model(model, before, X)


@pytest.mark.parametrize("Model", [SAMMEClassifier, SAMMERClassifierCV])
def test_progress_can_be_shown_on_a_console_that_is_not_utf_8(Model, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr("sys.stderr", console)
    Model(n_estimators=3, verbose=1).fit(X, np.where(y, "\u662f", "\u5426"))
    assert b"100%" in console.buffer.getvalue()


def test_sparse_values_too_small_for_float32_get_a_warning(model):
    with pytest.warns(UserWarning, match=r"float32, .* column \d.* rescale"):
        model.fit(sparse.csr_array(X * 1e-49), y)


def test_a_search_that_runs_out_of_time_says_so_and_still_chooses(capsys):
    options = {"n_informative": 12, "n_clusters_per_class": 1, "random_state": 0}
    X, y = make_classification(2600, n_classes=65, class_sep=2, **options)
    model = SAMMERClassifierCV(max_time=1e-9, verbose=1, random_state=0)
    model.fit(X[:1300], y[:1300])
    shown = list(map(int, re.findall(r"(\d+)%", capsys.readouterr().err)))
    assert all(before <= after for before, after in pairwise(shown))
    assert shown[-1] == 100
    assert model.skipped_candidates_
    assert not {*model.skipped_candidates_} & {*model.cv_results_["candidate"]}
    plain = SAMMERClassifier(random_state=0).fit(X[:1300], y[:1300])
    assert loss(model, X[1300:], y[1300:]) < 1.05 * loss(plain, X[1300:], y[1300:])
