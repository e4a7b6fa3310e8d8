"""The tree that is boosted when the user names no estimator."""

from math import sqrt

from sklearn.tree import DecisionTreeClassifier


def default_tree(n_rows: float, n_features: int) -> DecisionTreeClassifier:
    """One rule for all data, chosen with benchmarks/default_tree.py."""
    # Drawing features makes members differ. Boosting needs each to be strong too, so it
    # draws more than a forest does, except from few rows, which any tree soon fits.
    n_drawn = min(n_features**0.65, n_features * sqrt(n_rows) / 60)
    # A tree that fits every row leaves boosting no errors to learn from.
    smallest_split = min(max(6, sqrt(n_rows) / 8), n_rows / 2)
    return DecisionTreeClassifier(
        max_features=max(1, round(n_drawn)),
        min_samples_split=max(2, round(smallest_split)),
        # A tenth of an average row: rows that boosting is done with earn no splits.
        min_impurity_decrease=0.1 / float(n_rows),
    )
