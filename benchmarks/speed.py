"""Time fits and predictions beside scikit-learn's AdaBoost with the same trees."""

import warnings
from functools import partial
from itertools import islice
from timeit import timeit

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from datasets import clusters, fashion_mnist, sparse_rows, table
from report import DOCS, arguments, best_times, figures, fitting, publish, test_error
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier as Tree
from sklearn.tree import ExtraTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier

BIG = "100,000 x 40"
Ours = partial(SAMMEClassifier, temperature=1.0, random_state=0)


def against_sklearn(split, tree, peer_rounds=100, repeats=3, **options):
    """The two times, and the two test errors after the rounds that the peer ran."""
    ours = Ours(tree, **options)
    peer = AdaBoostClassifier(tree, n_estimators=peer_rounds, random_state=0)
    own, theirs = best_times([fitting(ours, split), fitting(peer, split)], repeats)
    assert (ours.n_estimators_, len(peer)) == (100, peer_rounds)
    scores = ours.staged_score(split.X_test, split.y_test)
    error = 100 * (1 - next(islice(scores, peer_rounds - 1, None)))
    return own, theirs * 100 / peer_rounds, peer_rounds, error, test_error(peer, split)


def predicting(letter, n_rows, in_a_row=1):
    tree = Tree(max_depth=6)
    models = Ours(tree), AdaBoostClassifier(tree, n_estimators=100, random_state=0)
    X = letter.X_test[:n_rows]
    calls = [partial(fitting(model, letter)().predict_proba, X) for model in models]
    bursts = [partial(timeit, call, number=in_a_row) for call in calls]
    times = [time / in_a_row for time in best_times(bursts, 30)]
    return *times, 100, *(test_error(model, letter) for model in models)


def draw(results):
    ratios = {name: peer / ours for name, (ours, peer, *_) in results.items()}
    _, ax = plt.subplots(figsize=(7.5, 4.4), layout="constrained")
    bars = ax.barh(list(ratios), list(ratios.values()), log=True)
    ax.bar_label(bars, [f"{ratio:.0f}x" for ratio in ratios.values()], padding=3)
    ax.invert_yaxis()
    ax.set(xlabel="Times faster than scikit-learn", xlim=(1, 3 * max(ratios.values())))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.spines[["top", "right"]].set_visible(False)
    plt.savefig(DOCS / "images/speed.png", dpi=110)


def peers(letter, big, fashion):
    results = {
        "Letter, stumps": against_sklearn(letter, Tree(max_depth=1), repeats=15),
        "Letter, stumps, with a temperature": against_sklearn(
            letter, Tree(max_depth=1), repeats=15, temperature="auto"
        ),
        "Letter, depth 6": against_sklearn(letter, Tree(max_depth=6), repeats=7),
        "Letter, depth 6, with a temperature": against_sklearn(
            letter, Tree(max_depth=6), repeats=7, temperature="auto"
        ),
        "Letter, 800 leaves": against_sklearn(letter, Tree(max_leaf_nodes=800)),
        "Letter, ExtraTree, depth 12": against_sklearn(
            letter, ExtraTreeClassifier(max_depth=12)
        ),
        "Letter, random splitter, depth 12": against_sklearn(
            letter, Tree(max_depth=12, splitter="random")
        ),
        f"{BIG}, depth 4, exact": against_sklearn(big, Tree(max_depth=4), 4, 2),
        f"{BIG}, depth 4, 255 bins": against_sklearn(
            big, Tree(max_depth=4), 4, 2, max_bins=255
        ),
        "Fashion-MNIST, depth 6": against_sklearn(fashion, Tree(max_depth=6), 2, 2),
        "Sparse, depth 3": against_sklearn(sparse_rows(), Tree(max_depth=3), 10, 2),
        "predict_proba, 4,000 rows": predicting(letter, 4000),
        "predict_proba, one row, repeated": predicting(letter, 1, in_a_row=20),
        "predict_proba, one row, once": predicting(letter, 1),
    }
    rows = [
        [
            name,
            figures(a, 3),
            figures(b, 3),
            f"**{b / a:.1f}**",
            n,
            f"{e:.2f}",
            f"{f:.2f}",
        ]
        for name, (a, b, n, e, f) in results.items()
    ]
    header = (
        "Work",
        "Ours, s",
        "Peer, s",
        "Ratio",
        "Rounds",
        "Our error",
        "Peer's error",
    )
    publish("speed", header, rows)
    draw(results)


def one_row(n_columns, n_categories):
    """The time to predict one row of strings, over that of the same row as numbers."""
    rng, n_rows = np.random.default_rng(0), max(n_categories, 1000)
    codes = rng.permuted(
        np.tile(np.arange(n_rows) % n_categories, (n_columns, 1)), axis=1
    )
    numbers = pd.DataFrame(codes.T).add_prefix("x")
    calls = []
    for X in "c" + numbers.astype(str), numbers:
        model = SAMMERClassifier(n_estimators=10, random_state=0).fit(X, codes[0] % 2)
        calls.append(partial(model.predict_proba, X[:1]))
    strings, plain = best_times(calls, 100)
    name = f"{n_columns} of {n_categories:,} categories"
    return (
        name,
        f"{1000 * strings:.2f}",
        f"{1000 * plain:.2f}",
        f"{strings / plain:.1f}",
    )


def main():
    folders = arguments(__doc__, "data", "fashion")
    warnings.simplefilter("ignore", UserWarning)  # shallow trees that boost poorly
    letter, big = table(folders.data, "letter"), clusters(100_000, 40, 10)
    peers(letter, big, fashion_mnist(folders.fashion))
    rows = [one_row(*shape) for shape in ((10, 50), (200, 50), (1, 200_000))]
    publish("one row", ["Columns", "Strings, ms", "Numbers, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
