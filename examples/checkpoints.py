"""Save the model every 25 rounds. Needs scikit-learn 1.9 or later."""

import joblib
from sklearn.callback import FitCallback
from sklearn.datasets import load_digits

from samme import SAMMERClassifier


class Checkpoints(FitCallback):
    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        if context.task_name == "round" and fitted_estimator.n_estimators_ % 25 == 0:
            joblib.dump(
                fitted_estimator, f"round_{fitted_estimator.n_estimators_}.joblib"
            )


X, y = load_digits(return_X_y=True)
model = SAMMERClassifier(random_state=0).set_callbacks(Checkpoints()).fit(X, y)
print(joblib.load("round_50.joblib").predict(X[:5]))
