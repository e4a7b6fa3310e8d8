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
from samme.compat._convert import convert, restore_old_samme_scores
from samme.compat._old_steps import (
    check_step,
    keep_calibration,
    release_of,
    renew_scorer,
    upgrade,
)

# By the first bytes of a compressed file.
DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x78": zlib.decompress,
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"\x5d\x00": lzma.decompress,
}

# The private classes that scikit-learn's scorers have had.
OLD_SCORERS = (
    "_passthrough_scorer",
    "_PassthroughScorer",
    "_PredictScorer",
    "_ProbaScorer",
    "_ThresholdScorer",
    "_Scorer",
    "_MultimetricScorer",
)


class OldAdaBoost:
    """Receives the pickled attributes of scikit-learn's AdaBoostClassifier.

    `load` then turns the object into one of ours, in place.
    """


class OldTree:
    """Receives the pickled state of a scikit-learn `tree_`.

    Today's class may refuse an old one's array of nodes, whose fields have changed.
    """

    def __init__(self, *_: object) -> None:
        """Ignore the arguments that the pickle has for scikit-learn's constructor."""
        self.state: dict[str, object] = {}

    def __setstate__(self, state: dict[str, object]) -> None:
        """Keep the old tree's pickled arrays of nodes and values, unchecked."""
        self.state = state

    def __getstate__(self) -> dict[str, object]:
        """Return the old tree's arrays of nodes and values, as a real tree would."""
        return self.state


class OldScorer:
    """Receives the pickled scorer of a parameter search, which is then made anew."""


# By the name of a class of scikit-learn's, the class that is unpickled in its place.
STAND_INS = {
    **dict.fromkeys(OLD_SCORERS, OldScorer),
    "AdaBoostClassifier": OldAdaBoost,
    "Tree": OldTree,
    "_RemainderColsList": UserList,  # in a ColumnTransformer of 1.5 and 1.6
}


class OldModelUnpickler(NumpyUnpickler):
    """Reads a joblib file or plain pickle, with stand-ins for classes that changed."""

    def __init__(self, name: str, data: bytes) -> None:
        """Prepare to read `data`, the whole and maybe compressed file called `name`."""
        for magic, decompress in DECOMPRESSORS.items():
            if data.startswith(magic):
                data = decompress(data)
        options = {}
        if "ensure_native_byte_order" in inspect.signature(NumpyUnpickler).parameters:
            options["ensure_native_byte_order"] = True  # required from joblib 1.5 on
        super().__init__(name, io.BytesIO(data), **options)

    def find_class(self, module: str, name: str) -> Callable:
        """Return the class or function that the pickle names, or our stand-in for it.

        If it cannot be imported, raise an ImportError that says which step needs it.
        """
        if module.startswith("sklearn.") and name in STAND_INS:
            return STAND_INS[name]
        try:
            return super().find_class(module, name)
        except (AttributeError, ImportError) as error:
            # An estimator has no attributes until all of them have been read.
            unfinished = [
                value
                for value in self.memo.values()
                if isinstance(value, BaseEstimator) and not vars(value)
            ]
            step = type(unfinished[-1]).__name__ if unfinished else "content"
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
    name, data = _read_file(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InconsistentVersionWarning)
            unpickler = OldModelUnpickler(name, data)
            loaded = unpickler.load()
    except Exception as error:
        raise ValueError(
            f"Cannot read {name}: {error!r}. It must be a whole pickle or joblib "
            "file, not compressed with lz4, whose classes can all be imported."
        ) from error

    # The memo has every object in the file, some of them twice.
    objects = list({id(value): value for value in unpickler.memo.values()}.values())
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
    members = [
        member for booster in boosters for member in getattr(booster, "estimators_", ())
    ]
    estimators = [value for value in objects if isinstance(value, BaseEstimator)]
    for estimator in estimators:
        upgrade(estimator)
    _require_trees(members, objects, version)

    for booster in boosters:
        new = convert(vars(booster))
        if release < (1, 3, 1) and new.__sklearn_is_fitted__():
            restore_old_samme_scores(new)
        # In place, so that whatever holds the old model now holds the new one.
        booster.__dict__ = dict(vars(new))
        booster.__class__ = AdaBoostClassifier
    for estimator in estimators:
        renew_scorer(estimator)
        keep_calibration(estimator, version)
    for estimator in estimators:
        check_step(estimator, version)
    return loaded


def _read_file(path: str | PathLike[str] | IO[bytes]) -> tuple[str, bytes]:
    """Return the name, for error messages, and the content of a path or open file."""
    if isinstance(path, str | PathLike):
        return Path(path).name, Path(path).read_bytes()
    if isinstance(path, io.TextIOBase):
        raise TypeError('This file is open for text. Open it with the mode "rb".')
    return Path(str(getattr(path, "name", "this file"))).name, path.read()


def _require_trees(
    members: list[Estimator], objects: list[object], version: str
) -> None:
    """Raise ValueError unless a file's AdaBoost members are trees, and its only ones.

    `members` are the boosted estimators, `objects` all that the file holds, and
    `version` that of the scikit-learn which saved it.
    """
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
