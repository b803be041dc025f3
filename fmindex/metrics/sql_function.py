"""The user's own distance, as a function in the database."""

import math
import re
from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np

from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.metrics.base import Geometry, Rows
from fmindex.metrics.custom import CustomMetric

PREFIX = "sql:"
_PART = r'"(?:[^"\0]|"")+"|[^".\s\0()]+'

Remote = Callable[[list[str], list[str]], Floats]


class SQLFunction(CustomMetric):
    """A function of two values that gives a number. Its name is written as in SQL; with no schema, in public.

    Values pass through Python as text, and come back to the server for each distance.
    """

    reads = "opaque"

    def __init__(self, name: str, *, geometry: Geometry) -> None:
        parts = re.fullmatch(rf"(?:({_PART})\.)?({_PART})", name)
        if not parts:
            raise InputError(f"{name!r} does not name a SQL function: write it like schema.function.")
        super().__init__(PREFIX + name, geometry)
        self.schema, self.function = (
            part[1:-1].replace('""', '"') if part[0] == '"' else part.lower()
            for part in parts.groups("public")
        )
        self._remote: Remote | None = None

    @property
    def template(self) -> str:
        return "sql_function"

    @property
    def needs_connection(self) -> bool:
        return True

    def through(self, remote: Remote) -> Self:
        """This metric, with a way to reach the server."""
        connected = copy(self)
        connected._remote = remote
        return connected

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        if self._remote is None:
            raise InputError(f"Only the server can compute {self.name}: use it in an index.")
        return self._remote(np.broadcast_to(queries, rows.shape).tolist(), rows.tolist())

    def why_undefined(self, a: Any, b: Any) -> str:
        return f"{self.name} gave NULL or NaN, or raised an error"

    def at_once(self, calls_each: int) -> int:
        return 8192 // calls_each + 1
