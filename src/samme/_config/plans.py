"""Turn a candidate into the estimator and the rule to boost on a given table."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import Self

from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from samme._algorithm.rules import DEFAULT_SMOOTHING, Rule
from samme._config.bases import CONSTRAINTS
from samme._config.config import Config
from samme._data.derived import Derived
from samme._trees.sklearn_bridge import check_tree_parameters
from samme._types import Estimator

# On words or one-hot columns, a level parts only a few rows from the rest. So each
# class needs levels of its own. With no limit, trees would be thousands deep and slow.
LEVELS_PER_CLASS = 4
LEAST_DEPTH, MOST_DEPTH = 32, 160
# The rows of a round's sample are limited to the larger of a number and a multiple of
# the root of the rows, so that the time of a round grows slowly with the table.
MOST_SAMPLED, MOST_SAMPLED_PER_ROOT = 30_000, 60
# No sample is smaller. Under this many rows none are drawn, so that whole weights equal
# repeats in any order.
FEWEST_SAMPLED = 100
# A rare class can fill only a few leaves, however many rows there are. So the leaves
# are counted from at most this many times the rows outside the commonest class.
ROWS_PER_RARER_ROW = 4
# A node draws at most FACTOR * d ** POWER of d columns, which bounds the cost of a wide
# table.
DRAW_FACTOR, DRAW_POWER = 2, 0.65
# A tree that fits every row leaves boosting no errors to learn from. So a node needs
# this many rows to split, and this share of the root of the rows.
FEWEST_TO_SPLIT, SPLIT_ROWS_PER_ROOT = 6, 1 / 8
# In average rows. Rows that boosting is done with weigh less, and earn no splits.
LEAST_GAIN = 0.1
FEWEST_LEAVES = 30  # that a limit on the leaves' size leaves room for in a small table


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One way to boost, which trials compare with others.

    Its sizes are relative to the table. For the user's base, only the rate counts.
    """

    learning_rate: float
    splitter: str = ""  # "best" or "random"; empty for the user's base
    leaves_per_root: float | None = None  # the most leaves, over the root of the rows
    min_leaf_rows: int = 1  # a leaf needs the weight of so many rows of a sample
    max_features: float = 1.0  # the share of the columns that a node draws
    sample_factor: float = 1.0  # a round's sample size, over the number of rows
    smoothing: float = DEFAULT_SMOOTHING  # of SAMME.R's probabilities
    derived: tuple[Derived, ...] = ()  # columns that its trees get beside X's
    C: float = 0.0  # the inverse penalty of a linear candidate

    @property
    def is_linear(self) -> bool:
        """Whether it is a logistic regression, and not a way to boost."""
        return self.C > 0

    @property
    def name(self) -> str:
        """Its description in `cv_results_`."""
        if self.is_linear:
            return f"logistic regression, C={self.C:g}"
        words = []
        if self.splitter and self.leaves_per_root is None:
            words.append("deep trees")
        elif self.splitter and self.leaves_per_root:
            words.append("small trees" if self.leaves_per_root < 1 else "large trees")
        if self.splitter == "random":
            words.append("random cuts")
        words.append(f"rate {self.learning_rate:g}")
        if self.derived:
            words.append("derived columns")
        return ", ".join(words)


