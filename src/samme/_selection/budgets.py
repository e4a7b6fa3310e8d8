"""What each kind of fit may spend on the procedure, which is the same for all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

from samme._config.config import Config
from samme._config.plans import Candidate
from samme._selection.presets import (
    FURTHER_PRESETS,
    MIX_SMOOTHING,
    PAPERS_CANDIDATE,
    PRESETS,
    USER_BASE_CANDIDATES,
)

RUN_LENGTH = 100  # rounds, which the presets' learning rates are meant for
FASTEST_RATE = 0.7  # past which a higher rate cannot make up for fewer rounds


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The candidates of a fit, and the limits on their trials."""

    candidates: Sequence[Candidate]
    trial_rounds: int
    most_rows: int  # that a trial trains on
    enough_rows: float  # held out, after which no more folds are taken
    # The rounds of the run that a trial stands for. With 0, a trial stands only for its
    # own rounds, and boosting never starts again.
    run_length: int = 0
    has_intercepts: bool = False  # or else the calibration is only a temperature
    mixes: bool = False  # or else the best candidate is kept alone
    n_runs: int = 0  # whose rounds a mix shares out; 0 for a whole run to each
    derives_columns: bool = False
    tries_linear: bool = False

    def speed_up(self, learning_rate: float, n_rounds: int) -> float:
        """Return the factor on a rate with which so many rounds go as far as a run."""
        wanted = (self.run_length or n_rounds) / n_rounds
        return min(wanted, max(FASTEST_RATE / learning_rate, 1))


def plain_budget(config: Config) -> Budget:
    """Return the budget of a plain estimator, whose trials must be quick."""
    if config.estimator is not None:  # only its temperature is sought
        return Budget(
            candidates=[PAPERS_CANDIDATE],
            trial_rounds=25,
            most_rows=5000,
            enough_rows=300,
        )
    return Budget(
        candidates=PRESETS[config.rule.name],
        trial_rounds=25,
        most_rows=15_000,
        enough_rows=1200,
        run_length=RUN_LENGTH,
        has_intercepts=True,
    )


def cv_budget(config: Config) -> Budget:
    """Return the budget of a CV estimator, which uses every fold and keeps a mix."""
    thorough = replace(
        plain_budget(config), most_rows=40_000, enough_rows=inf, mixes=True
    )
    if config.estimator is not None:
        return replace(
            thorough, candidates=USER_BASE_CANDIDATES, trial_rounds=config.n_estimators
        )
    presets = PRESETS[config.rule.name] + FURTHER_PRESETS
    return replace(
        thorough,
        candidates=[replace(preset, smoothing=MIX_SMOOTHING) for preset in presets],
        trial_rounds=min(config.n_estimators, 50),
        n_runs=4,
        derives_columns=True,
        tries_linear=config.linear_member,
    )
