"""Bring the saved state of an earlier format up to the next."""

from typing import Any

from samme._data.columns import Categories
from samme._data.inference import categories_of
from samme._data.schema import Schema
from samme._data.values import plain

NEW_IN_FORMAT_2 = {
    "max_leaf_nodes": "auto",
    "max_depth": "auto",
    "min_samples_leaf": "auto",
    "max_features": "auto",
    "sample_size": "auto",
    "categorical_features": "from_dtype",
}
NEW_IN_FORMAT_3 = {"cv": "auto", "monotonic_cst": None, "interaction_cst": None}


def from_format_1(state: dict[str, Any]) -> None:
    if "algorithm" not in state:  # which only compat's has
        state |= NEW_IN_FORMAT_2 | state
    if "_model" not in state:
        return
    model = state["_model"]
    columns: Any = None
    if model["categories"] is not None:
        columns = {j: _categories(values) for j, values in model["categories"]}
    state["_model"] = model | {"schema": Schema(None, columns).saved()}
    if model["tempers_decision"]:
        state["_decision_offset"] = float(model["decision_offset"])
    if checkpoint := state.pop("_checkpoint", None):
        origin, n_scores = state.pop("_origin"), checkpoint["n_members"] + 1
        stream = [
            checkpoint[name] for name in ("random_key", "random_position", "idle")
        ]
        scores = state["train_score_"], state["validation_score_"]
        state["_sample_weight"] = checkpoint["weights"]
        state["_warm_start"] = {
            "seed": origin["salt"],
            "recipe": origin["recipe"],
            "fingerprint": None,  # so the rest is replayed
            "is_automatic": False,
            "sample_size": None,
            "calibration": None,
            "states": {
                "learner": [None, *stream],
                "early_stopping": [history[:n_scores] for history in scores],
            },
        }


def from_format_2(state: dict[str, Any]) -> None:
    if "algorithm" not in state:
        state |= NEW_IN_FORMAT_3 | state
    if start := state.get("_warm_start"):
        # Rows are now prepared otherwise, so the members are replayed on them.
        states = start["states"]
        states = {name: states[name] for name in states.keys() & {"early_stopping"}}
        states["learner"] = [None, *start["states"]["learner"][1:]]
        changes = {"fingerprint": None, "rung": None, "first_format": 2}
        state["_warm_start"] = start | changes | {"states": states}


def _categories(values: list) -> Categories:
    return categories_of(dict.fromkeys(map(plain, values), 2), order=values)
