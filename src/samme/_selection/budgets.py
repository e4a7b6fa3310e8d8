"""What each kind of fit may spend. The procedure is the same for all."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from samme._config.bases import Candidate, DefaultTree, OwnBase
from samme._config.config import Config

RUN = 100  # rounds, which the rates of the default tree are meant for
FASTEST = 0.7  # rate, past which fewer rounds cannot stand for more

# The three rungs, from the cheapest, which suits noisy labels, to the deepest. They
# were chosen by validation within training rows, as benchmarks/ladder.py does it, and
# on hundreds of real tables. Many of those hinge on one column, so the larger trees see
# every column.
RUNGS = {
    "SAMME": [
        Candidate(0.15, "best", 0.2, 10, 0.5, 0.5),
        Candidate(0.2, "best", 4.5, 4, 1.0, 0.8),
        Candidate(0.5, "random", None, 1, 1.0, 3.0),
    ],
    "SAMME.R": [
        Candidate(0.12, "best", 0.4, 4, 0.4, 0.3, smoothing=0.7),
        Candidate(0.12, "best", 4, 4, 1.0, 0.7, smoothing=0.6),
        Candidate(0.3, "random", None, 1, 1.0, 2.0),
    ],
}
# What the CV estimators try besides: they seldom win alone, but add to a mix.
FURTHER_RUNGS = [
    Candidate(0.3, "random", 0.1, 5, 0.7, 0.5),
    Candidate(0.3, "best", 0.05, 30, 0.4, 0.5),
    Candidate(0.1, "best", 1, 5, 0.5, 0.5),
]
MIX_SMOOTHING = 0.4  # the members of a model share one rule


class Budget(NamedTuple):
    candidates: Sequence[Candidate]
    n_rounds: int  # of a trial
    most_rows: int  # that a trial trains on
    enough_rows: float  # held out, after which no more folds are taken
    mixes: bool = False  # or else the best candidate is kept alone
    n_runs: int = 0  # whose rounds a mix shares out; 0 for a whole run to each
    run_length: int = 0  # that a trial stands for; 0 for its own, and no restart
    has_intercepts: bool = False
    derives: bool = False

    def speed_up(self, rate: float, n_rounds: int) -> float:
        """The factor on a rate with which so many rounds go as far as a run does."""
        return min((self.run_length or n_rounds) / n_rounds, max(FASTEST / rate, 1))


def budget_for(config: Config, is_cv: bool = False) -> Budget:
    n, rule = config.n_estimators, config.rule.name
    own = Budget([Candidate(1.0)], 25, 5000, 300)
    default = Budget(RUNGS[rule], 25, 15_000, 1200, run_length=RUN, has_intercepts=True)
    thorough: dict = {"most_rows": 40_000, "enough_rows": inf, "mixes": True}
    many = [r._replace(smoothing=MIX_SMOOTHING) for r in RUNGS[rule] + FURTHER_RUNGS]
    return {
        (OwnBase, False): own,
        (DefaultTree, False): default,
        (OwnBase, True): own._replace(
            candidates=[*map(Candidate, (0.3, 1.0, 0.1))], n_rounds=n, **thorough
        ),
        (DefaultTree, True): default._replace(
            candidates=many, n_rounds=min(n, 50), n_runs=4, derives=True, **thorough
        ),
    }[type(config.base), is_cv]
