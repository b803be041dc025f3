"""Drawing maps: f1 against f2, f1 against f3, and all three."""

import base64
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex import pages
from fmindex.analysis.maps import Map
from fmindex.ingest.extras import library
from fmindex.ingest.readers.numerals import number

PICTURES = (".png", ".svg", ".pdf", ".jpg")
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
    """By class. Many different numbers go by size, and labels that are all different get one colour."""
    counts = Counter(labels)
    numbers = np.array([number(label, ".") for label in labels], float)
    are_names = len(labels) <= NAMED_POINTS or not np.isfinite(numbers).all() or (np.diff(numbers) == 1).all()
    if len(counts) == len(labels) and are_names:
        return Colouring([("", HUES[0])], np.zeros(len(labels), np.uint8))
    if len(counts) > len(HUES) and np.isfinite(numbers).all():
        edges = np.unique(np.quantile(numbers, np.arange(len(RAMP)) / len(RAMP), method="lower"))
        legend = [(f"from {edge:.4g}", colour) for edge, colour in zip(edges, RAMP, strict=False)]
        return Colouring(legend, (edges.searchsorted(numbers, "right") - 1).astype(np.uint8))
    places = {
        name: place for place, name in enumerate(sorted(name for name, _ in counts.most_common(len(HUES))))
    }
    legend = [*zip(places, HUES, strict=False), *[("others", OTHERS)] * (len(counts) > len(places))]
    return Colouring(legend, np.array([places.get(label, len(places)) for label in labels], np.uint8))


def heading(found: Map) -> str:
    return f"{found.method}, stress {found.stresses[-1]:.3f}"


def write_page(
    path: Path,
    title: str,
    maps: Sequence[Map],
    labels: Sequence[str],
    classes: Sequence[str],
    thumbnails: Sequence[str],
) -> None:
    def packed(numbers: NDArray[Any]) -> str:
        return base64.b64encode(numbers.tobytes()).decode()

    def points(images: NDArray[Any]) -> str:
        """Inside the unit ball, so that no turn takes them out of view."""
        centred = _in_three_axes(images - (images.min(axis=0) + images.max(axis=0)) / 2)
        return packed((centred / (np.linalg.norm(centred, axis=1).max() or 1)).astype("<f4"))

    colours = colouring(classes)
    data = {
        "maps": [{"heading": heading(it), "points": points(it.images), "pivots": it.pivots} for it in maps],
        "views": 3 if maps[0].images.shape[1] > 2 else 1,
        "legend": colours.legend,
        "entries": packed(colours.entries),
        "labels": labels,
        "thumbnails": thumbnails,
    }
    pages.write(path, "map.html", title=title, data=data)


def write_picture(
    path: Path, title: str, maps: Sequence[Map], labels: Sequence[str], classes: Sequence[str]
) -> None:
    matplotlib, figures = library("matplotlib", "plot"), library("matplotlib.figure", "plot")
    views = [(0, 1), (0, 2), (0, 1, 2)] if maps[0].images.shape[1] > 2 else [(0, 1)]
    rows, columns = (len(maps), 3) if len(views) > 1 else (1, len(maps))
    colours = colouring(classes)
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        figure = figures.Figure((4.2 * columns + 1.6, 3.9 * rows + 0.4), layout="constrained")
        for place, (found, view) in enumerate(((found, view) for found in maps for view in views), 1):
            axes = figure.add_subplot(rows, columns, place, projection="3d" if len(view) > 2 else None)
            _draw(axes, found, view, colours, labels)
        dot = library("matplotlib.lines", "plot").Line2D
        keys = [
            (dot([], [], color=colour, marker="o", ls=""), name[:24])
            for name, colour in colours.legend
            if name
        ]
        keys += [(dot([], [], color="black", marker="D", mfc="none", ls=""), "pivot")] * any(
            it.pivots for it in maps
        )
        if keys:
            figure.legend(*zip(*keys, strict=True), loc="outside right center", frameon=False)
        figure.suptitle(title)
        with pages.writing(path):
            figure.savefig(path, dpi=100)


def _draw(axes: Any, found: Map, view: tuple[int, ...], colours: Colouring, labels: Sequence[str]) -> None:
    points = _in_three_axes(found.images)[:, view]
    palette = library("matplotlib.colors", "plot").to_rgba_array([colour for _, colour in colours.legend])
    size = np.clip(4000 / len(points), 1, 24)
    axes.scatter(*points.T, c=palette[colours.entries], s=size, linewidths=0, alpha=0.85, rasterized=True)
    axes.scatter(*points[found.pivots].T, marker="D", s=64, facecolors="none", edgecolors="black")
    axes.set(**{f"{name}label": f"f{axis + 1}" for name, axis in zip("xyz", view, strict=False)})
    axes.set_title(heading(found) if view == (0, 1) else "", loc="left", fontsize=11)
    if len(view) > 2:
        axes.set_box_aspect(None, zoom=0.88)
        return
    axes.set_aspect("equal", "datalim")
    for label, point in zip(labels, points, strict=True) if len(points) <= NAMED_POINTS else ():
        axes.annotate(label[:24], point, xytext=(5, 4), textcoords="offset points", fontsize=8)


def _in_three_axes(images: NDArray[Any]) -> NDArray[Any]:
    return np.pad(images[:, :3], ((0, 0), (0, max(3 - images.shape[1], 0))))
