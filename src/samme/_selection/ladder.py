"""The trees and rates to choose from when the user names no estimator."""

from math import sqrt
from typing import NamedTuple

from sklearn.tree import DecisionTreeClassifier

from samme._algorithm.rules import DEFAULT_SMOOTHING
from samme._config.config import Config
from samme._learners.setup import Plan

# Past this depth, one-hot columns make trees slow and SHAP values imprecise.
MAX_DEPTH = 32
MOST_SAMPLED = 30_000  # rows in a round, unless 60 times the root of the rows is more
# Under this many rows none are drawn, so that whole weights equal repeats in any order.
FEWEST_SAMPLED = 100


class Rung(NamedTuple):
    rate: float
    splitter: str
    min_samples_leaf: int
    max_leaf_nodes: int | None
    max_features: float  # a share
    sample: float  # the sample size, as a multiple of the rows
    smoothing: float = DEFAULT_SMOOTHING


# From what suits clean labels to what suits the noisiest. They were chosen by
# validation within training rows, as benchmarks/ladder.py does it.
LADDERS = {
    "SAMME": [
        Rung(0.5, "random", 1, None, 0.7, 3.0),
        Rung(0.5, "best", 1, None, 0.5, 2.0),
        Rung(0.15, "best", 5, 128, 0.6, 0.5),
        Rung(0.15, "best", 15, 16, 0.4, 0.5),
        Rung(0.1, "best", 30, 4, 0.4, 0.5),
    ],
    "SAMME.R": [
        Rung(0.3, "random", 1, None, 0.6, 2.0),
        Rung(0.15, "best", 2, None, 0.6, 1.0),
        Rung(0.03, "best", 12, None, 0.4, 0.6),
        Rung(0.05, "best", 15, 48, 0.4, 0.5, smoothing=0.3),
        Rung(0.05, "best", 30, 5, 0.4, 0.5, smoothing=0.3),
    ],
}
# What the CV estimators try besides: small trees in longer steps, which add to a mix.
SIDE_RUNGS = {
    "SAMME": [Rung(0.3, "random", 5, 10, 0.7, 0.5), Rung(0.3, "best", 30, 4, 0.4, 0.5)],
    "SAMME.R": [
        Rung(0.15, "random", 5, 10, 0.7, 0.5),
        Rung(0.15, "best", 30, 5, 0.4, 0.5),
    ],
}


def default_plan(
    config: Config, rung: Rung, shape: tuple[int, int], n_classes: int
) -> Plan:
    n_rows, n_features = shape
    size: float | str | None = config.sample_size
    if isinstance(size, str):
        size = min(rung.sample * n_rows, max(MOST_SAMPLED, 60 * sqrt(n_rows)))
        size = None if n_rows < FEWEST_SAMPLED else size
    n_seen = min(n_rows, size or n_rows)
    # Drawing features makes members differ, and bounds the cost of a wide table.
    n_drawn = min(rung.max_features * n_features, 2 * n_features**0.65)
    # A tree that fits every row leaves boosting no errors to learn from.
    smallest_split = min(max(6, sqrt(n_seen) / 8), n_rows / 2)
    tree = DecisionTreeClassifier(
        splitter=rung.splitter,
        max_depth=MAX_DEPTH,
        max_leaf_nodes=rung.max_leaf_nodes,
        max_features=max(1, round(n_drawn)),
        min_samples_leaf=min(rung.min_samples_leaf, max(1, n_rows // 30)),
        min_samples_split=max(2, round(smallest_split)),
        # A tenth of an average row: rows that boosting is done with earn no splits.
        min_impurity_decrease=0.1 / n_seen,
    )
    tree.set_params(**config.tree_parameters)
    rule = config.make_rule(n_classes, rung.rate, rung.smoothing)
    return Plan(tree, rule, config.is_native(), size and float(size), True)
