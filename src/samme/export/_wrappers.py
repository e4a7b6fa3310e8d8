"""The ONNX operators of scikit-learn's thresholds and calibrations around boosters."""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.utils.validation import check_is_fitted

from samme._algorithm.rules import EPSILON
from samme._base import AdditiveClassifier
from samme._boosters import model_of
from samme._types import Estimator
from samme._unwrapping import THRESHOLD_CLASSIFIERS, unwrap, unwrap_once
from samme.compat._old_steps import OnlyScores, calibrates_probabilities
from samme.export._ensemble import Outputs
from samme.export._graph import DOUBLE, INT64, Graph, TensorName

# Scores this close count as equal. A threshold is often one row's own score, which the
# graph's sums may round to just below it.
SCORE_TIE_TOLERANCE = 1e-9


class Exporter(NamedTuple):
    """Adds a booster, and scikit-learn's wrappers around it, to an ONNX graph."""

    graph: Graph
    add_booster: Callable[[AdditiveClassifier], Outputs]  # adds one with no wrapper

    def add(self, model: Estimator) -> Outputs:
        """Add the ONNX operators that compute a model's predictions, and name them.

        The model is a booster, or a frozen, threshold or calibration wrapper of one.
        """
        inner = unwrap_once(model)
        if inner is not model:
            outputs = self.add(inner)
            if isinstance(model, THRESHOLD_CLASSIFIERS):
                return outputs._replace(class_index=self._add_threshold(model, outputs))
            return outputs
        if isinstance(model, CalibratedClassifierCV):
            return self._add_calibrated(model)
        return self.add_booster(model)

    def _add_calibrated(self, model: CalibratedClassifierCV) -> Outputs:
        """Add the ONNX operators that average the calibrated folds' probabilities."""
        add = self.graph.add
        folds = model.calibrated_classifiers_
        total = self._add_fold(folds[0])
        for fold in folds[1:]:
            total = add("Add", total, self._add_fold(fold))
        mean = add("Div", total, np.array(float(len(folds))))
        # Isotonic curves often tie, and the first class must win as in scikit-learn.
        rounded = add("Round", add("Div", mean, np.array(SCORE_TIE_TOLERANCE)))
        return Outputs(
            class_index=add("ArgMax", rounded, axis=1, keepdims=0),
            probabilities=mean,
            add_decision=None,
        )

    def _add_threshold(self, model: Estimator, outputs: Outputs) -> TensorName:
        """Add the ONNX operators by which a threshold classifier picks a class.

        `outputs` are those of the binary classifier inside `model`. The result holds
        each row's position in `classes_`, 0 or 1.
        """
        add = self.graph.add
        uses_decision = model.response_method == "decision_function"
        if isinstance(model, TunedThresholdClassifierCV):
            threshold = model.best_threshold_
            pos_label = _positive_label(model)
        else:
            threshold = model.threshold
            pos_label = model.pos_label
            if threshold == "auto":
                threshold = 0.0 if uses_decision else 0.5
        classes = model.classes_.tolist()
        if len(classes) != 2 or pos_label not in (None, *classes):
            raise ValueError(
                f"A {type(model).__name__} needs two classes, of which pos_label is "
                f"one. It has {classes!s:.100}."
            )
        if uses_decision:
            if outputs.add_decision is None:
                raise ValueError(
                    "A calibrated model has no decision_function to put a threshold "
                    'on. Use response_method="predict_proba".'
                )
            scores = outputs.add_decision()
            slack = SCORE_TIE_TOLERANCE
        else:
            scores = outputs.probabilities
            slack = SCORE_TIE_TOLERANCE * min(threshold, 1 - threshold)
        positive_index = 0 if pos_label == classes[0] else 1
        score = add("Gather", scores, np.array(positive_index, np.int64), axis=1)
        is_positive = add("GreaterOrEqual", score, np.array(float(threshold - slack)))
        is_second_class = (
            add("Not", is_positive) if positive_index == 0 else is_positive
        )
        return add("Cast", is_second_class, to=INT64)

    def _add_fold(self, fold: Estimator) -> TensorName:
        """Add the ONNX operators of one fold of a CalibratedClassifierCV.

        A fold is a classifier with its calibrators. The result holds its calibrated
        probabilities, by row and class.
        """
        add = self.graph.add
        outputs = self.add(_classifier_of(fold))
        lacks_a_class = len(fold.estimator.classes_) != len(fold.classes)
        if outputs.add_decision is None or lacks_a_class:
            raise ValueError(
                "A CalibratedClassifierCV cannot be exported around another, or if one "
                "of its folds lacked a class. Calibrate once, on a FrozenEstimator."
            )
        if hasattr(fold.estimator, "predict_proba") and calibrates_probabilities():
            scores = self._add_link(fold.method, outputs.probabilities)
        else:
            scores = outputs.add_decision()
        if fold.method == "temperature":
            beta = np.array(float(fold.calibrators[0].beta_))
            return add("Softmax", add("Mul", scores, beta), axis=1)

        # Of two classes, only the second has a calibrator.
        is_binary = len(fold.classes) == 2
        by_class = []
        for k, calibrator in enumerate(fold.calibrators, start=1 if is_binary else 0):
            score = add("Gather", scores, np.array([k], np.int64), axis=1)
            by_class.append(self._add_calibrator(calibrator, score))
        if is_binary:
            (second,) = by_class
            return add("Concat", add("Sub", np.ones(1), second), second, axis=1)
        return self._add_normalised(add("Concat", *by_class, axis=1))

    def _add_normalised(self, matrix: TensorName) -> TensorName:
        """Add the ONNX operators that scale each row of a matrix to sum to 1.

        A row of zeros becomes uniform.
        """
        add = self.graph.add
        axes = np.ones(1, np.int64)
        row_sums = add("ReduceSum", matrix, axes, keepdims=1)
        is_all_zero = add("Cast", add("Equal", row_sums, np.zeros(1)), to=DOUBLE)
        matrix = add("Add", matrix, is_all_zero)
        return add("Div", matrix, add("ReduceSum", matrix, axes, keepdims=1))

    def _add_link(self, method: str, probabilities: TensorName) -> TensorName:
        """Add the ONNX operators that turn probabilities into a calibrator's input.

        That is their logit for the method "sigmoid", their logarithm for "temperature",
        and the probabilities themselves for "isotonic".
        """
        if method == "isotonic":
            return probabilities
        add = self.graph.add
        one = np.ones(1)
        clipped = add("Min", add("Max", probabilities, EPSILON * one), one - EPSILON)
        if method == "sigmoid":
            return add("Log", add("Div", clipped, add("Sub", one, clipped)))
        return add("Log", clipped)

    def _add_calibrator(self, calibrator: Estimator, score: TensorName) -> TensorName:
        """Add the ONNX operators that map one class's score to its probability.

        `calibrator` is scikit-learn's fitted isotonic regression or sigmoid.
        """
        if isinstance(calibrator, IsotonicRegression):
            return self.graph.add_interpolation(
                score,
                knots=calibrator.X_thresholds_,
                values=calibrator.y_thresholds_,
                slope_beyond=0,
            )
        add = self.graph.add
        one = np.ones(1)
        scaled = add("Mul", score, calibrator.a_ * one)
        exponent = add("Add", scaled, calibrator.b_ * one)
        return add("Div", one, add("Add", one, add("Exp", exponent)))


def boosters_in(model: Estimator) -> list[AdditiveClassifier]:
    """Return the fitted boosters inside a model's wrappers, or raise if it has none.

    A CalibratedClassifierCV holds one for each fold. A bare booster gives itself.
    """
    model = unwrap(model)
    if isinstance(model, CalibratedClassifierCV):
        check_is_fitted(model)
        return [
            booster
            for fold in model.calibrated_classifiers_
            for booster in boosters_in(_classifier_of(fold))
        ]
    model_of(model)  # which refuses all but a fitted booster
    return [model]


def _classifier_of(fold: Estimator) -> Estimator:
    """Return the classifier that one fold of a CalibratedClassifierCV calibrates."""
    inner = fold.estimator
    return inner.estimator if isinstance(inner, OnlyScores) else inner


def _positive_label(model: TunedThresholdClassifierCV) -> object:
    """Return the class that a tuned threshold predicts for a score above it.

    Only its private scorer knows, so ask a copy whose threshold every score passes.
    """
    rows = np.zeros((len(model.classes_), 1))
    probe = copy(model)
    probe.estimator_ = DummyClassifier().fit(rows, model.classes_)
    probe.response_method = "predict_proba"
    probe.best_threshold_ = 0.0
    return probe.predict(rows)[0]
