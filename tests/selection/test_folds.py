"""The one source of held-out rows."""

import numpy as np
import pytest
from helpers import assert_same_model, customers, tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline

from samme._data.dataset import Part
from samme._data.hints import Hint
from samme._selection.folds import cut

X, y, GROUPS = customers(50)
ROWS = np.arange(400)


def folds(labels, seed=0, keys=None, cv="auto", groups=None, X=None, enough=np.inf):
    rows = Part.whole(labels, X, labels, np.ones(len(labels)))._replace(keys=keys)
    hint = Hint.read(cv, labels, labels, groups, {})
    return cut(hint, rows, np.zeros(labels.max() + 1), enough, seed).splits


def parts(labels, *arguments, **options):
    """The fold that holds out each row."""
    numbers = np.full(len(labels), -1)
    for number, split in enumerate(folds(labels, *arguments, **options)):
        numbers[split.held_out] = number
        assert_array_equal(np.flatnonzero(numbers != number), split.train)
    return numbers


@pytest.mark.parametrize("seed", range(5))
def test_a_fold_of_blocks_has_a_dozen_from_all_over_the_table(seed):
    labels = np.random.default_rng(0).integers(3, size=9600)
    runs = (parts(labels, seed, cv="blocks") == 0).reshape(48, 200)
    assert (runs.all(axis=1) == runs.any(axis=1)).all()
    assert 11 <= runs[:, 0].sum() <= 13
    assert runs.reshape(4, -1).any(axis=1).all()


@pytest.mark.parametrize(("cv", "single_share"), [("auto", 0.5), ("rows", 1)])
def test_single_rows_are_held_out_without_their_neighbours(cv, single_share):
    numbers = parts(np.random.default_rng(0).integers(3, size=9600), cv=cv)
    assert_allclose(np.bincount(numbers), 2400, rtol=0.01)
    # A single row's neighbour is in another of the four folds three times in four.
    changes = np.mean(numbers[1:] != numbers[:-1])
    assert changes == pytest.approx(0.75 * single_share, abs=0.02)


@pytest.mark.parametrize("layout", [np.repeat, np.tile], ids=["sorted", "in turn"])
@pytest.mark.parametrize("n_classes", [2, 4, 128])
def test_the_folds_judge_every_class_however_they_are_laid_out(layout, n_classes):
    labels = layout(np.arange(n_classes), 200)
    counts = np.bincount(4 * labels + parts(labels)).reshape(-1, 4)
    assert counts.max() <= 150  # so each fold trains on a quarter of it, or more
    taken = np.hstack([split.held_out for split in folds(labels, enough=1)])
    assert len(set(labels[taken])) == n_classes


def test_groups_and_equal_keys_stay_whole():
    shuffled = np.random.default_rng(0).permutation(GROUPS)
    for folds in parts(y, groups=shuffled, cv=5), parts(y, keys=shuffled):
        assert len(set(zip(shuffled, folds, strict=True))) == 50
    assert_array_equal(np.bincount(parts(y, groups=shuffled, cv=5)), [80] * 5)


@pytest.mark.parametrize(
    "names",
    [np.char.mod("id %d", 99 - GROUPS), GROUPS / 7, GROUPS.astype("M8[D]"), [*GROUPS]],
)
def test_what_groups_are_called_changes_nothing(Booster, names):
    model = Booster(n_estimators=5, random_state=0)
    assert_same_model(
        clone(model).fit(X, y, groups=GROUPS), model.fit(X, y, groups=names), X
    )


def test_a_splitter_its_splits_and_their_masks_are_the_same(Booster):
    splits = list(GroupKFold(3).split(X, y, GROUPS))
    masks = [[np.isin(ROWS, side) for side in split] for split in splits]
    first, *others = (
        Booster(n_estimators=5, cv=cv, random_state=0).fit(X, y, groups=GROUPS)
        for cv in (GroupKFold(3), splits, iter(splits), masks)
    )
    for other in others:
        assert_same_model(first, other, X)


@pytest.mark.parametrize("base", [None, tree(2)])
@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        ("auto", GROUPS[1:], r"groups has shape \(399,\)"),
        ("auto", np.where(ROWS, GROUPS, np.nan), "missing values"),
        ("auto", [None, *"a" * 200, *"b" * 199], "missing values"),
        (GroupKFold(), None, "'groups' parameter should not be None"),
        ([(ROWS, [])], None, "Split 0 of cv has an empty side"),
        (
            [(ROWS[:9], ROWS[9:]), (ROWS[:9], ROWS[8:])],
            None,
            "1 of cv has row 8 on both",
        ),
        ([(ROWS[:9], [400])], None, "from 0 to 399"),
        ([(ROWS[:9], [-1])], None, "from 0 to 399"),
        (GROUPS, None, "not a pair .* pass groups"),
        ([], None, "no splits"),
        (LeaveOneOut(), None, "too many splits"),
        (1, None, "'cv' parameter"),
        (KFold, None, "'cv' parameter"),
        ("time", None, "'cv' parameter"),
    ],
)
def test_folds_that_cannot_work_are_refused(Booster, base, cv, groups, message):
    with pytest.raises(ValueError, match=message):
        Booster(base, cv=cv).fit(X, y, groups=groups)


