"""A search makes many fits, whose working memory must not pile up."""

import gc
import tracemalloc

import pytest
from helpers import logistic, tree

from samme import SAMMEClassifier, SAMMERClassifier, SAMMERClassifierCV


@pytest.fixture
def _traced_and_uncollected():
    gc.disable()
    tracemalloc.start()
    yield
    tracemalloc.stop()
    gc.enable()


@pytest.mark.parametrize(
    "model",
    [
        SAMMERClassifier(n_estimators=3),
        SAMMERClassifier(n_estimators=3, early_stopping=True),
        SAMMEClassifier(tree(2), n_estimators=3),
        SAMMERClassifierCV(tree(2), n_estimators=3),
    ],
    ids=["default", "early stopping", "own tree", "CV"],
)
@pytest.mark.usefixtures("_traced_and_uncollected")
def test_a_fit_frees_its_memory_without_the_garbage_collector(model):
    X, y = logistic(5000, 0)
    model.fit(X, y)  # fills the libraries' caches
    before, _ = tracemalloc.get_traced_memory()
    model.fit(X, y)
    after, _ = tracemalloc.get_traced_memory()
    assert after - before < X.nbytes
