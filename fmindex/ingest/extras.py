"""Loading the libraries that are optional."""

from importlib import import_module
from typing import Any

from fmindex.errors import MissingExtraError


def library(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module}, which is in the extra "{extra}": run pip install "fastmap-index[{extra}]".'
        ) from error
