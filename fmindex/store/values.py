"""Values on their way between a column and Python."""

from typing import Any

from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.metrics.vector import as_stored
from fmindex.store.definition import Definition


def for_function(definition: Definition, value: Any) -> Any:
    """A row or a query as a user's function gets it: arrays of floats become NumPy's, in float64."""
    kind = definition.source.value.type
    if not (kind.is_floats or kind.is_single):
        return value
    try:
        return as_stored(value, kind.is_single)[()]
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(
            f"The query is not like the column, which is {kind.shown_as}: pass numbers."
        ) from None


def array_text(numbers: Floats) -> str:
    return "{" + ",".join(map(repr, numbers.ravel().tolist())) + "}"
