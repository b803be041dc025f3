"""The rows of a table of documents. Each keeps its text or its words, so that a refit needs no file."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from fmindex.ingest.encoders.document import Vectors, Words, words_of
from fmindex.store import binary, templates
from fmindex.store.copy import copying
from fmindex.store.session import run, run_script
from fmindex.store.values import as_text

READ_AT_ONCE = 500


class Columns(NamedTuple):
    key: str
    key_type: str
    content: str
    content_type: str


OF_FILES = Columns("path", "text", "words", "json")
OF_TEXTS = Columns("id", "int8", "text", "text")


class DocumentRows:
    """Keys are given and taken as text. A new row has no vector until `set_vectors`."""

    def __init__(self, connection: Connection, schema: str | None, table: str, columns: Columns) -> None:
        self.connection, self.schema, self.table, self.columns = connection, schema, table, columns
        self._name, self._sql = templates.name(schema, table), templates.fixed("terms.sql")

    def add_content_column(self) -> None:
        run_script(self.connection, self._sql.add_content(self._name, self.columns))

    def write_files(self, files: Iterable[tuple[str, str, Words]]) -> None:
        """Each is a path, a stamp and the words."""
        with copying(self.connection, self._sql.copy_files(self._name), ["text"] * 3) as copy:
            for path, stamp, words in files:
                copy.write_row((path, stamp, json.dumps(words, ensure_ascii=False, separators=(",", ":"))))

    def write_texts(
        self, first: int, places: Sequence[int], labels: Sequence[Any], texts: Sequence[str]
    ) -> list[str]:
        """Gives the keys, from `first` on.

        No text column can hold NUL or a lone surrogate, and neither is in a word.
        """
        keys, types = range(first, first + len(texts)), ["int8", "int8", "text", "text"]
        with copying(self.connection, self._sql.copy_texts(self._name), types) as copy:
            for key, place, label, text in zip(keys, places, labels, texts, strict=True):
                copy.write_row((key, place, label, text.replace("\0", " ").encode(errors="replace").decode()))
        return [str(key) for key in keys]

    def count(self) -> int:
        return int(run(self.connection, self._sql.count(self._name)).scalar_one())

    def keys(self) -> tuple[list[str], list[str]]:
        """Those of the rows that keep their content, and those of the rows that release 0.1.0 wrote."""
        found = run(self.connection, self._sql.keys(self._name, self.columns)).all()
        return [key for key, is_kept in found if is_kept], [key for key, is_kept in found if not is_kept]

    def contents(self, keys: Sequence[str]) -> dict[str, str]:
        """By key, the text, or of a file its words as JSON."""
        found = run(self.connection, self._sql.contents(self._name, self.columns), keys=as_text(keys))
        return {row[0]: row[1] for row in found}

    def words(self, keys: Sequence[str]) -> Iterator[dict[str, Words]]:
        """By key, a few rows at a time."""
        for part in batched(keys, READ_AT_ONCE, strict=False):
            found = self.contents(part).items()
            if self.columns is OF_FILES:
                yield {key: Counter(json.loads(words)) for key, words in found}
            else:
                yield {key: words_of(text) for key, text in found}

    def vectors(self, keys: Iterable[str]) -> dict[str, Vectors]:
        found = run(self.connection, self._sql.vectors(self._name, self.columns), keys=as_text(keys))
        return {key: binary.vector(sent).astype(np.float32) for key, sent in found}

    def set_vectors(self, vectors: Mapping[str, Vectors]) -> None:
        sql = self._sql.set_vectors(self._name, self.columns)
        run(self.connection, sql, keys=as_text(list(vectors)), vectors=[*map(as_text, vectors.values())])
