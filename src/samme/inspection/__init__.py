"""Look into a fitted booster."""

from samme.inspection._curve import BoostingCurveDisplay
from samme.inspection._encode import encode, encoded_names
from samme.inspection._margins import margins
from samme.inspection._search import SearchDisplay
from samme.inspection._shap import shap_explainer

__all__ = [
    "BoostingCurveDisplay",
    "SearchDisplay",
    "encode",
    "encoded_names",
    "margins",
    "shap_explainer",
]
