"""The round loop, for every rule and every learner."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import FitFailedWarning

from samme._coding import log_loss_factor
from samme._ensemble import Ensemble, Member
from samme._learners.protocol import Fit, Learner, RefusedSample
from samme._rules import ROUNDING, chance_error, loss_factors, normalised
from samme._trees.table import Table


@dataclass
class Progress:
    """All that one round hands to the next."""

    ensemble: Ensemble
    weights: NDArray
    random: np.random.RandomState
    idle: int = 0  # members in a row that left the weights as they were


class Round(NamedTuple):
    number: int
    member: Member
    fit: Fit
    votes: Table


# Called after each round. It may return a reason to stop.
Control = Callable[[Round], str | None]


def boost(
    progress: Progress, learner: Learner, n_rounds: int, controls: Sequence[Control]
) -> str:
    """Add members until there are `n_rounds`, and return the reason for stopping."""
    members, rule = progress.ensemble.members, progress.ensemble.rule
    while progress.idle <= learner.retries:
        if len(members) >= n_rounds:
            return "n_estimators"
        progress.idle += 1
        try:
            fit = learner.fit(progress.weights, progress.random)
        except RefusedSample as refusal:
            warnings.warn(str(refusal), FitFailedWarning, stacklevel=4)
            continue
        error = fit.error(progress.weights)
        alpha = rule.member_weight(error, (m.weight for m in members), learner.n_rows)
        if alpha is None:
            continue
        members.append(Member(fit.fitted, alpha, error, fit.seed))
        votes = rule.votes(fit.shares, alpha)

        own_scores = votes.centred_at(fit.group_rows, fit.group_labels, rule.n_classes)
        exponents = log_loss_factor(own_scores, rule.n_classes)
        if np.ptp(exponents) > ROUNDING * alpha:
            weights = fit.scaled(progress.weights, loss_factors(exponents))
            progress.weights = normalised(weights, learner.counts)
            progress.idle = 0

        for control in controls:
            if reason := control(Round(len(members), members[-1], fit, votes)):
                return reason

    if not members:
        raise ValueError(
            f"The base estimator is no better than chance: its weighted error is "
            f"{error:.4g}, and SAMME needs less than 1 - 1/K = "
            f"{chance_error(rule.n_classes):.4g}. Use a stronger estimator, such as a "
            "deeper tree, or features that say more about the class."
        )
    return "perfect_fit" if members[-1].error == 0 else "no_progress"
