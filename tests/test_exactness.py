"""The one suite that holds every metric, through every interface, to brute force."""

import json
import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from scipy.spatial import distance as scipy_distance
from sqlalchemy.orm import Session
from typer.testing import CliRunner

import fmindex
from fmindex.cli.app import app
from tests.database import assert_as_brute_force, item_model, l2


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


def short_vectors(random):
    return vectors(random, whole=False, lengths=(1, 2, 7, 40))


def strings(random):
    letters = list(random.choice(["ab", "abcdefghijklmnopqrstuvwxyzABCDE", "aéñ日本語😀 '\\%"]))
    return lambda: "".join(letters[i] for i in random.integers(len(letters), size=random.integers(12)))


def cosine(a, b):
    return scipy_distance.cosine(a, b) if a.any() and b.any() else math.nan


@dataclass
class Case:
    metric: Any
    column: str
    values: Any
    oracle: Any
    method: str = "auto"
    rounding: float = 0.0

    def __str__(self):
        return (
            f"{getattr(self.metric, 'name', self.metric)}-{self.column}-{self.values.__name__}-{self.method}"
        )

    def text(self, value):
        if value is None or isinstance(value, str):
            return value
        numbers = ",".join(str(int(x) if self.column == "int[]" else x) for x in value.tolist())
        return f"[{numbers}]" if self.column == "vector" else f"{{{numbers}}}"


CASES = [
    Case("l2", "real[]", whole_vectors, l2, "svd"),
    Case("l2", "float8[]", whole_vectors, l2, "fastmap"),
    Case("l2", "vector", whole_vectors, l2),
    Case("l2", "int[]", whole_vectors, l2),
    Case("l2", "real[]", real_vectors, scipy_distance.euclidean, "fastmap", 1e-14),
    Case("l2", "float8[]", real_vectors, scipy_distance.euclidean, "svd", 1e-14),
    Case("l2", "vector", real_vectors, scipy_distance.euclidean, rounding=1e-14),
    Case("cosine", "real[]", real_vectors, cosine, "svd", 1e-14),
    Case("cosine", "float8[]", whole_vectors, cosine, "fastmap", 1e-14),
    Case("cosine", "vector", real_vectors, cosine, rounding=1e-14),
    Case("levenshtein", "text", strings, Levenshtein.distance),
    Case(own_l2, "float8[]", short_vectors, l2),
    Case(own_l2_in_float32, "real[]", real_vectors, own_l2_in_float32),
    Case(root_of_l1, "vector", whole_vectors, root_of_l1),
    Case(own_edits, "text", strings, Levenshtein.distance),
    Case(own_l1, "real[]", real_vectors, own_l1),
    Case(squared, "float8[]", whole_vectors, squared),
]


class Table:
    """The user's table, and a copy of it in Python."""

    def __init__(self, db, case, seed, count):
        self.db, self.case, self.random = db, case, np.random.default_rng(seed)
        self.make = case.values(self.random)
        self.rows = {key: self.make() for key in range(count)}
        self.filtered = 0
        db.items(map(case.text, self.rows.values()), case.column)
        self.index = db.index(case.metric, method=case.method, fit=False)
        self.model = item_model(case.metric)

    def write(self, count):
        for _ in range(count):
            key, other = map(int, self.random.integers(len(self.rows) + 10, size=2))
            choice = self.random.random()
            if choice < 0.3:
                self.db.sql("DELETE FROM item WHERE id = %s", key)
                self.rows.pop(key, None)
            elif choice < 0.4 and key in self.rows and other not in self.rows:
                self.db.sql("UPDATE item SET id = %s WHERE id = %s", other, key)
                self.rows[other] = self.rows.pop(key)
            else:
                self.rows[key] = self.make() if choice < 0.9 else None
                upsert = "INSERT INTO item VALUES (%s, %s) ON CONFLICT (id) DO UPDATE SET v = excluded.v"
                self.db.sql(upsert, key, self.case.text(self.rows[key]))

    def check(self):
        present = {key: value for key, value in self.rows.items() if value is not None}
        stored = [list(present.values())[i] for i in self.random.permutation(len(present))[:1]]
        for query in (self.make(), *stored):
            if math.isnan(self.case.oracle(query, query)):
                continue
            truth = {key: float(self.case.oracle(query, value)) for key, value in present.items()}
            ladder = [0.0, *sorted(d for d in truth.values() if d >= 0)]
            for radius in {0.0, ladder[min(5, len(ladder) - 1)], ladder[self.random.integers(len(ladder))]}:
                for found in self.answers(query, "within", radius):
                    assert_as_brute_force(found, truth, radius=radius, rounding=self.case.rounding)
            for k in (1, 10, int(self.random.integers(len(ladder) + 2))):
                for found in self.answers(query, "nearest", k):
                    assert_as_brute_force(found, truth, k=k, rounding=self.case.rounding)
            self.check_where_and_after(query, truth, ladder[min(12, len(ladder) - 1)])
            self.filtered += self.index.explain(self.db.engine, query, k=1).scanned_because is None

    def check_where_and_after(self, query, truth, radius):
        step, k = int(self.random.choice([1, 2, 9])), int(self.random.integers(1, 5))
        kept = {key: distance for key, distance in truth.items() if key % step == 0}
        for found in self.answers(query, "within", radius, step):
            assert_as_brute_force(found, kept, radius=radius, rounding=self.case.rounding)
        for found in self.answers(query, "nearest", k, step):
            assert_as_brute_force(found, kept, k=k, rounding=self.case.rounding)
        pages, where = [], self.model.id % step == 0
        for _ in range(3):
            pages += self.index.nearest(
                self.db.engine, query, k, where=where, after=pages[-1] if pages else None
            )
        assert_as_brute_force(pages, kept, k=3 * k, rounding=self.case.rounding)

    def answers(self, query, verb, argument, step=None):
        """With `step`, of the rows whose keys are its multiples."""
        where = step and self.model.id % step == 0
        yield getattr(self.index, verb)(self.db.engine, query, argument, where=where)
        if step or self.random.random() < 0.3:
            with Session(self.db.engine) as session:
                found = getattr(self.model.ix, verb)(session, query, argument, where=where)
                yield [(item.id, distance) for item, distance in found]
        if isinstance(self.case.metric, str):
            among = f", among => ARRAY(SELECT id FROM item WHERE mod(id, {step}) = 0)" if step else ""
            yield self.db.sql(
                f"SELECT * FROM fmindex.ix_{verb}(%s, %s{among})", self.case.text(query), argument
            )


