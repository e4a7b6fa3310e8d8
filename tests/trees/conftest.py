from unittest.mock import patch

import pytest
from scipy import sparse

from samme._trees.growing import prepare
from samme._trees.predicting import routing


@pytest.fixture(autouse=True, scope="module")
def layout_as_given():
    """Or else few of these small tables would reach the sparse kernels."""
    with (
        patch.object(prepare, "is_mostly_zero", sparse.issparse),
        patch.object(routing, "is_mostly_zero", sparse.issparse),
    ):
        yield
