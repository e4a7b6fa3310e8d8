"""The symmetric coding of classes, and the way from scores to probabilities.

Scores sum to zero over the classes, so they are dense. Votes are the same numbers
before their mean is taken off, which leaves most of them 0. They are summed in that
form and centred once.
"""

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.formulas import code_size, n_other_classes
from samme._algorithm.table import ClassTable


def centre(votes: NDArray, axis: int = -1) -> NDArray:
    """Return the votes less their mean over the classes, which lie along `axis`."""
    return votes - votes.sum(axis=axis, keepdims=True) / votes.shape[axis]


def symmetric_code(labels: NDArray, n_classes: int, beta: float = 1.0) -> ClassTable:
    """Return votes that, centred, are beta at each label, -beta / (K - 1) elsewhere."""
    return ClassTable.one_per_row(labels, code_size(beta, n_classes))


def _logits(scores: NDArray, temperature: float) -> NDArray:
    """Return f / ((K - 1) T) less the highest of each row, written over the scores."""
    scores -= scores.max(axis=1, keepdims=True)
    with np.errstate(over="ignore"):
        scores /= n_other_classes(scores.shape[1]) * temperature
    return scores


def probabilities(scores: NDArray, temperature: float) -> NDArray:
    """Return softmax(f / ((K - 1) T)), written over the scores."""
    terms = np.exp(_logits(scores, temperature), out=scores)
    terms /= terms.sum(axis=1, keepdims=True)
    return terms


def log_probabilities(scores: NDArray, temperature: float) -> NDArray:
    """Return the logarithms of `probabilities`, finite even where those round to 0."""
    logits = _logits(scores, temperature).clip(np.finfo(float).min)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits


def prior_shift(log_class_weights: NDArray, temperature: float) -> NDArray:
    """Return the scores that multiply each class's probability by its weight."""
    return (
        n_other_classes(len(log_class_weights))
        * temperature
        * centre(log_class_weights)
    )
