"""One self-contained page that shows the results of `search` or of `pairs`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fmindex import pages
from fmindex.cli.cards import Card, Cards
from fmindex.cli.rows import Rows
from fmindex.mapping.base import Floats
from fmindex.pairs.groups import Member

MOST_CARDS = 400
MOST_IN_GROUP = 20
CURVE_POINTS = 400


class Group(NamedTuple):
    heading: str
    cards: Sequence[tuple[Card, str]]  # each with a note
    starts_with_query: bool = False


class Page:
    """`sides` are the rows of one index, or of the two that were paired. `is_whole` lifts the limits."""

    def __init__(self, path: Path, name: str, sides: Sequence[Rows], is_whole: bool) -> None:
        self._path, self._name, self._is_whole = path, name, is_whole
        self._cards = [Cards(rows) for rows in sides]

    def write_matches(self, given: Any, value: Any, matches: Sequence[tuple[Any, float]]) -> None:
        """`given` and `value` are the query's."""
        shown = matches if self._is_whole else matches[:MOST_CARDS]
        cards = [(self._cards[0].of_query(given, value), "The query")]
        cards += [(self._cards[0].of_row(key), f"distance {distance:.6g}") for key, distance in shown]
        notice = f"Only the nearest {len(shown):,} are shown." if len(shown) < len(matches) else ""
        title = pages.counted(len(matches), "match", "matches")
        self._write(title, [Group("", cards, starts_with_query=True)], notice)

    def write_pairs(self, first: Sequence[tuple[Any, Any, float]], count: int, radius: float) -> None:
        """`first` are the nearest of all `count` pairs."""
        groups = [
            Group(f"Distance {distance:.6g}", self._largest_first([Member(0, left), Member(1, right)], {}))
            for left, right, distance in (first if self._is_whole else first[: MOST_CARDS // 2])
        ]
        notice = f"Only the nearest {len(groups):,} are shown." if len(groups) < count else ""
        self._write(f"{pages.counted(count, 'pair')} within {radius:g}", groups, notice)

    def write_groups(
        self, linked: Sequence[Sequence[Member]], nearest: Mapping[Member, float], radius: float
    ) -> None:
        """`nearest` has each member's distance to the nearest other."""
        groups, room, total = [], MOST_CARDS, sum(map(len, linked))
        for members in linked:
            if room < 2 and not self._is_whole:
                break
            cards = self._largest_first(
                members, nearest, None if self._is_whole else min(room, MOST_IN_GROUP)
            )
            heading = pages.counted(len(members), self._cards[0].noun)
            if len(cards) < len(members):
                heading += f", of which {len(cards)} are shown"
            groups.append(Group(heading, cards))
            room -= len(cards)
        shown, notice = MOST_CARDS - room, ""
        if shown < total:
            notice = f"Only {shown:,} of their {pages.counted(total, self._cards[0].noun)} are shown."
        self._write(f"{pages.counted(len(linked), 'group')} within {radius:g}", groups, notice)

    def _largest_first(
        self, members: Sequence[Member], nearest: Mapping[Member, float], most: int | None = None
    ) -> list[tuple[Card, str]]:
        """The copy that is most worth keeping comes first."""
        ordered = sorted(members, key=lambda it: self._cards[it.side].size(it.key), reverse=True)
        return [
            (
                self._cards[member.side].of_row(member.key),
                f"nearest at distance {nearest[member]:.6g}" if member in nearest else "",
            )
            for member in ordered[:most]
        ]

    def _write(self, title: str, groups: Sequence[Group], notice: str) -> None:
        helpers = {"lines": _lines, "pieces": _pieces}
        title = f"{self._name}: {title}"
        pages.write(self._path, "matches.html", title=title, groups=groups, notice=notice, **helpers)


def _pieces(path: str) -> list[str]:
    """The parts of a path or a name, between which a line may break."""
    return re.split(r"(?<=[/_.])", path)


def _lines(group: Group) -> list[list[str]]:
    """For each card, the points of its curves in a square of 100. A group's curves share one scale."""
    drawn = [card.curves for card, _ in group.cards if card.curves is not None] or [np.zeros(1)]
    low, high = min(map(np.min, drawn)), max(map(np.max, drawn))
    return [
        [] if card.curves is None else [_points(curve, low, high) for curve in card.curves]
        for card, _ in group.cards
    ]


def _points(curve: Floats, low: float, high: float) -> str:
    """A long curve keeps the extremes of its pieces."""
    if len(curve) > CURVE_POINTS:
        curve = np.ravel([(piece.min(), piece.max()) for piece in np.array_split(curve, CURVE_POINTS // 2)])
    heights = 97 - 94 * (curve - low) / ((high - low) or 1)
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(0, 100, len(curve)), heights, strict=True))
