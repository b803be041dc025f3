"""Documents, in the space of their collection's concepts (Deerwester and others, 1990).

A *term* is a word that has weights on the concepts. Any other word is *rare*: only one document had it at
the fit, or it came later. In a query, a rare word stands for the documents that hold it.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.ingest.encoders import document_files
from fmindex.ingest.encoders.words import Words, words_of
from fmindex.mapping.base import Floats
from fmindex.mapping.svd import strongest

__all__ = ["QueryWords", "Vocabulary", "Words", "fit", "read", "without_terms", "words_of"]

type Vectors = NDArray[np.float32]

MOST_CONCEPTS = 100
MOST_TERMS = 100_000
LEAST_WEIGHT = 1e-6  # of a term on the concepts; less is rounding
TRACE = 1e-4  # the length that a document's other words add to its vector
# These are in scikit-learn's list of common words, but can be what a document is about.
MEANINGFUL = "amount bill cry detail empty fire interest mill sincere system thick thin"


class Vocabulary:
    """The terms, their rarities, and a row of weights on the concepts for each."""

    def __init__(self, terms: list[str], rarities: Floats, concepts: Vectors) -> None:
        self.terms, self.rarities, self.concepts = terms, rarities, concepts

    @cached_property
    def places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    @property
    def length(self) -> int:
        """Of each document's vector."""
        return int(self.concepts.shape[1])

    def vector(self, words: Words) -> Vectors:
        """A document's weights on the concepts, plus a faint trace of its other words.

        The trace tells apart documents that differ only in those, and gives a direction to one that has
        no term.
        """
        known, weights = _weighed(words, self.places, self.rarities)
        trace = _trace([word for word in words if word not in self.places], self.length)
        return np.asarray(weights @ self.concepts[known] + TRACE * _unit(trace), np.float32)

    def stored_vector(self, words: Words) -> Vectors:
        """No query can find a document with only common words. All zeros mark it as such."""
        if words.keys() <= _common_words():
            return np.zeros(self.length, np.float32)
        return self.vector(words)

    def rare_words(self, words: Words) -> list[str]:
        return [word for word in words if word not in self.places and word not in _common_words()]

    def is_strange(self, words: Words) -> bool:
        """Whether most of a document's words are rare, so that the concepts say little about it."""
        return len(self.rare_words(words)) > sum(word in self.places for word in words)

    def conversion_from(self, earlier: Vocabulary) -> Floats:
        """A matrix that takes vectors from the earlier concepts to these, by way of the terms of both."""
        shared = [term for term in self.terms if term in earlier.places]
        before = earlier.concepts[[earlier.places[term] for term in shared]]
        return np.asarray(before.T.astype(float) @ self.concepts[[self.places[term] for term in shared]])


class QueryWords(NamedTuple):
    """What a table knows of some words."""

    vocabulary: Vocabulary
    holders: dict[str, Vectors]  # for each rare word, the vectors of the documents that hold it

    def fold_in(self, queries: Sequence[Words]) -> Vectors:
        """A query with no known word is all zeros."""
        return np.array([self._vector(words) for words in queries], np.float32)

    def _vector(self, words: Words) -> NDArray[np.floating]:
        as_document = self.vocabulary.vector(words)
        held = [self.holders[word] for word in words if word in self.holders]
        term_count = sum(word in self.vocabulary.places for word in words)
        is_stored = any((vectors == as_document).all(axis=1).any() for vectors in held)
        if is_stored or (term_count and not held):
            return as_document
        # Each rare word counts as much as a term. So many terms at length 1 add up to about this length.
        vector = np.sqrt(term_count) * _unit(as_document)
        for vectors in held:
            vector += _unit(np.sum([*map(_unit, vectors)], axis=0))
        return np.asarray(vector)


def read(path: Path, encoding: str | None = None) -> Words:
    return words_of(document_files.text_of(path, encoding))


def fit(documents: Callable[[], Iterable[Words]], concepts: int | None) -> Vocabulary:
    """Find the terms and the concepts. `documents` is called twice, so that they need not all be in memory.

    With as many concepts as documents, none would link two words. So a few documents get few.
    """
    from scipy import sparse

    counts, total = Counter[str](), 0
    for words in documents():
        counts.update(words.keys() - _common_words())
        total += 1
    shared = sorted(word for word, count in counts.items() if count > 1)
    terms = sorted(sorted(shared, key=counts.__getitem__, reverse=True)[:MOST_TERMS])
    if not terms:
        return without_terms(concepts)
    rarities = np.log((1 + total) / np.array([counts[term] for term in terms]))
    places = {term: place for place, term in enumerate(terms)}
    known, weights = zip(*(_weighed(words, places, rarities) for words in documents()), strict=True)
    parts = np.concatenate(weights), np.concatenate(known), np.cumsum([0, *map(len, known)])
    matrix = sparse.csr_array(parts, shape=(total, len(terms)))
    axes = strongest(matrix, int(concepts or np.clip(total // 3, 2, MOST_CONCEPTS))).axes
    kept = np.flatnonzero(abs(axes).max(axis=0) > LEAST_WEIGHT)
    # Zeros fill the vectors up, which leaves room for the traces in a small collection.
    spare = max(without_terms(concepts).length - len(axes), 0)
    weights_on_concepts = np.pad(np.where(abs(axes) < 1e-12, 0, axes).T[kept], ((0, 0), (0, spare)))
    return Vocabulary(
        [terms[place] for place in kept], rarities[kept], weights_on_concepts.astype(np.float32)
    )


def without_terms(concepts: int | None) -> Vocabulary:
    """The vocabulary of documents that share no word."""
    length = min(concepts or MOST_CONCEPTS, MOST_CONCEPTS)
    return Vocabulary([], np.empty(0), np.empty((0, length), np.float32))


def _weighed(words: Words, places: dict[str, int], rarities: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The known terms, and the logarithms of their counts times their rarities, at length 1."""
    found = np.array(
        sorted((places[word], count) for word, count in words.items() if word in places), np.intp
    )
    known, counts = found.reshape(-1, 2).T
    return known, _unit((1 + np.log(counts)) * rarities[known])


def _trace(words: list[str], length: int) -> Floats:
    """The sum of a random direction for each word, which its digest gives."""
    total = np.zeros(length)
    for part in batched(words, 10_000, strict=False):
        digests = b"".join(hashlib.shake_128(word.encode()).digest(length) for word in part)
        total += np.frombuffer(digests, np.uint8).reshape(-1, length).sum(axis=0) - 127.5 * len(part)
    return total


def _unit(vector: NDArray[np.floating]) -> Floats:
    exact = vector.astype(float)
    return np.asarray(exact / (np.linalg.norm(exact) or 1))


@cache
def _common_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS) - frozenset(MEANINGFUL.split())
