"""Save small AdaBoost models, and what they predict, under the running scikit-learn.

Run once in an environment of each old version; samme need not be installed there.
"""

import pickle
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, RandomTreesEmbedding
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier

METHODS = "predict", "predict_proba", "decision_function"


def inputs():
    """X and y of each model, by name."""
    X, y = load_iris(return_X_y=True)
    holes = np.where(np.arange(X.size).reshape(X.shape) % 17 == 0, np.nan, X)
    words = np.array(["short", "fair", "long"])[np.digitize(X, [2.5, 5])]
    frame = pd.DataFrame(
        {"a": holes[:, 0], "b": words[:, 2], "c": words[:, 0], "d": X[:, 3]}
    )
    texts = [" ".join(f"{word}{j}" for j, word in enumerate(row)) for row in words]
    names = np.array(["setosa", "versicolor", "virginica"])[y]
    return {
        "real": (X, names),
        "discrete": (X, y),
        "real_binary": (X, y == 1),
        "discrete_binary": (X, y == 1),
        "pipeline": (holes, y),
        "columns": (frame, names),
        "text": (texts, y),
        "dense_one_hot": (frame[["b", "c"]], y),
        "search": (X, y),
        "scored_search": (X, y),
        "sigmoid": (X, y),
        "isotonic": (X, y == 1),
        "untested_step": (X, y),
        "not_trees": (X, y),
        "other_trees": (X, y),
    }


def models():
    def boost(algorithm="SAMME.R", base=None):
        return AdaBoostClassifier(
            base, n_estimators=4, learning_rate=0.7, algorithm=algorithm, random_state=0
        )

    tree = DecisionTreeClassifier(max_depth=2, max_features="sqrt")
    columns = ColumnTransformer(
        [
            ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), ["a"]),
            ("one_hot", OneHotEncoder(handle_unknown="ignore"), ["b"]),
            ("ordinal", OrdinalEncoder(), ["c"]),
        ],
        remainder="passthrough",
    )
    dense = "sparse" if "sparse" in OneHotEncoder().get_params() else "sparse_output"
    return {
        "real": boost(base=tree),
        "discrete": boost("SAMME", tree),
        "real_binary": boost(),
        "discrete_binary": boost("SAMME"),
        "pipeline": make_pipeline(
            SimpleImputer(),
            StandardScaler(),
            PCA(3),
            MinMaxScaler(),
            SelectKBest(k=2),
            boost(),
        ),
        "columns": make_pipeline(columns, boost(base=tree)),
        "text": make_pipeline(TfidfVectorizer(), boost(base=tree)),
        "dense_one_hot": make_pipeline(
            OneHotEncoder(**{dense: False}), StandardScaler(), boost()
        ),
        "search": GridSearchCV(boost(), {"n_estimators": [2, 3]}, cv=2),
        "scored_search": GridSearchCV(
            boost(), {"n_estimators": [2, 3]}, cv=2, scoring="neg_log_loss"
        ),
        "sigmoid": CalibratedClassifierCV(boost("SAMME"), cv=2),
        "isotonic": CalibratedClassifierCV(boost(), cv=2, method="isotonic"),
        "untested_step": make_pipeline(Normalizer(), boost()),
        "not_trees": boost(base=GaussianNB()),
        "other_trees": make_pipeline(RandomTreesEmbedding(1, max_depth=1), boost()),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    folder = Path(__file__).parent / "sklearn" / sklearn.__version__
    folder.mkdir(parents=True, exist_ok=True)
    outputs = {}
    for name, model in models().items():
        X, y = inputs()[name]
        model.fit(X, y)
        joblib.dump(model, folder / f"{name}.joblib", compress=3 * (name != "discrete"))
        if name == "real":
            (folder / "real.pickle").write_bytes(pickle.dumps(model))
        for method in (m for m in METHODS if hasattr(model, m)):
            outputs[f"{name}.{method}"] = np.array(getattr(model, method)(X).tolist())
    np.savez_compressed(folder / "outputs.npz", **outputs)
