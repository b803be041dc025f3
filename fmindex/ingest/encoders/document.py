"""Documents, in the space of their collection's concepts (Deerwester and others, 1990)."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.mapping.svd import strongest

MOST_CONCEPTS = 100
MOST_TERMS = 100_000
LARGEST_MB = 100
FEW_DOCUMENTS = 100  # among more, a word that only one has links nothing

Words = Counter[str]


class Vocabulary(NamedTuple):
    terms: list[str]
    rarities: Floats
    concepts: NDArray[np.float32]  # each term's weights

    def fold_in(self, documents: Sequence[Words]) -> NDArray[np.float32]:
        """A document with no known word is all zeros."""
        places = {term: place for place, term in enumerate(self.terms)}
        vectors = np.zeros((len(documents), self.concepts.shape[1]), np.float32)
        for vector, words in zip(vectors, documents, strict=True):
            known, weights = _weighed(words, places, self.rarities)
            vector[:] = weights @ self.concepts[known]
        return vectors


def words_of(text: str) -> Words:
    plain = unicodedata.normalize("NFKC", text).casefold()
    return Counter(word for word in re.findall(r"[^\W_]{2,}", plain) if len(word) <= 100)


def read(path: Path) -> Words:
    if path.stat().st_size > LARGEST_MB * 1e6:
        raise InputError(f"It is larger than {LARGEST_MB} MB: cut it into documents.")
    try:
        return words_of(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("It is no text in UTF-8: save it so.") from None


def fit(documents: Sequence[Words], concepts: int | None) -> Vocabulary:
    """With as many concepts as documents, none would link two words. So a few documents get few."""
    from scipy import sparse
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    counts = Counter(word for words in documents for word in words if word not in ENGLISH_STOP_WORDS)
    fewest = 1 if len(documents) <= FEW_DOCUMENTS else 2
    terms = sorted(term for term, count in counts.most_common(MOST_TERMS) if count >= fewest)
    if not terms:
        raise InputError("The documents have no words in common, beside such as 'the': add others with them.")
    rarities = np.log((1 + len(documents)) / np.array([counts[term] for term in terms]))
    places = {term: place for place, term in enumerate(terms)}
    known, weights = zip(*(_weighed(words, places, rarities) for words in documents), strict=True)
    parts = np.concatenate(weights), np.concatenate(known), np.cumsum([0, *map(len, known)])
    matrix = sparse.csr_array(parts, shape=(len(documents), len(terms)))
    axes = strongest(matrix, int(concepts or np.clip(len(documents) // 3, 2, MOST_CONCEPTS))).axes
    return Vocabulary(terms, rarities, np.where(abs(axes) < 1e-12, 0, axes).T.astype(np.float32))


def _weighed(words: Words, places: dict[str, int], rarities: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The known terms, and the logarithms of their counts times their rarities, at length 1."""
    found = np.array(
        sorted((places[word], count) for word, count in words.items() if word in places), np.intp
    )
    known, counts = found.reshape(-1, 2).T
    weights = (1 + np.log(counts)) * rarities[known]
    return known, weights / (np.linalg.norm(weights) or 1)
