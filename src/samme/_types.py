"""The names of the types that many parts pass to each other."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator

# X as the user gave it: an array, a frame of any library, a sparse matrix, a list of
# rows, or whatever else the base estimator reads. These have no interface in common.
Table: TypeAlias = Any
# X as the numbers that trees read.
Matrix: TypeAlias = NDArray | sparse.csr_array
# A column's name, or its position if it has none.
ColumnName: TypeAlias = Hashable

# A scikit-learn classifier.
Estimator: TypeAlias = BaseEstimator
# `cv`: a word, a number of folds, a splitter, or pairs of training and held-out rows.
CrossValidation: TypeAlias = str | int | BaseCrossValidator | Iterable
# `monotonic_cst`: 1, -1 or 0, for each column or for some.
Directions: TypeAlias = Collection[int] | Mapping[ColumnName, int] | None
# `interaction_cst`: "no_interactions", "pairwise", or the sets that may interact.
Interactions: TypeAlias = str | Collection[Iterable[ColumnName]] | None

Labels: TypeAlias = NDArray[np.int32]  # each row's position in `classes_`
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Keys: TypeAlias = NDArray[np.uint64]  # hashes, which are equal for equal rows or groups

# Fields by name, as a file holds them: built-in values and arrays, nested to any depth.
SavedState: TypeAlias = dict[str, Any]
