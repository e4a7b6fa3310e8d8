"""The memory that a fit adds, by the shape of the table. Linux only."""

import ctypes
import re
import warnings
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from datasets import clusters
from report import arguments, fitting, publish
from sklearn.tree import DecisionTreeClassifier as Tree

from samme import SAMMEClassifier

MODES = {
    "default tree": {},
    "depth 6, 255 bins": {"estimator": Tree(max_depth=6), "max_bins": 255},
    "depth 6, exact": {"estimator": Tree(max_depth=6)},
}
# Rows, columns and classes.
SHAPES = (
    (5_000_000, 40, 10),
    (1_000_000, 16, 10),
    (100_000, 400, 10),
    (100_000, 40, 1000),
)


def data(n_rows, n_features, n_classes):
    return clusters(
        n_rows, n_features, n_classes, n_informative=min(20, n_features - 2)
    )


def resident(field):
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", status)[1])


def extra_memory(split, model):
    """The rise of peak memory during a fit, in sizes of X.

    The fit gets a new process, since earlier threads' heaps keep the memory that they
    freed, and it could take that unseen.
    """
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(rise_of_peak, (split, model))


def rise_of_peak(split, model):
    warnings.simplefilter("ignore", UserWarning)
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident("VmRSS")
    fitting(model, split)()
    return (resident("VmHWM") - before) / np.asarray(split.X_train).nbytes


def main():
    arguments(__doc__)
    rows = []
    for shape in SHAPES:
        split = data(*shape)
        rows.append(["{:,} x {}, {:,} classes".format(*shape)])
        for options in MODES.values():
            n_rounds = 5 if options else 100
            model = SAMMEClassifier(n_estimators=n_rounds, random_state=0, **options)
            rows[-1].append(f"{extra_memory(split, model):.2f}")
    publish("memory", ["Data", *MODES], rows)


if __name__ == "__main__":
    main()
