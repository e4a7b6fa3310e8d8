"""Early stopping, warm start, subsampling, routing and the progress bar."""

import pickle

import numpy as np
import pytest
from helpers import Spy, assert_same_model, tree, untied
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from samme._selection.presets import PRESETS

X, y, WEIGHTS = untied(3, 400)
TRAIN, VALIDATION = (X[:250], y[:250]), {"X_val": X[250:], "y_val": y[250:]}


@pytest.fixture
def model(Booster, engine):
    return Booster(tree(3, max_features=4), engine=engine, random_state=0)


@pytest.mark.parametrize("tol", [0, 0.02])
def test_early_stopping_keeps_the_latest_round_near_the_best(model, tol):
    full = clone(model.set_params(n_estimators=50, cv=2)).fit(*TRAIN)
    model.set_params(early_stopping=True, n_iter_no_change=7, tol=tol)
    scores = model.fit(*TRAIN, **VALIDATION).validation_score_
    n_run = len(scores) - 1
    assert model.stop_reason_ == "early_stopping"
    assert_allclose(scores[1:], list(full.staged_score(X[250:], y[250:]))[:n_run])
    assert_allclose(model.train_score_[1:], list(full.staged_score(*TRAIN))[:n_run])
    stalled = [scores[i + 1 : i + 8].max() <= scores[i] + tol for i in range(n_run - 6)]
    assert stalled == [False] * (n_run - 7) + [True]
    kept = np.flatnonzero(scores >= scores.max() - tol)[-1]
    short = full.set_params(n_estimators=int(kept)).fit(*TRAIN, **VALIDATION)
    assert_same_model(model, short, X)
    assert_array_equal(model.sample_weight_, short.sample_weight_)


def test_scorers_see_each_stage_with_the_validation_weights(model):
    model.set_params(n_estimators=6, temperature=4.0)
    full, weights = clone(model).fit(*TRAIN), WEIGHTS[250:]
    losses = [
        -log_loss(y[250:], p, sample_weight=weights)
        for p in full.staged_predict_proba(X[250:])
    ]
    f1 = [
        f1_score(y[250:], predicted, average="macro", sample_weight=weights)
        for predicted in full.staged_predict(X[250:])
    ]

    def on_a_copy(stage, X, y, sample_weight=None):
        return -log_loss(y, stage.predict_proba(X.copy()), sample_weight=sample_weight)

    for scoring, expected in [("loss", losses), (on_a_copy, losses), ("f1_macro", f1)]:
        model.set_params(early_stopping=True, scoring=scoring)
        model.fit(*TRAIN, **VALIDATION, sample_weight_val=weights)
        assert_allclose(model.validation_score_[1:], expected)


def test_the_split_is_stratified_and_spares_a_class_of_one_row(model):
    labels = np.append(y[:-1], 3)
    model.set_params(early_stopping=True, validation_fraction=0.25, n_estimators=3)
    held_out = model.fit(X, labels).sample_weight_ == 0
    assert held_out.sum() == 100
    assert_allclose(np.bincount(labels[held_out]), np.bincount(y) / 4, atol=1.5)


