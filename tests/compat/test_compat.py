"""The stand-in for scikit-learn's AdaBoost, and the reader of its files."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from helpers import tree, untied
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.exceptions import InconsistentVersionWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from stored.make_real_boosting import CASES, fit_case

from samme.compat import AdaBoostClassifier, from_sklearn, load

STORED = Path(__file__).parents[1] / "stored"
VERSIONS = sorted(path.name for path in (STORED / "sklearn").iterdir())
BASES = [None, tree(3, min_samples_leaf=30), GaussianNB(), LogisticRegression(C=1e3)]


def assert_alike(ours, theirs, X):
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))
    for method in ("decision_function", "predict_proba", "predict_log_proba"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)
    for method in ("staged_decision_function", "staged_predict_proba"):
        stages = (list(getattr(model, method)(X)) for model in (ours, theirs))
        assert_allclose(*stages, atol=1e-9)
    for name in (
        "estimator_weights_",
        "estimator_errors_",
        "n_classes_",
        "n_features_in_",
    ):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    if hasattr(theirs[0], "feature_importances_"):
        assert_allclose(
            ours.feature_importances_, theirs.feature_importances_, atol=1e-9
        )
    assert [type(member) for member in ours] == [type(member) for member in theirs]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # 1.6 lacks its new name
@pytest.mark.parametrize("base", BASES, ids=["stump", "tree", "bayes", "linear"])
def test_fit_and_conversion_give_scikit_learns_results(base, n_classes):
    X, y, weights = untied(n_classes, 1000)
    y, options = y.astype(str), {"n_estimators": 12, "learning_rate": 0.8}
    theirs = ensemble.AdaBoostClassifier(base, random_state=0, **options).fit(
        X, y, weights
    )
    ours = AdaBoostClassifier(base, random_state=0, **options).fit(X, y, weights)
    for model in (ours, from_sklearn(theirs)):
        assert_alike(model, theirs, X + 0.1)
        assert_alike(pickle.loads(pickle.dumps(model)), theirs, X[:20])


def test_it_stops_at_a_perfect_member_and_pads_as_scikit_learn_does():
    X, y = np.arange(20.0)[:, None], np.arange(20) > 7
    ours = AdaBoostClassifier().fit(X, y)
    assert_alike(ours, ensemble.AdaBoostClassifier().fit(X, y), X)
    assert (len(ours), len(ours.estimator_errors_), ours.engine_) == (1, 50, "native")


def test_the_parameters_are_scikit_learns():
    theirs = ensemble.AdaBoostClassifier().get_params() | {"algorithm": "SAMME"}
    assert AdaBoostClassifier().get_params() == theirs
    with pytest.raises(ValueError, match="'algorithm' parameter"):
        AdaBoostClassifier(algorithm="M1").fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("case", CASES)
def test_samme_r_gives_the_results_of_1_5_2(case):
    model, X = fit_case(case, AdaBoostClassifier, algorithm="SAMME.R")
    with np.load(STORED / "real_boosting.npz") as stored:
        for name, values in {
            "errors": model.estimator_errors_,
            "weights": model.estimator_weights_,
            "decision": model.decision_function(X),
            "proba": model.predict_proba(X),
            "staged": list(model.staged_predict_proba(X[:3])),
        }.items():
            assert_allclose(values, stored[f"{case}.{name}"], atol=1e-9)


def test_conversion_is_exact_even_with_tied_splits(digits):
    X, X_test, y, _ = digits
    theirs = ensemble.AdaBoostClassifier(tree(7), n_estimators=10).fit(X, y)
    assert from_sklearn(theirs).engine_ == "native"
    assert_allclose(
        from_sklearn(theirs).predict_proba(X_test), theirs.predict_proba(X_test)
    )


def test_from_sklearn_needs_a_fitted_adaboost():
    with pytest.raises(TypeError, match="not GaussianNB"):
        from_sklearn(GaussianNB())
    with pytest.raises(NotFittedError):
        from_sklearn(ensemble.AdaBoostClassifier())


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    "file",
    [
        "real.pickle",
        "real.joblib",
        "discrete.joblib",
        "real_binary.joblib",
        "discrete_binary.joblib",
        "pipeline.joblib",
        "columns.joblib",
        "text.joblib",
        "dense_one_hot.joblib",
        "search.joblib",
        "scored_search.joblib",
        "sigmoid.joblib",
        "isotonic.joblib",
    ],
)
@pytest.mark.filterwarnings("error::sklearn.exceptions.InconsistentVersionWarning")
def test_old_files_give_their_old_predictions(version, file):
    pytest.importorskip("pandas")
    from stored.make_sklearn_files import inputs

    path = STORED / "sklearn" / version / file
    loaded, (X, y) = load(path), inputs()[path.stem]
    with np.load(path.with_name("outputs.npz")) as old:
        for model in (loaded, pickle.loads(pickle.dumps(loaded))):
            assert_array_equal(model.predict(X), old[f"{path.stem}.predict"])
            for key in {k for k in old if k.startswith(f"{path.stem}.")}:
                if (method := key.split(".")[1]) != "predict":
                    assert_allclose(getattr(model, method)(X), old[key], atol=1e-9)
            assert np.isfinite(model.score(X, y))


def test_old_columns_that_pass_through_have_names():
    columns = load(STORED / "sklearn/1.2.2/columns.joblib")[0]
    assert any(name.startswith("remainder") for name in columns.get_feature_names_out())


@pytest.mark.parametrize("version", VERSIONS)
def test_what_cannot_be_converted_says_why(version):
    folder = STORED / "sklearn" / version
    with pytest.raises(ValueError, match="boosts GaussianNB"):
        load(folder / "not_trees.joblib")
    with pytest.raises(ValueError, match="trees outside its AdaBoostClassifier"):
        load(folder / "other_trees.joblib")
    with pytest.warns(InconsistentVersionWarning, match="Normalizer"):
        load(folder / "untested_step.joblib")


@pytest.mark.parametrize("name", ["real.pickle", "real.joblib"])
def test_an_open_file_is_read(name):
    path = STORED / "sklearn/1.5.2" / name
    with path.open("rb") as file:
        assert_array_equal(load(file).estimator_errors_, load(path).estimator_errors_)
    with path.open(encoding="utf-8") as file, pytest.raises(TypeError, match='"rb"'):
        load(file)


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "model"
    with pytest.raises(FileNotFoundError):
        load(path)
    path.write_bytes((STORED / "sklearn/1.5.2/real.pickle").read_bytes()[:900])
    with pytest.raises(ValueError, match="must be a whole pickle"):
        load(path)
    joblib.dump(GaussianNB(), path)
    with pytest.raises(ValueError, match="holds no AdaBoostClassifier"):
        load(path)
