"""No category is lost, whichever rows are held out and however it matters."""

import numpy as np
import pytest
from helpers import customers, loss
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import PredefinedSplit, ShuffleSplit

from samme import RowOrderWarning, SAMMERClassifier, SAMMERClassifierCV

pd = pytest.importorskip("pandas")


def table(codes, *numbers):
    columns = {f"x{j}": values for j, values in enumerate(numbers)}
    return pd.DataFrame({"word": np.char.mod("w%d", codes), **columns})


def shops(n_shops, seed, rows=None):
    """Rows of these shops, or else 4,000 of any."""
    effects = np.random.default_rng(99).normal(0, 2, n_shops)
    rng = np.random.default_rng(seed)
    rows = rng.integers(n_shops, size=4000) if rows is None else rows
    x, noise = rng.normal(size=len(rows)), rng.logistic(size=len(rows))
    return table(rows, x), effects[rows] + 0.5 * x + noise > 0


HINTS = {
    "two folds": 2,
    "predefined": PredefinedSplit(np.where(np.arange(4000) < 3000, -1, 0)),
    "one split": ShuffleSplit(1, random_state=0),
}


@pytest.mark.parametrize("stops", [False, True])
@pytest.mark.parametrize("hint", HINTS)
def test_a_hint_costs_the_shops_nothing(model, hint, stops):
    plain = loss(model.fit(*shops(20, 0)), *shops(20, 1))
    model.set_params(cv=HINTS[hint], early_stopping=stops)
    # On a few hundred held-out rows, one seed may choose another rung.
    fits = (model.set_params(random_state=seed).fit(*shops(20, 0)) for seed in (0, 1))
    assert np.mean([loss(fit, *shops(20, 1)) for fit in fits]) < plain + 0.02


@pytest.mark.parametrize("hint", HINTS)
def test_nor_does_it_in_a_cv_estimator(hint):
    plain, mix = (
        loss(model.fit(*shops(20, 0)), *shops(20, 1))
        for model in (
            SAMMERClassifier(random_state=0),
            SAMMERClassifierCV(cv=HINTS[hint], n_estimators=30, random_state=0),
        )
    )
    assert mix < plain + 0.02


@pytest.mark.filterwarnings("ignore::samme.RowOrderWarning")
def test_a_table_sorted_by_shop_keeps_its_shops(model):
    (X, y), new = shops(96, 0, np.arange(96).repeat(30)), shops(96, 1)
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = clone(model).fit(X.iloc[order], y[order])
    ours, wanted = (
        roc_auc_score(new[1], fitted.decision_function(new[0]))
        for fitted in (model.fit(X, y), shuffled)
    )
    assert ours > wanted - 0.02
    X_val, y_val = shops(96, 2)
    model.fit(X, y, X_val=X_val, y_val=y_val)
    assert loss(model, *new) < loss(shuffled, *new) + 0.02


def test_a_category_that_matters_only_with_another_column(model):
    rng = np.random.default_rng(0)
    codes, x = rng.integers(40, size=12_000), rng.normal(size=12_000)
    X, y = table(codes, x), (x > 0) == (codes % 2 == 1)
    assert model.fit(X[:6000], y[:6000]).score(X[6000:], y[6000:]) > 0.97


def test_a_category_that_decides_the_sign_of_a_slope(Booster, seed):
    """Without the category, the loss is about 0.3 above that of the true log odds."""
    rng = np.random.default_rng(seed)
    codes, x = rng.integers(12, size=16_000), rng.normal(size=16_000)
    log_odds = 3 * x * (-1) ** codes
    X, y = table(codes, x), log_odds + rng.logistic(size=16_000) > 0
    model = Booster(random_state=seed).fit(X[:8000], y[:8000])
    best_possible = log_loss(y[8000:], expit(log_odds[8000:]))
    assert loss(model, X[8000:], y[8000:]) < best_possible + 0.06


@pytest.mark.parametrize("n_noise_columns", [0, 1, 4])
def test_a_hundred_categories_name_ten_classes(model, n_noise_columns):
    rng = np.random.default_rng(0)
    codes, drawn = rng.integers(100, size=9000), rng.integers(10, size=9000)
    y = np.where(rng.random(9000) < 0.3, drawn, rng.integers(10, size=100)[codes])
    X = table(codes, *rng.normal(size=(n_noise_columns, 9000)))
    assert model.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.65


def test_many_whole_numbers_as_text_get_a_warning(model, recwarn):
    numbers = np.random.default_rng(0).integers(600, size=1200)
    X = pd.DataFrame({"days": numbers.astype(str)})
    model.set_params(n_estimators=1)
    for meant in X.astype("category"), X["days"].str.zfill(4).to_frame():
        model.fit(meant, numbers > 300)
    assert not recwarn
    with pytest.warns(UserWarning, match="'days' holds numbers written as text"):
        model.fit(X, numbers > 300)


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("columns", [np.s_[:], np.s_[5:]], ids=["telling", "noise"])
def test_names_of_customers_do_not_mislead_about_new_ones(model, is_shuffled, columns):
    X, y, groups = customers(2400)
    X = table(groups, *X[:, columns].T)
    rows = np.arange(3200)
    rows = np.random.default_rng(0).permutation(rows) if is_shuffled else rows
    if not is_shuffled:
        with pytest.warns(RowOrderWarning):
            model.fit(X.iloc[rows], y[rows])
    model.fit(X.iloc[rows], y[rows], groups=groups[rows])
    base_rate = log_loss(y[3200:], np.full(len(y) - 3200, y[rows].mean()))
    with pytest.warns(UserWarning, match="does not know"):
        assert loss(model, X[3200:], y[3200:]) < base_rate + 0.005


def test_importances_and_constraints_speak_of_the_users_columns(model):
    rng = np.random.default_rng(0)
    codes, (x, noise) = rng.integers(40, size=3000), rng.normal(size=(2, 3000))
    X, y = table(codes, x, noise), (x > 0) == (codes % 2 == 1)
    importances = model.set_params(n_estimators=20).fit(X, y).feature_importances_
    assert importances.shape == (3,)
    assert importances[:2].min() > importances[2]
    assert importances.sum() == pytest.approx(1)
    for sets in "no_interactions", [["word", "x1"], ["x0"]]:
        score = model.set_params(interaction_cst=sets).fit(X, y).decision_function
        effect_of_x = score(X.assign(x0=1.0)) - score(X.assign(x0=-1.0))
        assert np.ptp(effect_of_x) < 1e-9
