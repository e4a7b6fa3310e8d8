"""Warn if weights make much of a class that may be no more than a typing error."""

import numpy as np

from samme._config.config import Config
from samme._data.dataset import Dataset
from samme._data.heavy_rows import relative
from samme._data.target import log_class_weights
from samme._warnings import warn

# A class of so few rows gets a warning if each weighs as much as so many average rows.
FEW_ROWS, BLOWN_UP = 5, 20


def warn_of_outweighed_rows(config: Config, data: Dataset) -> None:
    """Warn of a class of a few rows that class or sample weights blow up."""
    n_classes, train = len(data.classes), data.train
    if config.class_weight is None and not np.ptp(train.weights):
        return
    sizes = np.bincount(train.labels, minlength=n_classes)
    totals = np.bincount(train.labels, relative(train.weights), n_classes)
    log_factors = log_class_weights(config.class_weight, data.classes, totals)
    totals = totals * np.exp(log_factors - log_factors[sizes > 0].max()).clip(max=1)
    shares = totals / totals.sum()
    is_blown_up = (sizes <= FEW_ROWS) & (shares > BLOWN_UP * sizes / sizes.sum())
    if is_blown_up.any():
        label = np.argmax(shares * is_blown_up)
        n_rows = "one row" if sizes[label] == 1 else f"{sizes[label]} rows"
        warn(
            f"The class {data.classes.tolist()[label]!r} has only {n_rows} of "
            f"{sizes.sum():,}, but the weights give it {shares[label]:.0%} of the "
            "total, so it may be predicted far too often. If the label is mistyped, "
            "correct it. Otherwise merge the class, drop it, or lower its weight."
        )
