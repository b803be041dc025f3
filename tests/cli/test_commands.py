"""The commands, run as a user runs them."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.database import grid_points

POINTS = grid_points(300)
CREATE = ["create", "ix", "--table", "item", "--column", "v", "--metric"]
METRICS = """
import fmindex

@fmindex.metric(geometry="metric")
def gap(a, b):
    return abs(a - b)

@fmindex.metric(geometry="metric")
def squared_gap(a, b):
    return (a - b) ** 2
"""


def test_an_index_from_create_to_drop(db, run):
    db.items([*POINTS, None])
    assert "indexed 301 rows" in run(*CREATE, "l2")
    assert run("search", "ix", "--row", 5, "--radius", 0).split() == ["id", "distance", "5", "0.0"]
    db.sql("DELETE FROM item WHERE id = 5")
    status = json.loads(run("status", "--json"))
    assert [status[column] for column in ("rows", "pending", "unusable", "scanning")] == [301, 1, 1, False]
    assert "use the index" in run("status", "ix")
    assert "indexed 1 changed row in" in run("reindex")
    assert run("reindex", "ix") == "ix: nothing is due.\n"
    assert json.loads(run("reindex", "ix", "--full", "--json"))["rows"] == 300
    assert "revision" in run("upgrade")
    run("drop", "ix")
    assert run("status", "--json") == ""


def test_explain_shows_the_sql_and_what_each_stage_left(db, run):
    db.items(POINTS)
    run(*CREATE, "l2")
    shown = run("search", "ix", "1 2 3 4", "-k", 3, "--explain")
    printed = shown[shown.index("-- search") : shown.index("Left after each stage")]
    assert [row[0] for row in db.sql(printed)[:3]] == [key for key, _ in db.scan([1, 2, 3, 4], 3)]
    stages = dict(line.split() for line in shown.partition("Left after each stage:\n")[2].splitlines())
    assert 300 > int(stages["heads"]) >= int(stages["images"]) >= int(stages["matches"]) == 3
    last = json.loads(run("search", "ix", "1 2 3 4", "--radius", 999, "--explain", "--json").splitlines()[-1])
    assert last["scanned_because"] == "the filter would leave too many rows"


def test_a_vector_may_be_typed_in_any_usual_way(db, run):
    db.items([[-1.5, 2], [5, 5]])
    run(*CREATE, "l2")
    for typed in (
        "[-1.5, 2]",
        "{-1.5,2}",
        "(-1.5,2)",
        "-1.5,2",
        "-1.5 2",
        "-1.5; 2",
        " [-1.5  2. ]\r\n",
        "-15e-1\t+2",
    ):
        assert json.loads(run("search", "ix", typed, "--radius", 0, "--json")) == {"key": 0, "distance": 0}
    for ambiguous in ("1,5 2,5", "1,5;2,5", "1,,2", "one two"):
        assert "write it like [1.5, 2, 3]" in run("search", "ix", ambiguous, "-k", 1, code=1)


def test_keys_reach_the_terminal_as_text(db, run):
    db.sql("CREATE TABLE item (v text PRIMARY KEY)")
    db.insert([("[red]a",), ("\x1b[2Ja",)])
    run(*CREATE, "levenshtein")
    assert run("search", "ix", "a", "-k", 2).split()[2::2] == [r"'\x1b[2Ja'", "[red]a"]


def test_own_metrics_come_from_import(db, run, tmp_path, monkeypatch):
    (tmp_path / "my_distances.py").write_text(METRICS)
    monkeypatch.chdir(tmp_path)
    db.items(range(200), "int")
    assert "does not have the geometry" in run(*CREATE, "squared_gap", "--import", "my_distances", code=1)
    run(*CREATE, "gap", "--import", "my_distances")
    assert run("search", "ix", "7", "-k", 1, "--import", "my_distances.py").split()[2:] == ["7", "0.0"]
    assert "--import MODULE" in run("search", "ix", "7", "-k", 1, code=1)

    db.sql("ALTER TABLE item ADD word text DEFAULT 'a'")
    db.index("levenshtein", name="later", column="word", fit=False)
    assert "--import MODULE" in run("reindex", code=1)
    assert db.status("later").rows == 200
    assert "--import MODULE" in db.status().last_error
    run("drop", "ix")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["create", "new", "--table", "x", "--column", "v", "--metric", "l2"], 'no table "x"'),
        ([*CREATE, "manhattan"], "Unknown metric"),
        ([*CREATE, "l2", "--import", "no_such_module"], "Could not import no_such_module"),
        (["search", "ix", "1 2 3 4", "--radius", "-1"], "0 or more"),
        (["search", "ix", "1 2 3 4"], "either --radius or -k"),
        (["search", "ix", "--row", "999", "-k", "1"], "No row with the key 999"),
        (["search", "ix", "--row", "abc", "-k", "1"], "invalid input syntax"),
        (["search", "other", "1", "-k", "1"], "choose from ix"),
        (["status", "--dsn", "host=/no/such/folder"], "Could not reach PostgreSQL"),
    ],
)
def test_an_error_is_one_line_and_exit_code_one(db, run, arguments, message):
    db.items(POINTS)
    db.index(fit=False)
    (line,) = run(*arguments, code=1).splitlines()
    assert message in line


@pytest.mark.parametrize("command", [["reindex"], ["upgrade"], ["drop", "ix"]])
def test_a_job_that_lost_its_dsn_fails(home, run, monkeypatch, command):
    assert "--dsn embedded" in run(*command, code=1)
    monkeypatch.setenv("FMINDEX_DSN", "")
    assert "--dsn embedded" in run(*command, code=1)
    assert "cannot be read" in run(*command, "--dsn", "", code=1)
    assert not list(home.iterdir())


def test_the_demo_runs_on_the_embedded_server_and_again(home, run):
    for _ in range(2):
        shown = run("demo", "--step", 12)
        assert "Every answer equals a scan's" in shown
    assert run("search", "demo_patch", "--row", 500, "-k", 1).split()[2:] == ["500", "0.0"]
    assert run("reindex", "--dsn", "embedded") == "demo_patch: nothing is due.\n"
    assert run("db", "url").strip() in run("db", "start")
    assert "stopped" in run("db", "stop")
    assert "was not running" in run("db", "stop")


def test_a_terminal_gets_progress_bars(db):
    db.items(POINTS)
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("fmindex"), *CREATE, "l2"]
    subprocess.run(command, stdout=theirs, stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"})
    shown = os.read(ours, 1 << 16).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert "ix: fitting" in shown


def test_psql_searches_with_no_python_running(db):
    db.items(["kitten", "sitting", "mitten"], "text")
    db.index("levenshtein")
    statement = "SELECT v, distance FROM fmindex.ix_within('bitten', 1) JOIN item USING (id) ORDER BY id"
    command = [db.server.programs() / "psql", "-XAt", db.dsn(), "-c", statement]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "kitten|1\nmitten|1\n"


def test_a_misplaced_dsn_does_not_show_its_password(run):
    said = run("status", "ix", "postgresql://me:secret@%2Fnowhere/db", code=1)
    assert ("put --dsn before it" in said, "secret" in said) == (True, False)
