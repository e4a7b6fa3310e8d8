"""Stand-ins for scikit-learn's AdaBoost, and for the models it has fitted."""

from samme.compat._adaboost import AdaBoostClassifier
from samme.compat._convert import from_sklearn
from samme.compat._load import load

__all__ = ["AdaBoostClassifier", "from_sklearn", "load"]
