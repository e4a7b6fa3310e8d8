"""Take the model and the trees out of a fitted booster, to inspect or export them."""

from typing import NamedTuple

from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline

from samme._algorithm.table import ClassTable
from samme._base import AdditiveClassifier
from samme._model.model import Model
from samme._trees.sklearn_bridge import from_sklearn, is_convertible
from samme._trees.tree import Tree
from samme._unwrapping import unwrap_once


class VotingTree(NamedTuple):
    """One tree of an ensemble, with what its leaves add to the classes' scores."""

    tree: Tree
    votes: ClassTable  # by node and class; the tree's weight is included


def model_of(booster: object) -> Model:
    """Return the fitted Model that one of samme's classifiers holds.

    Raise NotFittedError if it has none. For any other object, raise a TypeError that
    says what to pass instead.
    """
    if isinstance(booster, AdditiveClassifier):
        return booster._fitted()
    if isinstance(booster, Pipeline):
        remedy = "Pass its last step, or export it whole with register_converters."
    elif isinstance(booster, CalibratedClassifierCV):
        remedy = (
            "Pass the booster that it calibrates, which is "
            "model.calibrated_classifiers_[0].estimator."
        )
    elif unwrap_once(booster) is not booster:
        remedy = "Pass the booster inside it."
    elif hasattr(booster, "best_estimator_"):
        remedy = "Pass its best_estimator_."
    else:
        remedy = "Convert scikit-learn's AdaBoost with samme.compat.from_sklearn."
    raise TypeError(
        f"Expected one of samme's classifiers, not {type(booster).__name__}. {remedy}"
    )


def require_trees(model: Model, purpose: str) -> None:
    """Raise ValueError unless every member of the ensemble is a plain decision tree.

    `purpose` names the feature that needs trees, for the error message.
    """
    ensemble = model.ensemble
    if ensemble.engine == "native":
        return
    if not all(is_convertible(member.fitted) for member in ensemble.members):
        raise ValueError(
            f"{purpose} needs members that are plain decision trees, but this model "
            f"boosts {type(ensemble.base).__name__}. Use the default estimator or a "
            "DecisionTreeClassifier."
        )


def voting_trees(model: Model, purpose: str) -> list[VotingTree]:
    """Return each member of the ensemble as one of our trees, with its leaves' votes.

    If the members are not trees, raise a ValueError that says `purpose` needs them.
    """
    require_trees(model, purpose)
    ensemble = model.ensemble
    trees = []
    for member in ensemble.members:
        tree = member.fitted
        if not isinstance(tree, Tree):
            tree, _ = from_sklearn(tree, ensemble.classes)
        trees.append(VotingTree(tree, ensemble.rule.votes(tree.shares, member.weight)))
    return trees
