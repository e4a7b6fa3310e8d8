"""The path by which `samme.dask` imports `import_extra`."""

from samme._extras import import_extra

__all__ = ["import_extra"]
