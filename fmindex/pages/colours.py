"""The colours of a map's points, and their legend."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.ingest.readers.numerals import number
from fmindex.mapping.base import Floats

HUES = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#6f4ca8",
    "#8c564b",
    "#a3a11c",
    "#17324d",
    "#ff7f8e",
    "#5fd1b0",
]
RAMP = ["#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#e5cf1b"]
OTHERS = "#b0b0b0"
NAMED_POINTS = 40


class Colouring(NamedTuple):
    legend: list[tuple[str, str]]  # a name and a colour
    entries: NDArray[np.uint8]  # each object's


def colouring(labels: Sequence[str]) -> Colouring:
    """By class. Many different numbers or dates go by size, and labels that all differ get one colour."""
    counts = Counter(labels)
    numbers = _sizes(labels)
    are_names = len(labels) <= NAMED_POINTS or not np.isfinite(numbers).all() or (np.diff(numbers) == 1).all()
    if len(counts) == len(labels) and are_names:
        return Colouring([("", HUES[0])], np.zeros(len(labels), np.uint8))
    if len(counts) > len(HUES) and np.isfinite(numbers).all():
        edges = np.unique(np.quantile(numbers, np.arange(len(RAMP)) / len(RAMP), method="lower"))
        names = [f"from {_as_edge(labels[int(np.argmax(numbers == edge))])}" for edge in edges]
        legend = list(zip(names, RAMP, strict=False))
        return Colouring(legend, (edges.searchsorted(numbers, "right") - 1).astype(np.uint8))
    places = {
        name: place for place, name in enumerate(sorted(name for name, _ in counts.most_common(len(HUES))))
    }
    legend = [*zip(places, HUES, strict=False), *[("others", OTHERS)] * (len(counts) > len(places))]
    return Colouring(legend, np.array([places.get(label, len(places)) for label in labels], np.uint8))


def _sizes(labels: Sequence[str]) -> Floats:
    """The labels as numbers, or as moments if they are ISO dates. NaN where they are neither."""
    numbers = np.array([number(label, ".") for label in labels], float)
    if np.isfinite(numbers).all():
        return numbers
    try:
        moments = [datetime.fromisoformat(label) for label in labels]
    except ValueError:
        return numbers
    return np.array([moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() for moment in moments])


def _as_edge(label: str) -> str:
    """A date or a whole number stays as it was written. A long fraction is rounded."""
    value = number(label, ".")
    if value is None or value.is_integer() or len(label) <= 8:
        return label
    return f"{value:,.0f}" if abs(value) >= 1e6 else f"{value:.6g}"
