"""Look into a fitted booster."""

from samme.inspection._curve import BoostingCurveDisplay
from samme.inspection._margins import margins
from samme.inspection._shap import encode, shap_explainer

__all__ = ["BoostingCurveDisplay", "encode", "margins", "shap_explainer"]
