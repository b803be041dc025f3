"""PostgreSQL's binary forms of arrays, cubes and COPY rows. All numbers are big-endian."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.mapping.base import Images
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


def images(points: bytes, layout: Layout) -> Images:
    """From elements of arrays of cubes or halfvecs: a head, any full image, the next head, and so on."""
    number = layout.number_type.newbyteorder(">")
    lead = 8 // number.itemsize  # each point starts with 8 bytes
    head, full = lead + layout.head_axes, layout.full_axes and lead + layout.full_axes
    count = 0 if len(points) % (number.itemsize * (head + full)) else len(points) // number.itemsize
    rows = np.frombuffer(points, number, count).reshape(-1, head + full)
    return Images(rows[:, lead:head].astype(float), rows[:, head + lead :].astype(float))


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


def point_fields(points: NDArray[Any]) -> NDArray[np.uint8]:
    """The same for cubes, or if the points are float16 for halfvecs. Points with no axes are NULL."""
    axes = points.shape[1]
    start = (4 + 2 * axes, axes << 16) if points.dtype == np.float16 else (4 + 8 * axes, _POINT | axes)
    return _fields(start if axes else (0xFFFFFFFF,), points.astype(points.dtype.newbyteorder(">"), order="C"))


def box_fields(least: NDArray[Any], greatest: NDArray[Any]) -> NDArray[np.uint8]:
    """The same for cubes with these corners."""
    axes = least.shape[1]
    return _fields((4 + 16 * axes, axes), np.hstack([least, greatest]).astype(">f8", order="C"))


def _fields(start: tuple[int, ...], rows: NDArray[Any]) -> NDArray[np.uint8]:
    prefix = np.array(start, ">u4").view(np.uint8)
    return np.hstack([np.broadcast_to(prefix, (len(rows), len(prefix))), rows.view(np.uint8)])
