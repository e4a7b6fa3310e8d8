"""What the default threads gain over one, and cost on a crowded machine. Linux only."""

import subprocess
import sys
import warnings
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from beside_lightgbm import noisy
from datasets import large
from memory import extra_memory
from report import arguments, best_times, figures, fitting, publish
from suites import load

from samme import SAMMERClassifier, SAMMERClassifierCV

N_CROWDED = 16  # threads, on however few cores
N_REPEATS = 5


@contextmanager
def busy_process():
    process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        yield
    finally:
        process.kill()
        process.wait()


def time_ratio(Model, split, n_jobs):
    """The fit time with `n_jobs` over that on one thread, as a median over seeds."""
    ratios = []
    for seed in range(N_REPEATS):
        models = [Model(random_state=seed, n_jobs=n) for n in (n_jobs, 1)]
        several, one = best_times([fitting(m, split) for m in models], repeats=1)
        ratios.append(several / one)
    return np.median(ratios)


def peak_memory(Model, split, n_jobs):
    """That of X and of what a fit adds, in sizes of X."""
    return 1 + extra_memory(split, Model(random_state=0, n_jobs=n_jobs))


def measures(Model, split):
    quiet = time_ratio(Model, split, None)
    with busy_process():
        beside_busy = time_ratio(Model, split, None)
    # samme takes no more threads than it finds processors.
    with patch("samme._threads.cpu_count", return_value=N_CROWDED):
        crowded = time_ratio(Model, split, N_CROWDED)
    memory = peak_memory(Model, split, None) / peak_memory(Model, split, 1)
    return quiet, beside_busy, crowded, memory


def main():
    folder = arguments(__doc__, "folder").folder
    warnings.simplefilter("ignore")
    work = {
        "german, 667 x 20": (SAMMERClassifier, load("german", folder)),
        "20,000 x 20": (SAMMERClassifier, noisy(20_000, 20)),
        "letter, 26 classes": (SAMMERClassifier, load("letter", folder)),
        "phoneme, CV": (SAMMERClassifierCV, load("phoneme", folder)),
        "200,000 x 40": (SAMMERClassifier, noisy(200_000, 40)),
        "100,000 x 40, 10 classes": (SAMMERClassifier, large(100_000, 10)),
    }
    rows = [[name, *map(figures, measures(*pair))] for name, pair in work.items()]
    titles = "Fit time", "Beside a busy process", f"With {N_CROWDED} threads"
    publish("threads", ["Data", *titles, "Peak memory"], rows)


if __name__ == "__main__":
    main()
