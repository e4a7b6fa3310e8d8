"""Bring the saved state of an earlier format up to the next."""

import zlib
from dataclasses import asdict

import numpy as np

from samme._data.inference import categories_of
from samme._data.values import plain
from samme._data.zones import Zone
from samme._model.requests import save_requests
from samme._types import SavedState

NEW_IN_FORMAT_2 = {
    "max_leaf_nodes": "auto",
    "max_depth": "auto",
    "min_samples_leaf": "auto",
    "max_features": "auto",
    "sample_size": "auto",
    "categorical_features": "from_dtype",
}
NEW_IN_FORMAT_3 = {"cv": "auto", "monotonic_cst": None, "interaction_cst": None}


def from_format_1(state: SavedState) -> None:
    """Change a state to format 2, which has a schema and more parameters."""
    if "algorithm" not in state:  # which only compat's has
        state |= NEW_IN_FORMAT_2 | state
    if "_model" not in state:
        return
    model = state["_model"]
    columns = None
    if model["categories"] is not None:
        columns = [_categories(*pair) for pair in model["categories"]]
    state["_model"] = model | {"schema": {"names": None, "columns": columns}}
    if model["tempers_decision"]:
        state["_decision_offset"] = float(model["decision_offset"])
    if checkpoint := state.pop("_checkpoint", None):
        origin = state.pop("_origin")
        stream = [
            checkpoint[name] for name in ("random_key", "random_position", "idle")
        ]
        state["_sample_weight"] = checkpoint["weights"]
        state["_warm_start"] = {
            "seed": origin["salt"],
            "recipe": origin["recipe"],
            "states": {"learner": [None, *stream]},
        }


def from_format_2(state: SavedState) -> None:
    """Change a state to format 3, which has `cv` and the constraints."""
    if "algorithm" not in state:
        state |= NEW_IN_FORMAT_3 | state


def from_format_3(state: SavedState) -> None:
    """Change a state to format 4, which has zones and several encodings a category."""
    if "_model" not in state:
        return
    schema = dict(state["_model"]["schema"])
    state["_model"] = state["_model"] | {"schema": schema}
    if schema["columns"]:
        schema["columns"] = [*map(_in_format_4, schema["columns"])]
    schema["zones"] = [[*map(np.array, Zone())] for _ in schema.get("derived", ())]
    if "cv_results_" in state:
        state["skipped_candidates_"] = []
    start = state.pop("_warm_start", None)
    # Members can be replayed only on the rows that they had: as given, and all of them.
    if start and state["estimator"] is not None and not state["early_stopping"]:
        states = {"learner": [None, *start["states"]["learner"][1:]]}
        kept = {"seed": start["seed"], "recipe": start["recipe"], "states": states}
        state["_warm_start"] = kept | {"fingerprint": None, "choice": 0}


def from_format_4(state: SavedState) -> None:
    """Change a state to format 5, which has plain requests and no stray text."""
    if "_metadata_request" in state:
        state["_metadata_request"] = save_requests(state["_metadata_request"])
    if "_model" in state:
        schema = dict(state["_model"]["schema"])
        state["_model"] = state["_model"] | {"schema": schema}
        if schema["columns"]:
            schema["columns"] = [*map(_in_format_5, schema["columns"])]


MIGRATIONS = from_format_1, from_format_2, from_format_3, from_format_4


def is_intact_before_format_5(state: SavedState, expected: int | None) -> bool:
    """Tell whether a state has the checksum of its time, which covered some values."""
    if "_model" not in state:
        return expected is None
    covered = ["_model", "_warm_start", "_sample_weight"]
    if state["_format"] == 1:
        covered = ["_model", "_checkpoint"]
    return _checksum_of_values([state.get(name) for name in covered]) == expected


def _checksum_of_values(value: object, so_far: int = 0) -> int:
    """Return the CRC-32 of nested values, not their keys, going on from `so_far`."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            so_far = _checksum_of_values(item, so_far)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        little_endian = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
        so_far = zlib.crc32(little_endian.reshape(-1).view(np.uint8).data, so_far)
    elif isinstance(value, int | float | str):
        so_far = zlib.crc32(ascii(str(value)).encode(), so_far)
    return so_far


def _categories(position: int, values: list) -> SavedState:
    """Return the schema's entry for format 1's list of one column's categories."""
    column = categories_of(dict.fromkeys(map(plain, values), 2), order=values)
    return {"position": position, **asdict(column)}


def _in_format_4(column: SavedState) -> SavedState:
    """Return one column of a schema of format 3 as format 4 has it."""
    column = dict(column)
    # The trees saw a category as one number from the labels, or else as its code.
    if (numbers := column.pop("places", None)) is not None:
        column |= {"encodings": numbers[None], "shows_code": False}
    return column


def _in_format_5(column: SavedState) -> SavedState:
    """Return one column of a schema of format 4 as format 5 has it."""
    column = dict(column)
    if "missing" in column:  # the stray text of training, or its checksums
        # Its share was not kept. With this one, a batch that is mostly text warns.
        column["stray_share"] = 0.25 if column.pop("missing") else 0.0
    return column
