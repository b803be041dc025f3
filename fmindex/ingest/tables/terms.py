"""The table beside a table of documents, with its terms and the documents that hold each rare word."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from fmindex.ingest.encoders import document
from fmindex.ingest.encoders.document import QueryWords, Vectors, Vocabulary
from fmindex.ingest.tables.document_rows import OF_FILES, OF_TEXTS, DocumentRows
from fmindex.store import binary, templates
from fmindex.store.copy import copying
from fmindex.store.session import run, run_script
from fmindex.store.values import as_text, double


class Size(NamedTuple):
    """The rows in the table of documents, and in that of their words."""

    documents: int
    words: int


class Terms:
    def __init__(self, connection: Connection, schema: str | None, table: str) -> None:
        self._connection, self._parts = connection, (schema, f"{table}_terms")
        self._name, self._sql = templates.name(*self._parts), templates.fixed("terms.sql")

    def create(self) -> None:
        run_script(self._connection, self._sql.create(self._name))

    def is_outdated(self) -> bool:
        """Whether the table is still as release 0.1.0 made it."""
        return not self._layout().has_rare_words

    def upgrade(self) -> None:
        run_script(self._connection, self._sql.upgrade(self._name, self._layout().primary_key))

    def count(self) -> int:
        return int(run(self._connection, self._sql.count(self._name)).scalar_one())

    def fitted_size(self) -> Size:
        """The size right after the last fit. Before the first, it is zero."""
        comment = self._layout().comment
        return Size(**json.loads(comment)) if comment else Size(0, 0)

    def record_size(self, documents: int) -> None:
        size = Size(documents, self.count())
        run_script(self._connection, self._sql.record(self._name, json.dumps(size._asdict())))
        run(self._connection, self._sql.analyze(self._name))

    def replace(self, vocabulary: Vocabulary) -> None:
        """Store these terms in place of all earlier terms and rare words."""
        run(self._connection, self._sql.clear(self._name))
        rows = zip(vocabulary.terms, vocabulary.rarities, vocabulary.concepts, strict=True)
        with copying(self._connection, self._sql.copy_terms(self._name), ["text", "float8", "bytea"]) as copy:
            for term, rarity, concepts in rows:
                copy.write_row((term, float(rarity), binary.float_array(concepts, single=True)))

    def set_rare_words(self, by_document: Mapping[str, Sequence[str]]) -> None:
        run(self._connection, self._sql.forget(self._name), keys=list(by_document))
        with copying(self._connection, self._sql.copy_rare_words(self._name), ["text", "text"]) as copy:
            for key, words in by_document.items():
                for word in words:
                    copy.write_row((word, key))

    def vocabulary(self, concepts: int | None, words: Iterable[str] | None = None) -> Vocabulary:
        """All of it, or as much as these words need. If it has no terms, `concepts` sets its length."""
        if words is None:
            found = run(self._connection, self._sql.all_terms(self._name)).all()
        else:
            found = run(self._connection, self._sql.some_terms(self._name), words=as_text(words)).all()
        if not found:
            return document.without_terms(concepts)
        terms, rarities, sent = zip(*found, strict=True)
        return Vocabulary(
            list(terms), np.array([*map(double, rarities)]), np.array([*map(binary.vector, sent)], np.float32)
        )

    def rare_words(self, words: Iterable[str]) -> Sequence[Any]:
        """Each of these that is rare, with the key of each document that holds it."""
        return run(self._connection, self._sql.rare_words(self._name), words=as_text(words)).all()

    def _layout(self) -> Any:
        return run(self._connection, self._sql.layout(), terms=templates.name_as_text(*self._parts)).one()


def load(connection: Connection, schema: str | None, table: str, words: Iterable[str]) -> QueryWords:
    """What a query with these words needs."""
    terms, wanted = Terms(connection, schema, table), set(words)
    rare, vectors = terms.rare_words(wanted), dict[str, Vectors]()
    if keys := {key for _, key in rare}:
        columns = OF_TEXTS if min(keys).isdecimal() else OF_FILES  # a path is absolute, and so no number
        vectors = DocumentRows(connection, schema, table, columns).vectors(keys)
    holders = defaultdict[str, list[Vectors]](list)
    for word, key in sorted(rare):
        if key in vectors:  # a deleted document's words stay until the next fit
            holders[word].append(vectors[key])
    length = max(map(len, vectors.values()), default=None)
    return QueryWords(
        terms.vocabulary(length, wanted), {word: np.array(held) for word, held in holders.items()}
    )
