"""Check that a fit may go on from the one before."""

import re
import zlib
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from samme._checkpoint import Checkpoint
from samme._dataset import Dataset
from samme._inputs import row_count, take_rows
from samme._learners.protocol import MAX_SEED
from samme._trees.settings import changed_parameters

# The others act on the finished ensemble, or only on when to stop.
FIXED = (
    "learning_rate",
    "smoothing",
    "subsample",
    "engine",
    "max_bins",
    "early_stopping",
    "random_state",
)
FIXED_IF_STOPPING = ("validation_fraction", "scoring", "class_weight")


class Earlier:
    """The fit that a warm start goes on from."""

    def __init__(self, booster: Any) -> None:
        self.checkpoint: Checkpoint = booster._checkpoint
        self.ensemble, self.origin = booster._model.ensemble, booster._origin
        self.salt = self.origin["salt"]
        n_members = len(self.ensemble.members)
        self.histories = [
            scores[: n_members + 1].tolist()
            for scores in (booster.train_score_, booster.validation_score_)
        ]
        changes = recipe(booster).items() ^ self.origin["recipe"].items()
        if changed := sorted({name for name, _ in changes}):
            raise _cannot_continue(f"{', '.join(changed)} changed")
        if booster.n_estimators < n_members:
            raise _cannot_continue(
                f"n_estimators={booster.n_estimators} is below the {n_members} members "
                "already fitted"
            )

    def check_data(self, origin: dict[str, Any]) -> None:
        if origin["fingerprint"] != self.origin["fingerprint"]:
            raise _cannot_continue("the data, labels, weights or fit parameters differ")


def origin(
    booster: Any, data: Dataset, parameters: Mapping[str, Any], salt: int
) -> dict[str, Any]:
    """What a later fit must share with this one to go on from it."""
    names = getattr(booster, "feature_names_in_", np.empty(0))
    tables = [data.classes.tolist(), names.tolist()]
    if data.categories is not None:
        tables.append(list(data.categories.by_column.items()))
    for part in filter(None, (data.train, data.validation)):
        tables += [part.positions, part.X, part.labels, part.weights]
    for name, value in sorted(parameters.items()):
        tables += [[name], value if row_count(value) else [_describe(value)]]
    return {
        "salt": salt,
        "recipe": recipe(booster),
        "fingerprint": fingerprint(*tables),
    }


def draw_salt(random_state: Any) -> int:
    """A seed for the choices made once per fit, which leaves the members' seeds as
    scikit-learn's AdaBoost would draw them.
    """
    random = check_random_state(random_state)
    before = random.get_state(legacy=False)
    salt = int(random.randint(MAX_SEED))
    random.set_state(before)
    return salt


def _cannot_continue(cause: str) -> ValueError:
    return ValueError(
        f"warm_start cannot go on from the last fit: {cause}. Undo that, or set "
        "warm_start=False to start again."
    )


def recipe(booster: Any) -> dict[str, str]:
    """The parameters that shaped the members so far, as text."""
    own = booster.get_params(deep=False)
    names = FIXED + (FIXED_IF_STOPPING if booster.early_stopping else ())
    values = {
        name: float(own[name]) if isinstance(own[name], Real) else own[name]
        for name in names
        if name in own
    }
    values["temperature"] = booster.temperature == "auto"
    values["estimator"] = base = booster.estimator
    if base is not None:
        is_tree = type(base) is DecisionTreeClassifier
        nested = changed_parameters(base) if is_tree else base.get_params()
        values |= {f"estimator__{name}": value for name, value in nested.items()}
    return {name: _describe(value) for name, value in values.items()}


def _describe(value: Any) -> str:
    if hasattr(value, "get_params"):  # its parameters are listed on their own
        return type(value).__name__
    if isinstance(value, np.generic):
        value = value.item()
    return re.sub(r" at 0x\w+", "", repr(value))


def fingerprint(*tables: Any) -> int:
    """A checksum of the values, whatever their layout or numeric type."""
    checksum = 0
    for table in tables:
        if sparse.issparse(table):
            table = table.tocsr()
            parts = fingerprint(table.data, table.indices, table.indptr)
            checksum = zlib.crc32(repr(parts).encode(), checksum)
            continue
        n_rows = row_count(table) or 0
        step = 1 + 2**18 // int(np.prod(getattr(table, "shape", ())[1:]) or 1)
        for start in range(0, n_rows, step):
            rows = take_rows(table, np.arange(start, min(start + step, n_rows)))
            checksum = zlib.crc32(_as_bytes(rows), checksum)
    return checksum


def _as_bytes(rows: Any) -> bytes:
    if not isinstance(rows, list):
        rows = np.asarray(rows)
        if rows.dtype.kind in "biuf":
            with np.errstate(over="ignore"):
                return rows.astype("<f4", copy=False).tobytes()
        rows = rows.tolist()
    return ascii(rows).encode()
