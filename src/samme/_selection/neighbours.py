"""Weigh the two kinds of held-out row, and tell the user where they disagree.

With no hint, whole blocks stand for rows from new groups, and single rows for further
rows from known groups. On a shuffled table the two are alike. If neighbouring rows are
related, single rows are the easier to predict, and nothing in the table says which kind
the user will meet. So both have a say. The constants were chosen on hundreds of real
tables, each tested on rows of both kinds.
"""

import sys
from dataclasses import dataclass
from math import hypot

import numpy as np
from numpy.typing import NDArray

from samme._selection.loss import WeightedLabels
from samme._statistics import weighted_mean_and_error
from samme._types import Floats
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


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison:
    """The log loss of each kind of held-out row, at equal shares of the classes."""

    is_single: NDArray[np.bool_]  # the kind of each held-out row
    blocks: float
    single_rows: float
    base_rate: float  # of always predicting those shares
    standard_error: float  # of the gap

    @property
    def gap(self) -> float:
        """By how much single rows are the easier to predict."""
        return self.blocks - self.single_rows

    def __str__(self) -> str:
        return (
            f"log loss is {self.single_rows:.3f} on rows held out singly, and "
            f"{self.blocks:.3f} on whole blocks of neighbouring rows; predicting the "
            f"classes' shares gives {self.base_rate:.3f}"
        )


def compare(
    held_out: WeightedLabels, is_single: NDArray[np.bool_], losses: Floats
) -> Comparison | None:
    """Compare the mean of the rows' `losses` on blocks with that on single rows.

    Return None unless two classes have rows of both kinds.
    """
    # In a table sorted by class, a hard class might otherwise pass for a hard kind.
    labels, n_classes = held_out.labels, len(held_out.class_prior)
    is_in_both = np.bincount(labels[is_single], minlength=n_classes) > 0
    is_in_both &= np.bincount(labels[~is_single], minlength=n_classes) > 0
    if is_in_both.sum() < 2:
        return None

    def mean_loss(is_of_kind: NDArray[np.bool_]) -> tuple[float, float]:
        """Return these rows' mean loss, and its standard error were they shuffled."""
        rows = np.flatnonzero(is_of_kind & is_in_both[labels])
        return weighted_mean_and_error(losses[rows], held_out.take(rows).weights)

    blocks, error_of_blocks = mean_loss(~is_single)
    single_rows, error_of_single_rows = mean_loss(is_single)
    shares = held_out.class_prior[is_in_both]
    return Comparison(
        is_single=is_single,
        blocks=blocks,
        single_rows=single_rows,
        base_rate=float(np.average(-np.log(shares), weights=shares)),
        standard_error=hypot(error_of_blocks, error_of_single_rows),
    )


def weighted_to_choose(
    held_out: WeightedLabels, found: Comparison | None
) -> WeightedLabels:
    """Return the held-out rows, weighted to choose among candidates.

    Single rows favour trees that recognise a group. So if they are the easier kind,
    blocks choose. But where next to nothing can be learnt about blocks, a model is of
    use only for known groups, and single rows choose.
    """
    if found is None or found.gap <= LIKELY * found.standard_error:
        return held_out
    gain_of_blocks = found.base_rate - found.blocks
    blocks_choose = gain_of_blocks >= TOO_LITTLE * (found.base_rate - found.single_rows)
    has_no_say = found.is_single == blocks_choose
    return held_out.reweighted(np.where(has_no_say, NO_SAY, 1))


def weighted_to_calibrate(
    held_out: WeightedLabels, found: Comparison | None
) -> WeightedLabels:
    """Return the held-out rows, weighted to calibrate on.

    The wider the gap, the more harm a sure model does on new groups, and the less
    sureness known groups need. So blocks then count for more.
    """
    if found is None or found.gap <= CERTAIN * found.standard_error:
        return held_out
    weight_of_blocks = 1 + CAUTION * found.gap / found.base_rate
    return held_out.reweighted(np.where(found.is_single, 1, weight_of_blocks))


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
