"""Making bit columns: for each member in a block of images, one bit an image. See sql/pieces/columns.sql."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fmindex.mapping.base import Integers
from fmindex.mapping.letters import code_points
from fmindex.store import binary

# These number the members of a string, here and in sql/pieces/levenshtein.sql.
LONGEST = 64
FIRST_PAIR, PAIR_SLOTS, PAIR_FACTOR = 128, 509, 89
FIRST_LETTER, LETTER_SLOTS = 1024, 128


def string_members(values: Sequence[bytes]) -> tuple[Integers, Integers]:
    """The place of a value in `values`, and a member, for each length, pair of letters and letter."""
    strings = [value.decode() for value in values]
    lengths = np.fromiter(map(len, strings), np.intp, len(strings))
    short = np.flatnonzero(lengths <= LONGEST)
    # No text in PostgreSQL holds a zero, so that can mark both ends of each string.
    points = code_points(["\0", *(strings[row] + "\0" for row in short.tolist())]).astype(np.intp)
    rows = np.repeat(short, lengths[short] + 1)
    pairs = FIRST_PAIR + (points[:-1] * PAIR_FACTOR + points[1:]) % PAIR_SLOTS

    cells = np.sort((rows * LETTER_SLOTS + points[1:] % LETTER_SLOTS)[points[1:] > 0])
    repeats = np.arange(len(cells)) - np.searchsorted(cells, cells)
    letters = FIRST_LETTER + repeats * LETTER_SLOTS + cells % LETTER_SLOTS
    return (
        np.concatenate([np.arange(len(strings)), rows, cells // LETTER_SLOTS]),
        np.concatenate([np.minimum(lengths, LONGEST + 1), pairs, letters]),
    )


MEMBERS: dict[str, Callable[[Sequence[bytes]], tuple[Integers, Integers]]] = {"levenshtein": string_members}


def copy_rows(metric: str, segment: int, ids: Sequence[int], values: Sequence[bytes]) -> Iterator[bytes]:
    """One block's columns, as rows for binary COPY. An id that repeats gets the members of each value."""
    rows, members = MEMBERS[metric](values)
    first_id = min(ids)
    width = max(ids) - first_id + 1
    places = (np.array(ids) - first_id)[rows]
    present = np.flatnonzero(np.bincount(members))
    columns = np.zeros((len(present), (width + 7) // 8), np.uint8)
    np.bitwise_or.at(
        columns, (np.searchsorted(present, members), places // 8), (128 >> places % 8).astype(np.uint8)
    )
    start = (4).to_bytes(2) + binary.field(segment.to_bytes(4)) + binary.field(first_id.to_bytes(8))
    for member, column in zip(present.tolist(), columns, strict=True):
        yield start + binary.field(member.to_bytes(4)) + binary.field(width.to_bytes(4) + column.tobytes())
