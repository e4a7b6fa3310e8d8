"""Validation rows that have skipped the steps of a Pipeline."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from samme import SAMMERClassifier

pytestmark = pytest.mark.filterwarnings("error:Most columns")
WINE = load_wine(return_X_y=True)
X, X_VAL, y, Y_VAL = train_test_split(*WINE, test_size=0.4, random_state=0)


@pytest.mark.parametrize("base", [None, GaussianNB()])
@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()])
def test_rows_that_skipped_a_scaler_get_a_warning(scaler, base):
    booster = SAMMERClassifier(base, n_estimators=3, random_state=0)
    # None is the default before scikit-learn 1.10.
    steps = Pipeline([("scale", scaler), ("boost", booster)], transform_input=None)
    with pytest.warns(UserWarning, match="transform_input"):
        steps.fit(X, y, boost__X_val=X_VAL, boost__y_val=Y_VAL)


def test_the_warnings_remedy_gives_the_model_of_scaled_rows():
    scaled = StandardScaler().fit(X).transform
    by_hand = SAMMERClassifier(random_state=0)
    by_hand.fit(scaled(X), y, X_val=scaled(X_VAL), y_val=Y_VAL)
    with config_context(enable_metadata_routing=True):
        booster = SAMMERClassifier(random_state=0)
        booster.set_fit_request(X_val=True, y_val=True)
        steps = [("scale", StandardScaler()), ("boost", booster)]
        piped = Pipeline(steps, transform_input=["X_val"])
        piped.fit(X, y, X_val=X_VAL, y_val=Y_VAL)
    assert np.allclose(piped.predict_proba(X), by_hand.predict_proba(scaled(X)))


def test_later_rows_and_few_rows_get_no_warning():
    booster = SAMMERClassifier(n_estimators=3, random_state=0)
    days = np.arange(len(X) + len(X_VAL))
    earlier, later = np.c_[X, days[: len(X)]], np.c_[X_VAL, days[len(X) :]]
    booster.fit(earlier, y, X_val=later, y_val=Y_VAL)
    booster.fit(X, y, X_val=WINE[0][[0, 70]], y_val=[0, 1])
