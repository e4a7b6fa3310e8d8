"""A heavy row is one row, and a rare class keeps its rows."""

import numpy as np
import pytest
from helpers import logistic, loss
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from samme import SAMMERClassifier, SAMMERClassifierCV
from samme._data.heavy_rows import capped


def test_thousands_of_copies_of_one_row_do_not_harm_the_others(any_booster, seed):
    (X, y), new = logistic(3000, seed), logistic(6000, seed + 1)
    rows = np.random.default_rng(seed).permutation(6000)
    plain = loss(clone(any_booster).fit(X, y), *new)
    any_booster.fit(np.vstack([X, 0 * X])[rows], np.append(y, 0 * y)[rows])
    assert loss(any_booster, *new) < plain + 0.03
    assert any_booster.predict(0 * X[:1]) == 0


@pytest.mark.parametrize("kind", ["Pareto", "one of 5,000", "one of a billion"])
def test_weights_that_say_nothing_cost_little(any_booster, kind, seed):
    (X, y), new = logistic(4000, seed), logistic(6000, seed + 1)
    weights = np.random.default_rng(seed).pareto(1.16, 4000)
    if kind != "Pareto":
        weights = np.append(5000 if "5,000" in kind else 1e9, np.ones(3999))
    plain = loss(clone(any_booster).fit(X, y), *new)
    assert loss(any_booster.fit(X, y, weights), *new) < plain + 0.06


def test_one_heavy_row_does_not_decide_when_to_stop(Booster, seed):
    (X, y), (X_val, y_val) = logistic(3000, seed), logistic(1000, seed + 1)
    model, new = Booster(early_stopping=True, random_state=seed), logistic(6000, 99)
    plain = loss(model.fit(X, y, X_val=X_val, y_val=y_val), *new)
    weights = np.ones(1000)
    weights[np.argmax(X_val[:, 0] * (y_val == 0))] = 5000  # a row that surprises
    model.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights)
    assert loss(model, *new) < plain + 0.06


def test_balanced_weights_do_not_make_categories_of_noise_look_real(Booster, seed):
    pd = pytest.importorskip("pandas")
    X, y = logistic(28_000, seed, intercept=-4.4)
    plain, weights = pd.DataFrame(X), compute_sample_weight("balanced", y[:8000])
    with_noise = plain.copy()
    with_noise[5] = pd.Categorical(
        np.random.default_rng(seed).integers(300, size=28_000)
    )

    def auc(table):
        model = Booster(random_state=seed).fit(table[:8000], y[:8000], weights)
        return roc_auc_score(y[8000:], model.decision_function(table[8000:]))

    assert auc(with_noise) > auc(plain) - 0.025


def test_a_large_table_is_judged_on_its_rare_class(seed):
    """Of its 290 positive rows, a fair sample for a trial would hold out under ten."""
    X, y = logistic(200_000, seed, intercept=-7.7)
    model = SAMMERClassifierCV(n_estimators=2, random_state=seed)
    p = model.fit(X, y).out_of_fold_proba_[:, 1]
    assert p.mean() == pytest.approx(y.mean(), rel=0.3)
    assert p[y == 1].mean() > 1.3 * p[y == 0].mean()

    model = SAMMERClassifier(n_estimators=30, random_state=seed).fit(X, y)
    X_new = logistic(50_000, seed + 1)[0]
    truth = expit(X_new[:, :3] @ [1.2, 0.8, 0.5] - 7.7)
    assert model.predict_proba(X_new)[:, 1].mean() == pytest.approx(truth.mean(), 0.3)


@pytest.mark.parametrize("weights", [(1e30, 1e-300), (1e-300, 1e30), (1e300, 1)])
def test_extreme_weights_by_class_give_a_model(any_booster, weights, seed):
    X, y = logistic(400, seed)
    chances = any_booster.fit(X, y, np.take(weights, y)).predict_proba(X)
    assert_allclose(chances.sum(axis=1), 1)
    assert chances[:, np.argmax(weights)].mean() > 0.7


@pytest.mark.parametrize("way", ["class_weight", "sample_weight"])
def test_a_mistyped_label_that_weights_blow_up_is_named(any_booster, way, recwarn):
    X, y = logistic(4000, 0)
    y = np.where(y, "yes", "no")
    y[17] = "Yes"
    any_booster.set_params(n_estimators=2).fit(X, y)
    assert not recwarn
    weights = compute_sample_weight("balanced", y) if way == "sample_weight" else None
    any_booster.set_params(class_weight="balanced" if weights is None else None)
    with pytest.warns(UserWarning, match="'Yes' has only one row of 4,000") as caught:
        any_booster.fit(X, y, weights)
    assert caught[0].filename == __file__


def test_rows_of_next_to_no_weight_still_count_for_nothing(Booster, seed):
    (X, y), new = logistic(3000, seed), logistic(6000, seed + 1)
    is_sound = np.arange(3000) % 10 == 0
    model = Booster(random_state=seed)
    model.fit(X, np.where(is_sound, y, 1 - y), np.where(is_sound, 1, 1e-6))
    assert loss(model, *new) < 0.66


def test_no_row_holds_more_than_one_over_the_root_of_its_class(seed):
    rng = np.random.default_rng(seed)
    weights = rng.pareto(0.5, 900)
    cut = capped(np.zeros(900, np.int32), weights)
    assert cut.max() == pytest.approx(cut.sum() / 30)
    assert_array_equal(cut, np.minimum(weights, cut.max()))
    labels = (np.arange(900) < 3).astype(np.int32)
    by_class = compute_sample_weight("balanced", labels)
    assert_allclose(capped(labels, by_class), by_class)


def test_counts_in_a_table_of_few_cells_give_each_cell_its_rate(Booster, seed):
    cells = np.array([[i, j] for i in range(3) for j in range(2)]).repeat(2, axis=0)
    counts = np.array([9000, 1000, 30, 70, 200, 200, 45, 5, 150, 450, 320, 80])
    model = Booster(random_state=seed).fit(cells, np.arange(12) % 2, counts)
    rates = counts[1::2] / (counts[::2] + counts[1::2])
    errors = abs(model.predict_proba(cells[::2])[:, 1] - rates)
    assert np.average(errors, weights=counts[::2] + counts[1::2]) < 0.03
