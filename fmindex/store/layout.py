"""How many images go into a leaf, and into a segment."""

from typing import NamedTuple, Self

import numpy as np

from fmindex.mapping.base import Images

LEAF_BYTES = 7600  # what a page has left beside a leaf's box
MOST_CUBES_IN_LEAF = 64
MOST_HALVES_IN_LEAF = 128
SEGMENT_BYTES = 192 << 20  # of the indexer's memory
KEY_OVERHEAD = 64  # what Python spends on a key beyond its bytes


class Layout(NamedTuple):
    """Images are cubes, or `in_halves` pgvector's halfvecs."""

    head_axes: int
    full_axes: int
    in_halves: bool

    @classmethod
    def of(cls, images: Images, in_halves: bool) -> Self:
        return cls(images.head.shape[1], images.full.shape[1], in_halves)

    @property
    def number_type(self) -> np.dtype[np.floating]:
        return np.dtype(np.float16 if self.in_halves else np.float64)

    @property
    def leaf_rows(self) -> int:
        """Beside its numbers a head takes 8 bytes, up to 2 of padding, and 8 for its id."""
        padded = -(-self.number_type.itemsize * self.head_axes // 4) * 4
        return min(MOST_HALVES_IN_LEAF if self.in_halves else MOST_CUBES_IN_LEAF, LEAF_BYTES // (16 + padded))

    def fits_in_segment(self, rows: int, key_bytes: int = 0) -> bool:
        row_bytes = self.number_type.itemsize * (self.head_axes + self.full_axes) + KEY_OVERHEAD
        return rows * row_bytes + key_bytes <= SEGMENT_BYTES
