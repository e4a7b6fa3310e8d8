"""How time and memory grow with rows, columns, rounds and classes. Linux only."""

import ctypes
import re
import warnings
from pathlib import Path

from datasets import clusters, one_hot
from report import arguments, best_times, fitting, publish
from sklearn.tree import DecisionTreeClassifier as Tree

from samme import SAMMEClassifier

MODES = {
    "default tree": {},
    "depth 6, 255 bins": {"estimator": Tree(max_depth=6), "max_bins": 255},
    "depth 6, exact": {"estimator": Tree(max_depth=6)},
}
# Rows, columns and rounds, before and after.
STEPS = {
    "10,000 to 100,000 rows": ((10_000, 40, 20), (100_000, 40, 20)),
    "100,000 to 1,000,000 rows": ((100_000, 40, 20), (1_000_000, 40, 20)),
    "40 to 400 columns": ((20_000, 40, 20), (20_000, 400, 20)),
    "100 to 1,000 rounds": ((10_000, 40, 100), (10_000, 40, 1000)),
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


def growth(*sizes):
    splits = [data(n_rows, n_features, 10) for n_rows, n_features, _ in sizes]
    for options in MODES.values():
        calls = [
            fitting(SAMMEClassifier(n_estimators=size[2], random_state=0, **options), s)
            for size, s in zip(sizes, splits, strict=True)
        ]
        before, after = best_times(calls, 2)
        yield f"{after / before:.1f}"


def resident(field):
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", status)[1])


def extra_memory(split, options):
    """The rise of the process's peak during a fit, in sizes of X."""
    model = SAMMEClassifier(
        n_estimators=5 if options else 100, random_state=0, **options
    )
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident("VmRSS")
    fitting(model, split)()
    return (resident("VmHWM") - before) / split.X_train.nbytes


def main():
    arguments(__doc__)
    warnings.simplefilter("ignore", UserWarning)
    rows = []
    for shape in SHAPES:
        split = data(*shape)
        rows.append(["{:,} x {}, {:,} classes".format(*shape)])
        for options in MODES.values():
            rows[-1].append(f"{extra_memory(split, options):.2f}")
    publish("memory", ["Data", *MODES], rows)
    rows = [[name, *growth(*sizes)] for name, sizes in STEPS.items()]
    model = SAMMEClassifier(n_estimators=20, random_state=0)
    before, after = best_times([fitting(model, one_hot(n)) for n in (2000, 20_000)], 2)
    rows.append(["2,000 to 20,000 one-hot rows", f"{after / before:.1f}", "", ""])
    publish("scaling", ["Ten times", *MODES], rows)


if __name__ == "__main__":
    main()
