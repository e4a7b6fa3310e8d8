"""scikit-learn's callbacks, by round."""

import pickle

import numpy as np
import pytest
from helpers import assert_same_model, tree, untied
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

from samme import SAMMEClassifier

callback = pytest.importorskip("sklearn.callback")

X, y, WEIGHTS = untied(3, 300)
ROUTES = hasattr(callback.FitCallback, "get_metadata_routing")  # from 1.10


def by_round(rows):
    return [row["neg_log_loss"] for row in rows if row["task_name"] == "round"]


class Recorder(callback.FitCallback):
    def __init__(self, stop_after=None):
        self.events, self.stages, self.stop_after = [], [], stop_after

    def setup(self, estimator, context):
        self.events.append("setup")

    def teardown(self, estimator, context):
        self.events.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.events.append(f"begin {context.task_name}")

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self.events.append(f"end {context.task_name}")
        self.stages.append(fitted_estimator)
        return context.task_name == "round" and context.task_id + 1 == self.stop_after


@pytest.mark.parametrize("base", [None, tree(2)])
def test_a_stop_gives_the_model_of_that_many_rounds(Booster, base):
    model, recorder = Booster(base, n_estimators=3, random_state=0), Recorder(3)
    stopped = clone(model).set_params(n_estimators=50).set_callbacks(recorder)
    assert_same_model(stopped.fit(X, y), model.fit(X, y), X)
    assert stopped.stop_reason_ == "callback"
    rounds = ["begin round", "end round"] * 3
    assert recorder.events == ["setup", "begin fit", *rounds, "end fit", "teardown"]
    for stage, scores in zip(
        recorder.stages, model.staged_decision_function(X + 0.1), strict=False
    ):
        assert_allclose(stage.decision_function(X + 0.1), scores, atol=1e-12)
    stopped.set_callbacks().set_params(warm_start=True, n_estimators=6)
    resumed = pickle.loads(pickle.dumps(stopped)).fit(X, y)
    assert_same_model(resumed, model.set_params(n_estimators=6).fit(X, y), X)


def test_a_stage_owes_nothing_to_another_fit(Booster):
    model = Booster(n_estimators=4, early_stopping=True, random_state=0).fit(X, y)
    model.set_callbacks(recorder := Recorder()).fit(X, y)
    stage, other = recorder.stages[1].set_callbacks(), (y + 1) % 3
    assert not hasattr(stage, "validation_score_")
    assert_same_model(stage.fit(X, other), clone(stage).fit(X, other), X)


def test_the_monitor_scores_every_round(Booster):
    keyword = "scoring_train" if ROUTES else "scoring"
    monitor = callback.ScoringMonitor(**{keyword: ["neg_log_loss"]})
    model = Booster(n_estimators=5, temperature=3.0).set_callbacks(monitor)
    stages = model.fit(X, y, WEIGHTS).staged_predict_proba(X)
    expected = [-log_loss(y, p, sample_weight=WEIGHTS) for p in stages]
    logs = monitor.get_logs()
    assert_allclose(by_round(logs.train_scores if ROUTES else logs.data), expected)


@pytest.mark.skipif(not ROUTES, reason="callbacks take no part in routing")
def test_routing_brings_the_monitor_the_validation_rows(Booster):
    with config_context(enable_metadata_routing=True):
        monitor = callback.ScoringMonitor(scoring_val=["neg_log_loss"])
        model = Booster(n_estimators=5, early_stopping=True).set_callbacks(monitor)
        model.fit(X[:200], y[:200], WEIGHTS[:200], X_val=X[200:], y_val=y[200:])
    assert_allclose(
        by_round(monitor.get_logs().val_scores), model.validation_score_[1:]
    )


def test_callbacks_reach_each_fit_of_a_search(Booster, capsys):
    pytest.importorskip("rich")
    model = Booster(n_estimators=9).set_callbacks(recorder := Recorder(2))
    search = GridSearchCV(model, {"max_depth": [2, 3]}, cv=2)
    search.set_callbacks(callback.ProgressBar(max_propagation_depth=None)).fit(X, y)
    assert recorder.events.count("end round") == 2 * 5
    assert search.best_estimator_.n_estimators_ == 2
    assert Booster.__name__ in capsys.readouterr().out


def test_every_task_that_begins_ends(Booster):
    labels, recorder = np.arange(300) > 99, Recorder()
    Booster(tree(1)).set_callbacks(recorder).fit(np.arange(300.0)[:, None], labels)
    assert recorder.events.count("begin round") == recorder.events.count("end round")


def test_a_round_that_keeps_no_member_ends_with_the_model_so_far():
    model = SAMMEClassifier(GaussianNB(), n_estimators=500)
    model.set_callbacks(recorder := Recorder()).fit(X, y)
    assert recorder.events.count("end round") == model.n_estimators_ + 1
    assert_same_model(recorder.stages[-2], model, X)


def test_an_error_in_a_callback_leaves_no_model(Booster):
    class Failing(Recorder):
        def on_fit_task_end(self, estimator, context):
            raise KeyError("pruned")

    model = Booster().set_callbacks(recorder := Failing())
    with pytest.raises(KeyError, match="pruned"):
        model.fit(X, y)
    assert not hasattr(model, "classes_")
    assert recorder.events[-1] == "teardown"
