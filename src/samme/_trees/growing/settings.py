"""Read a DecisionTreeClassifier's parameters as the engine's settings."""

from functools import cache
from math import ceil, log2, sqrt
from numbers import Integral
from typing import NamedTuple

from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from samme._trees.growing.constraints import Constraints
from samme._types import Estimator

# The parameters of scikit-learn's trees that the engine obeys.
IMPLEMENTED = {
    "criterion",
    "max_depth",
    "max_features",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "min_samples_leaf",
    "min_samples_split",
    "min_weight_fraction_leaf",
    "monotonic_cst",
    "random_state",
    "splitter",
}
PLAIN_TREES = DecisionTreeClassifier, ExtraTreeClassifier
NO_LIMIT = 2**31 - 1  # the largest int32, in which the grower holds its limits


class Settings(NamedTuple):
    """The parameters of a tree, in the form that the compiled grower reads."""

    entropy: bool  # or else the Gini index
    random: bool  # whether thresholds are drawn
    exact: bool  # and then whether over values, or over bins
    max_depth: int
    max_leaves: int  # 0 for no limit
    max_features: int  # drawn at each node
    min_split_count: float  # of rows
    min_leaf_count: float
    min_leaf_share: float  # of the total weight
    min_gain: float  # scikit-learn's min_impurity_decrease
    constraints: Constraints
    shortlists: bool = False  # see `shortlist.pyx`

    def with_shortlists(self) -> "Settings":
        """Return settings that search only each node's likeliest features, if they can.

        Features are rated for a best split by Gini that need keep to no direction.
        """
        is_monotone = self.constraints.directions is not None
        is_plain = not (self.random or self.exact or self.entropy or is_monotone)
        return self._replace(shortlists=is_plain)

    def on_columns(self, columns: NDArray, n_features: int) -> "Settings":
        """Return the settings for a table of only these of the `n_features` columns.

        The others are empty, and a node draws the same share of those that are left.
        """
        return self._replace(
            max_features=ceil(self.max_features * len(columns) / n_features),
            constraints=self.constraints.on_columns(columns),
        )


def changed_parameters(tree: DecisionTreeClassifier) -> dict[str, object]:
    """Return, by name, a tree's parameters that differ from scikit-learn's defaults."""
    tree_class: type = type(tree)
    changed = {}
    for name, default in _default_parameters(tree_class).items():
        value = getattr(tree, name)
        if value is not default and not _same_scalar(value, default):
            changed[name] = value
    return changed


@cache
def _default_parameters(tree_class: type[DecisionTreeClassifier]) -> dict[str, object]:
    """Return a tree class's default parameters in the installed scikit-learn."""
    return tree_class().get_params()


def _same_scalar(value: object, default: object) -> bool:
    """Tell whether a parameter's value means the same as its default.

    The type matters: a leaf of 1 row is not a leaf of 1.0 of the rows.
    """
    if isinstance(default, float) and isinstance(value, int | float):
        return value == default
    return type(value) is type(default) and value == default


def why_unsupported(estimator: Estimator) -> str | None:
    """Return why the native tree engine cannot fit an estimator, or None if it can."""
    if type(estimator) not in PLAIN_TREES:
        return f"{type(estimator).__name__} is not a plain decision tree"
    if others := sorted(changed_parameters(estimator).keys() - IMPLEMENTED):
        return f"it does not implement the tree's {', '.join(others)}"
    if not isinstance(estimator.criterion, str):
        return "it does not implement a custom criterion"
    return None


def n_drawn_features(max_features: float | str | None, n_features: int) -> int:
    """Return how many of `n_features` a node draws, given a tree's `max_features`."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        n_drawn = int({"sqrt": sqrt, "log2": log2}[max_features](n_features))
    elif isinstance(max_features, Integral):
        n_drawn = int(max_features)
    else:
        n_drawn = int(max_features * n_features)
    return min(max(1, n_drawn), n_features)


def read_settings(
    tree: DecisionTreeClassifier,
    n_rows: float,
    n_features: int,
    exact: bool,
    constraints: Constraints,
) -> Settings:
    """Return the grower's settings for an unfitted scikit-learn tree.

    Parameters that are fractions become counts, for a table of `n_rows` and
    `n_features`. `exact` tells whether splits are between values and not bins.
    """

    def as_row_count(limit: float) -> int:
        """Return a limit as a number of rows; a float is a fraction of all rows."""
        return int(limit) if isinstance(limit, Integral) else ceil(limit * n_rows)

    min_leaf = as_row_count(tree.min_samples_leaf)
    return Settings(
        entropy=tree.criterion != "gini",
        random=tree.splitter == "random",
        exact=exact,
        max_depth=min(tree.max_depth or NO_LIMIT, NO_LIMIT),
        max_leaves=min(tree.max_leaf_nodes or 0, NO_LIMIT),
        max_features=n_drawn_features(tree.max_features, n_features),
        min_split_count=max(as_row_count(tree.min_samples_split), 2 * min_leaf),
        min_leaf_count=min_leaf,
        min_leaf_share=tree.min_weight_fraction_leaf,
        min_gain=tree.min_impurity_decrease,
        constraints=constraints,
    )
