"""Our own schema."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic import op
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

import fmindex
from fmindex.store import upgrading
from fmindex.store.definitions import schema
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
    db.sql("DROP FUNCTION fmindex.ix$filter, fmindex.inspect")
    upgrading.upgrade(db.engine)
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


def test_a_function_with_other_results_gives_way_and_a_users_view_stays(db):
    db.items(grid_points(200))
    index = db.index()
    db.sql("CREATE VIEW near AS SELECT * FROM fmindex.ix_nearest('{1,1,1,1}', 10)")
    for renew in (lambda: upgrading.upgrade(db.engine), lambda: index.reindex(db.engine, full=True)):
        db.sql("""DROP FUNCTION fmindex.ix$probe; UPDATE fmindex.catalog SET functions = 'of another release';
            CREATE FUNCTION fmindex.ix$probe(query float8[], OUT a int, OUT b int)
            LANGUAGE sql AS 'SELECT 1, 2'""")
        renew()
        assert db.sql("TABLE near") == db.scan([1, 1, 1, 1])
    db.sql("""DROP FUNCTION fmindex.inspect;
        CREATE FUNCTION fmindex.inspect(index_name text, OUT a int, OUT b int)
        LANGUAGE sql AS 'SELECT 1, 2'""")
    upgrading.upgrade(db.engine)
    assert db.sql("TABLE near") == db.scan([1, 1, 1, 1])


def test_a_fit_with_other_fields_is_made_anew(db):
    db.items(grid_points(300))
    index = db.index()
    db.sql(
        """UPDATE fmindex.ix$parameter SET name = 'earlier' WHERE name = 'scale';
        DELETE FROM item WHERE id = 1"""
    )
    assert not index.load(db.engine)
    assert index.reindex(db.engine).refitted_because == "the fit is from another release"


def test_no_name_of_an_index_collides_with_another_object(db):
    db.items(grid_points(50))
    names = ["cosine", "l2", "a", "a_near", "a$near", "a$leaf", "a$near pairs", "fitted", "long", "a_within"]
    indexes = [db.index("cosine", name=name, fit=False) for name in names]
    for index in indexes:
        index.drop(db.engine)
        index.create(db.engine)
    for name in names:
        assert db.scalar(f'SELECT count(*) FROM fmindex."{name}_pairs"(2)') == 50 * 49 / 2
    endings = "_(within|nearest|pairs|key|cell|row|sum|number|block|rows|columns)$"
    upgrading.drop_all_indexes(db.engine)
    assert (
        db.sql(
            f"""SELECT proname FROM pg_proc
            WHERE pronamespace = 'fmindex'::regnamespace AND proname ~ '{endings}'"""
        )
        == []
    )


def test_the_installed_functions_say_what_they_do(db):
    db.items([])
    db.index(fit=False)
    bodies = """SELECT proname FROM pg_proc
        WHERE proname ~ '^ix[$]' AND prosqlbody IS NULL AND (prosrc ~ '-- [A-Z]') = %s"""
    assert (len(db.sql(bodies, True)) > 5, db.sql(bodies, False)) == (True, [])
