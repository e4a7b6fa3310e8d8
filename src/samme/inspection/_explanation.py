"""SHAP values whose rows have words or dates among their numbers. It needs shap."""

import numpy as np
import shap
from numpy.typing import ArrayLike, NDArray


def simplest(values: NDArray) -> NDArray:
    """Objects as floats, unless there is text among them."""
    has_text = any(isinstance(value, str) for value in values.flat)
    return values if has_text else values.astype(float)


class Explanation(shap.Explanation):  # shap's plots know one by this name
    """Some of shap's tools take only numbers, so they get the numeric columns."""

    def __getitem__(self, item: object) -> shap.Explanation:
        part = super().__getitem__(item)
        if isinstance(part.data, np.ndarray):
            part.data = simplest(part.data)
        part.__class__ = Explanation
        return part

    def cohorts(self, cohorts: int | ArrayLike) -> shap.Cohorts:
        if not isinstance(cohorts, int) or self.data.dtype != object:
            return super().cohorts(cohorts)
        numbers = [[0 if isinstance(v, str) else v for v in row] for row in self.data]
        numbered = shap.Explanation(
            self.values,
            base_values=np.arange(len(numbers)),  # to find the rows again
            data=np.array(numbers, float),
            feature_names=self.feature_names,
        )
        found = numbered.cohorts(cohorts).cohorts.items()
        return shap.Cohorts(**{name: self[part.base_values] for name, part in found})
