"""Boost in runs, each of which begins from the starting weights."""

from collections.abc import Sequence

from samme._algorithm.loop import Control, Learner, boost
from samme._model.ensemble import Ensemble
from samme._selection.temperature import Calibrator


def boost_in_runs(
    ensemble: Ensemble,
    learner: Learner,
    n_rounds: int,
    controls: Sequence[Control],
    calibrator: Calibrator,
) -> str:
    """A run ends only when the next member is asked for, so that nothing is decided by
    `n_rounds`.
    """
    members = ensemble.members
    while True:
        is_due = (
            0 < len(members) < n_rounds and not len(members) % calibrator.run_length
        )
        if is_due and calibrator.restarts():
            learner.restart()
        end = (len(members) // calibrator.run_length + 1) * calibrator.run_length
        reason = boost(members, ensemble.rule, learner, min(end, n_rounds), controls)
        if reason != "n_estimators" or len(members) >= n_rounds:
            return reason
