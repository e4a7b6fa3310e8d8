"""Any classifier can be boosted."""

import numpy as np
import pytest
from helpers import Spy, assert_same_model, tree, with_holes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import all_estimators, get_tags

from samme import SAMMEClassifier, SAMMERClassifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

PARTS = [("bayes", GaussianNB()), ("tree", tree(2))]
NEEDS = {
    "StackingClassifier": {"estimators": PARTS},
    "VotingClassifier": {"estimators": PARTS, "voting": "soft"},
    "QuadraticDiscriminantAnalysis": {"reg_param": 0.1},
    "RadiusNeighborsClassifier": {"radius": 2.5, "outlier_label": "most_frequent"},
    "NuSVC": {"nu": 0.05},
    **{
        name: {"estimator": LogisticRegression()}
        for name in (
            "FixedThresholdClassifier",
            "OneVsOneClassifier",
            "OneVsRestClassifier",
            "OutputCodeClassifier",
            "SelfTrainingClassifier",
            "TunedThresholdClassifierCV",
        )
    },
}
QUICKER = {"n_estimators": 5, "cv": 2, "Cs": 2, "thresholds": 5}
# These fit only a y of several columns, and a dummy is no better than chance.
UNFIT = {"ClassifierChain", "MultiOutputClassifier", "DummyClassifier"}
BASES = [pair for pair in all_estimators("classifier") if pair[0] not in UNFIT]


@pytest.mark.parametrize(("name", "Base"), BASES, ids=[name for name, _ in BASES])
def test_every_classifier_of_scikit_learn(Booster, name, Base):
    rng = np.random.default_rng(0)
    y = rng.integers(2 if "Threshold" in name else 3, size=150)
    X = (3 * np.eye(3)[y] * (rng.random((150, 1)) < 0.9) + rng.random((150, 3))).round(
        1
    )
    X = X // 3 if name in ("BernoulliNB", "CategoricalNB") else X
    base = Base(**NEEDS.get(name, {}))
    base.set_params(**{k: v for k, v in QUICKER.items() if k in base.get_params(False)})
    model = Booster(base, n_estimators=2, cv=2, random_state=0)
    alone = clone(base).fit(X, y)
    if Booster is SAMMERClassifier and not hasattr(alone, "predict_proba"):
        with pytest.raises(ValueError, match=r"no predict_proba\. Use SAMMEClassifier"):
            model.fit(X, y)
    else:
        assert model.fit(X, y).score(X, y) > 0.6
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("nested", [False, True])
def test_weights_reach_the_last_step_of_a_pipeline(Booster, wine, routing, nested):
    base = make_pipeline(StandardScaler(), make_pipeline(Spy()) if nested else Spy())
    with config_context(enable_metadata_routing=routing):
        model = Booster(base, n_estimators=2).fit(*wine)
    first, second = ((m[-1][-1] if nested else m[-1]) for m in model.estimators_)
    assert_array_equal(first.weights_, np.ones(178))
    assert second.weights_.std() > 0.1
    assert second.weights_.sum() == pytest.approx(178)


def test_the_first_member_gets_the_users_weights_and_parameters(Booster, wine):
    weights = np.linspace(1, 9, 178)
    model = Booster(Spy(), n_estimators=1).fit(*wine, weights, note="hello")
    assert_allclose(model.estimators_[0].weights_, weights)
    assert model.estimators_[0].note_ == "hello"
    assert model.estimators_[0].X_ is wine[0]


@pytest.mark.parametrize("base", [KNeighborsClassifier(), LinearDiscriminantAnalysis()])
def test_a_base_without_weights_gets_seeded_resamples(Booster, digits, base):
    X, X_test, y, y_test = digits
    first, again, other = (
        Booster(base, n_estimators=6, random_state=seed).fit(X, y) for seed in (0, 0, 1)
    )
    assert_same_model(first, again, X_test)
    assert not np.array_equal(first.estimator_errors_, other.estimator_errors_)
    assert first.score(X_test, y_test) > 0.9


def test_resamples_follow_the_weights(wine):
    X, y = wine
    weights = np.where(y == 2, 100.0, 1.0)
    model = SAMMEClassifier(
        LinearDiscriminantAnalysis(), n_estimators=1, random_state=0
    )
    assert model.fit(X, y, weights).estimators_[0].priors_[-1] > 0.9


def test_nested_seeds_are_set_and_the_users_object_is_left_alone(Booster, wine):
    base = make_pipeline(BaggingClassifier(tree(2, max_features=1), 2, random_state=7))
    before = base.get_params()
    model = Booster(base, n_estimators=3, random_state=0).fit(*wine)
    seeds = [
        (m[0].random_state, m[0].estimator.random_state) for m in model.estimators_
    ]
    assert len(np.unique(seeds)) == 6
    assert base.get_params() == before
    assert not hasattr(base[0], "estimators_")
    assert_same_model(model, clone(model).fit(*wine), wine[0])


