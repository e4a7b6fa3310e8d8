"""Bring the saved state of an earlier format up to the next."""

from typing import Any


def from_format_1(state: dict[str, Any]) -> None:
    if state.get("_model", {}).get("tempers_decision"):
        state["_decision_offset"] = float(state["_model"]["decision_offset"])
    if checkpoint := state.pop("_checkpoint", None):
        origin, n_scores = state.pop("_origin"), checkpoint["n_members"] + 1
        learner = ("weights", "random_key", "random_position", "idle")
        scores = state["train_score_"], state["validation_score_"]
        state["_warm_start"] = {
            "seed": origin["salt"],
            "recipe": origin["recipe"],
            "fingerprint": None,  # so the rest is replayed
            "states": {
                "learner": [checkpoint[name] for name in learner],
                "early_stopping": [history[:n_scores] for history in scores],
            },
        }
