"""Values on their way between a column and Python."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from fmindex.errors import InputError
from fmindex.metrics.bits import Bits
from fmindex.metrics.vector import as_stored
from fmindex.store import binary
from fmindex.store.definitions.definition import Definition


def decoder(definition: Definition) -> Callable[[Any], Any]:
    """Turns what `for_python` selects into a row's value, as its metric takes it."""
    kind, reads = definition.source.value.type, definition.traits.reads
    if reads == "any":
        return partial(like_column, definition)
    if reads == "vector":
        return binary.pgvector if kind.is_pgvector else binary.vector
    if reads in ("text", "opaque"):
        return partial(str, encoding="utf-8")
    if kind.is_array:
        return lambda sent: frozenset(json.loads(bytes(sent)))
    return lambda sent: Bits(int.from_bytes(sent[:4]), bytes(sent[4:]))


def like_column(definition: Definition, value: Any) -> Any:
    """A row or a query for a distance in Python: arrays of floats become NumPy's, in float64."""
    kind = definition.source.value.type
    if not (kind.is_floats or kind.is_single):
        return value
    try:
        return as_stored(value, kind.is_single)[()]
    except InputError:
        raise
    except TypeError, ValueError:
        raise InputError(
            f"The query is not like the column, which is {kind.shown_as}: pass numbers."
        ) from None


def as_text(value: Any) -> str:
    """A value as PostgreSQL reads it. Bits are for fmindex.read_bits."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.ndim == 1:
        numbers = ",".join(map(repr, value.astype(float).tolist())) + "}"
        return "{" + numbers.replace(".0,", ",").replace(".0}", "}")  # as an integer array takes them too
    if isinstance(value, Bits):
        return f"bits {value}"
    if isinstance(value, bytes | bytearray | memoryview):
        return f"\\x{value.hex()}"
    if isinstance(value, dict):
        return json.dumps(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "{" + ",".join(map(_element, value)) + "}"
    text = str(value)
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise InputError("The query holds NUL or a lone surrogate, which no text column can: remove it.")
    return text


def _element(value: Any) -> str:
    if value is None or isinstance(value, list | tuple | np.ndarray):
        return "NULL" if value is None else as_text(value)
    return '"' + as_text(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
