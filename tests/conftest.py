import os

import joblib
import pytest
from helpers import tree
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_digits, load_wine
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from samme import SAMMEClassifier, SAMMERClassifier, SAMMERClassifierCV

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
def _any_n_jobs(monkeypatch):
    """A test that sets n_jobs gets its threads, however few processors there are."""

    def cpu_count(only_physical_cores=False):
        return joblib.cpu_count(True) if only_physical_cores else 8

    monkeypatch.setattr("samme._threads.cpu_count", cpu_count)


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


@pytest.fixture(params=range(int(os.environ.get("SAMME_SEEDS", 1))))
def seed(request):
    """Seeds a test's data and its fits. SAMME_SEEDS=30 shows whether a margin holds."""
    return request.param


@pytest.fixture(params=["SAMME", "SAMME.R", "CV", "own tree"])
def any_booster(request, seed):
    if request.param == "CV":
        return SAMMERClassifierCV(n_estimators=25, random_state=seed)
    Booster = SAMMEClassifier if request.param == "SAMME" else SAMMERClassifier
    return Booster(tree(3) if request.param == "own tree" else None, random_state=seed)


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
