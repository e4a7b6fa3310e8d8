"""Give each stage its temperature."""

from abc import ABC, abstractmethod
from math import log2

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Round
from samme._config.kinds import bounded
from samme._model.totals import FollowedRows
from samme._selection.scores import Scores, spread


class FixedTemperature:
    def __init__(self, temperature: float) -> None:
        self.temperature = bounded(temperature)

    def state(self) -> None: ...
    def restore(self, state: None) -> None: ...
    def __call__(self, done: Round) -> None: ...

    def at(self, stage: int) -> float:
        return self.temperature

    def stages(self, n_stages: int) -> NDArray:
        return np.full(n_stages, self.temperature)


class FittedTemperature(ABC):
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

    def __init__(self, unseen: FollowedRows) -> None:
        super().__init__()
        self.unseen = unseen

    def fit(self, stage: int) -> float:
        scores = Scores(self.unseen.totals, self.unseen.labels, self.unseen.weights)
        return scores.best_temperature(1 / (len(scores.weights) + 1), self.at(stage))


class PilotTemperature(FittedTemperature):
    """Stands to the spread of the training scores as the best one did in the pilot."""

    def __init__(self, calibration: list[NDArray], training: FollowedRows) -> None:
        super().__init__()
        (self.known_stages, self.ratios), self.training = calibration, training

    def fit(self, stage: int) -> float:
        ratio = np.exp(
            np.interp(np.log(stage), np.log(self.known_stages), np.log(self.ratios))
        )
        return float(ratio) * spread(self.training.totals, self.training.weights)
