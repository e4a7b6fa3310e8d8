"""Error, log loss and fit time at the defaults, beside other libraries."""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from report import figures, publish
from rivals import MODELS, OURS, OURS_CV, QUICK_PEERS, SLOW_PEERS
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.metrics import log_loss, roc_auc_score
from suites import IN_FOLDER, SUITES, from_csv, load
from threadpoolctl import threadpool_limits

SEEDS = range(3)
STORED = Path(__file__).with_name("slow_peers.json")  # their last run


def measure(name, split, seed, **options):
    make, prepare = MODELS[name]
    classes, y = np.unique(split.y_train, return_inverse=True)
    truth, X = np.searchsorted(classes, split.y_test), prepare(split.X_train)
    model = make(seed, split.X_train)
    if options:
        model.set_params(**options)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        model.fit(X, y)
        seconds = time.process_time() - start
        p = model.predict_proba(prepare(split.X_test)).astype(float)
    p /= p.sum(axis=1, keepdims=True)

    def loss(p):
        return log_loss(truth, p, labels=range(len(classes)))

    def tempered(power):
        return loss(softmax(np.log(p.clip(1e-300)) * np.exp(power), axis=1))

    return {
        "error": 100 * np.mean(p.argmax(axis=1) != truth),
        "loss": loss(p),
        "auc": np.mean([roc_auc_score(truth == k, p[:, k]) for k in np.unique(truth)]),
        "seconds": seconds,
        "bias": 50
        * abs(p.mean(axis=0) - np.bincount(truth, None, len(p.T)) / len(p)).sum(),
        "lowest": minimize_scalar(tempered, bounds=(-3, 3)).fun,
        "base": loss(np.tile(np.bincount(y) / len(y), (len(truth), 1))),
    }


def measure_quick(split, seed, is_ordered):
    """By model, with times also over LightGBM's. Other peers run with one seed."""
    results = {}
    for name in [*OURS, *OURS_CV, *(["LightGBM"] if seed else QUICK_PEERS)]:
        options = {}
        if name == "LightGBM, tuned":
            options = {
                "seconds": results["SAMME.R CV"]["seconds"],
                "is_ordered": is_ordered,
            }
        results[name] = measure(name, split, seed, **options)
    unit = results["LightGBM"]["seconds"]
    return {n: r | {"times_lightgbm": r["seconds"] / unit} for n, r in results.items()}


