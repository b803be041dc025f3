"""PostgreSQL's binary forms of arrays, cubes and COPY rows. All numbers are big-endian."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.mapping.base import Floats, Images
from fmindex.store.layout import Layout

COPY_START = b"PGCOPY\n\xff\r\n\0" + bytes(8)
COPY_END = b"\xff\xff"
SMALLINT, BIGINT, REAL, DOUBLE = 21, 20, 700, 701  # type oids

_ARRAY = struct.Struct(">iiIii")  # dimensions, whether it has NULLs, element type, length, first subscript
ARRAY_HEADER = _ARRAY.size
_ELEMENTS: dict[int, np.dtype[Any]] = {
    SMALLINT: np.dtype(">i2"),
    REAL: np.dtype(">f4"),
    DOUBLE: np.dtype(">f8"),
}
_POINT = 1 << 31
_NO_VECTOR = np.empty(0)


def vector(sent: bytes) -> NDArray[Any]:
    """The numbers of a real[] or float8[], as a view. One that is nested or has a NULL gives none."""
    if len(sent) <= _ARRAY.size:
        return _NO_VECTOR
    dimensions, _, element, length, _ = _ARRAY.unpack_from(sent)
    dtype = _ELEMENTS[element]
    step = 4 + dtype.itemsize
    if dimensions != 1 or len(sent) != _ARRAY.size + length * step:
        return _NO_VECTOR
    return np.ndarray(length, dtype, sent, _ARRAY.size + 4, (step,))


def pgvector(sent: bytes) -> NDArray[Any]:
    return np.frombuffer(sent, _ELEMENTS[REAL], offset=4)


def images(cubes: bytes, layout: Layout) -> Images:
    """From the elements of cube arrays: a head, its full image if any, the next head, and so on."""
    head, full = 1 + layout.head_axes, layout.full_axes and 1 + layout.full_axes  # 8 bytes lead each point
    count = 0 if len(cubes) % (8 * (head + full)) else len(cubes) // 8
    rows = np.frombuffer(cubes, ">f8", count).reshape(-1, head + full)
    return Images(rows[:, 1:head].astype(float), rows[:, head + 1 :].astype(float))


def field(content: bytes) -> bytes:
    return len(content).to_bytes(4) + content


def array_field(element_type: int, elements: NDArray[np.uint8]) -> bytes:
    return field(_ARRAY.pack(1, 0, element_type, len(elements), 1) + elements.tobytes())


def float_array(numbers: NDArray[Any], single: bool) -> bytes:
    """A real[] or a float8[]."""
    return number_array(numbers, REAL if single else DOUBLE)


def number_array(numbers: NDArray[Any], element: int) -> bytes:
    elements = np.empty(len(numbers), [("size", ">i4"), ("number", _ELEMENTS[element])])
    elements["size"], elements["number"] = _ELEMENTS[element].itemsize, numbers
    return _ARRAY.pack(1, 0, element, len(numbers), 1) + elements.tobytes()


def number_fields(numbers: NDArray[Any], kind: type[np.number[Any]]) -> NDArray[np.uint8]:
    """A row of bytes for each number, which serves as a COPY field or as an array's element."""
    dtype = np.dtype(kind).newbyteorder(">")
    return _fields((dtype.itemsize,), numbers.astype(dtype)[:, None])


def point_fields(points: Floats) -> NDArray[np.uint8]:
    """The same for cubes. Points with no axes are NULL."""
    axes = points.shape[1]
    return _fields((4 + 8 * axes, _POINT | axes) if axes else (0xFFFFFFFF,), points.astype(">f8"))


def _fields(start: tuple[int, ...], rows: NDArray[Any]) -> NDArray[np.uint8]:
    prefix = np.array(start, ">u4").view(np.uint8)
    return np.hstack([np.broadcast_to(prefix, (len(rows), len(prefix))), rows.view(np.uint8)])
