"""What monotone and interaction constraints cost on credit, beside LightGBM."""

import numpy as np
from compare import measure
from report import arguments, publish
from rivals import OURS
from suites import load

SEEDS = range(10)
# Of the chance that a loan is good.
FIVE = {"Income": 1, "Assets": 1, "Seniority": 1, "Debt": -1, "Amount": -1}
CASES = {
    "none": ({}, False),
    "five directions": (FIVE, False),
    "no interactions": ({}, True),
    "five directions, no interactions": (FIVE, True),
}


def options(name, columns, directions, is_additive):
    signs = [directions.get(column, 0) for column in columns]
    sets = [[j] for j in range(len(columns))] if is_additive else None
    if name in OURS:
        return {"monotonic_cst": signs, "interaction_cst": sets}
    return {"monotone_constraints": signs, "interaction_constraints": sets}


def main():
    split = load("credit", arguments(__doc__, "folder").folder)
    names, columns = [*OURS, "LightGBM"], split.X_train.columns
    runs = [
        measure(name, split, seed, **options(name, columns, *case))
        for seed in SEEDS
        for case in CASES.values()
        for name in names
    ]
    losses, seconds = (
        np.reshape([run[key] for run in runs], (len(SEEDS), len(CASES), -1)).mean(0)
        for key in ("loss", "seconds")
    )
    rows = [
        [case, *map("{:.3f} (time {:.1f})".format, loss, ratio)]
        for case, loss, ratio in zip(CASES, losses, seconds / seconds[0], strict=True)
    ]
    publish("constraints", ["Constraints", *names], rows)


if __name__ == "__main__":
    main()