def test_a_frame_reaches_the_base_with_its_names_and_dtypes(Booster):
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    kind = pd.Categorical(rng.choice(["a", "b", "c"], 200))
    X = pd.DataFrame({"size": rng.normal(size=200), "kind": kind})
    by_name = make_column_transformer((StandardScaler(), ["size"]))
    for base, y in [
        (make_pipeline(by_name, LogisticRegression()), X["size"] > 0),
        (HistGradientBoostingClassifier(max_iter=5), X["kind"] == "b"),
    ]:
        model = Booster(base, n_estimators=2, subsample=0.8, random_state=0).fit(X, y)
        assert model.score(X, y) > 0.95
        assert_array_equal(model.estimators_[0].feature_names_in_, ["size", "kind"])
    assert_array_equal(model.estimators_[0].is_categorical_, [False, True])


@pytest.mark.parametrize("last", [MultinomialNB(), KNeighborsClassifier(1)])
def test_lists_of_text(Booster, last):
    texts, y = ["red wine", "white wine", "dark ale", "pale ale"] * 9, [0, 0, 1, 1] * 9
    model = Booster(make_pipeline(CountVectorizer(), last), n_estimators=3)
    model.set_params(early_stopping=True, random_state=0).fit(texts, y)
    assert model.predict(["dark ale", "red wine"]).tolist() == [1, 0]


def test_sparse_and_nan_are_the_bases_to_take_or_refuse(Booster, wine):
    X, y = wine
    model = Booster(Spy(), n_estimators=1).fit(sparse.csr_array(X), y)
    assert sparse.issparse(model.estimators_[0].X_)
    imputing = make_pipeline(SimpleImputer(), GaussianNB())
    holes = with_holes(X)
    assert Booster(imputing, n_estimators=3).fit(holes, y).score(holes, y) > 0.9
    with pytest.raises(ValueError, match="GaussianNB does not accept missing values"):
        Booster(GaussianNB()).fit(holes, y)


@pytest.mark.parametrize(
    "base", [tree(), GaussianNB(), MultinomialNB(), SVC(kernel="precomputed")]
)
def test_input_tags_follow_the_base(Booster, base):
    ours, theirs = get_tags(Booster(base)).input_tags, get_tags(base).input_tags
    for name in ("sparse", "allow_nan", "positive_only", "pairwise"):
        assert getattr(ours, name) == getattr(theirs, name)


@pytest.mark.parametrize("options", [{}, {"subsample": 0.7}, {"early_stopping": True}])
def test_a_precomputed_kernel_gives_the_model_of_its_kernel(digits, options):
    X, X_test, y, _ = (part[:300] for part in digits)
    options = {"n_estimators": 3, "random_state": 0, **options}
    direct = SAMMEClassifier(SVC(kernel="linear", C=0.05), **options).fit(X, y)
    given = SAMMEClassifier(SVC(kernel="precomputed", C=0.05), **options).fit(
        X @ X.T, y
    )
    assert_array_equal(given.predict(X_test @ X.T), direct.predict(X_test))


@pytest.mark.parametrize("base", [LinearRegression(), GaussianNB, "tree"])
def test_what_is_not_a_classifier_is_refused(Booster, wine, base):
    with pytest.raises(ValueError, match="instance of a scikit-learn classifier"):
        Booster(base).fit(*wine)


class NeedsVariety(LinearDiscriminantAnalysis):
    def fit(self, X, y):
        if len(np.unique(X, axis=0)) < 60:
            raise ValueError("too few distinct rows")
        return super().fit(X, y)


def test_a_later_resample_that_the_base_refuses_is_dropped(wine):
    X, y = wine
    model = SAMMEClassifier(NeedsVariety(), random_state=0)
    with pytest.warns(FitFailedWarning, match="dropped.*too few distinct rows"):
        model.fit(X[:, :4], y)
    assert model.stop_reason_ == "no_progress"
    assert model.score(X[:, :4], y) > 0.8
    with pytest.raises(ValueError, match=r"^too few distinct rows"):
        model.fit(X[::4], y[::4])


@pytest.mark.parametrize("seed", range(10))
def test_a_member_of_one_row_predicts_that_rows_class(wine, seed):
    X, y = wine
    model = SAMMERClassifier(GaussianNB(), n_estimators=2, subsample=0.001)
    first, second = model.set_params(random_state=seed).fit(X, y).estimators_
    (label,) = first.classes_
    assert_array_equal(first.predict(X), label)
    assert model.estimator_errors_[0] == pytest.approx(np.mean(y != label))
    assert set(model.predict(X)) <= {label, *second.classes_}
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
