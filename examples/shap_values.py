"""Show which measurements speak for one kind of wine."""

import matplotlib.pyplot as plt
import shap
from sklearn.datasets import load_wine

from samme import SAMMERClassifier
from samme.inspection import shap_explainer

X, y = load_wine(return_X_y=True, as_frame=True)
model = SAMMERClassifier(random_state=0).fit(X, y)

explanation = shap_explainer(model, scale="log_odds")(X)
shap.plots.beeswarm(explanation[:, :, 0], max_display=8, show=False)
plt.xlabel("Contribution to the log odds of class 0")
plt.savefig("shap_values.png", dpi=90, bbox_inches="tight")
