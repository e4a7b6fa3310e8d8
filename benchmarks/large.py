"""The defaults beside LightGBM's: time, size and error, and what threads gain."""

import pickle
import time
from contextlib import suppress
from functools import partial
from unittest.mock import patch

import numpy as np
from datasets import large, table
from report import arguments, best_times, fitting, publish, test_error
from rivals import lightgbm
from sklearn.base import clone

from samme import SAMMEClassifier, SAMMERClassifier
from samme._selection.procedure import Choice

MOST_ROUNDS = 500  # that either side gets to reach the other's error


class Reached(Exception):
    pass


def peer_reaches(error, split):
    """Its clock includes scoring the test rows after each round."""

    def check(state):
        if 100 * state.evaluation_result_list[0][2] <= error:
            raise Reached(state.iteration + 1)

    metric = "binary_error" if split.y_train.max() == 1 else "multi_error"
    model, start = (
        lightgbm(n_estimators=MOST_ROUNDS, metric=metric),
        time.perf_counter(),
    )
    try:
        tested = {"eval_X": split.X_test, "eval_y": split.y_test}
        model.fit(split.X_train, split.y_train, callbacks=[check], **tested)
    except Reached as rounds:
        return f"{time.perf_counter() - start:.1f} ({rounds})"
    return f"not in {time.perf_counter() - start:.0f} ({MOST_ROUNDS})"


def we_reach(error, model, split):
    scores = np.fromiter(model.staged_score(split.X_test, split.y_test), float)
    with suppress(IndexError):
        rounds = int(np.flatnonzero(100 * (1 - scores) <= error)[0]) + 1
        shorter = clone(model).set_params(n_estimators=rounds)
        return f"{best_times([fitting(shorter, split)], 2)[0]:.2f} ({rounds})"
    return "not in 100 rounds"


def timed(owner, name, spent):
    """Patch a function so that the time of each call is added to a list."""
    function = getattr(owner, name)

    def wrapper(*arguments, **options):
        start = time.perf_counter()
        result = function(*arguments, **options)
        spent.append(time.perf_counter() - start)
        return result

    return patch.object(owner, name, wrapper)


def share(owner, name, call):
    spent = []
    with timed(owner, name, spent):
        (whole,) = best_times([call], 1)
    return sum(spent) / whole


def measure(ours, split, repeats):
    peer, two = lightgbm(), clone(ours).set_params(n_jobs=2)
    fits = [fitting(model, split) for model in (ours, peer, two)]
    own, theirs, threaded = best_times(fits, repeats)
    calls = [partial(m.predict_proba, split.X_test) for m in (ours, peer, two)]
    predicting = best_times(calls, 5)
    errors = [test_error(model, split) for model in (ours, peer)]
    sizes = [len(pickle.dumps(model)) / 1e6 for model in (ours, peer)]
    trials = share(Choice, "__init__", fits[0])
    return {
        "large": [
            f"{own:.2f} / {theirs:.2f}",
            f"**{theirs / own:.1f}**",
            f"{predicting[1] / predicting[0]:.1f}",
            "{:.2f} / {:.2f}".format(*errors),
            "{:.1f} / {:.1f}".format(*sizes),
        ],
        "reach": [we_reach(errors[1], ours, split), peer_reaches(errors[0], split)],
        "threads": [
            f"{own / threaded:.2f}",
            f"{predicting[0] / predicting[2]:.2f}",
            f"{100 * trials / (1 - trials):.0f}",
        ],
    }


def main():
    letter = table(arguments(__doc__, "data").data, "letter")
    real = partial(SAMMERClassifier, random_state=0)
    results = {
        "Letter": measure(SAMMEClassifier(random_state=0), letter, 5),
        "100,000 rows, 2 classes": measure(real(), large(100_000, 2), 3),
        "100,000 rows, 10 classes": measure(real(), large(100_000, 10), 2),
        "500,000 rows, 3 classes": measure(real(), large(500_000, 3), 2),
    }
    for name, header in {
        "large": ["Fit, s", "Times faster", "Predicting", "Error, %", "Pickle, MB"],
        "reach": ["We reach LightGBM's error in, s", "LightGBM reaches ours in, s"],
        "threads": ["Fit", "Predicting", "The trials add, %"],
    }.items():
        publish(name, ["Data", *header], [[k, *v[name]] for k, v in results.items()])


if __name__ == "__main__":
    main()
