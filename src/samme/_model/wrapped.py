"""An ensemble of scikit-learn estimators."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

from samme._algorithm.loop import Member
from samme._algorithm.table import ClassTable
from samme._data.arrays import indices
from samme._model.ensemble import Ensemble
from samme._types import Estimator, Table


class WrappedEnsemble(Ensemble):
    """An ensemble whose members predict by their own methods."""

    engine: ClassVar[str] = "sklearn"

    def labels_of(self, values: ArrayLike) -> NDArray[np.intp]:
        """Return the position in `classes` of each label that a member gave."""
        values = np.ravel(values)
        labels = np.searchsorted(self.classes[:-1], values)
        if (self.classes[labels] != values).any():
            raise ValueError(
                f"{type(self.base).__name__} gave values that are not labels in y. "
                "The base estimator must be a classifier."
            )
        return labels

    def member_proba(
        self, fitted: Estimator, X: Table
    ) -> tuple[ClassTable, NDArray[np.intp]]:
        """Return a member's distinct class probabilities, and which each row of X gets.

        If the rule reads only its predicted class, that has probability 1.
        """
        if not self.rule.reads_probabilities:
            labels = self.labels_of(fitted.predict(X))
            return ClassTable.one_per_row(indices(len(self.classes)), 1.0), labels
        if not hasattr(fitted, "predict_proba"):  # some have it only once fitted
            raise ValueError(
                "SAMME.R needs class probabilities, but this "
                f"{type(self.base).__name__} has no predict_proba. Use "
                "SAMMEClassifier, or wrap the estimator in CalibratedClassifierCV."
            )
        known = np.asarray(fitted.predict_proba(X))
        if not np.isfinite(known).all():
            raise ValueError(
                f"{type(self.base).__name__} gave probabilities that are not finite. "
                "Regularise it, or use SAMMEClassifier, which needs none."
            )
        shares = np.zeros((len(known), len(self.classes)))
        shares[:, self.labels_of(fitted.classes_)] = known
        return ClassTable.from_dense(shares), indices(len(shares))

    def leaves(self, X: Table) -> NDArray[np.intp]:
        """Return each row's leaf in each member, or raise unless they are trees."""
        if not isinstance(self.base, DecisionTreeClassifier):
            raise ValueError(
                f"apply needs members that are decision trees, but this model boosts "
                f"{type(self.base).__name__}. Use the default estimator or a tree."
            )
        return np.column_stack([member.fitted.apply(X) for member in self.members])

    def estimator(self, member: Member) -> Estimator:
        """Return the member's fitted estimator itself."""
        return member.fitted

    def member_importances(self, member: Member) -> NDArray | float:
        """Return the member's `feature_importances_`, or 0 if it saw only one class."""
        if isinstance(member.fitted, DummyClassifier):
            return 0.0
        return member.fitted.feature_importances_
