"""What inspection and export share. The estimators use none of it."""

from collections.abc import Callable
from functools import reduce
from importlib import import_module
from types import ModuleType

from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from samme._algorithm.table import ClassTable
from samme._base import AdditiveClassifier
from samme._model.model import Model
from samme._trees.sklearn_bridge import from_sklearn, is_convertible
from samme._trees.tree import Tree
from samme._types import Estimator, Table

THRESHOLDS = FixedThresholdClassifier, TunedThresholdClassifierCV


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This needs {package}, which comes with the extra samme[{extra}]. Install "
            f"it with: pip install {package}"
        ) from error


def as_plot_text(text: str) -> str:
    """matplotlib reads what stands between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def inside(model: Estimator) -> Estimator:
    """The model whose scores a frozen one or a threshold passes on, or else itself."""
    if isinstance(model, FrozenEstimator):
        return model.estimator
    if isinstance(model, TunedThresholdClassifierCV):
        check_is_fitted(model)
    if isinstance(model, THRESHOLDS):
        return getattr(model, "estimator_", model.estimator)
    return model


def unwrapped(model: Estimator) -> Estimator:
    return model if (inner := inside(model)) is model else unwrapped(inner)


def steps_and_last(
    model: Estimator, opened: Callable[[Estimator], Estimator] = lambda model: model
) -> tuple[list[Pipeline], Estimator]:
    """What transforms X in turn, and the classifier whose scores come out."""
    if not isinstance(model := opened(model), Pipeline):
        return [], model
    later, last = steps_and_last(model[-1], opened)
    return [model[:-1]] * (len(model) > 1) + later, last


def transformed(steps: list[Pipeline], X: Table) -> Table:
    return reduce(lambda rows, step: step.transform(rows), steps, X)


def model_of(booster: object) -> Model:
    if isinstance(booster, AdditiveClassifier):
        return booster._fitted()
    if isinstance(booster, Pipeline):
        remedy = "Pass its last step, or export it whole with register_converters."
    elif isinstance(booster, CalibratedClassifierCV):
        remedy = (
            "Pass the booster that it calibrates, which is "
            "model.calibrated_classifiers_[0].estimator."
        )
    elif inside(booster) is not booster:
        remedy = "Pass the booster inside it."
    elif hasattr(booster, "best_estimator_"):
        remedy = "Pass its best_estimator_."
    else:
        remedy = "Convert scikit-learn's AdaBoost with samme.compat.from_sklearn."
    raise TypeError(
        f"Expected one of samme's classifiers, not {type(booster).__name__}. {remedy}"
    )


def require_trees(model: Model, purpose: str) -> None:
    ensemble = model.ensemble
    if ensemble.engine == "native":
        return
    if not all(is_convertible(member.fitted) for member in ensemble.members):
        raise ValueError(
            f"{purpose} needs members that are plain decision trees, but this model "
            f"boosts {type(ensemble.base).__name__}. Use the default estimator or a "
            "DecisionTreeClassifier."
        )


def voting_trees(model: Model, purpose: str) -> list[tuple[Tree, ClassTable]]:
    """Each member as one of our trees, with the votes of its nodes."""
    require_trees(model, purpose)
    ensemble, pairs = model.ensemble, []
    for tree, weight, *_ in ensemble.members:
        if not isinstance(tree, Tree):
            tree, _ = from_sklearn(tree, ensemble.classes)
        pairs.append((tree, ensemble.rule.votes(tree.shares, weight)))
    return pairs
