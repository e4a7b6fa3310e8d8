"""Reproduce the table and first figure of Zhu, Rosset, Zou and Hastie (2006)."""

import warnings
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from datasets import folds, nested_spheres, table, waveform
from joblib import Parallel, delayed
from matplotlib.ticker import PercentFormatter
from report import DOCS, arguments, publish
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier

BOOSTERS = {
    "SAMME": SAMMEClassifier,
    "SAMME.R, no smoothing": partial(SAMMERClassifier, smoothing=0),
    "SAMME.R": SAMMERClassifier,
}
STAGES = np.array([200, 400, 600]) - 1
LEAVES = 2 ** np.arange(1, 11)
N_RUNS = 10  # of each simulated set

# The paper's test errors in percent after 600 rounds: SAMME's, SAMME.R's, and their
# standard error. Those of the spheres are read off its Figure 1.
PAPER = {
    "waveform": (16.6, 16.6, 0.6),
    "letter": (2.3, 2.4, 0.2),
    "nursery": (0, 0, ""),
    "pendigits": (2.5, 2.7, 0.3),
    "satimage": (8.5, 8.6, 0.6),
    "segmentation": (5.1, 5.0, 0.5),
    "thyroid": (0.58, 0.67, 0.13),
    "vowel": (43.3, 46.7, 2.3),
    "nested spheres": (22.7, 22.7, ""),
}


def curve(Booster, n_leaves, split):
    """The test error in percent after each round; a fit that stops keeps its last."""
    warnings.simplefilter("ignore", UserWarning)
    tree = DecisionTreeClassifier(max_leaf_nodes=n_leaves)
    model = Booster(tree, n_estimators=600, temperature=1.0, random_state=0)
    model.fit(split.X_train, split.y_train)
    errors = [
        100 * np.mean(y != split.y_test) for y in model.staged_predict(split.X_test)
    ]
    return np.pad(errors, (0, 600 - len(errors)), mode="edge")


def curves(Booster, tasks):
    return np.array(
        Parallel(n_jobs=-1)(delayed(curve)(Booster, *task) for task in tasks)
    )


def best_leaves(Booster, split):
    """By 5-fold cross-validation, on the mean error at the three stages."""
    sizes = LEAVES[len(split.y_train) / 4 >= LEAVES]
    tasks = [(size, fold) for size in sizes for fold in folds(split, 5)]
    errors = curves(Booster, tasks)[:, STAGES].reshape(len(sizes), -1)
    return sizes[errors.mean(axis=1).argmin()]


def plain_adaboost(split):
    """The test error by round of AdaBoost with no log(K - 1) in its votes."""
    X, y = split.X_train, split.y_train
    weights, votes, errors = np.ones(len(y)), 0, []
    for _ in range(600):
        tree = DecisionTreeClassifier(max_leaf_nodes=10, random_state=0)
        wrong = tree.fit(X, y, weights).predict(X) != y
        alpha = np.log(weights[~wrong].sum() / weights[wrong].sum())
        weights *= np.exp(alpha * wrong)
        weights /= weights.mean()
        votes = votes + alpha * np.eye(3)[tree.predict(split.X_test)]
        errors.append(100 * np.mean(votes.argmax(axis=1) != split.y_test))
    return errors


def draw(errors):
    _, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    for name, values in errors.items():
        ax.plot(np.arange(1, 601), values, label=f"{name}: {values[-1]:.1f}%")
    ax.set(xlabel="Round", ylabel="Test error", title="Nested spheres, three classes")
    ax.yaxis.set_major_formatter(PercentFormatter(decimals=0))
    ax.legend()
    plt.savefig(DOCS / "images/nested_spheres.png", dpi=110)


def main():
    folder = arguments(__doc__, "data").data
    simulated = {"waveform": waveform, "nested spheres": nested_spheres}
    rows = []
    for data, theirs in PAPER.items():
        if data in simulated:
            splits = [simulated[data](seed) for seed in range(N_RUNS)]
        else:
            splits = [table(folder, data)]
        errors = {}
        for name, Booster in BOOSTERS.items():
            is_figure = data == "nested spheres"
            sizes = [10 if is_figure else best_leaves(Booster, s) for s in splits]
            errors[name] = curves(Booster, zip(sizes, splits, strict=True)).mean(axis=0)
        rows.append(
            [data, *(f"{by_round[-1]:.2f}" for by_round in errors.values()), *theirs]
        )
    header = "The paper's SAMME", "Its SAMME.R", "Its standard error"
    publish("paper", ["Set", *BOOSTERS, *header], rows)
    # The spheres came last.
    plain = Parallel(n_jobs=-1)(delayed(plain_adaboost)(split) for split in splits)
    draw({"AdaBoost": np.mean(plain, axis=0), **errors})


if __name__ == "__main__":
    main()