@dataclass(frozen=True, kw_only=True)
class TableShape:
    """The sizes of a training set that a plan depends on."""

    n_rows: int
    n_features: int
    n_classes: int
    rarer_share: float  # of the rows, outside the commonest class


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A candidate, made to fit a table and the parameters that the user has set."""

    base: Estimator  # unfitted; each member is a copy of it
    rule: Rule
    is_native: bool  # whether our engine grows the members
    sample_size: float | None = None  # about the most rows that a member sees
    bounds_conflicts: bool = False  # see `_learners/conflicts.py`
    may_shortlist: bool = False  # see `_trees/growing/shortlist.pyx`

    def faster(self, factor: float) -> Self:
        """Return the plan with its learning rate multiplied by the factor."""
        learning_rate = self.rule.learning_rate * factor
        return replace(self, rule=replace(self.rule, learning_rate=learning_rate))


def make_plan(config: Config, candidate: Candidate, shape: TableShape) -> Plan:
    """Return the plan of a candidate for a table of this shape."""
    if config.estimator is not None:
        return _plan_for_user_base(config, candidate, shape)
    sample_size = _sample_size(config, candidate, shape.n_rows)
    n_seen = min(shape.n_rows, sample_size or shape.n_rows)
    tree = _default_tree(candidate, shape, n_seen)
    # A limit on the weight does as well as one on the rows, and spares counting.
    min_leaf_rows = min(candidate.min_leaf_rows, shape.n_rows // FEWEST_LEAVES)
    if min_leaf_rows > 1 and "min_samples_leaf" not in config.tree_parameters:
        tree.min_weight_fraction_leaf = min((min_leaf_rows - 0.5) / n_seen, 0.5)
    return Plan(
        base=tree.set_params(**config.tree_parameters),
        rule=config.make_rule(
            shape.n_classes, candidate.learning_rate, candidate.smoothing
        ),
        is_native=config.is_native(),
        sample_size=sample_size,
        bounds_conflicts=True,
        # Rough ratings would tell whole weights from repeats, as a sample does.
        may_shortlist=sample_size is not None,
    )


def _sample_size(config: Config, candidate: Candidate, n_rows: int) -> float | None:
    """Return about how many rows a default tree is grown on, or None for all."""
    if config.sample_size is None:
        return None
    if config.sample_size != "auto":
        return float(config.sample_size)
    if n_rows < FEWEST_SAMPLED:
        return None
    most = max(MOST_SAMPLED, MOST_SAMPLED_PER_ROOT * sqrt(n_rows))
    return float(min(max(candidate.sample_factor * n_rows, FEWEST_SAMPLED), most))


def _default_tree(
    candidate: Candidate, shape: TableShape, n_seen: float
) -> DecisionTreeClassifier:
    """Return the candidate's unfitted tree, which will see about `n_seen` rows."""
    max_leaf_nodes = None
    if candidate.leaves_per_root is not None:
        n_counted = shape.n_rows * min(ROWS_PER_RARER_ROW * shape.rarer_share, 1)
        max_leaf_nodes = max(round(candidate.leaves_per_root * sqrt(n_counted)), 2)
    n_drawn = min(
        candidate.max_features * shape.n_features,
        DRAW_FACTOR * shape.n_features**DRAW_POWER,
    )
    n_to_split = max(FEWEST_TO_SPLIT, SPLIT_ROWS_PER_ROOT * sqrt(n_seen))
    return DecisionTreeClassifier(
        splitter=candidate.splitter,
        max_depth=min(max(LEVELS_PER_CLASS * shape.n_classes, LEAST_DEPTH), MOST_DEPTH),
        max_leaf_nodes=max_leaf_nodes,
        max_features=min(max(2, round(n_drawn)), shape.n_features),
        min_samples_split=max(2, round(min(n_to_split, shape.n_rows / 2))),
        min_impurity_decrease=LEAST_GAIN / n_seen,
    )


def _plan_for_user_base(
    config: Config, candidate: Candidate, shape: TableShape
) -> Plan:
    """Return the plan of the user's estimator, or refuse what cannot go with one."""
    refused = list(config.tree_parameters)
    if config.sample_size not in ("auto", None) and not config.usual_sample_size:
        refused.append("sample_size")
    refused += [name for name in CONSTRAINTS if getattr(config, name) is not None]
    if refused:
        raise ValueError(
            f"{', '.join(refused)} shapes the default tree, and cannot go with "
            "`estimator`. Set it on your own estimator, if that has it, or leave "
            "`estimator` out."
        )
    is_native = config.is_native()
    if is_native:
        check_tree_parameters(config.estimator)
    sample_size = config.usual_sample_size
    if config.sample_size != "auto":
        sample_size = config.sample_size
    return Plan(
        base=clone(config.estimator),
        rule=config.make_rule(shape.n_classes, candidate.learning_rate),
        is_native=is_native,
        sample_size=sample_size if sample_size and sample_size < shape.n_rows else None,
    )
