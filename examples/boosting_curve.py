"""Compare the error by round of SAMME and SAMME.R, with small trees."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_gaussian_quantiles
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier
from samme.inspection import BoostingCurveDisplay

X, y = make_gaussian_quantiles(n_samples=8000, n_features=10, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(
    X, y, train_size=3000, random_state=0
)

_, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
for name, Booster, color in [
    ("SAMME", SAMMEClassifier, "C0"),
    ("SAMME.R", SAMMERClassifier, "C1"),
]:
    tree = DecisionTreeClassifier(max_leaf_nodes=10)
    model = Booster(tree, n_estimators=400, random_state=0).fit(X_train, y_train)
    BoostingCurveDisplay.from_estimator(
        model, X_train, y_train, X_test, y_test, name=name, ax=ax, color=color
    )
plt.savefig("boosting_curve.png", dpi=110)
