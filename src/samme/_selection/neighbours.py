"""Weigh the two kinds of held-out row, and tell the user where they disagree.

With no hint, whole blocks stand for rows from new groups, and single rows for further
rows from known groups. On a shuffled table the two are alike. If neighbouring rows are
related, single rows are the easier to predict, and nothing in the table says which kind
the user will meet. So both have a say. The constants were chosen on hundreds of real
tables, each tested on rows of both kinds.
"""

import sys
from math import hypot
from typing import NamedTuple

import numpy as np

from samme._selection.loss import HeldOut
from samme._selection.trials import Trials, Weights
from samme._warnings import RowOrderWarning, warn

# Standard errors by which single rows must be easier: for blocks to choose alone, which
# costs little if it is needless, and for anything to be said or recalibrated.
LIKELY, CERTAIN = 1, 3
WIDE = 0.1  # of the base rate's loss: a gap that is worth a warning
# Blocks that gain under this share of what single rows gain cannot tell candidates
# apart, since every candidate is then about as good as the base rate.
TOO_LITTLE = 1 / 3
# The further weight of blocks in the calibration, if the gap is the base rate's loss.
CAUTION = 1.5
NO_SAY = 1e-6  # a weight that counts only in a class which no block has


class Comparison(NamedTuple):
    """The log loss of each kind of held-out row, at equal shares of the classes."""

    blocks: float
    single_rows: float
    base_rate: float  # of always predicting those shares
    standard_error: float  # of the gap

    @property
    def gap(self) -> float:
        return self.blocks - self.single_rows

    def __str__(self) -> str:
        return (
            f"log loss is {self.single_rows:.3f} on rows held out singly, and "
            f"{self.blocks:.3f} on whole blocks of neighbouring rows; predicting the "
            f"classes' shares gives {self.base_rate:.3f}"
        )


def compare(trials: Trials, weights: Weights, n_rounds: int) -> Comparison | None:
    """Compare the two kinds under these candidates, unless there is only one kind."""
    is_single, held_out = trials.is_single, trials.held_out
    if is_single is None:
        return None
    # In a table sorted by class, a hard class might otherwise pass for a hard kind.
    labels, n_classes = held_out.labels, len(held_out.shares)
    is_in_both = np.bincount(labels[is_single], minlength=n_classes) > 0
    is_in_both &= np.bincount(labels[~is_single], minlength=n_classes) > 0
    if is_in_both.sum() < 2:
        return None
    losses = trials.losses(weights, n_rounds)

    def mean_loss(is_of_kind: np.ndarray) -> tuple[float, float]:
        """Return the mean, and its standard error if the rows were shuffled."""
        rows = np.flatnonzero(is_of_kind & is_in_both[labels])
        weights = held_out.take(rows).weights
        mean = float(weights @ losses[rows])
        return mean, float(np.linalg.norm(weights * (losses[rows] - mean)))

    blocks, error_of_blocks = mean_loss(~is_single)
    single_rows, error_of_single_rows = mean_loss(is_single)
    shares = held_out.shares[is_in_both]
    return Comparison(
        blocks=blocks,
        single_rows=single_rows,
        base_rate=float(np.average(-np.log(shares), weights=shares)),
        standard_error=hypot(error_of_blocks, error_of_single_rows),
    )


def rows_that_choose(trials: Trials, weights: Weights, n_rounds: int) -> HeldOut:
    """Return the held-out rows, weighted for a choice that these candidates lead.

    Single rows favour trees that recognise a group. So if they are the easier kind,
    blocks choose. But where next to nothing can be learnt about blocks, a model is of
    use only for known groups, and single rows choose.
    """
    found = compare(trials, weights, n_rounds)
    if found is None or found.gap <= LIKELY * found.standard_error:
        return trials.held_out
    gain_of_blocks = found.base_rate - found.blocks
    blocks_choose = gain_of_blocks >= TOO_LITTLE * (found.base_rate - found.single_rows)
    has_no_say = trials.is_single == blocks_choose
    return trials.held_out.reweighted(np.where(has_no_say, NO_SAY, 1))


def rows_that_calibrate(trials: Trials, weights: Weights, n_rounds: int) -> HeldOut:
    """Return the held-out rows, weighted for the calibration of these candidates.

    The wider the gap, the more harm a sure model does on new groups, and the less
    sureness known groups need. So blocks then count for more.
    """
    found = compare(trials, weights, n_rounds)
    if found is None or found.gap <= CERTAIN * found.standard_error:
        return trials.held_out
    assert trials.is_single is not None
    weight_of_blocks = 1 + CAUTION * found.gap / found.base_rate
    return trials.held_out.reweighted(np.where(trials.is_single, 1, weight_of_blocks))


def report(found: Comparison | None, verbose: int) -> None:
    """Give both losses if asked to, and warn if they clearly and widely disagree."""
    if found is None:
        return
    if verbose and sys.stderr is not None:  # which it is under pythonw
        print(f"In trials, the {found}.", file=sys.stderr)
    if found.gap > max(CERTAIN * found.standard_error, WIDE * found.base_rate):
        warn(
            "Neighbouring rows of X are alike, as when a table is sorted by customer, "
            f"place or day: in trials, the {found}. The model is a compromise between "
            "the two. If new rows will come from the same groups, set cv='rows'. If "
            "they will come from new groups, pass groups to fit or set cv='blocks', "
            "and do not trust a test on shuffled rows.",
            RowOrderWarning,
        )
