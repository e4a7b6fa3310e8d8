"""SHAP values of tables as users give them."""

from unittest.mock import patch

import numpy as np
import pytest
from helpers import messy, tree, untied, with_holes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, softmax

from samme import SAMMEClassifier
from samme.compat import AdaBoostClassifier
from samme.inspection import encode, shap_explainer

shap, pd = pytest.importorskip("shap"), pytest.importorskip("pandas")


def totals(explanation):
    return explanation.values.sum(axis=1) + explanation.base_values


@pytest.mark.parametrize("columns", [slice(None), ["shop", "dose", "price ($)"]])
def test_a_frame_and_its_matrix_give_the_same_values(Booster, columns):
    frame, y = messy()
    frame = frame[columns]
    model = Booster(n_estimators=9, random_state=0).fit(frame, y)
    explainer, rows = shap_explainer(model), frame[:50]
    explanation, matrix = explainer(rows), encode(model, rows)
    assert_allclose(totals(explanation), model.decision_function(rows), atol=1e-8)
    assert explanation.feature_names == list(frame)
    assert_array_equal(explainer(matrix).values, explanation.values)
    assert_array_equal(explainer.shap_values(rows), explanation.values)
    assert_array_equal(explainer.shap_values(matrix[3]), explanation.values[3])
    pairs = explainer.shap_interaction_values(rows[:2])
    assert_allclose(pairs.sum(axis=2), explanation.values[:2], atol=1e-8)


@pytest.mark.parametrize("base", [None, tree(3)])
@pytest.mark.parametrize("dtype", [np.float32, float])
def test_an_array_holds_the_users_values_even_if_they_could_be_codes(base, dtype):
    X = np.random.default_rng(0).integers(1, 6, (300, 2)).astype(dtype)
    model = SAMMEClassifier(base, n_estimators=5, categorical_features=[0])
    explainer = shap_explainer(model.fit(X, (X[:, 0] + (X[:, 1] > 3)) % 2))
    rows = np.array([[0, 2], [1, 2], [4, 5]], dtype)
    scores, matrix = model.decision_function(rows), encode(model, rows)
    for given in rows, matrix, matrix[:].copy():
        assert_allclose(totals(explainer(given)), scores, atol=1e-8)


def test_a_matrix_that_has_lost_its_mark_is_no_table_of_words():
    frame, y = messy()
    model = SAMMEClassifier(n_estimators=3).fit(frame, y)
    wrapped = pd.DataFrame(np.asarray(encode(model, frame[:5])), columns=frame.columns)
    with pytest.raises(ValueError, match="Column 'label' held categories"):
        shap_explainer(model)(wrapped)


def test_a_series_is_a_row_with_names():
    frame, y = messy()
    explainer = shap_explainer(SAMMEClassifier(n_estimators=3).fit(frame, y > 0))
    row, table = explainer(frame.iloc[0]), explainer(frame[:1])
    assert_array_equal(row.values, table.values[0])
    assert_array_equal(row.data.astype(str), table.data[0].astype(str))
    with pytest.raises(ValueError, match="same order"):
        explainer(frame.iloc[0][::-1])


def test_words_and_dates_with_gaps_can_be_plotted():
    plt = pytest.importorskip("matplotlib.pyplot")
    frame = messy()[0][["label", "day", "size"]].copy()
    frame.loc[0, ["label", "day"]] = None
    model = SAMMEClassifier(n_estimators=3).fit(frame, frame["day"].isna())
    explanation = shap_explainer(model)(frame[:30])
    assert explanation.data[0, :2].tolist() == ["(missing)"] * 2
    for name in frame:
        shap.plots.scatter(explanation[:, name], color=explanation, show=False)
        shap.dependence_plot(
            name, explanation.values, explanation.data, list(frame), show=False
        )
    numeric = shap_explainer(model)(encode(model, frame[:30]))
    shap.plots.violin(numeric, show=False)
    assert len(numeric.cohorts(2).cohorts) == 2
    plt.close("all")


def test_tools_that_need_numbers_get_the_numeric_columns():
    plt = pytest.importorskip("matplotlib.pyplot")
    frame = messy()[0][["label", "price ($)", "when", "stamp"]].dropna()
    model = SAMMEClassifier(n_estimators=3).fit(frame, frame["price ($)"] > 1.5)
    explanation = shap_explainer(model)(frame)
    numeric = explanation[:50][:, [1, 3]]
    assert_allclose(numeric.data, frame.iloc[:50, [1, 3]], 1e-6)
    shap.plots.violin(numeric, show=False)
    cohorts = explanation.cohorts(2)
    for name, part in cohorts.cohorts.items():
        assert name.startswith("price ($)")
        assert ((part[:, 1].data < 1.5) == ("<" in name)).mean() > 0.95
        assert set(part.data[:, 0]) == set(frame["label"])
    shap.plots.bar(cohorts.abs.mean(0), show=False)
    plt.close("all")


