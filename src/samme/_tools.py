"""What inspection and export share. The estimators use none of it."""

from importlib import import_module
from types import ModuleType

from samme._algorithm.table import ClassTable
from samme._base import AdditiveClassifier
from samme._model.model import Model
from samme._trees.sklearn_bridge import from_sklearn, is_convertible
from samme._trees.tree import Tree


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


def model_of(booster: object) -> Model:
    if not isinstance(booster, AdditiveClassifier):
        raise TypeError(
            f"Expected one of samme's classifiers, not {type(booster).__name__}. Of a "
            "Pipeline, pass the last step; convert scikit-learn's AdaBoost with "
            "samme.compat.from_sklearn."
        )
    return booster._fitted()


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
