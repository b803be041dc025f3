"""Grouping near images into leaves."""

import numpy as np

from fmindex.mapping.base import Floats, Integers


def leaf_order(heads: Floats, size: int) -> Integers:
    """An order in which each run of `size` heads has a small bounding box.

    Halve the rows along their widest axis, always at a multiple of `size`, until the parts are leaves.
    """
    order = np.arange(len(heads))
    parts = [order]
    while parts:
        part = parts.pop()
        if len(part) <= size:
            continue
        axis = heads[part[:: len(part) // 256 + 1]].var(axis=0, dtype=float).argmax()
        cut = -(-len(part) // size) // 2 * size
        part[:] = part[heads[part, axis].astype(float, copy=False).argpartition(cut)]
        parts += [part[:cut], part[cut:]]
    return order
