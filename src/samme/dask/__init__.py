"""One fit over rows that are spread on a Dask cluster."""

from samme._extras import import_extra

import_extra("distributed", "dask")
import_extra("dask.dataframe", "dask")

from samme.dask._classifiers import SAMMEClassifier, SAMMERClassifier  # noqa: E402

__all__ = ["SAMMEClassifier", "SAMMERClassifier"]
