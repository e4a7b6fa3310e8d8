"""Multi-class AdaBoost (SAMME and SAMME.R) as scikit-learn estimators."""

from samme._classifiers import SAMMEClassifier, SAMMERClassifier
from samme._cv_classifiers import SAMMEClassifierCV, SAMMERClassifierCV
from samme._warnings import RowOrderWarning

__all__ = [
    "RowOrderWarning",
    "SAMMEClassifier",
    "SAMMEClassifierCV",
    "SAMMERClassifier",
    "SAMMERClassifierCV",
]
__version__ = "0.4.0"
