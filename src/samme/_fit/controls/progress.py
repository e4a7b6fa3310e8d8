"""Say what was decided, and show a progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial

import numpy as np
from tqdm import tqdm

from samme._algorithm.loop import Control, Round
from samme._config.bases import TREE_PARAMETERS
from samme._model.model import Model
from samme._model.totals import FollowedRows
from samme._selection.procedure import Choice


@contextmanager
def progress_bar(
    choice: Choice, training: FollowedRows, model_at: Callable[[int], Model]
) -> Iterator[Control | None]:
    def advance(done: Round) -> None:
        if done.number == choice.runs.length + 1 > 1:
            say(
                f"Held-out rows gain nothing from a run of over {done.number - 1} "
                "rounds, so boosting starts again, and the runs are averaged."
            )
        if bar.update():  # only then is it drawn
            show_losses()

    def show_losses() -> None:
        members, rows = ensemble.members, np.arange(len(training.labels))
        log_p = model_at(len(members)).log_probabilities(training.totals)
        loss = -training.weights @ log_p[rows, training.labels]
        bar.set_postfix_str(
            f"training log loss={loss:.4f}, training error={training.error:.4f}, "
            f"member error={members[-1].error:.4f}"
        )

    config, ensemble = choice.problem.config, training.ensemble
    if not config.verbose or sys.stderr is None:  # as under pythonw
        yield None
        return
    say = partial(tqdm.write, file=sys.stderr)
    if len(choice.budget.candidates) > 1 or choice.is_calibrated:
        n_rows, source = len(choice.trials.held_out.labels), choice.problem.hint.source
        say(f"Trials are judged on {n_rows:,} rows, held out as {source}.")
    if len(choice.budget.candidates) > 1:
        rule = asdict(ensemble.rule)
        chosen = ", ".join(f"{name}={rule[name]:g}" for name in list(rule)[1:])
        names = "splitter", *TREE_PARAMETERS, "min_weight_fraction_leaf"
        tree = ", ".join(f"{name}={getattr(ensemble.base, name)!r}" for name in names)
        say(f"Boosting trees with {tree}, at {chosen}")
    name, n_done = ensemble.rule.name, len(ensemble.members)
    with tqdm(
        desc=name, total=config.n_estimators, initial=n_done, unit="round"
    ) as bar:
        yield advance
        show_losses()
    if calibration := model_at(len(ensemble.members)).calibration:
        intercepts = np.array2string(
            calibration.intercepts[0], precision=2, threshold=9
        )
        say(
            f"The scale is {calibration.scales[0]:.3g}, and the intercepts {intercepts}"
        )
