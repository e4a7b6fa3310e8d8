"""Find the classifier inside scikit-learn's pipelines and other wrappers."""

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from samme._types import Estimator, Table

THRESHOLD_CLASSIFIERS = FixedThresholdClassifier, TunedThresholdClassifierCV


def unwrap_once(model: Estimator) -> Estimator:
    """Return the estimator directly inside a FrozenEstimator or threshold classifier.

    These wrappers pass its scores on unchanged. Any other model is returned as it is.
    """
    if isinstance(model, FrozenEstimator):
        return model.estimator
    if isinstance(model, TunedThresholdClassifierCV):
        check_is_fitted(model)
    if isinstance(model, THRESHOLD_CLASSIFIERS):
        return getattr(model, "estimator_", model.estimator)
    return model


def unwrap(model: Estimator) -> Estimator:
    """Return the estimator inside any nesting of frozen and threshold wrappers."""
    inner = unwrap_once(model)
    return model if inner is model else unwrap(inner)


def split_pipeline(
    model: Estimator, *, through_wrappers: bool = False
) -> tuple[list[Pipeline], Estimator]:
    """Split a Pipeline, which may end in another, into preprocessing and classifier.

    Return the pipelines that transform X, in order, and the final classifier. A model
    that is no Pipeline has no preprocessing. With `through_wrappers`, frozen and
    threshold wrappers are removed at each level.
    """
    if through_wrappers:
        model = unwrap(model)
    if not isinstance(model, Pipeline):
        return [], model
    steps, classifier = split_pipeline(model[-1], through_wrappers=through_wrappers)
    if len(model) > 1:
        steps = [model[:-1], *steps]
    return steps, classifier


def transform_through(steps: list[Pipeline], X: Table) -> Table:
    """Return X after each of these fitted transformers has been applied in turn."""
    for step in steps:
        X = step.transform(X)
    return X
