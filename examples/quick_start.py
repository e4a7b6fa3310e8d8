"""Classify handwritten digits with both estimators, at their defaults."""

from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from samme import SAMMEClassifier, SAMMERClassifier

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

for Booster in (SAMMEClassifier, SAMMERClassifier):
    model = Booster(random_state=0).fit(X_train, y_train)
    print(
        f"{Booster.__name__}: accuracy {model.score(X_test, y_test):.1%}, "
        f"log loss {log_loss(y_test, model.predict_proba(X_test)):.3f}, "
        f"{model.n_estimators_} trees from the {model.engine_} engine"
    )
