"""Input up to a limit works, and past it is refused with the way out."""

import gzip
import resource
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psycopg
import pytest
from sqlalchemy import column
from sqlalchemy.orm import Session

import fmindex
from fmindex import limits
from tests.database import grid_points, item_model


@pytest.mark.parametrize("length", [128, 2048, 4096])
def test_long_vectors_are_indexed(db, length):
    points = np.tile(grid_points(120, 8), length // 8)
    db.items(points, "real[]")
    explanation = db.index().explain(db.engine, points[7], radius=0)
    assert (explanation.matches, explanation.scanned_because) == ([(7, 0)], None)


@pytest.mark.parametrize("metric", ["l2", "l1", "dtw"])
def test_longer_vectors_are_refused_but_one_among_others_blocks_nothing(db, metric):
    db.items([np.zeros(limits.LENGTH + 1)])
    index = db.index(metric, fit=False)
    with pytest.raises(fmindex.InputError, match=r"65,537 numbers.*limit is 65,536"):
        index.reindex(db.engine)
    with pytest.raises(fmindex.InputError, match="limit is 65,536"):
        index.nearest(db.engine, np.zeros(limits.LENGTH + 1), 1)
    db.insert(enumerate(grid_points(50), 1))
    assert index.reindex(db.engine).rows == 51


def test_a_huge_string_is_no_query_but_is_still_paired(db):
    db.items(["ab" * 33_000, "b" + "ab" * 33_000, *map(str, range(100, 9999, 111))], "text")
    index = db.index("levenshtein")
    assert (
        [*index.pairs(db.engine, 1)][:1] == db.sql("SELECT * FROM fmindex.ix_pairs(1) LIMIT 1") == [(0, 1, 1)]
    )
    with pytest.raises(fmindex.InputError, match="66,000 characters"):
        index.nearest(db.engine, "ab" * 33_000, 1)
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="66000 characters"):
        db.sql("SELECT * FROM fmindex.ix_nearest((SELECT v FROM item WHERE id = 0), 1)")


@pytest.mark.parametrize("metric", ["l2", "dtw"])
def test_too_many_matches_are_refused(db, monkeypatch, metric):
    db.items(grid_points(300))
    db.index(metric)
    model = item_model(metric)
    with Session(db.engine) as session:
        for search in (model.ix.within, model.ix.index.within):
            for where in (None, column("id") >= 0):
                assert len(search(session, [1, 2, 3, 4], 999, where=where)) == 300
                with monkeypatch.context() as patch:
                    patch.setattr(limits, "MATCHES", 299)
                    with pytest.raises(fmindex.InputError, match="over 299 matches"):
                        search(session, [1, 2, 3, 4], 999, where=where)


def test_too_many_pairs_are_refused_before_the_work(db):
    db.sql("CREATE TABLE item AS SELECT n AS id, n::int8 AS v FROM generate_series(1, 30000) n")
    index, stages = db.index("hamming", key="id", fit=False), []
    with pytest.raises(fmindex.InputError, match="over 100,000,000 pairs"):
        next(index.pairs(db.engine, 64, progress=lambda stage, *_: stages.append(stage)))
    assert stages == []


def test_files_that_unpack_to_too_much_are_refused(db, tmp_path, monkeypatch):
    (tmp_path / "line.csv.gz").write_bytes(gzip.compress(b"1," * limits.LINE, 1))
    np.savez_compressed(tmp_path / "zeros.npz", np.zeros((1000, 200)))
    monkeypatch.setattr(limits, "UNPACKED_MB", 1)
    for name, reason in (("line.csv.gz", "Line 1 has over"), ("zeros.npz", "save it as .npy")):
        with pytest.warns(UserWarning, match=reason), suppress(fmindex.InputError):
            fmindex.add(db.engine, "huge", tmp_path / name, kind="rows")


def test_values_that_are_too_long_are_not_added(db):
    with pytest.raises(fmindex.InputError, match="65,537 numbers"):
        fmindex.add(db.engine, "wide", np.zeros((3, limits.LENGTH + 1)))
    assert db.scalar("SELECT to_regclass('wide')") is None


def test_a_row_past_the_limit_of_text_fails_only_a_search_that_it_is_an_answer_to(db):
    db.items([f"word {n}" for n in range(200)], "text")
    db.sql("UPDATE item SET v = repeat('a', %s) WHERE id = 0", limits.TEXT + 1)
    index = fmindex.Index("ix", table="item", column="v", metric="levenshtein", memory_mb=0)
    for step in (index.create, index.reindex):
        step(db.engine)
        for where in (None, column("id") < 99):
            assert index.nearest(db.engine, "word 77", 2, where=where) == [(77, 0), (7, 1)]
    with pytest.raises(fmindex.ServerError, match="over 10,000,000 characters"):
        index.nearest(db.engine, "word 77", 200)


@pytest.mark.parametrize(("rows", "values"), [(15_000, 1), (29_000, 2)])
def test_too_many_pairs_of_copies_are_refused_before_the_work(db, rows, values):
    db.sql(f"""CREATE TABLE item AS SELECT n AS id, ARRAY[n % {values}]::real[] AS v
        FROM generate_series(1, {rows}) n""")
    with pytest.raises(fmindex.InputError, match="over 100,000,000 pairs"):
        next(db.index(key="id", fit=False).pairs(db.engine, 0, progress=lambda *_: pytest.fail("it began")))


@pytest.mark.parametrize("job", ["pairs ix --radius 60", "reindex ix --full"])
def test_a_full_temporary_folder_is_named_in_one_line(db, job):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))

    db.items(grid_points(2000))
    list(db.index().pairs(db.engine, 0))  # so that the compiled code is on disk
    command = [sys.executable, "-B", "-m", "fmindex", *job.split(), "--dsn", db.dsn()]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_files)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "no room in the temporary folder" in done.stderr


def test_dropping_the_schema_takes_so_few_locks_that_200_indexes_fit_the_default_table(db):
    def locks():
        with db.client().transaction(force_rollback=True):
            db.sql("DROP SCHEMA fmindex, fmindex_private CASCADE")
            return db.scalar("SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()")

    db.items([])
    db.index(name="first", fit=False)
    before = locks()
    db.index(name="second", fit=False)
    assert locks() - before <= 72  # a server with default settings has room for about 14,800
