"""The one suite that holds every metric, through every interface, to brute force."""

import json
import math
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from sqlalchemy.orm import Session
from typer.testing import CliRunner

from fmindex.cli.app import app
from fmindex.pairs import chunks, job
from tests.cases import CASES
from tests.database import assert_as_brute_force, item_model


class Table:
    """The user's table, and a copy of it in Python."""

    def __init__(self, db, case, seed, count):
        self.db, self.case, self.random = db, case, np.random.default_rng(seed)
        self.make = case.values(self.random)
        self.rows = {key: self.make() for key in range(count)}
        self.filtered = 0
        db.items(map(case.text, self.rows.values()), case.column)
        self.index = db.index(case.metric, method=case.method, fit=False, memory_mb=0)
        self.in_memory = replace(self.index, memory_mb=9)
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
            ladder = [0.0, *sorted(d for d in truth.values() if not math.isnan(d))]
            for radius in {0.0, ladder[min(5, len(ladder) - 1)], ladder[self.random.integers(len(ladder))]}:
                for found in self.answers(query, "within", radius):
                    assert_as_brute_force(found, truth, radius=radius, rounding=self.case.rounding)
            (found,) = self.in_memory.nearest_many(self.db.engine, [query], 3)
            assert_as_brute_force(found, truth, k=3, rounding=self.case.rounding)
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
        if not step:
            yield getattr(self.in_memory, verb)(self.db.engine, query, argument)
        if step or self.random.random() < 0.3:
            with Session(self.db.engine) as session:
                found = getattr(self.model.ix, verb)(session, query, argument, where=where)
                yield [(item.id, distance) for item, distance in found]
        if self.case.traits.in_sql:
            among = f", among => ARRAY(SELECT id FROM item WHERE mod(id, {step}) = 0)" if step else ""
            yield self.db.sql(
                f"SELECT * FROM fmindex.ix_{verb}(%s, %s{among})", self.case.text(query), argument
            )


@pytest.mark.parametrize("case", CASES, ids=str)
def test_answers_equal_brute_force_before_the_fit_after_it_and_after_writes(db, case):
    case.set_up(db)
    filtered = []

    def holds(seed, count):
        db.set_scan_cost(10 if count > 100 else 1000)
        db.sql("DROP TABLE IF EXISTS item")
        table = Table(db, case, seed, count)
        try:
            table.check()
            for first in (True, False):
                table.index.reindex(db.engine)
                if first:
                    table.in_memory.load(db.engine)
                assert (db.status().rows, db.status().pending) == (len(table.rows), 0)
                table.check()
                if first or count > 100:
                    table.write(25)
                    table.check()
        finally:
            table.index.drop(db.engine)
        filtered.append(table.filtered)

    random = np.random.default_rng([*str(case).encode()])
    for counts in ([300, 700], [30, 90], [0, 1, 3]):
        holds(random.integers(2**32), int(random.choice(counts)))
    assert (sum(filtered) > 10) == (
        case.traits.geometry != "none"
    )  # or else all this would test only the scan


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_command_line_equals_brute_force(db, case):
    case.set_up(db)
    table = Table(db, case, seed=1, count=200)

    def search(*arguments):
        common = ["--json", "--dsn", db.dsn(), "--import", "tests.cases", "--", case.text(query)]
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
        assert_as_brute_force(search(f"--radius={radius}"), truth, radius=radius, rounding=case.rounding)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_pairs_equal_brute_force(db, case, monkeypatch):
    case.set_up(db)
    table = Table(db, case, seed=2, count=140)
    others = [table.make() for _ in range(25)]
    db.sql("CREATE TABLE other (LIKE item INCLUDING ALL)")
    db.insert(enumerate(map(case.text, others)), "other")
    other = db.index(case.metric, name="other", table="other", fit=False)

    def in_small_parts():
        monkeypatch.setattr(chunks, "CHUNK_BYTES", 100_000)
        monkeypatch.setattr(job, "RUN", 20)
        table.write(20)

    def check(couples, answers):
        truth = {(a, b): float(case.oracle(u, v)) for (a, u), (b, v) in couples}
        radius = sorted(d for d in truth.values() if not math.isnan(d))[90]
        for answer in answers(radius):
            found = [((a, b), distance) for a, b, distance in answer]
            assert_as_brute_force(found, truth, radius=radius, rounding=case.rounding)

    def within_one(radius):
        with Session(db.engine) as session:
            yield table.index.pairs(session, radius)
            yield [(a.id, b.id, distance) for a, b, distance in table.model.ix.pairs(session, radius)]
        if case.traits.in_sql:
            yield db.sql("SELECT left_id, right_id, distance FROM fmindex.ix_pairs(%s)", radius)

    def between_two(radius):
        yield table.index.pairs(db.engine, radius, other=other)
        if case.traits.in_sql:
            yield db.sql("SELECT * FROM fmindex.ix_pairs(%s, other => 'other')", radius)

    for step in (lambda: None, lambda: table.index.reindex(db.engine), in_small_parts):
        step()
        rows = sorted((key, value) for key, value in table.rows.items() if value is not None)
        check(combinations(rows, 2), within_one)
        check(product(rows, enumerate(others)), between_two)
