"""The scale and intercepts of each stage of the default tree, and when it restarts."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Round
from samme._model.model import Calibration
from samme._model.totals import FollowedRows
from samme._selection.calibration import Yardstick
from samme._selection.pilot import N_ROUNDS
from samme._selection.temperature import Calibrator
from samme._selection.trial import Trial
from samme._types import Floats

FIRST_RUN = 100  # rounds, after which boosting may start again
MEASURED_AT = 1, 5, N_ROUNDS  # rounds of the trial; then at each doubling
CLEAR_GAIN = 2  # standard errors


class Schedule(Calibrator):
    """Follows the first run. Later runs are like it, and the model is their average.

    A run's logits are (scores + offsets) / divisor. Summing the scores, the offsets and
    the divisors of several runs therefore gives a weighted mean of their logits.
    """

    def __init__(
        self,
        trial: Callable[[], Trial],
        speed_up: float,
        yardstick: Yardstick,
        followed: FollowedRows,
    ) -> None:
        """`trial` is called only for what an earlier fit has not measured."""
        self.trial, self.speed_up, self.followed = cache(trial), speed_up, followed
        self.yardstick = yardstick
        # The trial's calibrations, in order of its rounds.
        self.measured = np.empty((0, 1 + len(followed.ensemble.classes)))
        self.first_run: list[float] = []  # each stage's lean and spread in turn
        self.run_length, self.is_settled = FIRST_RUN, False

    def state(self) -> list:
        return [self.measured, [*self.first_run], self.run_length, self.is_settled]

    def restore(self, state: list) -> None:
        self.measured, (*self.first_run,), self.run_length, self.is_settled = state

    def __call__(self, done: Round) -> None:
        if done.number <= self.run_length:
            rows = self.followed
            self.first_run += self.yardstick.measure(rows.totals, rows.weights)

    def restarts(self) -> bool:
        """The run is made twice as long if the trial clearly gains by that."""
        if not self.is_settled:
            trial, n_rounds = self.trial(), round(self.run_length / self.speed_up)
            losses = [trial.losses(n) for n in (n_rounds, 2 * n_rounds)]
            gain, error = trial.testbed.held_out.gain(*losses)
            self.is_settled = not gain > CLEAR_GAIN * error
            self.run_length *= 1 if self.is_settled else 2
        return self.is_settled

    def calibration(self, stages: Sequence[int]) -> Calibration:
        n_runs, within = np.divmod(np.subtract(stages, 1), self.run_length)
        divisors, offsets = self._of_first_run(within + 1)
        if n_runs.any():
            divisor, offset = self._of_first_run(np.array([self.run_length]))
            divisors += n_runs * divisor
            offsets += n_runs[:, None] * offset
        return Calibration.of(divisors, offsets)

    def _of_first_run(self, stages: NDArray) -> tuple[Floats, Floats]:
        measures = np.reshape(self.first_run, (-1, 2))[stages - 1]
        return self.yardstick.carried(measures, self._logits(stages))

    def _logits(self, stages: NDArray) -> Floats:
        """The trial's calibrations. The first run asks no more rounds of it."""
        n_rounds = stages / self.speed_up
        n_doublings = np.floor(np.log2(n_rounds / N_ROUNDS)).clip(0)
        n_doublings[stages <= FIRST_RUN] = 0
        rounds = [
            *MEASURED_AT,
            *(N_ROUNDS * 2 ** (n + 1) for n in range(int(n_doublings.max()))),
        ]
        positions = np.interp(np.log(n_rounds), np.log(rounds), range(len(rounds)))
        positions = np.minimum(positions, len(MEASURED_AT) - 1 + n_doublings)
        lower, upper = positions.astype(int), np.ceil(positions).astype(int)
        for n in rounds[len(self.measured) : upper.max() + 1]:
            summary = self.trial().summary(n, self.yardstick)
            self.measured = np.vstack([self.measured, summary])
        below, above = self.measured[lower], self.measured[upper]
        return below + (positions - lower)[:, None] * (above - below)
