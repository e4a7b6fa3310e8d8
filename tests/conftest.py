import os

import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_digits, load_wine
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from samme import SAMMEClassifier, SAMMERClassifier

os.environ["MPLBACKEND"] = "agg"  # before any import of it, so that no window opens

# SAMME_CASES asks for that many fresh cases per property, not a few seeded ones.
CASES = os.environ.get("SAMME_CASES")
settings.register_profile(
    "samme",
    max_examples=int(CASES or 50),
    derandomize=not CASES,
    database=None,
    deadline=None,
    print_blob=True,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("samme")


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """On data this small, BLAS threads only wait for each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def _seeded():
    """A fit with random_state=None draws from this generator."""
    check_random_state(None).seed(0)


@pytest.fixture(params=[SAMMEClassifier, SAMMERClassifier], ids=["SAMME", "SAMME.R"])
def Booster(request):
    return request.param


@pytest.fixture(params=["native", "sklearn"])
def engine(request):
    return request.param


@pytest.fixture
def wine():
    return load_wine(return_X_y=True)


@pytest.fixture
def digits():
    """X_train, X_test, y_train, y_test."""
    X, y = load_digits(return_X_y=True)
    return train_test_split(X / 16, y, test_size=0.5, random_state=0, stratify=y)


@pytest.fixture
def model(Booster):
    return Booster(random_state=0)
