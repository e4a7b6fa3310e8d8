"""Say what was decided, and show a progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np
from tqdm import tqdm

from samme._algorithm.loop import Control, Round
from samme._config.bases import TREE_PARAMETERS
from samme._model.ensemble import Ensemble
from samme._model.model import Model
from samme._model.totals import TrainSample
from samme._selection.runs import RunSchedule
from samme._selection.search import Search


@contextmanager
def progress_bar(
    search: Search,
    schedule: RunSchedule,
    train_sample: TrainSample,
    model_at: Callable[[int], Model],
) -> Iterator[Control | None]:
    """Yield a control that moves a bar on with each round, or None unless verbose.

    Beside the bar stand the losses on `train_sample`, under the `model_at` that stage.
    """
    config, ensemble = search.problem.config, train_sample.ensemble
    if not config.verbose or sys.stderr is None:  # as under pythonw
        yield None
        return

    def advance(done: Round) -> None:
        """Move the bar on by this round."""
        if schedule.length and done.number == schedule.length + 1:
            _say(
                f"Held-out rows gain nothing from a run of over {done.number - 1} "
                "rounds, so boosting starts again, and the runs are averaged."
            )
        if bar.update():  # only then is it drawn
            show_losses()

    def show_losses() -> None:
        """Write the latest stage's losses beside the bar."""
        model, labels = model_at(len(ensemble.members)), train_sample.rows.labels
        log_p = model.log_probabilities(train_sample.totals)
        loss = -train_sample.weights @ log_p[np.arange(len(labels)), labels]
        bar.set_postfix_str(
            f"training log loss={loss:.4f}, training error={train_sample.error:.4f}, "
            f"member error={ensemble.members[-1].error:.4f}"
        )

    _say_what_was_chosen(search, ensemble)
    with tqdm(
        desc=ensemble.rule.name,
        total=config.n_estimators,
        initial=len(ensemble.members),
        unit="round",
    ) as bar:
        yield advance
        show_losses()
    if calibration := model_at(len(ensemble.members)).calibration:
        scale = calibration.scales[0]
        intercepts = np.array2string(
            calibration.intercepts[0], precision=2, threshold=9
        )
        _say(f"The scale is {scale:.3g}, and the intercepts {intercepts}")


def _say_what_was_chosen(search: Search, ensemble: Ensemble) -> None:
    """Print which rows the trials are judged on, and the tree that they chose."""
    had_a_choice = len(search.budget.candidates) > 1
    if had_a_choice or search.problem.config.is_calibrated:
        n_rows = len(search.judge.pool.held_out.labels)
        source = search.problem.rows.hint.source
        _say(f"Trials are judged on {n_rows:,} rows, held out as {source}.")
    if had_a_choice:
        settings = asdict(ensemble.rule)
        del settings["n_classes"]
        rule = ", ".join(f"{name}={value:g}" for name, value in settings.items())
        names = "splitter", *TREE_PARAMETERS, "min_weight_fraction_leaf"
        tree = ", ".join(f"{name}={getattr(ensemble.base, name)!r}" for name in names)
        _say(f"Boosting trees with {tree}, at {rule}")


def _say(line: str) -> None:
    """Print a line above any progress bar."""
    tqdm.write(line, file=sys.stderr)