@pytest.mark.parametrize("case", CASES, ids=str)
def test_answers_equal_brute_force_before_the_fit_after_it_and_after_writes(db, case):
    if case.column == "vector":
        db.add_pgvector()
    filtered = []

    @settings(max_examples=7)
    @given(seed=st.integers(0, 2**32), count=st.sampled_from([300, 0, 1, 3, 30, 700]))
    def holds(seed, count):
        db.sql("DROP TABLE IF EXISTS item")
        table = Table(db, case, seed, count)
        try:
            table.check()
            for _ in range(2):
                table.index.reindex(db.engine)
                assert (db.status().rows, db.status().pending) == (len(table.rows), 0)
                table.check()
                table.write(25)
                table.check()
        finally:
            table.index.drop(db.engine)
        filtered.append(table.filtered)

    holds()
    assert (sum(filtered) > 10) == (case.metric is not squared)  # or else all this would test only the scan


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_command_line_equals_brute_force(db, case):
    if case.column == "vector":
        db.add_pgvector()
    table = Table(db, case, seed=1, count=200)

    def search(*arguments):
        common = ["--json", "--dsn", db.dsn(), "--import", "tests.test_exactness", "--", case.text(query)]
        result = CliRunner().invoke(app, ["search", "ix", *arguments, *common], catch_exceptions=False)
        return [tuple(json.loads(line).values()) for line in result.stdout.splitlines()]

    for step in (lambda: None, lambda: table.index.reindex(db.engine), lambda: table.write(20)):
        step()
        query = table.make()
        truth = {
            key: float(case.oracle(query, value)) for key, value in table.rows.items() if value is not None
        }
        radius = sorted(truth.values())[8]
        assert_as_brute_force(search("-k", "7"), truth, k=7, rounding=case.rounding)
        assert_as_brute_force(search("--radius", str(radius)), truth, radius=radius, rounding=case.rounding)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_pairs_equal_brute_force(db, case):
    if case.column == "vector":
        db.add_pgvector()
    table = Table(db, case, seed=2, count=90)
    for step in (lambda: None, lambda: table.index.reindex(db.engine), lambda: table.write(20)):
        step()
        rows = sorted((key, value) for key, value in table.rows.items() if value is not None)
        truth = {(a, b): float(case.oracle(u, v)) for (a, u), (b, v) in combinations(rows, 2)}
        radius = sorted(truth.values())[60]
        with Session(db.engine) as session:
            answers = [
                list(table.index.pairs(session, radius)),
                [(a.id, b.id, distance) for a, b, distance in table.model.ix.pairs(session, radius)],
            ]
        if isinstance(case.metric, str):
            answers.append(db.sql("SELECT left_id, right_id, distance FROM fmindex.ix_pairs(%s)", radius))
        for pairs in answers:
            found = [((a, b), distance) for a, b, distance in pairs]
            assert_as_brute_force(found, truth, radius=radius, rounding=case.rounding)
