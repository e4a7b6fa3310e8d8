"""Watch the smallest margins grow after the training error has reached zero."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier
from samme.inspection import margins

X, y = load_digits(return_X_y=True)
tree = DecisionTreeClassifier(max_depth=6)
model = SAMMEClassifier(tree, warm_start=True, random_state=0)

_, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
for n_rounds in (5, 25, 200):
    model.set_params(n_estimators=n_rounds).fit(X, y)
    label = f"{n_rounds} rounds, training error {1 - model.score(X, y):.1%}"
    ax.ecdf(margins(model, X, y), label=label)
ax.axvline(0, color="grey", linewidth=0.8)
ax.set(xlabel="Margin", ylabel="Share of training rows at or below it")
ax.legend(loc="upper left")
plt.savefig("margins.png", dpi=110)
