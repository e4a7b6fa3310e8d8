"""Tune with Optuna, which stops poor trials early. Needs scikit-learn 1.9 or later."""

import optuna
from sklearn.callback import FitCallback
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from samme import SAMMERClassifier

X, y = load_digits(return_X_y=True)
X_train, X_val, y_train, y_val = train_test_split(X, y, random_state=0)


class Pruning(FitCallback):
    def __init__(self, trial):
        self.trial = trial

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        if context.task_name == "round" and context.task_id % 10 == 9:
            loss = log_loss(y_val, fitted_estimator.predict_proba(X_val))
            self.trial.report(loss, context.task_id)
            if self.trial.should_prune():
                raise optuna.TrialPruned


def objective(trial):
    model = SAMMERClassifier(
        learning_rate=trial.suggest_float("learning_rate", 0.02, 1, log=True),
        max_leaf_nodes=trial.suggest_int("max_leaf_nodes", 4, 256, log=True),
        random_state=0,
    )
    model.set_callbacks(Pruning(trial)).fit(X_train, y_train)
    return log_loss(y_val, model.predict_proba(X_val))


study = optuna.create_study(
    sampler=optuna.samplers.RandomSampler(0),
    pruner=optuna.pruners.MedianPruner(n_startup_trials=3),
)
study.optimize(objective, n_trials=10)
print(study.best_params)