@pytest.mark.filterwarnings("ignore::samme.RowOrderWarning")
def test_few_groups_make_fewer_folds_and_one_makes_none(Booster):
    assert_array_equal(np.unique(parts(y, groups=GROUPS % 3, cv=5)), range(3))
    with pytest.warns(UserWarning, match="whole groups .* can judge nothing"):
        Booster(n_estimators=1).fit(X, y, groups=GROUPS * 0)


@pytest.mark.filterwarnings("ignore::samme.RowOrderWarning")
def test_a_side_of_weight_0_is_empty(Booster):
    with pytest.warns(UserWarning, match="splits of cv .* can judge nothing"):
        Booster(cv=[(ROWS[9:], ROWS[:9])]).fit(X, y, ROWS >= 9)


@pytest.mark.parametrize("base", [None, tree(3)])
def test_a_class_may_be_missing_from_either_side(Booster, base):
    labels = np.r_[[2] * 8, y[8:-8], [3] * 8]
    model = Booster(base, cv=[(ROWS[:300], ROWS[300:])], random_state=0).fit(X, labels)
    means = model.predict_proba(customers(500, seed=1)[0]).mean(axis=0)
    assert (means[2:] > 0.002).all()
    assert means[:2].sum() > 0.75


@pytest.mark.parametrize("base", [None, tree(2)])
@pytest.mark.filterwarnings("ignore:.*the training error rose")
@pytest.mark.filterwarnings("ignore::samme.RowOrderWarning")
def test_early_stopping_takes_its_rows_from_the_same_source(Booster, base):
    model = Booster(base, n_estimators=3, early_stopping=True, random_state=0)
    for cv, fewest, most in ("blocks", 1, 25), ("rows", 60, 80), ("auto", 25, 60):
        runs = model.set_params(cv=cv).fit(X, y).sample_weight_ == 0
        assert runs.sum() == 40
        assert fewest < np.count_nonzero(np.diff(runs)) < most
    groups = np.random.default_rng(0).permutation(GROUPS)
    held_out = model.fit(X, y, groups=groups).sample_weight_ == 0
    assert held_out.sum() == 40
    assert not set(groups[held_out]) & set(groups[~held_out])
    for cv in TimeSeriesSplit(3), [(ROWS[:300], ROWS[300:])]:
        last = model.set_params(cv=cv).fit(X, y).sample_weight_ == 0
        assert_array_equal(last, ROWS >= 360)


@pytest.mark.filterwarnings("ignore::samme.RowOrderWarning")
def test_routing_carries_groups_unasked(Booster):
    model = Booster(n_estimators=4, random_state=0)
    direct = clone(model).fit(X, y, groups=GROUPS)
    assert (direct.predict_proba(X) != clone(model).fit(X, y).predict_proba(X)).any()
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(make_pipeline(model), {}, cv=GroupKFold(2))
        assert_same_model(direct, search.fit(X, y, groups=GROUPS).best_estimator_[0], X)


@pytest.mark.parametrize("is_routed", [False, True])
def test_groups_reach_only_a_base_that_wants_them(Booster, is_routed):
    search = GridSearchCV(tree(), {"max_depth": [2]}, cv=GroupKFold(2))
    with config_context(enable_metadata_routing=is_routed):
        for base in search, BaggingClassifier(tree(), 2):
            model = Booster(base, n_estimators=2).fit(X, y, groups=GROUPS)
            assert model.score(X, y) > 0.6


@pytest.mark.parametrize(
    ("options", "arguments", "source"),
    [
        ({}, {}, "blocks of neighbouring rows and single rows"),
        ({"cv": "blocks"}, {}, "blocks of neighbouring rows"),
        ({"cv": "rows"}, {}, "single rows"),
        ({}, {"groups": GROUPS}, "whole groups"),
        ({"cv": KFold()}, {"groups": GROUPS}, "the splits of cv"),
        ({"cv": KFold()}, {"X_val": X[:30], "y_val": y[:30]}, "X_val"),
        ({"estimator": tree()}, {"groups": GROUPS}, "whole groups"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*the training error rose")
@pytest.mark.filterwarnings("ignore::samme.RowOrderWarning")
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_verbose_names_the_source(Booster, capsys, options, arguments, source):
    Booster(n_estimators=2, verbose=1, **options).fit(X, y, **arguments)
    assert f"held out as {source}." in capsys.readouterr().err


def test_a_warm_start_needs_the_same_folds(Booster):
    model = Booster(n_estimators=2, warm_start=True).fit(X, y, groups=GROUPS)
    with pytest.raises(ValueError, match="differ"):
        model.fit(X, y, groups=GROUPS // 2)
    with pytest.raises(ValueError, match="cv changed"):
        model.set_params(cv=3).fit(X, y, groups=GROUPS)


@pytest.mark.parametrize(("period", "n_folds"), [(2, 1), (400, 4)])
def test_a_rare_class_takes_more_folds(period, n_folds):
    labels = (np.arange(8000) % period == 0).astype(np.int32)
    assert len(folds(labels, enough=1200)) == n_folds