def test_early_stopping_asks_each_member_once(Booster):
    calls = []

    class Counting(GaussianNB):
        def predict_proba(self, X):
            calls.append(len(X))
            return super().predict_proba(X)

        def predict(self, X):
            return self.classes_[self.predict_proba(X).argmax(axis=1)]

    model = Booster(Counting(), n_estimators=30, subsample=0.5, random_state=0)
    model.set_params(early_stopping=True, n_iter_no_change=99, scoring="f1_macro")
    model.set_params(temperature=1.0)  # or a trial's members are asked too
    model.fit(*TRAIN, **VALIDATION)
    assert calls.count(150) == len(model.validation_score_) - 1 == 30


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"X_val": X}, "both X_val and y_val"),
        ({}, {"X_val": X, "y_val": y + 1}, "labels that the training rows do not"),
        ({}, {"X_val": X[:, 1:], "y_val": y}, "has 5 features"),
        ({"validation_fraction": 250}, {}, "cannot be taken from 250 rows"),
        ({"scoring": "luck"}, {}, "not a valid scoring"),
    ],
)
def test_validation_that_cannot_work_is_refused(model, options, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**{"early_stopping": True, **options}).fit(*TRAIN, **arguments)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"engine": "sklearn"},
        {"subsample": 0.6, "class_weight": "balanced"},
        {"estimator": KNeighborsClassifier()},
        {"early_stopping": True, "n_iter_no_change": 50},
    ],
)
def test_5_rounds_and_7_more_equal_12(Booster, options):
    whole = Booster(n_estimators=12, cv=2, random_state=0, **options).fit(X, y, WEIGHTS)
    for planned in False, True:
        start = clone(whole).set_params(n_estimators=5, warm_start=planned)
        for parts in pickle.loads(pickle.dumps(start.fit(X, y, WEIGHTS))), start:
            parts.set_params(n_estimators=12, warm_start=True).fit(X, y, WEIGHTS)
            assert_same_model(whole, parts, X)
            stages = (list(m.staged_predict_proba(X)) for m in (whole, parts))
            assert_array_equal(*stages)
            assert_array_equal(whole.sample_weight_, parts.sample_weight_)
            assert_array_equal(whole.validation_score_, parts.validation_score_)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({}, (X + 1, y), "data, labels, weights or fit parameters differ"),
        ({}, (X, y[::-1]), "data, labels, weights or fit parameters differ"),
        ({}, (X, y, WEIGHTS), "data, labels, weights or fit parameters differ"),
        ({}, (X[1:], y[1:]), "data, labels, weights or fit parameters differ"),
        ({}, (X, y + 1), "data, labels, weights or fit parameters differ"),
        ({"learning_rate": 0.5}, (X, y), "learning_rate changed"),
        ({"estimator__max_depth": 4}, (X, y), "estimator__max_depth changed"),
        ({"n_estimators": 2}, (X, y), "below the 3 members"),
    ],
)
@pytest.mark.parametrize("planned", [False, True])
def test_a_warm_start_that_cannot_go_on_is_refused(
    model, options, data, message, planned
):
    model.set_params(n_estimators=3, warm_start=planned).fit(X, y)
    before = model.set_params(warm_start=True).predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**{"n_estimators": 6, **options}).fit(*data)
    assert_array_equal(model.predict_proba(X), before)


def test_a_version_with_other_default_trees_does_not_go_on(Booster, monkeypatch):
    model = Booster(n_estimators=3, warm_start=True, random_state=0).fit(X, y)
    for rule, candidates in PRESETS.items():
        monkeypatch.setitem(PRESETS, rule, candidates[1:] + candidates[:1])
    with pytest.raises(ValueError, match="other default trees"):
        model.set_params(n_estimators=6).fit(X, y)


def test_only_with_warm_start_does_a_saved_model_tell_two_tables_apart(model, seed):
    """The tables differ only in a constant column, from which nothing is learnt."""
    X, y, _ = untied(3, 400, seed)
    model.set_params(n_estimators=1, random_state=seed)

    def saved(constant, warm_start):
        table = np.column_stack([X, np.full(len(X), constant)])
        fresh = clone(model).set_params(warm_start=warm_start)
        return pickle.dumps(fresh.fit(table, y))

    assert saved(1.0, warm_start=False) == saved(2.0, warm_start=False)
    assert saved(1.0, warm_start=True) != saved(2.0, warm_start=True)


def test_without_warm_start_a_fit_parameter_reaches_the_base_unread(Booster, seed):
    class Unreadable:
        def __repr__(self):
            raise AssertionError("Only the base estimator should look at this.")

    note = Unreadable()
    model = Booster(Spy(), n_estimators=1, random_state=seed).fit(X, y, note=note)
    assert model.estimators_[0].note_ is note


