"""Give each stage its temperature."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import log2

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Round
from samme._config.kinds import bounded
from samme._data.dataset import Part
from samme._model.model import Calibration
from samme._model.totals import FollowedRows
from samme._selection.scores import Scores
from samme._types import Floats


class Calibrator:
    """A control that says how the sum of the votes becomes probabilities."""

    run_length = sys.maxsize  # rounds, after which `restarts` is asked

    def state(self) -> list:
        return []

    def restore(self, state: list) -> None: ...
    def __call__(self, done: Round) -> None: ...

    def restarts(self) -> bool:
        return False

    def at(self, stage: int) -> float:
        """The temperature."""
        return 1.0

    def stages(self, n_stages: int) -> NDArray:
        return np.array([self.at(stage + 1) for stage in range(n_stages)])

    def calibration(self, stages: Sequence[int]) -> Calibration | None:
        return None


class FixedTemperature(Calibrator):
    def __init__(self, temperature: float) -> None:
        self.temperature = bounded(temperature)

    def at(self, stage: int) -> float:
        return self.temperature


class FittedTemperature(Calibrator, ABC):
    """Fitted at rounds 1, 2, 4, 8, ... and at the last."""

    def __init__(self) -> None:
        self.temperatures = np.empty(0)

    @abstractmethod
    def fit(self, stage: int) -> float: ...

    def state(self) -> list:
        return [self.temperatures]

    def restore(self, state: list) -> None:
        (self.temperatures,) = state

    def __call__(self, done: Round) -> None:
        if done.number.bit_count() == 1:
            self.temperatures = np.append(self.temperatures, self.fit(done.number))

    def at(self, stage: int) -> float:
        """Carry on the growth between the last two fits up to this stage."""
        fitted = self.temperatures[: stage.bit_length()]
        if len(fitted) < 2:
            return float(fitted[0]) if len(fitted) else 1.0
        power = min(max(log2(fitted[-1] / fitted[-2]), 0), 1)
        return float(fitted[-1] * (stage / 2 ** (len(fitted) - 1)) ** power)

    def stages(self, n_stages: int) -> NDArray:
        earlier = [self.at(stage) for stage in range(1, n_stages)]
        is_fitted = n_stages.bit_count() == 1
        return np.array([*earlier, (self.at if is_fitted else self.fit)(n_stages)])


class HeldOutTemperature(FittedTemperature):
    """The best one for rows that boosting has not seen."""

    def __init__(
        self, totals: Callable[[int], Floats], unseen: Sequence[Part], n_rows: float = 0
    ) -> None:
        """`totals` gives those of a stage. The parts stand for `n_rows` rows."""
        super().__init__()
        self.totals = totals
        self.labels = np.concatenate([part.labels for part in unseen])
        self.weights = np.concatenate([part.weights for part in unseen])
        self.softening = 1 / ((n_rows or len(self.labels)) + 1)

    def fit(self, stage: int) -> float:
        scores = Scores(self.totals(stage), self.labels, self.weights)
        return scores.best_temperature(self.softening, self.at(stage))


class Format2Temperature(FittedTemperature):
    """For a default tree that goes on from format 2. Its temperature stands to the
    spread of the training scores as the best one did in its pilot.
    """

    def __init__(self, calibration: list[NDArray], training: FollowedRows) -> None:
        super().__init__()
        (self.known_stages, self.ratios), self.training = calibration, training

    def fit(self, stage: int) -> float:
        ratio = np.exp(
            np.interp(np.log(stage), np.log(self.known_stages), np.log(self.ratios))
        )
        variance = self.training.weights @ self.training.totals.var(axis=1)
        return float(ratio) * (float(variance) ** 0.5 or 1.0)
