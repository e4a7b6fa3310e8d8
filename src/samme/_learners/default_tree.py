"""The tree that is boosted when the user names no estimator."""

from math import sqrt

from sklearn.tree import DecisionTreeClassifier


def default_tree(
    n_rows: float, n_features: int, n_classes: int
) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(
        max_features=round(n_features**0.65),
        min_samples_split=max(6, round(sqrt(n_rows) / 8)),
        min_impurity_decrease=0.1 / float(n_rows),
    )
