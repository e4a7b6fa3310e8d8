"""The saved form of a booster.

A model of native trees is saved as built-in values and arrays of fixed width, with no
object of ours or of scikit-learn's in it. The kernels trust their arrays, so all of it
is checked on the way back in.
"""

from copy import deepcopy
from dataclasses import asdict, fields

import numpy as np
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from samme._algorithm.loop import Member
from samme._algorithm.rules import RULES
from samme._data.schema import Schema
from samme._model.ensemble import Ensemble
from samme._model.linear import LinearMember
from samme._model.migration import MIGRATIONS, is_intact_before_format_5
from samme._model.model import Calibration, Model
from samme._model.native import NativeEnsemble
from samme._model.plain import checksum, from_plain, to_plain
from samme._model.requests import load_requests, save_requests
from samme._model.wrapped import WrappedEnsemble
from samme._trees.growing.settings import changed_parameters
from samme._trees.packing import checked, pack_trees, unpack_trees
from samme._types import Estimator, SavedState

FORMAT = 5
# With the parameters and their requests for metadata, these are all that a file holds.
FITTED = [
    *("n_features_in_", "feature_names_in_", "_model"),
    *("stop_reason_", "train_score_", "validation_score_"),
    *("_warm_start", "_sample_weight"),
    *("cv_results_", "skipped_candidates_"),  # of the CV estimators
    *("_n_rounds", "_members_take_arrays", "_decision_offset"),  # of compat
]
# It has a row for each of training's, and gives the labels away. Old files hold it.
UNSAVED = ["_out_of_fold"]
# Callbacks may hold any rows. But a search sends them along with each unfitted copy.
CALLBACKS = ["_skl_callbacks", "_parent_callback_ctx"]
TREES = {"tree": DecisionTreeClassifier, "extra_tree": ExtraTreeClassifier}
WRONG_CHECKSUM = "its checksum is wrong"
DAMAGE = ArithmeticError, AttributeError, LookupError, TypeError, ValueError


def save_state(attributes: SavedState, parameters: list[str]) -> SavedState:
    """Return what a file holds of an estimator with these attributes and parameters."""
    names = [*parameters, "_metadata_request", *FITTED]
    if "_model" not in attributes:
        names += CALLBACKS
    state = {name: attributes[name] for name in names if name in attributes}
    state["_format"] = FORMAT
    if "_sample_weight" in state and not state["warm_start"]:
        state["_sample_weight"] = None  # which gives the rows' labels away
        state["_warm_start"] = for_replay(state.get("_warm_start"))
    state["estimator"] = _save_estimator(state["estimator"])
    if "feature_names_in_" in state:
        state["feature_names_in_"] = state["feature_names_in_"].tolist()
    if "_model" in state:
        state["_model"] = _save_model(state["_model"])
    if "_metadata_request" in state:
        state["_metadata_request"] = save_requests(state["_metadata_request"])
    state = to_plain(state)
    return state | {"_checksum": checksum(state)}


def for_replay(start: SavedState | None) -> SavedState:
    """Return of a warm start's fields only those that replaying cannot rebuild."""
    if not start:
        return {}
    states = {"learner": [None, *start["states"]["learner"][1:]]}
    states |= {k: v for k, v in start["states"].items() if k == "early_stopping"}
    return start | {"fingerprint": None, "states": states}


def load_state(saved: SavedState, owner: str) -> SavedState:
    """Return the attributes of a saved estimator of any format, or raise if damaged.

    `owner` is the name of its class.
    """
    state = dict(saved)
    expected, version = state.pop("_checksum", None), state.get("_format")
    if isinstance(version, int) and version > FORMAT:
        raise ValueError(
            f"This model was saved in format {version}, by a newer version of samme "
            f"than this one, which reads up to format {FORMAT}. Upgrade samme."
        )
    try:
        _require(version in range(1, FORMAT + 1), "it has no known format version")
        if state["_format"] < 5:
            _require(is_intact_before_format_5(state, expected), WRONG_CHECKSUM)
        else:
            _require(checksum(state) == expected, WRONG_CHECKSUM)
            state = from_plain(state)
        state["estimator"] = _load_estimator(state["estimator"])
        if "feature_names_in_" in state:
            state["feature_names_in_"] = np.array(state["feature_names_in_"], object)
        for migrate in MIGRATIONS[state.pop("_format") - 1 :]:
            migrate(state)
        if requests := state.pop("_metadata_request", None):
            state["_metadata_request"] = load_requests(requests, owner)
        if "_model" in state:
            state["_model"] = _load_model(state["_model"])
    except DAMAGE as error:
        raise ValueError(
            f"This saved model is damaged: {error}. Load another copy, or fit it again."
        ) from error
    return state


def copied(model: Model, memo: dict[int, object]) -> Model:
    """Return a deep copy, by way of the saved form, since kernels cannot be copied."""
    return _load_model(deepcopy(_save_model(model), memo))