def test_plots_show_the_users_values_as_text():
    plt = pytest.importorskip("matplotlib.pyplot")
    frame, y = messy()
    frame = frame.rename(columns={"size": r"$\nope{$"})
    row = frame[(frame["label"] == "$1-$2") & frame["day"].notna()][:1]
    explainer = shap_explainer(SAMMEClassifier(n_estimators=9).fit(frame, y > 0))
    shap.plots.waterfall(explainer(row)[0], max_display=20, show=False)
    plt.gcf().draw_without_rendering()
    shown = " ".join(text.get_text() for text in plt.gcf().axes[0].get_yticklabels())
    assert r"\$1-\$2 = label" in shown
    assert f"{row['day'].iloc[0]:%Y-%m-%d} = day" in shown
    plt.close()
    shap.plots.beeswarm(explainer(frame[:50]), show=False)
    plt.gcf().draw_without_rendering()
    plt.close()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_log_odds_add_up_to_the_probabilities(Booster, n_classes):
    X, y, _ = untied(n_classes, 200)
    for model in Booster(n_estimators=9, class_weight={0: 3}), AdaBoostClassifier():
        odds = totals(shap_explainer(model.fit(X, y), scale="log_odds")(X))
        chances = model.predict_proba(X)
        if n_classes == 2:
            assert_allclose(expit(odds), chances[:, 1])
        else:
            assert_allclose(softmax(odds, axis=1), chances)
    with pytest.raises(ValueError, match='"score" or "log_odds"'):
        shap_explainer(model, scale="probability")


@pytest.mark.parametrize("n_classes", [2, 30])
def test_indicator_columns_add_up_unless_trees_are_endless(Booster, n_classes):
    if n_classes > 2:  # as the shap extra asks, for values by row, column and class
        pytest.importorskip("scipy", "1.15")
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.random((2000, 500)) < 0.005)
    y = rng.integers(n_classes, size=2000)
    unbounded = {"max_leaf_nodes": None, "min_samples_leaf": 1}
    for options in {}, unbounded, {"estimator": tree(90)}:
        model = Booster(n_estimators=3, random_state=0, **options).fit(X, y)
        explanation = shap_explainer(model)(X[:50])
        assert_allclose(totals(explanation), model.decision_function(X[:50]), atol=1e-6)
    model = Booster(tree(None), n_estimators=2, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="max_depth=160"):
        shap_explainer(model)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("depth", [1, 8])
def test_the_values_for_deep_trees_are_shaps_own_on_shallow_ones(
    Booster, n_classes, depth
):
    X, y, _ = untied(n_classes)
    X = with_holes(X)
    model = Booster(tree(depth), n_estimators=4, random_state=0).fit(X, y)
    theirs = shap_explainer(model)
    with patch("samme.inspection._explainer.MOST_FOR_SHAP", 0):
        ours = shap_explainer(model)
    for explain in (
        lambda explainer: explainer(X[:40]).values,
        lambda explainer: explainer.shap_interaction_values(X[:20]),
        lambda explainer: explainer.shap_values(X[:5], None, 2, check_additivity=False),
    ):
        assert_allclose(explain(ours), explain(theirs), atol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [["maybe", "no", "yes"], [5, 7, 9]])
def test_the_outputs_are_named_by_class(container, classes):
    if container is sparse.csr_array:
        pytest.importorskip("scipy", "1.15")  # as the shap extra requires
    X, y, _ = untied(3, 200)
    model = SAMMEClassifier(n_estimators=3).fit(X, np.array(classes)[y])
    explanation = shap_explainer(model)(container(X[:9]))
    names = [*map(str, classes)]
    assert list(explanation.output_names) == names
    of_last = explanation[..., names[2]]
    assert_allclose(totals(of_last), model.decision_function(X[:9])[:, 2], atol=1e-8)
    assert_array_equal(explanation[4, :, names[2]].values, of_last.values[4])
    pairs = shap_explainer(model)(X[:9], interactions=True)
    assert_allclose(pairs[..., names[2]].values.sum(axis=2), of_last.values, atol=1e-8)
