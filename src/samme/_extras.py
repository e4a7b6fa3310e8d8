"""Import the optional dependencies, which come with samme's extras."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional module, or raise an ImportError that says how to install it.

    `extra` names the extra of samme that brings the module, such as "plot".
    """
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This needs {package}, which comes with the extra samme[{extra}]. Install "
            f"it with: pip install {package}"
        ) from error
