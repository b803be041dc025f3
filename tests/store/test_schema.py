"""Our own schema."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic import op
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

import fmindex
from fmindex.store.definitions import objects, schema
from tests.database import grid_points

ROOT = Path(__file__).parents[2]


def test_the_stated_revision_is_the_last_one():
    assert ScriptDirectory(str(ROOT / "migrations")).get_heads() == [schema.REVISION]


def test_create_installs_the_schema_with_its_own_version_table(db):
    db.items([])
    db.sql("CREATE TABLE alembic_version AS SELECT 'theirs' AS version_num")
    db.index()
    assert db.sql("TABLE fmindex.schema_version") == [(schema.REVISION,)]
    assert db.sql("TABLE alembic_version") == [("theirs",)]


def test_two_first_creates_at_once_both_succeed(db):
    db.items(grid_points(10))
    assert db.engine
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: db.index(name=name), ["a", "b"]))
    assert db.sql("SELECT name, rows FROM fmindex.status ORDER BY name") == [("a", 10), ("b", 10)]


def test_create_works_inside_a_migration_of_the_users_own(db):
    db.items([])
    with db.engine.begin() as connection, Operations.context(MigrationContext.configure(connection)):
        fmindex.Index("ix", table="item", column="v", metric="l2").create(op.get_bind())
        op.execute("INSERT INTO item VALUES (1, '{1}')")
    assert db.status().pending == 1


def test_upgrade_defines_the_functions_anew_and_keeps_the_fit(db):
    db.items(grid_points(200))
    index = db.index()
    db.sql("DROP FUNCTION fmindex.ix_filter, fmindex.doubt")
    with db.engine.begin() as connection:
        objects.upgrade(connection)
    explanation = index.explain(db.engine, [1, 1, 1, 1], k=10)
    assert (explanation.matches, explanation.scanned_because) == (db.scan([1, 1, 1, 1]), None)


@pytest.mark.parametrize(
    ("revision", "advice"), [("0000", "run fmindex upgrade"), ("9999", "upgrade this package")]
)
def test_a_schema_of_another_release_is_refused(db, revision, advice):
    db.items([])
    index = db.index()
    db.sql("UPDATE fmindex.schema_version SET version_num = %s", revision)
    with pytest.raises(fmindex.ServerError, match=advice):
        index.reindex(db.engine)
