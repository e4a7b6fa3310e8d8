"""Time fits and predictions beside scikit-learn's AdaBoost and LightGBM."""

import pickle
import warnings
from functools import partial
from itertools import islice
from timeit import timeit

import matplotlib.pyplot as plt
from datasets import clusters, fashion_mnist, sparse_rows, table
from lightgbm import LGBMClassifier
from report import DOCS, arguments, best_times, fitting, publish, test_error
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier as Tree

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


def against_lightgbm(split):
    models = SAMMEClassifier(random_state=0), LGBMClassifier(n_jobs=1, verbose=-1)
    times = best_times([fitting(model, split) for model in models], 3)
    return *times, 100, *(test_error(model, split) for model in models)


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
    _, ax = plt.subplots(figsize=(7.5, 3.9), layout="constrained")
    for peer, color in (("scikit-learn", "C0"), ("LightGBM", "C1")):
        own = {k: v for k, v in ratios.items() if ("LightGBM" in k) == (color == "C1")}
        bars = ax.barh(list(own), list(own.values()), color=color, label=peer, log=True)
        ax.bar_label(bars, [f"{ratio:.1f}x" for ratio in own.values()], padding=3)
    ax.invert_yaxis()
    ax.set(xlabel="Times faster, on one thread", xlim=(1, 3 * max(ratios.values())))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.legend(title="Against", loc="lower right")
    ax.spines[["top", "right"]].set_visible(False)
    plt.savefig(DOCS / "images/speed.png", dpi=110)


def peers(letter, big, fashion):
    results = {
        "Letter, stumps": against_sklearn(letter, Tree(max_depth=1), repeats=15),
        "Letter, depth 6": against_sklearn(letter, Tree(max_depth=6), repeats=7),
        "Letter, 800 leaves": against_sklearn(letter, Tree(max_leaf_nodes=800)),
        f"{BIG}, depth 4, exact": against_sklearn(big, Tree(max_depth=4), 4),
        f"{BIG}, depth 4, 255 bins": against_sklearn(
            big, Tree(max_depth=4), 4, max_bins=255
        ),
        "Fashion-MNIST, depth 6": against_sklearn(fashion, Tree(max_depth=6), 2, 2),
        "Sparse, depth 3": against_sklearn(sparse_rows(), Tree(max_depth=3), 10),
        "predict_proba, 4,000 rows": predicting(letter, 4000),
        "predict_proba, one row, repeated": predicting(letter, 1, in_a_row=20),
        "predict_proba, one row, once": predicting(letter, 1),
        "Letter, defaults, against LightGBM": against_lightgbm(letter),
        f"{BIG}, defaults, against LightGBM": against_lightgbm(big),
    }
    rows = [
        [name, f"{a:.3g}", f"{b:.3g}", f"**{b / a:.1f}**", n, f"{e:.2f}", f"{f:.2f}"]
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


def options(letter, big):
    """What each option does to our own time."""
    small = letter._replace(X_train=letter.X_train[:300], y_train=letter.y_train[:300])
    works = {
        "300 rows of Letter, default tree": (small, None, {}, 30),
        "Letter, depth 6": (letter, Tree(max_depth=6), {}, 15),
        "Letter, default tree": (letter, None, {}, 15),
        f"{BIG}, depth 4, 255 bins": (big, Tree(max_depth=4), {"max_bins": 255}, 5),
        f"{BIG}, default tree": (big, None, {}, 3),
    }
    rows = []
    for name, (split, tree, more, repeats) in works.items():
        one, two = (Ours(tree, n_jobs=n_jobs, **more) for n_jobs in (1, 2))
        real = SAMMERClassifier(tree, temperature=1.0, random_state=0, **more)
        models = one, real, Ours(tree, temperature="auto", **more), two
        base, *others = best_times([fitting(m, split) for m in models], repeats)
        calls = [partial(model.predict_proba, split.X_train) for model in (one, two)]
        alone, together = best_times(calls, 10)
        ratios = [*(time / base for time in others), together / alone]
        rows.append([name, *(f"{ratio:.2f}" for ratio in ratios)])
    header = "SAMME.R", "Fitted temperature", "Two threads", "Two threads, predicting"
    publish("options", ["Work", *header], rows)


def file_size(letter):
    ours = fitting(SAMMEClassifier(random_state=0), letter)()
    peer = AdaBoostClassifier(ours.estimator_, n_estimators=100, random_state=0)
    peer.estimators_ = list(ours.estimators_)
    own, theirs = (len(pickle.dumps(model)) / 1e6 for model in (ours, peer))
    row = "Letter, defaults", f"{own:.1f}", f"{theirs:.1f}", f"{theirs / own:.1f}"
    publish("size", ["Model", "Ours, MB", "scikit-learn, MB", "Ratio"], [row])


def main():
    folders = arguments(__doc__, "data", "fashion")
    warnings.simplefilter("ignore", UserWarning)  # shallow trees that boost poorly
    letter, big = table(folders.data, "letter"), clusters(100_000, 40, 10)
    peers(letter, big, fashion_mnist(folders.fashion))
    options(letter, big)
    file_size(letter)


if __name__ == "__main__":
    main()
