"""What some values need of the column that will hold them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.ingest.recipe import Recipe
from fmindex.metrics.bits import Bits


class UnsuitedValues(InputError):
    """These values cannot join the table. Where they come from a file, only that file is skipped."""


@dataclass
class Survey:
    """All values count, so that the first ones cannot decide against the rest."""

    lengths: Counter[int] = field(default_factory=Counter)  # of the arrays and hashes
    number_types: set[np.dtype[Any]] = field(default_factory=set)
    needs_double: bool = False  # whether float32 would round a number
    bytes_or_not: set[bool] = field(default_factory=set)  # of the other values

    @classmethod
    def of(cls, values: Iterable[Any]) -> Self:
        survey = cls()
        survey.add(values)
        return survey

    def add(self, values: Iterable[Any]) -> None:
        if isinstance(values, np.ndarray) and values.ndim == 2:
            self._add_numbers(values, rows=len(values))
            return
        for value in values:
            if isinstance(value, np.ndarray):
                self._add_numbers(value, rows=1)
            elif isinstance(value, Bits):
                self.lengths[value.length] += 1
            elif value is not None:
                self.bytes_or_not.add(isinstance(value, bytes))

    @property
    def usual_length(self) -> int:
        return self.lengths.most_common(1)[0][0] if self.lengths else 0

    def column_type(self, recipe: Recipe) -> str:
        """The type for a new column, by its name in pg_type."""
        if recipe.form == "object":
            return "bytea" if True in self.bytes_or_not else "jsonb"
        if self.number_types:
            return "_float4" if all(np.can_cast(it, np.float32) for it in self.number_types) else "_float8"
        if recipe.features == "hash" or self.lengths.keys() == {64}:
            return "int8"
        return {"text": "text", "set": "_text", "bits": "varbit"}.get(recipe.form or "", "_float8")

    def require_fit(self, column_type: str) -> None:
        """Refuse values that no wider column would give a distance to the others."""
        if column_type == "int8" and (others := self.lengths.keys() - {64}):
            raise UnsuitedValues(
                f"A hash has {min(others)} bits, but the table's have 64: add it under another name."
            )
        if column_type in ("bytea", "jsonb") and self.bytes_or_not - {column_type == "bytea"}:
            raise UnsuitedValues(
                "Some values are bytes and some are not: add each sort under a name of its own."
            )

    def _add_numbers(self, numbers: NDArray[Any], rows: int) -> None:
        if not numbers.size:
            return
        self.lengths[numbers.size // rows] += rows
        self.number_types.add(numbers.dtype)
        if not self.needs_double and numbers.dtype != np.float32:
            with np.errstate(over="ignore"):
                self.needs_double = not np.array_equal(numbers.astype(np.float32), numbers, equal_nan=True)