def _require(condition: object, problem: str) -> None:
    """Raise ValueError with this description of the damage, unless all is well."""
    if not condition:
        raise ValueError(problem)


def _save_estimator(estimator: Estimator | None) -> SavedState:
    """Return a base estimator for saving: a tree's parameters, or else the object.

    A pickled tree, even an unfitted one, belongs to one version of scikit-learn.
    """
    for key, kind in TREES.items():
        if type(estimator) is kind:
            saved: SavedState = {key: changed_parameters(estimator)}
            if request := getattr(estimator, "_metadata_request", None):
                saved["requests"] = save_requests(request)
            return saved
    return {"object": estimator}


def _load_estimator(saved: SavedState) -> Estimator:
    """Return the base estimator that `_save_estimator` was given."""
    if "object" in saved:
        return saved["object"]
    (key,) = saved.keys() - {"requests"}
    tree = TREES[key](**saved[key])
    if "requests" in saved:
        tree._metadata_request = load_requests(saved["requests"], type(tree).__name__)
    return tree


def _save_model(model: Model) -> SavedState:
    """Return the model's fields, with native trees packed into a few arrays."""
    ensemble, classes = model.ensemble, model.ensemble.classes
    fitted, weights, errors, seeds = zip(*ensemble.members, strict=True)
    rule = ensemble.rule
    saved = {
        "rule": rule.name,
        "rule_settings": asdict(rule),
        "classes": classes.tolist() if classes.dtype == object else classes,
        "base": _save_estimator(ensemble.base),
        "weights": np.array(weights, np.float64),
        "errors": np.array(errors, np.float64),
        "seeds": np.array(seeds, np.int64),
        "schema": model.schema.saved(),
        "temperatures": model.temperatures,
        "log_class_weights": model.log_class_weights,
    }
    if calibration := model.calibration:
        saved["scales"] = calibration.scales
        saved["intercepts"] = calibration.intercepts.ravel()
    if model.linear_members:
        saved["linear"] = [member.saved() for member in model.linear_members]
    if not isinstance(ensemble, NativeEnsemble):
        return saved | {"estimators": list(fitted)}
    return saved | {
        "trees": pack_trees(fitted),
        "n_features": ensemble.n_features,
        "total_weight": ensemble.total_weight,
    }


def _load_model(saved: SavedState) -> Model:
    """Return the model of these fields, or raise if they are unsafe to predict with."""
    classes = saved["classes"]
    classes = np.array(classes, object if isinstance(classes, list) else None)
    _require(saved["rule"] in RULES, "its rule is not one of this version's")
    rule_type = RULES[saved["rule"]]
    settings = saved["rule_settings"]
    rule = rule_type(**{f.name: settings[f.name] for f in fields(rule_type)})
    _require(classes.shape == (rule.n_classes,), "its classes are miscounted")
    _require(0 <= getattr(rule, "smoothing", 0) < 1, "its smoothing is out of range")

    ensemble: Ensemble
    base = _load_estimator(saved["base"])
    if "trees" in saved:
        n_features = int(saved["n_features"])
        fitted = unpack_trees(saved["trees"], n_features, len(classes))
        ensemble = NativeEnsemble(
            rule=rule,
            classes=classes,
            base=base,
            members=[],
            n_features=n_features,
            total_weight=saved["total_weight"],
        )
    else:
        fitted = saved["estimators"]
        ensemble = WrappedEnsemble(rule=rule, classes=classes, base=base, members=[])

    def numbers(name: str, length: int, dtype: type = np.float64) -> np.ndarray:
        """Return the saved array of this name, which must be finite and this long."""
        array = checked(saved, name, dtype, length)
        _require(length and np.isfinite(array).all(), f"{name} are not finite")
        return array

    n_members = len(fitted)
    weights = numbers("weights", n_members)
    temperatures = numbers("temperatures", n_members)
    _require(weights.min() > 0 and temperatures.min() > 0, "a scale is not positive")
    errors, seeds = numbers("errors", n_members), numbers("seeds", n_members, np.int64)
    ensemble.members += map(
        Member, fitted, weights.tolist(), errors.tolist(), seeds.tolist()
    )
    schema = Schema.load(saved["schema"], saved.get("n_features"))
    calibration = None
    if "scales" in saved or "intercepts" in saved:
        intercepts = numbers("intercepts", n_members * len(classes))
        scales = numbers("scales", n_members)
        _require(scales.min() > 0, "a scale is not positive")
        calibration = Calibration(scales, intercepts.reshape(n_members, -1))
    class_weights = numbers("log_class_weights", len(classes))
    return Model(
        ensemble=ensemble,
        schema=schema,
        temperatures=temperatures,
        log_class_weights=class_weights,
        calibration=calibration,
        linear_members=tuple(
            LinearMember.load(member, saved["n_features"], len(classes))
            for member in saved.get("linear", ())
        ),
    )
