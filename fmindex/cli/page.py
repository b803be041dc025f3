"""One self-contained page that shows matches: thumbnails, players, curves or text."""

import base64
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fmindex import pages
from fmindex.cli.rows import Rows
from fmindex.errors import InputError
from fmindex.ingest.encoders import image, sound
from fmindex.ingest.recipe import why_unreadable
from fmindex.store.values import as_text

MOST_ITEMS = 400
MOST_IN_GROUP = 20
CURVE_POINTS = 400


class Item(NamedTuple):
    title: str
    detail: str = ""
    media_type: str = ""
    data: str = ""  # in base 64
    curve: Any = None
    text: str = ""


class Group(NamedTuple):
    heading: str
    items: Sequence[tuple[Item, str]]  # each with a note


def of_query(rows: Rows, given: Any, value: Any) -> Item:
    is_file = isinstance(given, os.PathLike)
    if isinstance(given, str) and rows.recipe and rows.recipe.kind == "document":
        return Item("Query", text=given)
    item = Item(Path(given).name, str(given)) if is_file else Item("Query")
    return (
        _with_media(item, rows, Path(given))
        if is_file and rows.is_by_file
        else _with_value(item, rows, value)
    )


@cache
def of_row(rows: Rows, key: Any) -> Item:
    if rows.is_by_file:
        return _with_media(Item(Path(key).name, str(Path(key).parent)), rows, Path(key))
    parts, origin = [*map(as_text, rows.parts(key))], rows.origins([key])[key]
    detail = f"{Path(origin['path']).name}, at {origin['place']}" if origin.get("path") else ""
    item = Item(origin.get("label") or ", ".join(parts), detail)
    try:
        return _with_value(item, rows, rows.calls.value_of_row(rows.connection, parts))
    except InputError:
        return item._replace(text="This row is gone.")


def write(path: Path, title: str, groups: Sequence[Group], left_out: int) -> None:
    """The curves of a group share one scale. Each is drawn over the first."""
    pages.write(path, "matches.html", title=title, groups=groups, left_out=left_out, lines=_lines)


def _with_media(item: Item, rows: Rows, path: Path) -> Item:
    try:
        if rows.recipe and rows.recipe.kind == "document":
            if not rows.recipe.takes(path):  # whoever may write the table could name any file
                return item
            with path.open(encoding="utf-8-sig") as file:
                return item._replace(text=" ".join(file.read(400).split()) + " …")
        if rows.recipe and rows.recipe.kind == "image":
            media_type, data = image.thumbnail(path)
        else:
            media_type, data = "audio/mpeg", sound.excerpt(path)[0]
    except Exception as error:
        return item._replace(text=why_unreadable(error))
    return item._replace(media_type=media_type, data=base64.b64encode(data).decode())


def _with_value(item: Item, rows: Rows, value: Any) -> Item:
    if isinstance(value, np.ndarray) and value.size > 2 and np.isfinite(value).all():
        return item._replace(curve=value.astype(float).ravel())
    text = ", ".join(sorted(value)) if isinstance(value, frozenset) else str(value)
    return item._replace(text=text[:600] + "…" * (len(text) > 600))


def _lines(group: Group) -> list[str]:
    """The points of each curve, in a square of 100. A long one keeps the extremes of its pieces."""
    curves = [item.curve for item, _ in group.items]
    drawn = [curve for curve in curves if curve is not None] or [np.zeros(1)]
    low, high = min(map(np.min, drawn)), max(map(np.max, drawn))

    def points(curve: Any) -> str:
        if len(curve) > CURVE_POINTS:
            curve = np.ravel(
                [(piece.min(), piece.max()) for piece in np.array_split(curve, CURVE_POINTS // 2)]
            )
        heights = 97 - 94 * (curve - low) / ((high - low) or 1)
        return " ".join(
            f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(0, 100, len(curve)), heights, strict=True)
        )

    return ["" if curve is None else points(curve) for curve in curves]
