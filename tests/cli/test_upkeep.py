"""What schedulers and operators run."""

import json
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import fmindex
from fmindex.cli.reindex import seconds
from fmindex.embedded.server import Server
from tests.database import grid_points

POINTS = grid_points(300)
PATIENCE = 60


@contextmanager
def running(*arguments):
    """The process, and a function that waits for a line with some text."""
    command = [Path(sys.executable).with_name("fmindex"), *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        lines = queue.Queue()
        reader = threading.Thread(target=lambda: [lines.put(line) for line in process.stdout])
        reader.start()

        def until(text):
            deadline = time.monotonic() + PATIENCE
            while text not in lines.get(timeout=deadline - time.monotonic()):
                pass

        try:
            yield process, until
        finally:
            process.kill()
            reader.join()


def test_every_survives_a_restart_of_the_server_and_stops_on_sigterm(home):
    server = Server(home)
    engine = fmindex.connect(server.start(), pool_pre_ping=True)

    def insert(keys):
        with engine.begin() as connection:
            connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS item (id int PRIMARY KEY, v real[])")
            connection.exec_driver_sql(f"INSERT INTO item SELECT n, ARRAY[n] FROM generate_series({keys}) n")

    insert("1, 100")
    fmindex.Index("ix", table="item", column="v", metric="l2").create(engine)
    with running("reindex", "--every", "0.1s", "--dsn", server.url) as (process, until):
        until("indexed 100 rows")
        server.stop()
        until("Could not reach PostgreSQL")
        server.start()
        insert("101, 103")
        until("indexed 3 changed rows")
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 0
    engine.dispose()


def test_sigterm_ends_a_job_in_the_middle_of_a_statement(db):
    db.items(POINTS)
    db.index(fit=False)
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with db.client("postgres").transaction():
        db.sql("LOCK item", role="postgres")
        with running("reindex") as (process, until):
            while not db.scalar(waiting):
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(signal.SIGTERM)
            until("stopped")
            assert process.wait(PATIENCE) == 143
        assert db.scalar(waiting) == 0


def test_a_broken_index_fails_the_job_but_not_the_others(db, run):
    db.items(POINTS)
    db.sql("CREATE TABLE gone (LIKE item INCLUDING ALL)")
    db.index(name="a", table="gone", fit=False)
    db.index(name="b", fit=False)
    db.sql("DROP TABLE gone")
    assert run("reindex", "--quiet", code=1).startswith('fmindex: a: The table or column of "a" is gone')
    assert db.status("b").rows == 300
    assert "failed: The table or column" in run("status", "a")
    run("drop", "a")
    assert run("reindex", "--quiet") == ""


def test_a_job_skips_an_index_that_another_is_at_work_on(db, run):
    db.items(POINTS)
    index = db.index(fit=False)
    said = []
    index.reindex(db.engine, progress=lambda *_: said or said.append(run("reindex")))
    assert said == ["ix: skipped, as another job is at work on it.\n"]


def test_status_reports_drift_before_reindex_mends_it(db, run):
    db.items(grid_points(1000, 30) * (np.arange(30) < 3))
    db.index()
    db.insert(enumerate(grid_points(300, 30) * (np.arange(30) >= 27), 1000))
    shown = run("status")
    for part in (
        "300, the oldest for 0:00:",
        "once the pending rows are mapped",
        "a refit (pruning has decayed",
    ):
        assert part in shown
    assert "pruning has decayed" in run("reindex")
    status = json.loads(run("status", "--json"))
    assert (status["pruning"] > 0.99, status["refit_due"]) == (True, None)


def test_verify_fails_on_a_damaged_index(db, run):
    db.items(POINTS)
    db.index()
    assert run("verify", "ix") == "ix: sound. 300 rows were checked, and 20 searches equal a scan.\n"
    db.sql("DELETE FROM fmindex.ix$image WHERE k1 = 7")
    assert "the keys 7: run reindex --full" in run("verify", "ix", code=1)


def test_upgrade_prints_sql_that_needs_no_server_and_may_be_applied_twice(db, run, monkeypatch):
    monkeypatch.delenv("FMINDEX_DSN")
    for _ in range(2):
        db.sql(run("upgrade", "--sql"))
    assert db.sql("TABLE fmindex.status") == []


def test_a_period_may_be_typed_in_any_usual_way():
    for typed in ("5m", "5M", " 5 min ", "300s", "5 minutes", "4m60s", "4m 60s"):
        assert seconds(typed) == 300
    assert (seconds("1.5h"), seconds("1d")) == (5400, 86400)
    for unclear in ("5", "", "0s", "-5m", "5ms", "1,5h", "5 months", "m", "9" * 400 + "d"):
        with pytest.raises(fmindex.InputError, match="write it like 30s, 5m"):
            seconds(unclear)
