"""The ONNX operators of scikit-learn's thresholds and calibrations around boosters."""

from collections.abc import Callable
from copy import copy
from functools import reduce
from typing import NamedTuple

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.utils.validation import check_is_fitted

from samme._algorithm.rules import EPSILON
from samme._base import AdditiveClassifier
from samme._tools import THRESHOLDS, inside, model_of, unwrapped
from samme._types import Estimator
from samme.compat._old_steps import OnlyScores, calibrates_probabilities
from samme.export._ensemble import Outputs, add_ensemble
from samme.export._graph import DOUBLE, INT64, Graph

# A threshold is often one row's own score, which our sums may round to just below it.
ROUNDING = 1e-9


class Exporter(NamedTuple):
    graph: Graph
    matrix_for: Callable[[AdditiveClassifier], str]

    def add(self, model: Estimator) -> Outputs:
        if (inner := inside(model)) is not model:
            outputs = self.add(inner)
            if isinstance(model, THRESHOLDS):
                return outputs._replace(choice=self._add_threshold(model, outputs))
            return outputs
        if not isinstance(model, CalibratedClassifierCV):
            return add_ensemble(self.graph, model, self.matrix_for(model))
        add, folds = self.graph.add, model.calibrated_classifiers_
        total = reduce(lambda a, b: add("Add", a, b), map(self._add_fold, folds))
        mean = add("Div", total, np.array(float(len(folds))))
        # Isotonic curves often tie, and the first class must win as it does there.
        rounded = add("Round", add("Div", mean, np.array(ROUNDING)))
        return Outputs(add("ArgMax", rounded, axis=1, keepdims=0), mean, None)

    def _add_threshold(self, model: Estimator, outputs: Outputs) -> str:
        add, is_score = self.graph.add, model.response_method == "decision_function"
        if isinstance(model, TunedThresholdClassifierCV):
            threshold, positive = model.best_threshold_, _positive_label(model)
        else:
            threshold, positive = model.threshold, model.pos_label
            threshold = 0.5 * (not is_score) if threshold == "auto" else threshold
        classes = model.classes_.tolist()
        if len(classes) != 2 or positive not in (None, *classes):
            raise ValueError(
                f"A {type(model).__name__} needs two classes, of which pos_label is "
                f"one. It has {classes!s:.100}."
            )
        if is_score and not outputs.decision:
            raise ValueError(
                "A calibrated model has no decision_function to put a threshold on. "
                'Use response_method="predict_proba".'
            )
        k = int(positive != classes[0])
        values = outputs.decision() if outputs.decision and is_score else outputs.p
        slack = ROUNDING * (1 if is_score else min(threshold, 1 - threshold))
        own = add("Gather", values, np.array(k, np.int64), axis=1)
        passes = add("GreaterOrEqual", own, np.array(float(threshold - slack)))
        return add("Cast", passes if k else add("Not", passes), to=INT64)

    def _add_fold(self, fold: Estimator) -> str:
        """The probabilities of one classifier with its calibrators."""
        add, (_, p, decision) = self.graph.add, self.add(_calibrated(fold))
        if not decision or len(fold.estimator.classes_) != len(fold.classes):
            raise ValueError(
                "A CalibratedClassifierCV cannot be exported around another, or if one "
                "of its folds lacked a class. Calibrate once, on a FrozenEstimator."
            )
        has_p = hasattr(fold.estimator, "predict_proba")
        takes_p = has_p and calibrates_probabilities()
        scores = self._add_link(fold.method, p) if takes_p else decision()
        is_binary = len(fold.classes) == 2
        if fold.method == "temperature":
            beta = np.array(float(fold.calibrators[0].beta_))
            return add("Softmax", add("Mul", scores, beta), axis=1)
        curves = [
            self._add_curve(own, add("Gather", scores, np.array([k], np.int64), axis=1))
            for k, own in enumerate(fold.calibrators, is_binary)
        ]
        if is_binary:
            return add("Concat", add("Sub", np.ones(1), *curves), *curves, axis=1)

        def sums(terms: str) -> str:
            return add("ReduceSum", terms, np.ones(1, np.int64), keepdims=1)

        terms = add("Concat", *curves, axis=1)
        are_all_zero = add("Cast", add("Equal", sums(terms), np.zeros(1)), to=DOUBLE)
        terms = add("Add", terms, are_all_zero)  # which makes them alike
        return add("Div", terms, sums(terms))

    def _add_link(self, method: str, p: str) -> str:
        """Probabilities on the scale that this method calibrates."""
        add, one = self.graph.add, np.ones(1)
        if method == "isotonic":
            return p
        p = add("Min", add("Max", p, EPSILON * one), one - EPSILON)
        return add(
            "Log", add("Div", p, add("Sub", one, p)) if method == "sigmoid" else p
        )

    def _add_curve(self, calibrator: Estimator, score: str) -> str:
        add, one = self.graph.add, np.ones(1)
        if isinstance(calibrator, IsotonicRegression):
            knots = calibrator.X_thresholds_, calibrator.y_thresholds_
            return self.graph.add_line(score, *knots, slope_beyond=0)
        exponent = add(
            "Add", add("Mul", score, calibrator.a_ * one), calibrator.b_ * one
        )
        return add("Div", one, add("Add", one, add("Exp", exponent)))


def boosters_in(model: Estimator) -> list[AdditiveClassifier]:
    if isinstance(model := unwrapped(model), CalibratedClassifierCV):
        check_is_fitted(model)
        folds = model.calibrated_classifiers_
        return [booster for fold in folds for booster in boosters_in(_calibrated(fold))]
    model_of(model)
    return [model]


def _calibrated(fold: Estimator) -> Estimator:
    inner = fold.estimator
    return inner.estimator if isinstance(inner, OnlyScores) else inner


def _positive_label(model: TunedThresholdClassifierCV) -> object:
    """It is a secret of the scorer, so ask what a score above the threshold gives."""
    probe, rows = copy(model), np.zeros((len(model.classes_), 1))
    probe.estimator_ = DummyClassifier().fit(rows, model.classes_)
    probe.response_method, probe.best_threshold_ = "predict_proba", 0.0
    return probe.predict(rows)[0]
