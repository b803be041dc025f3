"""Drawing maps: f1 against f2, f1 against f3, and all three."""

import base64
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex import pages
from fmindex.analysis.maps import Map
from fmindex.ingest.extras import library
from fmindex.pages.colours import NAMED_POINTS, Colouring, colouring

PICTURES = (".png", ".svg", ".pdf", ".jpg")
SHOWN_CHARACTERS = 24  # of a label in a picture
LARGEST_STACK = 5  # in a picture, the objects at one point that each get a ring


def heading(found: Map) -> str:
    axes = found.images.shape[1]
    used = f", with {found.axes_used} of {axes} axes" if found.axes_used < axes else ""
    return f"{found.method}, stress {found.stresses[-1]:.3f}{used}"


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
    class_numbers = {name: place for place, name in enumerate(dict.fromkeys(classes))}
    data = {
        "maps": [
            {
                "heading": heading(found),
                "points": points(found.images),
                "pivots": found.pivots,
                "stacks": [_stacks(_in_three_axes(found.images)[:, view]) for view in _views(maps)],
            }
            for found in maps
        ],
        "classes": [] if classes == labels else list(class_numbers),
        "classNumbers": packed(np.array([class_numbers[name] for name in classes], "<u4")),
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
    views = _views(maps)
    rows, columns = (len(maps), 3) if len(views) > 1 else (1, len(maps))
    colours = colouring(classes)
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        figure = figures.Figure((4.2 * columns + 1.6, 3.9 * rows + 0.4), layout="constrained")
        for place, (found, view) in enumerate(((found, view) for found in maps for view in views), 1):
            axes = figure.add_subplot(rows, columns, place, projection="3d" if len(view) > 2 else None)
            _draw(axes, found, view, colours, labels)
        dot = library("matplotlib.lines", "plot").Line2D
        keys = [
            (dot([], [], color=colour, marker="o", ls=""), _shortened(name))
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
    sizes, names = np.full(len(points), np.clip(4000 / len(points), 1, 24)), list(labels)
    for stack in _stacks(points):
        # Earlier objects are drawn larger, so that they show as rings around the later ones.
        sizes[stack] *= np.minimum(np.arange(len(stack), 0, -1), LARGEST_STACK) ** 1.5
        for row in stack[1:]:
            names[row] = ""
        names[stack[0]] = f"{labels[stack[0]]} and {len(stack) - 1:,} more"
    axes.scatter(*points.T, c=palette[colours.entries], s=sizes, linewidths=0, alpha=0.85, rasterized=True)
    axes.scatter(*points[found.pivots].T, marker="D", s=64, facecolors="none", edgecolors="black")
    axes.set(**{f"{name}label": f"f{axis + 1}" for name, axis in zip("xyz", view, strict=False)})
    axes.set_title(heading(found) if view == (0, 1) else "", loc="left", fontsize=11)
    if len(view) > 2:
        axes.set_box_aspect(None, zoom=0.88)
        return
    axes.set_aspect("equal", "datalim")
    for label, point in zip(names, points, strict=True) if len(points) <= NAMED_POINTS else ():
        axes.annotate(_shortened(label), point, xytext=(5, 4), textcoords="offset points", fontsize=8)


def _views(maps: Sequence[Map]) -> list[tuple[int, ...]]:
    """The axes of each view."""
    return [(0, 1), (0, 2), (0, 1, 2)] if maps[0].images.shape[1] > 2 else [(0, 1)]


def _stacks(points: NDArray[Any]) -> list[list[int]]:
    """The numbers of the objects that share a point, for each such point."""
    cells = (points / (np.ptp(points, axis=0).max() or 1)).round(6) + 0.0
    _, places, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    stacks: dict[int, list[int]] = {}
    for row in np.flatnonzero(counts[places] > 1).tolist():
        stacks.setdefault(int(places[row]), []).append(row)
    return list(stacks.values())


def _shortened(label: str) -> str:
    """Labels often differ only at their ends, so the middle goes."""
    half = SHOWN_CHARACTERS // 2
    return label if len(label) <= SHOWN_CHARACTERS else f"{label[:half]}…{label[-half:]}"


def _in_three_axes(images: NDArray[Any]) -> NDArray[Any]:
    return np.pad(images[:, :3], ((0, 0), (0, max(3 - images.shape[1], 0))))
