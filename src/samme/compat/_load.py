"""Open files of AdaBoost models that earlier versions of scikit-learn saved."""

import bz2
import gzip
import inspect
import io
import lzma
import warnings
import zlib
from collections import UserList
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import IO, Any

from joblib.numpy_pickle import NumpyUnpickler
from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning

from samme._trees.sklearn_bridge import is_convertible
from samme._types import Estimator
from samme.compat._adaboost import AdaBoostClassifier
from samme.compat._convert import convert, score_votes_as_shares
from samme.compat._old_steps import (
    check_step,
    keep_calibration,
    release_of,
    renew_scorer,
    upgrade,
)

DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x78": zlib.decompress,
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"\x5d\x00": lzma.decompress,
}


OLD_SCORERS = (
    "_passthrough_scorer _PassthroughScorer _PredictScorer _ProbaScorer "
    "_ThresholdScorer _Scorer _MultimetricScorer"
)


class OldAdaBoost:
    """Takes the attributes of scikit-learn's, and then becomes one of ours."""


class OldTree:
    """Takes the node arrays, whose record today's trees may refuse."""

    def __init__(self, *_: object) -> None:
        self.state: dict[str, Any] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.state = state

    def __getstate__(self) -> dict[str, Any]:
        return self.state


class OldScorer:
    """Takes the place of a search's scorer, which is then made anew."""


STAND_INS = {
    **dict.fromkeys(OLD_SCORERS.split(), OldScorer),
    "AdaBoostClassifier": OldAdaBoost,
    "Tree": OldTree,
    "_RemainderColsList": UserList,  # in a ColumnTransformer of 1.5 and 1.6
}


class Reader(NumpyUnpickler):
    """Reads joblib's files, of which plain pickles are a special case."""

    def __init__(self, name: str, data: bytes) -> None:
        for magic, decompress in DECOMPRESSORS.items():
            if data.startswith(magic):
                data = decompress(data)
        options = {"ensure_native_byte_order": True}  # required from joblib 1.5 on
        taken = inspect.signature(NumpyUnpickler).parameters
        options = {name: value for name, value in options.items() if name in taken}
        super().__init__(name, io.BytesIO(data), **options)

    def find_class(self, module: str, name: str) -> Callable:
        if module.startswith("sklearn.") and name in STAND_INS:
            return STAND_INS[name]
        try:
            return super().find_class(module, name)
        except (AttributeError, ImportError) as error:
            steps = [v for v in self.memo.values() if isinstance(v, BaseEstimator)]
            # The innermost whose attributes are still being read.
            *_, step = "content", *(type(s).__name__ for s in steps if not vars(s))
            raise ImportError(
                f"its {step} needs {module}.{name}, which is not installed or no "
                "longer exists"
            ) from error


def load(path: str | PathLike[str] | IO[bytes]) -> Any:
    """Open a pickle or joblib file that holds scikit-learn's ``AdaBoostClassifier``.

    Return what the file holds, such as the model or a Pipeline that ends in it, with an
    :class:`AdaBoostClassifier` of ours that gives the old predictions in its place. The
    members must be trees, and the file from scikit-learn 1.0 or later. `path` may also
    be a file that is open for reading bytes.

    Opening a pickle runs any code that is in it. Open only files that you trust.
    """
    if isinstance(path, str | PathLike):
        name, data = Path(path).name, Path(path).read_bytes()
    elif isinstance(path, io.TextIOBase):
        raise TypeError('This file is open for text. Open it with the mode "rb".')
    else:
        name, data = Path(str(getattr(path, "name", "this file"))).name, path.read()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InconsistentVersionWarning)
            reader = Reader(name, data)
            loaded = reader.load()
    except Exception as error:
        raise ValueError(
            f"Cannot read {name}: {error!r}. It must be a whole pickle or joblib "
            "file, not compressed with lz4, whose classes can all be imported."
        ) from error

    objects = list({id(value): value for value in reader.memo.values()}.values())
    boosters = [value for value in objects if isinstance(value, OldAdaBoost)]
    if not boosters:
        raise ValueError(
            f"{name} holds no AdaBoostClassifier of scikit-learn's, which is all "
            "that this function converts. Open it with joblib.load."
        )
    version = getattr(boosters[0], "_sklearn_version", "0")
    release = release_of(version)
    if release < (1, 0):
        raise ValueError(
            f"{name} is from scikit-learn {version}, and only 1.0 and later can "
            "be converted. Fit the model again."
        )
    members = [m for booster in boosters for m in getattr(booster, "estimators_", ())]
    estimators = [value for value in objects if isinstance(value, BaseEstimator)]
    for estimator in estimators:
        upgrade(estimator)
    _require_trees(members, objects, version)

    for booster in boosters:
        new = convert(vars(booster))
        if release < (1, 3, 1) and new.__sklearn_is_fitted__():
            score_votes_as_shares(new)
        booster.__dict__, booster.__class__ = dict(vars(new)), AdaBoostClassifier
    for estimator in estimators:
        renew_scorer(estimator)
        keep_calibration(estimator, version)
    for estimator in estimators:
        check_step(estimator, version)
    return loaded


def _require_trees(
    members: list[Estimator], objects: list[object], version: str
) -> None:
    remedy = f"Fit it again, or use it with scikit-learn {version}."
    for member in members:
        if not is_convertible(member):
            raise ValueError(
                f"This model boosts {type(member).__name__}, and only plain decision "
                f"trees can be converted. {remedy}"
            )
    converted = {id(member.tree_) for member in members}
    if any(
        isinstance(value, OldTree) and id(value) not in converted for value in objects
    ):
        raise ValueError(
            "This file has fitted trees outside its AdaBoostClassifier, which cannot "
            f"be converted. {remedy}"
        )
