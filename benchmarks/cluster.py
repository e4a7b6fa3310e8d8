"""One fit over Dask: its accuracy, and its costs on 20 million rows. Linux only."""

import argparse
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from datasets import large
from distributed import Client, LocalCluster
from lightgbm import DaskLGBMClassifier
from report import publish, test_error
from sklearn.callback import FitCallback

import samme
import samme.dask

N_COLUMNS, ROWS_IN_FILE = 30, 250_000
N_ROUNDS = 10


def cluster(**options):
    return LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, **options
    )


def accuracy():
    split = large(400_000, 4, N_COLUMNS)
    X, y = (da.from_array(a, (50_000, *a.shape[1:])) for a in split[::2])
    rows = []
    with cluster() as workers, Client(workers):
        for name in "SAMMEClassifier", "SAMMERClassifier":
            here, there = (getattr(m, name) for m in (samme, samme.dask))
            models = (
                there(sample_size=50_000, random_state=0).fit(X, y).to_local(),
                here(sample_size=None, random_state=0).fit(*split[::2]),
                here(random_state=0).fit(*(a[:50_000] for a in split[::2])),
            )
            rows.append([name, *(f"{test_error(m, split):.2f}" for m in models)])
    header = "On Dask", "One machine, no sampling", "One machine, 50,000 rows"
    publish("cluster error", ["Model", *header], rows)


def rows_of(seed, n_rows=ROWS_IN_FILE):
    """Four classes of four clusters each, among ten useless columns."""
    centres = np.random.default_rng(0).normal(0, 0.6, (16, N_COLUMNS))
    centres[:, 20:] = 0
    rng = np.random.default_rng([1, seed])
    clusters = rng.integers(16, size=n_rows)
    X = centres[clusters] + rng.normal(size=(n_rows, N_COLUMNS))
    return pd.DataFrame(X.astype(np.float32)).add_prefix("x").assign(y=clusters % 4)


def peak():
    status = Path("/proc/self/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 2**20


def bytes_moved():
    """Over loopback, between all processes."""
    return int(re.search(r"lo:\s*(\d+)", Path("/proc/net/dev").read_text())[1])


class Meter(FitCallback):
    """A callback that reads the clock and the network after each round."""

    def __init__(self):
        self.readings = []

    def setup(self, estimator, context): ...
    def teardown(self, estimator, context): ...
    def on_fit_task_begin(self, estimator, context): ...

    def on_fit_task_end(self, estimator, context):
        self.readings.append((time.perf_counter(), bytes_moved()))


def costs(model, folder, limit):
    """The seconds, the test error, and the peak GiB of the client and each worker."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    with cluster(memory_limit=limit) as workers, Client(workers) as client:
        table, start = dd.read_parquet(folder), time.perf_counter()
        if isinstance(model, DaskLGBMClassifier):  # or X and y get other partitions
            table = table.persist()
        model.fit(table.drop(columns="y"), table["y"])
        seconds = time.perf_counter() - start
        peaks = "; ".join(f"{p:.1f}" for p in (peak(), *client.run(peak).values()))
    test = rows_of(10**6, 20_000)
    wrong = model.to_local().predict(test.drop(columns="y")) != test["y"]
    return f"{seconds:.0f}", f"{100 * wrong.mean():.2f}", peaks


def scale(n_rows):
    limit = int(0.48 * n_rows * N_COLUMNS * 8)  # for each of two
    with TemporaryDirectory() as folder:
        for i in range(n_rows // ROWS_IN_FILE):
            rows_of(i).to_parquet(f"{folder}/{i:03}.parquet", compression=None)
        ours = samme.dask.SAMMERClassifier(n_estimators=N_ROUNDS, random_state=0)
        our_costs = costs(ours.set_callbacks(meter := Meter()), folder, limit)
        seconds, moved = np.median(np.diff(meter.readings, axis=0), axis=0)
        rows = [["SAMME.R", f"{limit / 2**30:.1f}", *our_costs]]
        rows[0] += [f"{seconds:.1f}", f"{moved / 1e6:.0f}"]
        print(*rows[0], flush=True)  # in case the peer fails
        peer = DaskLGBMClassifier(n_estimators=N_ROUNDS, verbose=-1)
        rows.append(["LightGBM", "none", *costs(peer, folder, 0), "", ""])
    header = "Model", "A worker's limit, GiB", "Fit, s", "Error, %"
    more = "Peak GiB: client; workers", "A round, s", "A round's traffic, MB"
    publish("cluster costs", [*header, *more], rows)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    scale(20_000_000)
    accuracy()
