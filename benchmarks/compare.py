"""Error, log loss, AUC and fit time at the defaults, beside four other libraries."""

import argparse
import json
import time
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from report import DOCS, figures, publish
from rivals import MODELS, OURS
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.metrics import log_loss, roc_auc_score
from suites import SUITES, load

SEEDS = range(3)
CATBOOST = Path(__file__).with_name("catboost.json")  # its last run, which is slow


def measure(name, split, seed, **options):
    make, prepare = MODELS[name]
    classes, y = np.unique(split.y_train, return_inverse=True)
    truth, X = np.searchsorted(classes, split.y_test), prepare(split.X_train)
    model = make(seed, split.X_train)
    if options:
        model.set_params(**options)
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
        "lowest": minimize_scalar(tempered, bounds=(-3, 3)).fun,
        "base": loss(np.tile(np.bincount(y) / len(y), (len(truth), 1))),
    }


def run_catboost(folder):
    """One seed. Its time is kept as a ratio to LightGBM's, just before and after."""
    results = {}
    for table in (name for suite in SUITES.values() for name in suite):
        split = load(table, folder)
        before, own, after = (
            measure(name, split, 0) for name in ("LightGBM", "CatBoost", "LightGBM")
        )
        own["times_lightgbm"] = (
            2 * own.pop("seconds") / (before["seconds"] + after["seconds"])
        )
        results[table] = {key: round(value, 4) for key, value in own.items()}
        CATBOOST.write_text(json.dumps(results, indent=1) + "\n")


def run_suite(tables, folder, catboost):
    """The means over seeds, by table and model."""
    rows = []
    for table in tables:
        split = load(table, folder)
        rows += [
            {"table": table, "model": name, **measure(name, split, seed)}
            for seed in SEEDS
            for name in MODELS
            if name != "CatBoost"
        ]
        if own := catboost.get(table):
            times = [r["seconds"] for r in rows[-15:] if r["model"] == "LightGBM"]
            seconds = own["times_lightgbm"] * np.mean(times)
            rows.append({"table": table, "model": "CatBoost", "seconds": seconds} | own)
    return pd.DataFrame(rows).groupby(["table", "model"], sort=False).mean()


def publish_suite(suite, results):
    means = results.groupby("model", sort=False).mean()
    ratios = means.seconds / means.seconds["LightGBM"]
    rows = [
        [name, f"{m.error:.1f}", f"{m.loss:.3f}", f"{m.auc:.3f}", f"{ratios[name]:.2f}"]
        for name, m in means.iterrows()
    ]
    header = "Model", "Error, %", "Log loss", "AUC", "Fit time, LightGBM = 1"
    publish(suite, header, rows)
    rows = [
        [table, f"{results.base[table].iloc[0]:.3f}"]
        + [
            f"{m.error:.1f} / {m.loss:.3f} / {m.auc:.3f} / {figures(m.seconds, 2)}"
            for m in results.loc[table].itertuples()
        ]
        for table in SUITES[suite]
    ]
    publish(f"{suite} by table", ["Table", "Base rate", *means.index], rows)
    excess = (100 * (results.loss - results.lowest) / results.base).groupby("model")
    rows = [
        [name, f"{excess.median()[name]:.1f}", f"{excess.max()[name]:.1f}"]
        for name in means.index
    ]
    publish(f"{suite} calibration", ["Model", "Median table", "Worst table"], rows)
    return means.assign(ratio=ratios)


def draw(means):
    _, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    for ax, (suite, own) in zip(axes, means.items(), strict=True):
        for name, m in own.iterrows():
            color = "C0" if name in OURS else "0.4"
            ax.plot(m.ratio, m.loss, "o", color=color)
            place = (6, -9 if name == "SAMME.R" else 3)
            ax.annotate(
                name, (m.ratio, m.loss), place, textcoords="offset points", color=color
            )
        ax.set(xscale="log", title=f"12 {suite} tables: lower left is better")
        ax.set(xlabel="Mean fit time, LightGBM = 1", ylabel="Mean log loss")
        ax.set_xlim(own.ratio.min() / 2, own.ratio.max() * 6)
        ax.margins(y=0.12)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.spines[["top", "right"]].set_visible(False)
    plt.savefig(DOCS / "images/comparison.png", dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds tables/ and data/")
    parser.add_argument("--catboost", action="store_true", help="run it too: an hour")
    parser.add_argument("--suite", choices=SUITES, help="only this one")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.catboost:
        run_catboost(options.folder)
    # Its stored run holds only for the folder's rows.
    is_comparable = options.folder or options.catboost
    catboost = json.loads(CATBOOST.read_text()) if is_comparable else {}
    means = {
        suite: publish_suite(suite, run_suite(tables, options.folder, catboost))
        for suite, tables in SUITES.items()
        if options.suite in (None, suite)
    }
    if not options.suite:
        draw(means)


if __name__ == "__main__":
    main()
