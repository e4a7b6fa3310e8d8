"""How clearly the ensemble is right or wrong about each row."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length

from samme._base import AdditiveClassifier
from samme._boosters import model_of
from samme._data.target import known_labels
from samme._types import Floats, Table


def margins(model: AdditiveClassifier, X: Table, y: ArrayLike) -> Floats:
    """Return each row's score for its own class less the largest of its other scores.

    The result is divided by the largest gap that the members could open between two
    classes. It is 1 where all members are sure of the right class, and negative where
    the prediction is wrong. What intercepts and class weights push out of [-1, 1] is
    cut off there.
    """
    fitted = model_of(model)
    scores = fitted.scores(model._totals(X))
    labels = known_labels(y, fitted.ensemble.classes, "y")
    check_consistent_length(scores, labels)
    rows = np.arange(len(labels))
    true_class_scores = scores[rows, labels]
    scores[rows, labels] = -np.inf
    widest_gap = fitted.scale() * fitted.widest_gap()
    return np.clip((true_class_scores - scores.max(axis=1)) / widest_gap, -1, 1)
