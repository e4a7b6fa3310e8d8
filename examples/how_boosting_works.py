"""Watch small trees add up to a model of three rings."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.datasets import make_gaussian_quantiles
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier

X, y = make_gaussian_quantiles(n_samples=300, random_state=0)
colors = ListedColormap(["C0", "C1", "C2"])
grid = np.meshgrid(*[np.linspace(-3, 3, 300)] * 2)

_, axes = plt.subplots(1, 4, figsize=(10, 2.8), layout="constrained")
for ax, n_rounds in zip(axes, (1, 3, 8, 100), strict=True):
    tree = DecisionTreeClassifier(max_leaf_nodes=4)
    model = SAMMEClassifier(tree, n_estimators=n_rounds, random_state=0).fit(X, y)
    predicted = model.predict(np.reshape(grid, (2, -1)).T).reshape(300, 300)
    ax.pcolormesh(*grid, predicted, cmap=colors, vmin=0, vmax=2, alpha=0.25)
    ax.scatter(*X.T, s=2000 * model.sample_weight_, c=y, cmap=colors, linewidths=0)
    ax.set(xticks=[], yticks=[], xlim=(-3, 3), ylim=(-3, 3))
    ax.set_title(f"Round {n_rounds}: {model.score(X, y):.0%} right")
plt.savefig("how_boosting_works.png", dpi=100)
