"""The tree that is boosted when the user names no estimator."""

from sklearn.tree import DecisionTreeClassifier


def default_tree(
    n_rows: float, n_features: int, n_classes: int
) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(min_samples_leaf=3, max_features=0.5)
