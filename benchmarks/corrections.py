"""Switch off each correction of the race and the calibration in turn, on the survey."""

from contextlib import nullcontext
from math import inf
from unittest.mock import patch

from report import arguments, publish
from survey_tasks import WORST_COUNTED, evaluate, load, over_tasks

from samme import SAMMERClassifier

VIEWS = "shuffled", "listed", "apart"
N_SEEDS = 2
# The constant in `samme` that each one rests on, and the value that switches it off.
CORRECTIONS = {
    "dropping trees that are behind": ("_selection.race.CLEARLY_BEHIND", 1e9),
    "credit for deeper trees": ("_selection.race.DEPTH_CREDIT", 0),
    "the price of work": ("_selection.race.PRICE_OF_WORK", 0),
    "ties to the cheaper tree": ("_selection.race.TIE", 0),
    "one kind of row choosing": ("_selection.neighbours.LIKELY", inf),
    "single rows choosing": ("_selection.neighbours.TOO_LITTLE", -1e9),
    "blocks' further weight": ("_selection.neighbours.CAUTION", 0),
    "the least inflation": ("_selection.calibration.LEAST_INFLATION", 0),
    "inflation for overfit": ("_selection.calibration.INFLATION_PER_OVERFIT", 0),
    "the mean's part in the spread": ("_selection.calibration.MEAN_TAKEN_OUT", 1),
    "the prior on the scale": ("_selection.newton.SCALE_SHAPE", 1e-3),
    "the prior on the intercepts": ("_selection.newton.OFFSET_DEVIATION", 10),
    "new rows that copy old ones": ("_data.copies.MOST_NATURAL", 1e-9),
}


def of_task(task, views):
    """Return a record of each fit on this task, with nothing or one correction off."""
    X, y = load(task)
    records = []
    for name in "nothing", *CORRECTIONS:
        switch = nullcontext()
        if name in CORRECTIONS:
            constant, value = CORRECTIONS[name]
            switch = patch(f"samme.{constant}", value)
        with switch:
            for view in set(VIEWS) & set(views):
                for seed in range(N_SEEDS):
                    model = SAMMERClassifier(random_state=seed, n_jobs=1)
                    key = {"off": name, "task": task, "view": view}
                    records.append(key | evaluate(model, X, y, view))
    return records


def main():
    arguments(__doc__)
    results = over_tasks(of_task)
    results["loss"] = results["loss"].clip(upper=WORST_COUNTED)
    losses = results.pivot_table("loss", index=["view", "task"], columns="off")
    seconds = results.groupby("off")["seconds"].sum()
    rows = []
    for name in CORRECTIONS:
        rises = losses[name] - losses["nothing"]
        cells = [
            f"{rises[view].mean():+.2f} ± {rises[view].sem():.2f}" for view in VIEWS
        ]
        rows.append([name, *cells, f"{seconds[name] / seconds['nothing']:.2f}"])
    publish("corrections", ["Switched off", *VIEWS, "Time"], rows)


if __name__ == "__main__":
    main()
