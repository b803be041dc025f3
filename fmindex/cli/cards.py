"""What a page shows of one row or query: a thumbnail, a player, curves or text, and some facts."""

import base64
import os
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from rich.filesize import decimal

from fmindex.cli.rows import Rows
from fmindex.errors import InputError
from fmindex.ingest.encoders import document_files, image, image_files, sound
from fmindex.ingest.recipe import Recipe, why_unreadable
from fmindex.ingest.tables import files
from fmindex.ingest.tables.document_rows import OF_TEXTS, DocumentRows
from fmindex.ingest.tables.table import Table
from fmindex.ingest.tables.terms import Terms
from fmindex.mapping.base import Floats
from fmindex.store.searching import lookups
from fmindex.store.values import as_text

SHOWN_CHARACTERS = 3000
SHOWN_PAGES = 20  # the most of a PDF in which those are sought


@dataclass(frozen=True)
class Card:
    title: str
    source: str = ""  # the folder, or the place in a file
    link: str = ""
    facts: tuple[str, ...] = ()
    warning: str = ""
    media_type: str = ""
    data: str = ""  # in base 64
    curves: Floats | None = None  # a row for each channel
    text: str = ""
    is_document: bool = False


class Cards:
    """Makes the cards of one index's rows."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._source = rows, rows.definition.source
        self._recipe = rows.recipe or Recipe("rows")
        self.noun = self._recipe.kind.replace("image", "picture") if rows.is_by_file else "row"
        self._made: dict[Any, Card] = {}

    def of_query(self, given: Any, value: Any) -> Card:
        """`given` is a path, the text that was typed, or None for a row."""
        if isinstance(given, os.PathLike) and self._rows.is_by_file:
            return self._of_file(files.real_path(str(Path(given).absolute())))
        if isinstance(given, os.PathLike):
            return self._with_value(_leading_to(Path(given).absolute()), value)
        if isinstance(given, str) and self._recipe.kind == "document":
            return _with_document(Card("Typed"), given)
        return self._with_value(Card("A row" if given is None else "Typed"), value)

    def of_row(self, key: Any) -> Card:
        if key not in self._made:
            self._made[key] = self._of_stored_file(key) if self._rows.is_by_file else self._of_value(key)
        return self._made[key]

    def size(self, key: Any) -> tuple[int, int]:
        """The pixels and the bytes of a row's file, or zeros if it is not as it was added."""
        if not self._rows.is_by_file or self._warning(key):
            return 0, 0
        path, pixels = files.real_path(key), 0
        try:
            if self._recipe.kind == "image":
                width, height = image_files.size(path)
                pixels = width * height
            return pixels, path.stat().st_size
        except OSError, InputError:
            return 0, 0

    @cached_property
    def _stamps(self) -> dict[str, str | None]:
        table = Table.find(self._rows.connection, self._source.schema, self._source.table)
        return table.stamps(self._rows.connection) if table else {}

    def _warning(self, key: str) -> str:
        present = files.still_there([key])
        if not present:
            return "This file is gone. Run add with --prune."
        if present[0].stamp != self._stamps.get(key):
            return "This file has changed since it was added, so it may no longer match. Run add again."
        return ""

    def _of_stored_file(self, key: str) -> Card:
        path = files.real_path(key)
        if warning := self._warning(key):
            return replace(_leading_to(path), warning=warning)
        if self._recipe.kind == "document" and not self._recipe.takes(path):
            return _leading_to(path)  # whoever may write the table could name any file
        return self._of_file(path)

    def _of_file(self, path: Path) -> Card:
        card = _leading_to(path)
        try:
            status = path.stat()
            changed = datetime.fromtimestamp(status.st_mtime)
            card = replace(card, facts=(decimal(status.st_size), f"{changed:%Y-%m-%d %H:%M}"))
            if self._recipe.kind == "image":
                return _with_picture(card, path)
            if self._recipe.kind == "sound":
                return _with_sound(card, path)
            return _with_document(card, document_files.text_of(path, self._recipe.encoding, SHOWN_PAGES))
        except Exception as error:
            return replace(card, warning=why_unreadable(error))

    def _of_value(self, key: Any) -> Card:
        rows = self._rows
        parts, origin = [*map(as_text, rows.parts(key))], rows.origins([key])[key]
        card = Card(origin.get("label") or ", ".join(parts))
        if origin.get("path"):
            file = _leading_to(files.real_path(origin["path"]))
            card = replace(card, source=f"{file.title}, at {origin['place']}", link=file.link)
        if rows.origin_names and self._recipe.kind == "document":
            return _with_document(card, self._kept_text(parts[0]))
        try:
            return self._with_value(card, lookups.value_of_row(rows.connection, rows.definition, parts))
        except InputError:
            return replace(card, warning="This row is gone.")

    def _kept_text(self, key: str) -> str:
        """Release 0.1.0 kept none."""
        table = self._rows.connection, self._source.schema, self._source.table
        if Terms(*table).is_outdated():
            return ""
        return DocumentRows(*table, OF_TEXTS).contents([key]).get(key) or ""

    def _with_value(self, card: Card, value: Any) -> Card:
        if isinstance(value, np.ndarray) and value.size > 2 and np.isfinite(value).all():
            return replace(card, curves=value.astype(float).reshape(-1, self._recipe.channels or 1).T)
        return _with_text(card, ", ".join(sorted(value)) if isinstance(value, frozenset) else str(value))


def _leading_to(path: Path) -> Card:
    link = path.as_uri() if path.is_absolute() else ""
    return Card(files.stored_path(path.name), files.stored_path(path.parent), link)


def _with_picture(card: Card, path: Path) -> Card:
    width, height = image_files.size(path)
    return _with_media(replace(card, facts=(f"{width} × {height}", *card.facts)), *image.thumbnail(path))


def _with_sound(card: Card, path: Path) -> Card:
    excerpt, goes_on = sound.excerpt(path)
    if goes_on:
        card = replace(card, facts=(*card.facts, f"plays the first {sound.PLAYED_SECONDS} s"))
    return _with_media(card, "audio/mpeg", excerpt)


def _with_media(card: Card, media_type: str, data: bytes) -> Card:
    return replace(card, media_type=media_type, data=base64.b64encode(data).decode())


def _with_document(card: Card, text: str) -> Card:
    return _with_text(replace(card, is_document=True), " ".join(text.split()))


def _with_text(card: Card, text: str) -> Card:
    if len(text) <= SHOWN_CHARACTERS:
        return replace(card, text=text)
    facts = (*card.facts, f"shows the first {SHOWN_CHARACTERS:,} characters")
    return replace(card, text=text[:SHOWN_CHARACTERS] + " …", facts=facts)
