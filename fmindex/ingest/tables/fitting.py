"""Giving new documents their vectors: by the present concepts, or by new ones if those are outgrown."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import batched, chain
from uuid import uuid4

import numpy as np

from fmindex.ingest.encoders import document
from fmindex.ingest.encoders.document import Vocabulary, Words
from fmindex.ingest.tables.document_rows import READ_AT_ONCE, DocumentRows
from fmindex.ingest.tables.table import Table
from fmindex.ingest.tables.terms import Terms

FITTED_DOCUMENTS = 20_000
# A refit takes time in step with the collection. Each of these lets one follow only a change in step with it.
MOST_GROWTH = 1.25
MOST_STRANGE = 0.02  # new documents that have more rare words than terms, as a share of all documents

logger = logging.getLogger("fmindex")


class Fitting:
    """The work of one transaction, which has locked the table."""

    def __init__(self, table: Table, rows: DocumentRows, concepts: int | None) -> None:
        self._table, self._rows, self._concepts = table, rows, concepts
        self._terms = Terms(rows.connection, table.schema, table.name)

    def place(self, keys: Sequence[str], refit: bool) -> None:
        """Give these rows their vectors. With `refit`, find the concepts anew from just these."""
        if refit:
            self._refit(keys)
        elif self._concepts != self._table.recipe.concepts or self._has_grown():
            self._renew_or_fold_in(keys)
        else:
            strange = self._fold_in(keys)
            if strange > MOST_STRANGE * self._rows.count() or self._has_grown():
                self._renew_or_fold_in([])

    def _has_grown(self) -> bool:
        fitted = self._terms.fitted_size()
        return (
            self._rows.count() > MOST_GROWTH * fitted.documents
            or self._terms.count() > MOST_GROWTH * fitted.words
        )

    def _renew_or_fold_in(self, unplaced: Sequence[str]) -> None:
        """A fit on a minority of the documents would spoil the vectors of the rest."""
        with_content, without_content = self._rows.keys()
        if len(with_content) >= len(without_content):
            if self._terms.fitted_size().documents:
                logger.info("The concepts no longer suit the documents, so they are found anew.")
            self._refit(with_content)
            return
        self._fold_in(unplaced)
        logger.warning(
            "The concepts no longer suit the documents, but cannot be found anew, as an older release added "
            f"{len(without_content):,} of them without their words: add all under a new name."
        )

    def _fold_in(self, keys: Sequence[str]) -> int:
        """Gives how many of these documents are strange to the concepts."""
        strange = 0
        for documents in self._rows.words(keys):
            vocabulary = self._terms.vocabulary(self._table.recipe.concepts, set(chain(*documents.values())))
            self._write(vocabulary, documents)
            strange += sum(map(vocabulary.is_strange, documents.values()))
        return strange

    def _refit(self, keys: Sequence[str]) -> None:
        chosen = np.random.default_rng(0).permutation(len(keys))[:FITTED_DOCUMENTS]
        sample = [keys[place] for place in sorted(chosen)]
        vocabulary = document.fit(
            lambda: chain.from_iterable(part.values() for part in self._rows.words(sample)), self._concepts
        )
        with_content, without_content = self._rows.keys()
        if without_content:
            self._convert(without_content, vocabulary)
        self._terms.replace(vocabulary)
        for documents in self._rows.words(with_content):
            self._write(vocabulary, documents)
        self._terms.record_size(len(with_content) + len(without_content))
        recipe = replace(self._table.recipe, concepts=self._concepts, vocabulary=uuid4().hex)
        self._table.record(self._rows.connection, recipe)

    def _write(self, vocabulary: Vocabulary, documents: Mapping[str, Words]) -> None:
        self._rows.set_vectors({key: vocabulary.stored_vector(words) for key, words in documents.items()})
        self._terms.set_rare_words({key: vocabulary.rare_words(words) for key, words in documents.items()})

    def _convert(self, keys: Sequence[str], vocabulary: Vocabulary) -> None:
        """Of a row that release 0.1.0 wrote, and whose file cannot be read again, only the vector is left."""
        conversion = vocabulary.conversion_from(self._terms.vocabulary(self._table.recipe.concepts))
        for part in batched(keys, READ_AT_ONCE, strict=False):
            vectors = self._rows.vectors(part)
            converted = {key: (vector @ conversion).astype(np.float32) for key, vector in vectors.items()}
            self._rows.set_vectors(converted)
        logger.warning(
            "Documents that an older release added without their words are now placed only roughly "
            f"({len(keys):,} in all): add them again, or delete them."
        )
