"""Choosing the segments to write again, together with the pending rows."""

from collections.abc import Sequence

from fmindex.store.indexing.upkeep import Segment
from fmindex.store.layout import Layout

RATIO = 2


def to_merge(segments: Sequence[Segment], incoming: int, layout: Layout) -> list[int]:
    """Those whose leaves are half empty, and then, smallest first, each up to RATIO times all that is taken.

    So sizes rise geometrically, and an image is written a logarithmic number of times.
    """
    thin = [it for it in segments if it.leaves > 1 and 2 * it.rows < it.leaves * layout.leaf_rows]
    chosen = [it.number for it in thin]
    rows = incoming + sum(it.rows for it in thin)
    for segment in sorted(set(segments) - set(thin), key=lambda it: it.rows):
        if segment.rows > RATIO * rows or not layout.fits_in_segment(rows + segment.rows):
            break
        chosen.append(segment.number)
        rows += segment.rows
    return chosen
