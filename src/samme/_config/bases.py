"""How the default tree and the user's own base differ.

`Config.of` picks one of the two. All other code reads the answers from here.
"""

from dataclasses import replace
from math import sqrt
from typing import TYPE_CHECKING, NamedTuple, Self

from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from samme._algorithm.rules import DEFAULT_SMOOTHING, Rule
from samme._data.derived import Derived
from samme._trees.data.binning import MAX_BINS
from samme._trees.sklearn_bridge import check_tree_parameters
from samme._types import Directions, Estimator

if TYPE_CHECKING:
    from samme._config.config import Config

TREE_PARAMETERS = "max_leaf_nodes", "max_depth", "min_samples_leaf", "max_features"
CONSTRAINTS = "monotonic_cst", "interaction_cst"

# On words or one-hot columns, a level parts only a few rows from the rest. So each
# class needs levels of its own. With no limit, trees would be thousands deep and slow.
LEVELS_PER_CLASS = 4
LEAST_DEPTH, MOST_DEPTH = 32, 160
MOST_SAMPLED = 30_000  # rows in a round, unless 60 times the root of the rows is more
# No sample is smaller. Under this many rows none are drawn, so that whole weights equal
# repeats in any order.
FEWEST_SAMPLED = 100


class Candidate(NamedTuple):
    """A way to boost. For the user's own base, it is only a rate."""

    rate: float
    splitter: str = ""
    leaves: float | None = None  # the most, as a multiple of the root of the rows
    least_leaf: int = 1  # in the weight of so many rows of a sample
    max_features: float = 1.0  # a share
    sample: float = 1.0  # the sample size, as a multiple of the rows
    smoothing: float = DEFAULT_SMOOTHING
    derived: tuple[Derived, ...] = ()  # further columns

    @property
    def name(self) -> str:
        size = "deep" if not self.leaves else "small" if self.leaves < 1 else "large"
        words = [f"{size} trees"] if self.splitter else []
        words += ["random cuts"] if self.splitter == "random" else []
        words += [f"rate {self.rate:g}"]
        return ", ".join(words + ["derived columns"] * bool(self.derived))


class Shape(NamedTuple):
    n_rows: int
    n_features: int
    n_classes: int
    rarer_share: float  # of the rows, outside the commonest class


class Plan(NamedTuple):
    """A candidate, made to fit a table and the parameters that the user has set."""

    base: Estimator
    rule: Rule
    is_native: bool
    sample_size: float | None = None
    bounds_conflicts: bool = False

    def faster(self, factor: float) -> Self:
        rate = self.rule.learning_rate * factor
        return self._replace(rule=replace(self.rule, learning_rate=rate))


class DefaultTree:
    # Whether copies of rows are merged, and categories and fine numbers encoded.
    uses_preprocessing = True
    max_bins: int | None = MAX_BINS
    native_parameters = "max_bins", "sample_size", *CONSTRAINTS
    scoring = "loss"  # accuracy levels off long before the probabilities do
    allows_for_noise = True  # in that score

    def estimator(self, config: "Config") -> Estimator:
        return DecisionTreeClassifier()

    def directions(self, config: "Config") -> Directions:
        return config.monotonic_cst

    def plan(self, config: "Config", own: Candidate, shape: Shape) -> Plan:
        n_rows, n_features, n_classes, rarer_share = shape
        # A class that is rare can fill only a few leaves, however many rows there are.
        root = sqrt(n_rows * min(4 * rarer_share, 1))
        size: float | str | None = config.sample_size
        if isinstance(size, str):
            most = max(MOST_SAMPLED, 60 * sqrt(n_rows))
            size = min(max(own.sample * n_rows, FEWEST_SAMPLED), most)
            size = None if n_rows < FEWEST_SAMPLED else size
        n_seen = min(n_rows, size or n_rows)
        # Drawing features makes members differ, and bounds the cost of a wide table.
        n_drawn = min(own.max_features * n_features, 2 * n_features**0.65)
        # A tree that fits every row leaves boosting no errors to learn from.
        smallest_split = min(max(6, sqrt(n_seen) / 8), n_rows / 2)
        tree = DecisionTreeClassifier(
            splitter=own.splitter,
            max_depth=min(max(LEVELS_PER_CLASS * n_classes, LEAST_DEPTH), MOST_DEPTH),
            max_leaf_nodes=own.leaves and max(round(own.leaves * root), 2),
            max_features=min(max(2, round(n_drawn)), n_features),
            min_samples_split=max(2, round(smallest_split)),
            # A tenth of an average row: rows that boosting is done with earn no splits.
            min_impurity_decrease=0.1 / n_seen,
        )
        # A limit on the weight does as well as one on the rows, and spares counting.
        least_leaf = min(own.least_leaf, n_rows // 30)
        if least_leaf > 1 and "min_samples_leaf" not in config.tree_parameters:
            tree.min_weight_fraction_leaf = min((least_leaf - 0.5) / n_seen, 0.5)
        tree.set_params(**config.tree_parameters)
        rule = config.make_rule(n_classes, own.rate, own.smoothing)
        return Plan(tree, rule, config.is_native(), size and float(size), True)


class OwnBase:
    uses_preprocessing = False
    max_bins = None
    native_parameters = ("max_bins",)
    scoring = "accuracy"
    allows_for_noise = False

    def estimator(self, config: "Config") -> Estimator:
        return config.estimator

    def directions(self, config: "Config") -> Directions:
        """A tree that is fitted by its own `fit` keeps them by itself."""
        return self.estimator(config).monotonic_cst if config.is_native() else None

    def plan(self, config: "Config", own: Candidate, shape: Shape) -> Plan:
        size = config.sample_size
        refused = list(config.tree_parameters)
        if size not in ("auto", None) and not config.usual_sample_size:
            refused.append("sample_size")
        refused += [name for name in CONSTRAINTS if getattr(config, name) is not None]
        if names := ", ".join(refused):
            raise ValueError(
                f"{names} shapes the default tree, and cannot go with `estimator`. Set "
                "it on your own estimator, if that has it, or leave `estimator` out."
            )
        if is_native := config.is_native():
            check_tree_parameters(config.estimator)
        size = config.usual_sample_size if isinstance(size, str) else size
        size = size if size and size < shape.n_rows else None
        rule = config.make_rule(shape.n_classes, own.rate)
        return Plan(clone(config.estimator), rule, is_native, size)


Base = DefaultTree | OwnBase
