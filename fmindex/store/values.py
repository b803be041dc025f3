"""Values, keys and distances between the server and Python, in forms that no setting changes."""

import json
import struct
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import Format
from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.metrics.bits import Bits
from fmindex.metrics.vector import as_stored
from fmindex.store import binary
from fmindex.store.definitions.columns import Type
from fmindex.store.definitions.definition import Definition

_DOUBLE = struct.Struct(">d")


def decoder(connection: Connection, definition: Definition) -> Callable[[Any], Any]:
    """Turns what `value_for_python` selects into a row's value, as its metric takes it."""
    kind, reads = definition.source.value.type, definition.traits.reads
    if reads == "any":
        load = _text_loader(kind, connection)
        return lambda sent: like_column(definition, load(sent))
    if reads == "vector":
        return binary.pgvector if kind.is_pgvector else binary.vector
    if reads in ("text", "opaque"):
        return partial(str, encoding="utf-8")
    if kind.is_array:
        return lambda sent: frozenset(json.loads(bytes(sent)))
    return lambda sent: Bits(int.from_bytes(sent[:4]), bytes(sent[4:]))


def key_decoder(definition: Definition, start: int = 0) -> Callable[[Sequence[Any]], Any]:
    """Takes the key from a row in which `keys_for_python` selected it, from the column `start` on."""
    types = [key.type for key in definition.source.keys]
    pick = itemgetter(start if len(types) == 1 else slice(start, start + len(types)))
    loaders = {place: _text_loader(kind) for place, kind in enumerate(types, start) if kind.follows_settings}
    if not loaders:
        return pick

    def decode(row: Sequence[Any]) -> Any:
        columns = list(row)
        for place, load in loaders.items():
            columns[place] = columns[place] and load(columns[place].encode())
        return pick(tuple(columns))

    return decode


def double(sent: bytes) -> float:
    """From float8send. As text, a session with extra_float_digits = 0 would round it."""
    number: float = _DOUBLE.unpack(sent)[0]
    return number


def like_column(definition: Definition, value: Any) -> Any:
    """A row or a query for a distance in Python: arrays of floats become NumPy's, in float64."""
    kind = definition.source.value.type
    if not (kind.is_floats or kind.is_single):
        return value
    try:
        return as_stored(value, kind.is_single, kind.is_half)[()]
    except InputError:
        raise
    except TypeError, ValueError:
        raise InputError(
            f"The query is not like the column, which is {kind.shown_as}: pass numbers."
        ) from None


def _text_loader(kind: Type, connection: Connection | None = None) -> Callable[[bytes], Any]:
    """psycopg's reader of what fmindex.exact_text wrote, with any types that the connection has registered.

    It gets no connection, whose DateStyle it would go by.
    """
    driver = connection and connection.connection.driver_connection
    adapters = driver.adapters if isinstance(driver, psycopg.Connection) else psycopg.adapters
    name = "_float8" if kind.is_floats else kind.type_name
    is_array = kind.is_array or kind.is_floats
    oid = 0  # an unknown type is read as text
    if known := adapters.types.get(name.removeprefix("_") if is_array else name):
        oid = known.array_oid if is_array else known.oid
    return Transformer(adapters).get_loader(oid, Format.TEXT).load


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
