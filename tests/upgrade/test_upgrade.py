"""The last release's database gives the same answers after an upgrade, and is fast after a reindex."""

import json

import pytest
from typer.testing import CliRunner

import fmindex
from fmindex.cli.app import app
from fmindex.store import upgrading
from tests.upgrade import application, release

OBJECTS = """SELECT proname::text FROM pg_proc WHERE pronamespace::regnamespace::text ~ '^fmindex'
    UNION ALL SELECT relname::text FROM pg_class WHERE relnamespace::regnamespace::text ~ '^fmindex'
    UNION ALL SELECT tgname::text FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1"""


def command(db, *arguments):
    result = CliRunner().invoke(app, [*arguments, "--dsn", db.dsn()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("by_hand", [False, True], ids=["upgrade", "upgrade --sql"])
def test_the_releases_database_keeps_its_answers(db, released, by_hand):
    package, in_sql, in_python = json.loads(release.run(released, application.__file__, db.dsn()))
    assert package.startswith(str(released))
    assert all(in_sql.values())
    with pytest.raises(fmindex.ServerError, match="run fmindex upgrade"):
        fmindex.Index.open(db.engine, "l2")

    if by_hand:
        db.sql(command(db, "upgrade", "--sql"))
    else:
        command(db, "upgrade")
        assert application.python_answers(db.dsn()) == in_python
    assert application.sql_answers(db.dsn()) == in_sql
    assert {scanning for _, scanning in db.sql("TABLE health")} == {True}
    db.sql("UPDATE item SET v = '{5,9,2,7}' WHERE id = 78")
    assert (78, 0) in db.sql("TABLE twins")
    db.sql("DELETE FROM item WHERE id = 78")
    db.sql(application.ROWS, 78, 78)

    command(db, "drop", "orphan")
    command(db, "reindex", "--import", application.__name__)
    assert {scanning for _, scanning in db.sql("TABLE health")} == {False}
    assert application.sql_answers(db.dsn()) == in_sql
    assert application.python_answers(db.dsn()) == in_python
    for name, (_, metric, query) in application.INDEXES.items():
        explanation = fmindex.Index.open(db.engine, name, metric).explain(db.engine, query, k=1)
        assert explanation.scanned_because is None

    db.sql("DROP VIEW twins, some_chunks")
    command(db, "drop", "--all")
    command(db, "drop", "table")
    with db.server.database() as fresh:
        command(fresh, "upgrade")
        assert db.sql(OBJECTS) == fresh.sql(OBJECTS)


def test_each_index_keeps_its_owner_or_goes_to_its_tables_whoever_upgrades(db, released, tmp_path):
    db.items([[1.0] * 12, [2.0] * 12])
    db.sql("CREATE TABLE gone (LIKE item INCLUDING ALL)")
    (script := tmp_path / "create.py").write_text(
        "import sys, fmindex\n"
        "for name, table, dsn in zip('abc', ['gone', 'item', 'item'], sys.argv[1:]):\n"
        "    fmindex.Index(name, table=table, column='v', metric='l2').create(fmindex.connect(dsn))"
    )
    release.run(released, script, db.dsn(), db.dsn("postgres"), db.dsn())
    db.sql("DROP TABLE gone")
    assert [*upgrading.upgrade(db.engine)] == ["b"]
    assert db.sql("SELECT name, format FROM fmindex.catalog ORDER BY 1") == [("a", 2), ("b", 1), ("c", 2)]
    assert upgrading.upgrade(db.engine_of("postgres")) == {}
    assert upgrading.drop_all_indexes(db.engine) == ["a", "b", "c"]
