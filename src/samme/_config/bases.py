"""How the default tree and the user's base estimator differ.

`Config.of` picks one of the two kinds. `plans.py` makes the members of each.
"""

from dataclasses import dataclass

from samme._trees.data.binning import MAX_BINS

# The booster's parameters that shape the default tree, and so go with no other base.
TREE_PARAMETERS = "max_leaf_nodes", "max_depth", "min_samples_leaf", "max_features"
CONSTRAINTS = "monotonic_cst", "interaction_cst"


@dataclass(frozen=True, kw_only=True)
class BaseKind:
    """The defaults that depend on whether the user gave a base estimator."""

    # Whether copies of rows are merged, and categories and fine numbers encoded.
    uses_preprocessing: bool
    max_bins: int | None  # what "auto" stands for; None gives exact splits
    native_parameters: tuple[str, ...]  # which only the native engine implements
    scoring: str  # for early stopping
    allows_for_noise: bool  # whether a round within that score's noise is kept


DEFAULT_TREE = BaseKind(
    uses_preprocessing=True,
    max_bins=MAX_BINS,
    native_parameters=("max_bins", "sample_size", *CONSTRAINTS),
    scoring="loss",  # accuracy levels off long before the probabilities do
    allows_for_noise=True,
)
# It gets the paper's algorithm, and nothing else.
USER_BASE = BaseKind(
    uses_preprocessing=False,
    max_bins=None,
    native_parameters=("max_bins",),
    scoring="accuracy",
    allows_for_noise=False,
)
