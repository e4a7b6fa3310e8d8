"""Run a grid search on a Dask cluster. For a real one, give Client its address."""

import joblib
from dask.distributed import Client, LocalCluster
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier

X, y = load_digits(return_X_y=True)
search = GridSearchCV(
    SAMMEClassifier(DecisionTreeClassifier(), n_estimators=25, random_state=0),
    {"estimator__max_depth": [3, 6], "learning_rate": [0.5, 1.0]},
    cv=3,
    n_jobs=-1,
)

if __name__ == "__main__":
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, dashboard_address=None
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        search.fit(X, y)
    print(f"Best: {search.best_params_}, accuracy {search.best_score_:.1%}")