def test_a_warm_start_after_an_early_stop_adds_nothing(model):
    model.set_params(early_stopping=True, n_iter_no_change=3, tol=1.0, warm_start=True)
    once = pickle.loads(pickle.dumps(model.fit(X, y)))
    assert_same_model(model.fit(X, y), once, X)
    assert model.stop_reason_ == "early_stopping"
    with pytest.raises(ValueError, match="class_weight changed"):
        model.set_params(class_weight="balanced").fit(X, y)


def test_a_warm_start_needs_the_same_fit_parameters(Booster):
    model = Booster(tree(), n_estimators=2, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="fit parameters differ"):
        model.set_params(n_estimators=4).fit(X, y, check_input=True)


def test_members_see_a_subsample_and_are_judged_on_all_rows(model):
    model.set_params(subsample=0.25, n_estimators=4).fit(X, y)
    assert [member.tree_.n_node_samples[0] for member in model.estimators_] == [100] * 4
    error = np.mean(model.estimators_[0].predict(X) != y)
    assert model.estimator_errors_[0] == pytest.approx(error)


@pytest.fixture
def _routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.usefixtures("_routing")
def test_routing_carries_weights_to_the_booster(model):
    model.set_params(n_estimators=4)
    # scikit-learn 1.6.0 cannot route params=None.
    assert cross_val_score(model, X, y, cv=2, params={}).min() > 0.4
    model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
    direct = clone(model).fit(X, y, WEIGHTS)
    everything = [(np.arange(400), np.arange(400))]
    params = {"sample_weight": WEIGHTS}
    scaler = StandardScaler(with_mean=False, with_std=False)
    steps = make_pipeline(scaler.set_fit_request(sample_weight=False), clone(model))
    search = GridSearchCV(model, {"n_estimators": [4]}, cv=2)
    folds = cross_validate(
        model, X, y, cv=everything, params=params, return_estimator=True
    )
    assert_same_model(direct, folds["estimator"][0], X)
    assert_same_model(direct, steps.fit(X, y, **params)[-1], X)
    assert_same_model(direct, search.fit(X, y, **params).best_estimator_, X)


@pytest.mark.usefixtures("_routing")
def test_routing_carries_metadata_on_to_the_base(Booster):
    spy = Spy().set_fit_request(note="memo")
    model = Booster(make_pipeline(StandardScaler(), spy), n_estimators=2, subsample=0.5)
    member = make_pipeline(model).fit(X, y, memo=X[:, 0])[-1].estimators_[1]
    assert_allclose(member[0].inverse_transform(member[1].X_)[:, 0], member[1].note_)


def test_verbose_shows_round_error_and_time_left(model, capsys):
    model.set_params(n_estimators=5).fit(X, y)
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=1).fit(X, y)
    shown = capsys.readouterr().err
    assert "5/5" in shown
    assert "<00:00" in shown
    assert f"training error={1 - model.score(X, y):.4f}" in shown
    assert f"training log loss={log_loss(y, model.predict_proba(X)):.4f}" in shown


def test_verbose_with_nowhere_to_write(Booster, monkeypatch):
    monkeypatch.setattr("sys.stderr", None)
    assert Booster(n_estimators=2, verbose=1).fit(X, y).n_estimators_ == 2


def test_a_scorer_is_given_a_whole_estimator(model):
    seen = []

    def scorer(stage, X, y):
        seen.append((repr(stage), stage.get_params()["tol"], stage.n_features_in_))
        return stage.score(X, y)

    model.set_params(n_estimators=2, early_stopping=True, scoring=scorer).fit(X, y)
    assert set(seen) == {(repr(model), 1e-4, 6)}


def test_a_class_too_rare_for_the_score_is_named(model):
    model.set_params(early_stopping=True, scoring="roc_auc_ovr")
    with pytest.raises(ValueError, match=r'lack the classes \[7\].* scoring="loss"'):
        model.fit(X, np.append(y[:-1], 7))
