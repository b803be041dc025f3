"""The rows that a process keeps of an index, and how it knows that they still hold."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.cache.base import CandidateRequest, Candidates, CompactRows
from fmindex.metrics.base import Fit

NO_END = 2**63 - 1
LARGE_SHARE = 0.25  # of the first segment. The first segments that are as large share a part


class Segment(NamedTuple):
    """Its images have the ids from `first_id` up to the first of the next segment."""

    number: int
    first_id: int
    size: int


class Version(NamedTuple):
    """An index in one snapshot. Each change to its images stores a new random token."""

    fit: str
    tokens: list[str]  # the present one, and then some that came before it
    rows: int
    segments: list[Segment]
    remaining: list[int]  # which of the images that were asked about still exist


class ImageValues(NamedTuple):
    """Images with their rows' values, and those whose rows were pending or gone."""

    ids: list[int]
    values: list[Any]
    unsure: list[int]


class Part(NamedTuple):
    """The rows of some segments, which were read together. `ids` gives each row's image."""

    segments: frozenset[int]
    rows: CompactRows
    ids: NDArray[np.int64]

    @property
    def bytes(self) -> int:
        return self.rows.bytes + self.ids.nbytes


class Chosen(NamedTuple):
    """Images to fetch. Every omitted row is farther than `limit`, or ties with it and sorts by key after
    one of the `last_ties`."""

    ids: list[int]
    limit: float
    last_ties: list[int]

    def joined(self, part: Part, found: Candidates) -> Chosen:
        last_ties = self.last_ties if found.limit == self.limit else []
        if found.last_tie is not None:
            last_ties = [*last_ties, int(part.ids[found.last_tie])]
        return Chosen(self.ids + part.ids[found.rows].tolist(), found.limit, last_ties)


class CachedRows(NamedTuple):
    """These serve every snapshot that has the version's token.

    In such a snapshot, a row that is not pending has the value that was read for its image, or else that
    image is `unsure`. Those rows were pending for the reader, whose writes the snapshot may not show, and
    so they are always fetched. The entry of an image that has since been purged costs time only.
    """

    version: Version
    fit: Fit
    parts: tuple[Part, ...]
    unsure: list[int]

    @property
    def token(self) -> str:
        return self.version.tokens[0]

    @property
    def most_fetched(self) -> int:
        """How many rows one query may fetch, and how many may be pending. The server refines more faster."""
        return 500 + self.version.rows // 500

    def choose(self, requests: Sequence[CandidateRequest]) -> list[Chosen | None]:
        """The images to fetch for each request, or None where they are too many."""
        chosen = {place: Chosen(self.unsure, request.limit, []) for place, request in enumerate(requests)}
        for part in self.parts:  # each part narrows the limits for the next
            narrowed = [requests[place]._replace(limit=so_far.limit) for place, so_far in chosen.items()]
            chosen = {
                place: so_far.joined(part, found)
                for (place, so_far), found in zip(chosen.items(), part.rows.near_many(narrowed), strict=True)
                if found is not None
            }
        return [chosen.get(place) for place in range(len(requests))]

    def carried_over(self, later: Version) -> CachedRows:
        """What still holds in a version that descends from this one. A segment never gains an image."""
        present = {segment.number for segment in later.segments}
        parts = tuple(part for part in self.parts if part.segments <= present)
        return CachedRows(later, self.fit, parts, later.remaining)

    def unread(self) -> list[tuple[list[Segment], range]]:
        """The segments that no part has, as they should be grouped, each group with its range of ids.

        A merge takes small segments, so those are kept apart, and the large ones need not be read again.
        """
        segments = self.version.segments
        ends = [*(segment.first_id for segment in segments[1:]), NO_END]
        read = {number for part in self.parts for number in part.segments}
        large = [
            *takewhile(
                lambda it: it.number not in read and it.size >= LARGE_SHARE * segments[0].size, segments
            )
        ]
        groups = [large] if large else []
        groups += [[segment] for segment in segments[len(large) :] if segment.number not in read]
        return [(group, range(group[0].first_id, ends[segments.index(group[-1])])) for group in groups]