def measure_slow(name, split):
    """One seed, between two fits of LightGBM."""
    if name == "ChimeraBoost":  # its first fit compiles it
        few = [part[:: 1 + len(part) // 1500] for part in split]
        MODELS[name][0](0, few[0]).fit(MODELS[name][1](few[0]), few[2])
    before, peer, after = (measure(n, split, 0) for n in ("LightGBM", name, "LightGBM"))
    ratio = 2 * peer.pop("seconds") / (before["seconds"] + after["seconds"])
    return {k: round(v, 4) for k, v in (peer | {"times_lightgbm": ratio}).items()}


def collect(splits, slow, n_jobs, is_ordered):
    """A row for each table, model and seed. `slow` has results by peer and table."""
    tasks = [(table, seed) for table in splits for seed in SEEDS]
    runs = Parallel(n_jobs)(
        delayed(measure_quick)(splits[t], s, is_ordered) for t, s in tasks
    )
    rows = [
        {"table": table, "seed": seed, "model": name, **result}
        for (table, seed), by_model in zip(tasks, runs, strict=True)
        for name, result in by_model.items()
    ]
    rows += [
        {"table": table, "seed": 0, "model": name, **by_table[table]}
        for name, by_table in slow.items()
        for table in splits
        if table in by_table
    ]
    return pd.DataFrame(rows)


def by_table(results, measure):
    means = results.groupby(["table", "model"], sort=False)[measure].mean().unstack()
    return means.loc[results["table"].unique(), results["model"].unique()]


def n_wins(losses, rival):
    """By model, the number of tables on which it has a lower log loss than `rival`."""
    return losses.lt(losses[rival], axis=0).sum()


def publish_frame(name, corner, cells):
    publish(name, [corner, *cells], cells.fillna("").to_records())


def publish_summary(name, results):
    losses, ratios = by_table(results, "loss"), by_table(results, "times_lightgbm")
    cells = {
        "Mean error": by_table(results, "error").mean().map("{:.1f}%".format),
        "Mean log loss (lower is better)": losses.mean().map("{:.3f}".format),
    }
    for ours in "SAMME.R", "SAMME.R CV":
        wins = n_wins(losses, ours).drop(ours).astype(str) + f" of {len(losses)}"
        cells[f"Tables where its log loss beats {ours}"] = wins
    cells["Median fit time (LightGBM = 1)"] = ratios.median().map(figures)
    publish_frame(name, "Model", pd.DataFrame(cells, losses.columns))


def publish_by_suite(by_suite):
    """A peer that lacks one of a suite's tables gets no figure for that suite."""
    columns = {}
    for suite, results in by_suite.items():
        losses = by_table(results, "loss").dropna(axis=1)
        wins = n_wins(losses, "SAMME.R").map(" ({})".format)
        wins["SAMME.R"] = ""
        columns[f"{suite} ({len(losses)})"] = losses.mean().map("{:.3f}".format) + wins
    cells = pd.concat(columns, axis=1)
    times = by_table(pd.concat(by_suite.values()), "times_lightgbm").median()
    cells["Median fit time (LightGBM = 1)"] = times.map(figures)
    publish_frame("suites", "Model", cells)


def publish_calibration(results):
    excess = 100 * (results["loss"] - results["lowest"]) / results["base"]
    columns = {}
    for key, title in ("excess", "Scale"), ("bias", "Mean"):
        values = by_table(results.assign(excess=excess), key).dropna(axis=1)
        columns[f"{title}, median table"] = values.median()
        columns[f"{title}, worst table"] = values.max()
    cells = pd.DataFrame(columns).dropna().map("{:.1f}".format)
    publish_frame("calibration", "Model", cells)


def compare_csv(options):
    split = from_csv(options.csv, options.label, options.dates, options.in_order)
    slow = {name: {"yours": measure_slow(name, split)} for name in options.slow}
    results = collect({"yours": split}, slow, options.jobs, options.in_order)
    publish_summary("yours", results)


def compare_suites(options):
    by_suite = {}
    # The stored run holds only for the folder's rows.
    slow = json.loads(STORED.read_text("utf-8")) if options.folder else {}
    for suite, tables in SUITES.items():
        if suite in IN_FOLDER and not (
            options.folder and (Path(options.folder) / suite).is_dir()
        ):
            continue
        splits = {table: load(table, options.folder) for table in tables}
        for name in options.slow:
            measured = {
                table: measure_slow(name, split) for table, split in splits.items()
            }
            slow[name] = slow.get(name, {}) | measured
        by_suite[suite] = collect(
            splits, slow, options.jobs, suite in ("ordered", "drifting")
        )
    if options.folder:
        STORED.write_text(json.dumps(slow, indent=1) + "\n", "utf-8")
    results = pd.concat(by_suite.values())
    if options.save:
        results.to_csv(options.save, index=False)
    publish_by_suite(by_suite)
    publish_calibration(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", help="holds a folder for each suite")
    add("--slow", nargs="+", choices=SLOW_PEERS, default=[], help="run these too")
    add("--jobs", type=int, default=1, help="tables to work on at once")
    add("--save", help="a CSV file for every fit's figures on the suites")
    add("--csv", help="compare on this file, in place of the suites")
    add("--label", help="its column to predict")
    add("--dates", nargs="+", help="its columns of dates")
    add("--in-order", action="store_true", help="test on its last third")
    options = parser.parse_args()
    if options.csv and not options.label:
        parser.error("--csv needs --label")
    warnings.simplefilter("ignore")
    (compare_csv if options.csv else compare_suites)(options)


if __name__ == "__main__":
    main()
