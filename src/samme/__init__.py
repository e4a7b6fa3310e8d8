"""Multi-class AdaBoost (SAMME and SAMME.R) as scikit-learn estimators."""

from samme._classifiers import SAMMEClassifier, SAMMERClassifier

__all__ = ["SAMMEClassifier", "SAMMERClassifier"]
__version__ = "0.1.0"
