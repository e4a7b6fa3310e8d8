"""Time fits and predictions beside scikit-learn's AdaBoost with the same trees."""

import warnings
from functools import partial
from itertools import islice
from timeit import timeit

from datasets import clusters, fashion_mnist, sparse_rows, table
from report import arguments, best_times, figures, fitting, publish, test_error
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier as Tree
from sklearn.tree import ExtraTreeClassifier

from samme import SAMMEClassifier

BIG = "100,000 x 40"
Ours = partial(SAMMEClassifier, temperature=1.0, n_jobs=1, random_state=0)


def against_sklearn(split, tree, peer_rounds=100, repeats=3, **options):
    """The two times, and the two test errors after the rounds that the peer ran."""
    ours = Ours(tree, **options)
    peer = AdaBoostClassifier(tree, n_estimators=peer_rounds, random_state=0)
    seconds, theirs = best_times([fitting(ours, split), fitting(peer, split)], repeats)
    assert (ours.n_estimators_, len(peer)) == (100, peer_rounds)
    scores = ours.staged_score(split.X_test, split.y_test)
    error = 100 * (1 - next(islice(scores, peer_rounds - 1, None)))
    return (
        seconds,
        theirs * 100 / peer_rounds,
        peer_rounds,
        error,
        test_error(peer, split),
    )


def predicting(letter, n_rows, in_a_row=1):
    tree = Tree(max_depth=6)
    models = Ours(tree), AdaBoostClassifier(tree, n_estimators=100, random_state=0)
    X = letter.X_test[:n_rows]
    calls = [partial(fitting(model, letter)().predict_proba, X) for model in models]
    bursts = [partial(timeit, call, number=in_a_row) for call in calls]
    times = [time / in_a_row for time in best_times(bursts, 30)]
    return *times, 100, *(test_error(model, letter) for model in models)


def peers(letter, big, fashion):
    results = {
        "Letter, stumps": against_sklearn(letter, Tree(max_depth=1), repeats=7),
        "Letter, stumps, with a temperature": against_sklearn(
            letter, Tree(max_depth=1), repeats=7, temperature="auto"
        ),
        "Letter, depth 6": against_sklearn(letter, Tree(max_depth=6)),
        "Letter, depth 6, with a temperature": against_sklearn(
            letter, Tree(max_depth=6), temperature="auto"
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
        "predict_proba, one row": predicting(letter, 1, in_a_row=20),
    }
    rows = [
        [
            name,
            figures(seconds),
            f"**{figures(peer / seconds)}**",
            n,
            f"{e:.1f}",
            f"{f:.1f}",
        ]
        for name, (seconds, peer, n, e, f) in results.items()
    ]
    errors = "samme's error, %", "scikit-learn's error, %"
    header = "Work", "samme, s", "Times as fast", "Rounds compared", *errors
    publish("speed", header, rows)


def main():
    folders = arguments(__doc__, "data", "fashion")
    warnings.simplefilter("ignore", UserWarning)  # shallow trees that boost poorly
    letter, big = table(folders.data, "letter"), clusters(100_000, 40, 10)
    peers(letter, big, fashion_mnist(folders.fashion))


if __name__ == "__main__":
    main()
