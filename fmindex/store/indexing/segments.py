"""Writing images, in leaves and segments."""

from collections.abc import Callable
from contextlib import ExitStack
from tempfile import TemporaryFile

import numpy as np
from sqlalchemy import Connection

from fmindex.mapping.base import BOX_AXES, Floats, Images
from fmindex.mapping.leaves import leaf_order
from fmindex.store import binary
from fmindex.store.copy import copying
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing import pieces
from fmindex.store.layout import Layout
from fmindex.store.session import run

TABLES = ("leaf", "image", "unusable")


class SegmentWriter(ExitStack):
    """Gathers a segment's images in memory, and then puts them in leaf order in temporary files.

    The files wait for `load`, since a connection cannot COPY in while it is copying out.
    """

    def __init__(
        self, connection: Connection, definition: Definition, last_segment: int, last_id: int
    ) -> None:
        super().__init__()
        self.last_segment = last_segment
        self.images = 0
        self.without_image = 0
        self._connection = connection
        self._definition = definition
        self._first_id = last_id + 1
        self._sql = definition.sql("index/segments.sql")
        self._point_type: int = run(connection, self._sql.head_type()).scalar_one()
        self._files = {table: self.enter_context(TemporaryFile()) for table in TABLES}  # noqa: SIM115
        self._keys: list[bytes] = []
        self._held: list[Images] = []
        self._key_bytes = 0

    def add(self, keys: list[bytes], images: Images) -> None:
        self._keys += keys
        layout = Layout.of(images, self._definition.has_half_images)
        self._held.append(Images(*(level.astype(layout.number_type, copy=False) for level in images)))
        self._key_bytes += sum(map(len, keys))
        if not layout.fits_in_segment(len(self._keys), self._key_bytes):
            self._finish_segment()

    def add_unusable(self, keys: list[bytes], may_match: bool) -> None:
        start = self._field_count(1) + binary.field(bytes([may_match]))
        self._files["unusable"].writelines(start + key for key in keys)
        self.without_image += len(keys)

    def load(self, progress: Callable[[int, int], None]) -> None:
        """COPY everything in. `progress` gets the bytes sent so far, and their total."""
        self._finish_segment()
        sent, total = 0, sum(file.tell() for file in self._files.values())
        for table, file in self._files.items():
            file.seek(0)
            with copying(self._connection, self._sql.copy_into(table)) as copy:
                copy.write(binary.COPY_START)
                while block := file.read(1 << 20):
                    copy.write(block)
                    sent += len(block)
                    progress(sent, total)
                copy.write(binary.COPY_END)
        pieces.write(self._connection, self._definition, self._first_id - 1)

    def _finish_segment(self) -> None:
        if not self._keys:
            return
        heads, full = Images.joined(self._held)
        keys, self._keys, self._held, self._key_bytes = self._keys, [], [], 0
        self.last_segment += 1
        size = Layout.of(Images(heads, full), self._definition.has_half_images).leaf_rows
        order = leaf_order(heads, size)
        for start in range(0, len(order), size * 128):
            rows = order[start : start + size * 128]
            self._write([keys[row] for row in rows.tolist()], heads[rows], full[rows], size)

    def _write(self, keys: list[bytes], heads: Floats, full: Floats, size: int) -> None:
        """Write rows that are in leaf order. A leaf has the id of its first image."""
        ids = binary.number_fields(self._first_id + self.images + np.arange(len(keys)), np.int64)
        points = binary.point_fields(heads)
        starts, in_box = np.arange(0, len(keys), size), heads[:, :BOX_AXES].astype(float)
        boxes = binary.box_fields(np.minimum.reduceat(in_box, starts), np.maximum.reduceat(in_box, starts))
        segment = binary.field(self.last_segment.to_bytes(4))
        self._files["leaf"].writelines(
            (5).to_bytes(2)
            + ids[first].tobytes()
            + segment
            + boxes[first // size].tobytes()
            + binary.array_field(binary.BIGINT, ids[first : first + size])
            + binary.array_field(self._point_type, points[first : first + size])
            for first in range(0, len(keys), size)
        )
        rows = np.hstack([ids, ids[np.arange(len(keys)) // size * size], binary.point_fields(full)])
        start, width, block = self._field_count(3), rows.shape[1], rows.tobytes()
        self._files["image"].writelines(
            start + block[row * width : (row + 1) * width] + key for row, key in enumerate(keys)
        )
        self.images += len(keys)

    def _field_count(self, beside_keys: int) -> bytes:
        return (beside_keys + len(self._definition.source.keys)).to_bytes(2)
