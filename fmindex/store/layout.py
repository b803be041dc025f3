"""How many images go into a leaf, and into a segment."""

from typing import NamedTuple, Self

from fmindex.mapping.base import Images

LEAF_BYTES = 7600  # what a page has left beside a leaf's box
MOST_IN_LEAF = 64
SEGMENT_BYTES = 192 << 20  # of the indexer's memory
KEY_OVERHEAD = 64  # what Python spends on a key beyond its bytes


class Layout(NamedTuple):
    head_axes: int
    full_axes: int

    @classmethod
    def of(cls, images: Images) -> Self:
        return cls(images.head.shape[1], images.full.shape[1])

    @property
    def leaf_rows(self) -> int:
        return min(MOST_IN_LEAF, LEAF_BYTES // (16 + 8 * self.head_axes))

    def fits_in_segment(self, rows: int, key_bytes: int = 0) -> bool:
        return rows * (8 * (self.head_axes + self.full_axes) + KEY_OVERHEAD) + key_bytes <= SEGMENT_BYTES
