"""Each metric on each kind of column, with values to try and an outside implementation to agree with."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from dtaidistance import dtw
from rapidfuzz.distance import Levenshtein
from scipy.spatial import distance as scipy_distance
from sklearn.metrics.pairwise import haversine_distances

import fmindex
from fmindex.metrics import DTW, SQLFunction
from tests.database import l2

FUNCTIONS = """
CREATE OR REPLACE FUNCTION blocks(a float8[], b float8[]) RETURNS float8 IMMUTABLE
RETURN (SELECT sum(abs(x - y)) FROM unnest(a, b) u (x, y));
CREATE OR REPLACE FUNCTION squares(a float8[], b float8[]) RETURNS float8 IMMUTABLE
RETURN (SELECT sum((x - y) * (x - y)) FROM unnest(a, b) u (x, y));
CREATE OR REPLACE FUNCTION "straight line"(a float8[], b float8[]) RETURNS float8 IMMUTABLE
LANGUAGE plpgsql AS 'BEGIN RETURN sqrt(squares(a, b)); END';
"""


@fmindex.metric(geometry="euclidean")
def own_l2(a, b):
    return l2(a, b)


@fmindex.metric(geometry="euclidean")
def own_l2_in_float32(a, b):
    return np.linalg.norm(np.float32(a) - np.float32(b))


@fmindex.metric(geometry="euclidean")
def root_of_l1(a, b):
    return math.sqrt(abs(a - b).sum())


@fmindex.metric(geometry="metric")
def own_edits(a, b):
    return Levenshtein.distance(a, b)


@fmindex.metric(geometry="metric")
def own_l1(a, b):
    return abs(a - b).sum()


@fmindex.metric(geometry="none")
def squared(a, b):
    return ((a - b) ** 2).sum()


def vectors(random, whole, lengths=(1, 2, 7, 23, 24, 40, 101, 230)):
    """A maker of vectors near a few centres, with repeats, whose spread falls off over the axes."""
    length = random.choice(lengths)
    turn = random.normal(size=(length, length)) * 0.8 ** np.arange(length)[:, None]
    centres = random.normal(size=(4, length)) @ turn * 3
    scale, offset = (20, 0) if whole else (random.choice([1e-9, 1, 1e9]), random.choice([0, 0, 1000]))

    def make():
        point = centres[random.integers(4)] + random.normal(size=length) @ turn * (random.random() > 0.05)
        point = (point + offset) * scale
        return np.float32(point.round() + 1 if whole else point).astype(float)

    return make


def whole_vectors(random):
    return vectors(random, whole=True)


def real_vectors(random):
    return vectors(random, whole=False)


def halves(random):
    make = vectors(random, whole=True)
    return lambda: np.float16(make() / 7).astype(float)


def short_vectors(random):
    return vectors(random, whole=False, lengths=(1, 2, 7, 40))


def few_whole_numbers(random):
    return vectors(random, whole=True, lengths=(1, 3, 30))


def places(random):
    """Towns around a pole, across the date line, and all over."""
    centres = np.array([[90, 0], [-12, 180], [48.1, 11.6], [-48.1, -168.4]])
    size = random.choice([1e-3, 1, 40])

    def make():
        latitude, longitude = centres[random.integers(4)] + size * random.normal(size=2)
        return np.float32([np.clip(latitude, -90, 90), (longitude + 180) % 360 - 180]).astype(float)

    return make


def bits(random, length=None):
    """Noisy copies of a few patterns, which hold runs."""
    length = length or random.choice([8, 64, 256, 784])
    patterns = (random.random((6, length // 4)) < random.random((6, 1))).repeat(4, axis=1)
    return lambda: patterns[random.integers(6)] ^ (random.random(length) < random.choice([0, 0.01, 0.05]))


def hashes(random):
    return bits(random, 64)


def odd_bits(random):
    make, length = bits(random, 200), random.choice([1, 13, 199])
    return lambda: make()[:length]


def sets(random):
    topics = random.integers(-5, 3000, (5, 25))
    return lambda: random.choice(topics[random.integers(5)], random.choice([0, 1, 12, 30, 30, 30])).tolist()


def tags(random):
    make = sets(random)
    return lambda: [f"{tag} é\\\"'{{,}}"[: 3 + tag % 9] for tag in make()]


def series(random, spare=0.0):
    """Shifted waves. A share of them has another length."""
    length, size = random.choice([1, 9, 40, 90]), random.choice([1e-9, 1, 1e9])

    def make():
        steps = np.arange(random.integers(1, 50) if random.random() < spare else length) + random.integers(4)
        wave = random.integers(1, 9) * np.sin(steps / random.choice([3, 8])) + random.integers(3)
        return np.float32(size * (wave + random.normal(size=len(steps)) / 9)).astype(float)

    return make


def nearly_equal_series(random):
    return series(random, spare=0.012)


def unequal_series(random):
    return series(random, spare=0.7)


def strings(random):
    letters = list(random.choice(["ab", "abcdefghijklmnopqrstuvwxyzABCDE", "aéñ日本語😀 '\\%"]))
    return lambda: "".join(letters[i] for i in random.integers(len(letters), size=random.integers(12)))


def cosine(a, b):
    return scipy_distance.cosine(a, b) if a.any() and b.any() else math.nan


def negated_product(a, b):
    return -math.fsum(a * b)


def metres(a, b):
    return 6_371_008.8 * haversine_distances(np.radians([a]), np.radians([b]))[0, 0]


def differing_bits(a, b):
    return round(scipy_distance.hamming(a, b) * len(a))


def jaccard_of_lists(a, b):
    members = sorted({*a, *b}) or [None]
    return scipy_distance.jaccard([it in a for it in members], [it in b for it in members])


def warped(window):
    """dtaidistance counts the diagonal into its window."""
    return lambda a, b: dtw.distance_fast(
        a, b, window=None if window is None else window + 1, use_pruning=False
    )


@dataclass
class Case:
    metric: Any
    column: str
    values: Any
    oracle: Any
    method: str = "auto"
    rounding: float = 0.0

    def __str__(self):
        return f"{self.traits.name}-{self.column}-{self.values.__name__}-{self.method}"

    @property
    def traits(self):
        return fmindex.metrics.resolve(self.metric)

    def set_up(self, db):
        if self.column in ("vector", "halfvec"):
            db.add_pgvector()
        if isinstance(self.metric, SQLFunction):
            db.sql(FUNCTIONS)

    def text(self, value):
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, list):
            quoted = (str(it).replace("\\", "\\\\").replace('"', '\\"') for it in value)
            return "{" + ",".join(f'"{it}"' for it in quoted) + "}"
        if value.dtype == bool:
            packed = np.packbits(value).tobytes()
            forms = {
                "bigint": int.from_bytes(packed, signed=True),
                "bytea": "\\x" + packed.hex(),
                "text": packed.hex(),
            }
            return str(forms.get(self.column, "".join(map(str, value.astype(int)))))
        numbers = ",".join(str(int(x) if self.column == "int[]" else x) for x in value.tolist())
        return f"[{numbers}]" if self.column in ("vector", "halfvec") else f"{{{numbers}}}"


CASES = [
    Case("l2", "real[]", whole_vectors, l2, "svd"),
    Case("l2", "float8[]", whole_vectors, l2, "fastmap"),
    Case("l2", "vector", whole_vectors, l2),
    Case("l2", "int[]", whole_vectors, l2),
    Case("l2", "real[]", real_vectors, scipy_distance.euclidean, "fastmap", 1e-14),
    Case("l2", "float8[]", real_vectors, scipy_distance.euclidean, "svd", 1e-14),
    Case("l2", "vector", real_vectors, scipy_distance.euclidean, rounding=1e-14),
    Case("l2", "float8[]", whole_vectors, l2, "dft"),
    Case("l2", "real[]", whole_vectors, l2, "paa"),
    Case("l1", "vector", whole_vectors, scipy_distance.cityblock),
    Case("l1", "float8[]", real_vectors, scipy_distance.cityblock, rounding=1e-14),
    Case("inner_product", "vector", whole_vectors, negated_product),
    Case("inner_product", "int[]", whole_vectors, negated_product, "fastmap"),
    Case("inner_product", "real[]", real_vectors, negated_product, rounding=1e-11),
    Case("haversine", "float8[]", places, metres, rounding=1e-7),
    Case("haversine", "vector", places, metres, rounding=1e-7),
    Case("hamming", "bigint", hashes, differing_bits),
    Case("hamming", "varbit", odd_bits, differing_bits),
    Case("hamming", "bytea", bits, differing_bits),
    Case("hamming", "text", bits, differing_bits),
    Case("jaccard", "bit(64)", hashes, scipy_distance.jaccard),
    Case("jaccard", "bytea", bits, scipy_distance.jaccard),
    Case("jaccard", "int[]", sets, jaccard_of_lists),
    Case("jaccard", "text[]", tags, jaccard_of_lists),
    Case(DTW(window=3), "float8[]", nearly_equal_series, warped(3), rounding=1e-14),
    Case(DTW(window=0), "real[]", unequal_series, warped(0), rounding=1e-14),
    Case("dtw", "real[]", unequal_series, warped(None), rounding=1e-14),
    Case("cosine", "real[]", real_vectors, cosine, "svd", 1e-14),
    Case("cosine", "float8[]", whole_vectors, cosine, "fastmap", 1e-14),
    Case("cosine", "halfvec", halves, cosine, rounding=1e-14),
    Case("l2", "halfvec", halves, scipy_distance.euclidean, "fastmap", 1e-14),
    Case("cosine", "vector", real_vectors, cosine, rounding=1e-14),
    Case("levenshtein", "text", strings, Levenshtein.distance),
    Case(own_l2, "float8[]", short_vectors, l2),
    Case(own_l2_in_float32, "real[]", real_vectors, own_l2_in_float32),
    Case(root_of_l1, "vector", whole_vectors, root_of_l1),
    Case(own_edits, "text", strings, Levenshtein.distance),
    Case(own_l1, "real[]", real_vectors, own_l1),
    Case(squared, "float8[]", whole_vectors, squared),
    Case(SQLFunction("Blocks", geometry="metric"), "float8[]", few_whole_numbers, own_l1),
    Case(SQLFunction('public."straight line"', geometry="euclidean"), "real[]", few_whole_numbers, l2),
    Case(SQLFunction("squares", geometry="none"), "int[]", few_whole_numbers, squared),
]
