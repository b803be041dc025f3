"""Rights on the user's table are all that anyone needs, and all that anyone gets."""

import numpy as np
import psycopg
import pytest
from sqlalchemy import column

import fmindex
from fmindex.store import upgrading
from tests.cases import own_edits, own_l2
from tests.database import grid_points

POINTS = grid_points(400, length=30)
QUERY = POINTS[1].tolist()


@pytest.fixture
def index(db):
    db.items([*POINTS, None])
    index = db.index(method="fastmap")
    db.sql("INSERT INTO item VALUES (1000, NULL)")
    return index


def readable(db, role):
    """Our tables and views in which the role sees any row."""
    ours = "SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'fmindex'::regnamespace"
    names = [name for (name,) in db.sql(f"{ours} AND relkind IN ('r', 'v')")]
    return {
        name.removeprefix("fmindex.").strip('"')
        for name in names
        if db.sql(f"SELECT 1 FROM {name}", role=role)
    }


def assert_learns_nothing(db, role):
    assert readable(db, role) == {"catalog", "status", "schema_version"}
    status = db.status(role=role)
    assert (status.rows, status.pending, status.unusable, status.scanning) == (None, None, None, True)
    head = db.scalar("SELECT heads[1]::text FROM fmindex.ix$leaf LIMIT 1", role="postgres")
    assert db.scalar("SELECT k1 FROM fmindex.ix$seeds(%s, %s, 5, 99)", head, head, role=role) is None


@pytest.mark.parametrize("grant", ["SELECT", "SELECT (id, v)"])
def test_a_reader_uses_the_index(db, index, grant):
    db.sql(f"GRANT {grant} ON item TO reader")
    explanation = index.explain(db.engine_of("reader"), QUERY, radius=0)
    assert (explanation.matches, explanation.scanned_because) == ([(1, 0)], None)
    assert {"ix$image", "ix$leaves", "ix$pivot", "ix$pending"} < readable(db, "reader")


def test_a_role_that_may_only_insert_can_write_and_learns_nothing(db, index):
    db.sql("GRANT INSERT ON item TO writer")
    db.sql("INSERT INTO item VALUES (1001, %s)", QUERY, role="writer")
    assert index.within(db.engine, QUERY, 0) == [(1, 0), (1001, 0)]
    assert_learns_nothing(db, "writer")
    with pytest.raises(fmindex.ServerError, match="permission denied for table item"):
        index.within(db.engine_of("writer"), QUERY, 0)
    for statement in ("SELECT fmindex.ix$log()", "DELETE FROM fmindex.ix$pending"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            db.sql(statement, role="writer")


def test_a_role_without_the_indexed_column_learns_nothing(db, index):
    db.sql("GRANT SELECT (id) ON item TO reader")
    assert_learns_nothing(db, "reader")


def test_row_level_security_hides_rows_from_results_images_and_pivots(db, index):
    db.sql("GRANT SELECT ON item TO reader")
    assert index.within(db.engine_of("reader"), QUERY, 0) == [(1, 0)]
    db.sql("ALTER TABLE item ENABLE ROW LEVEL SECURITY; CREATE POLICY even ON item USING (id % 2 = 0)")
    visible = db.scan(QUERY, rows="SELECT id, v FROM item WHERE v IS NOT NULL", role="reader")
    assert index.nearest(db.engine_of("reader"), QUERY, 10) == visible
    assert all(key % 2 == 0 for key, _ in visible)
    assert_learns_nothing(db, "reader")
    assert "row-level security" in db.status(role="reader").reason


def test_default_privileges_open_nothing_and_close_nothing(db):
    db.sql("""ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO writer;
        ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC""")
    db.items(POINTS)
    index = db.index()
    db.sql(
        "DELETE FROM item WHERE id = 1; DELETE FROM fmindex.ix$image; DELETE FROM fmindex.fit", role="writer"
    )
    assert index.explain(db.engine_of("writer"), POINTS[2], radius=0).stages["images"] == 1
    db.sql("REVOKE SELECT ON item FROM writer")
    assert_learns_nothing(db, "writer")


def test_a_fit_that_would_see_only_some_rows_fails_loudly(db, index):
    db.sql("""ALTER TABLE item ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY even ON item USING (id % 2 = 0)""")
    with pytest.raises(fmindex.ServerError, match="BYPASSRLS"):
        index.reindex(db.engine, full=True)
    assert index.within(db.engine, QUERY, 0) == []
    assert index.reindex(db.engine_of("postgres"), full=True).rows == len(POINTS) + 2


def test_readers_need_no_rights_on_the_schema_of_the_extensions(db):
    db.sql(
        "CREATE SCHEMA tools; CREATE EXTENSION cube SCHEMA tools; CREATE EXTENSION fuzzystrmatch SCHEMA tools"
    )
    db.items(POINTS)
    db.sql("ALTER TABLE item ADD word text; UPDATE item SET word = 'w' || id; GRANT SELECT ON item TO reader")
    indexes = db.index(), db.index("levenshtein", name="words", column="word")
    db.sql("CREATE SCHEMA moved; ALTER EXTENSION cube SET SCHEMA moved", role="postgres")
    for index, query in zip(indexes, (QUERY, "w1"), strict=True):
        explanation = index.explain(db.engine_of("reader"), query, k=1)
        assert (explanation.matches, explanation.scanned_because) == ([(1, 0)], None)


def test_only_owners_make_and_keep_indexes(db, index):
    db.sql("GRANT ALL ON item TO writer; GRANT CREATE ON SCHEMA public TO writer", role="postgres")
    db.sql("CREATE TABLE own (id int PRIMARY KEY, v real[])", role="writer")
    writer = db.engine_of("writer")
    with pytest.raises(fmindex.InputError, match="connect as its owner"):
        fmindex.Index("more", table="item", column="v", metric="l2").create(writer)
    with pytest.raises(fmindex.ServerError, match=r'belongs to the role "owner".*GRANT CREATE'):
        fmindex.Index("more", table="own", column="v", metric="l2").create(writer)
    with pytest.raises(fmindex.ServerError, match='belongs to the role "owner"'):
        index.reindex(writer)


def test_every_function_fixes_its_path_or_is_bound_when_it_is_made(db, index):
    db.sql("ALTER TABLE item ADD word text")
    db.index("levenshtein", name="words", column="word")
    fmindex.compress(db.engine, "matrix", POINTS, max_error=9)
    loose = """SELECT proname FROM pg_proc WHERE pronamespace::regnamespace::text ~ '^fmindex'
        AND prokind = 'f' AND prosqlbody IS NULL
        AND coalesce(proconfig::text, '') !~ 'search_path=pg_catalog, pg_temp'"""
    assert db.sql(loose) == []


def test_functions_of_the_same_names_on_the_path_are_never_called(db, index):
    for signature in ("unnest(real[])", "unnest(float8[])", "cardinality(float8[])", "num_nulls(float8[])"):
        db.sql(f"CREATE FUNCTION {signature} RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE $$called$$; END'")
    db.sql("DELETE FROM item WHERE id = 2")
    index.reindex(db.engine, full=True)
    assert index.within(db.engine, QUERY, 0) == index.nearest(db.engine, QUERY, 1) == [(1, 0)]


@pytest.mark.parametrize("rows", [3, 300])
@pytest.mark.parametrize("metric", ["l2", "l1", "levenshtein", own_edits], ids=str)
def test_nothing_of_a_deleted_row_outlives_the_next_reindex(db, metric, rows):
    of_numbers = metric in ("l2", "l1")
    values = [*POINTS[: rows - 1]] if of_numbers else [f"word {n * n}" for n in range(rows - 1)]
    db.sql(f"CREATE TABLE item (id text PRIMARY KEY, v {'float8[]' if of_numbers else 'text'})")
    db.insert([*enumerate(values), ("secret key", [777.125] * 30 if of_numbers else "a secret value")])
    index = db.index(metric)
    db.sql("DELETE FROM item WHERE id = 'secret key'; ANALYZE fmindex.ix$pending")
    index.reindex(db.engine)
    held = [db.sql(f"TABLE fmindex.{name}") for name in readable(db, "owner")]
    held += db.sql("SELECT s::text FROM pg_stats s WHERE schemaname = 'fmindex'")
    assert "secret" not in repr(held)
    assert "777.125" not in repr(held)
    if metric == "l2":  # or it could be worked out from the mean and the other rows
        origin = db.scalar("SELECT numbers FROM fmindex.ix$parameter WHERE name = 'origin'")
        assert abs(rows * np.array(origin) - np.sum(values, axis=0) - 777.125).mean() > 10


@pytest.mark.parametrize("metric", ["l2", own_l2])
@pytest.mark.parametrize("policy", ["is_me(author)", "NOT is_me(author)", "id IN (SELECT my_rows())"])
def test_a_policy_runs_under_the_callers_search_path(db, metric, policy):
    db.items(grid_points(200))
    db.sql(f"""CREATE EXTENSION citext; CREATE TABLE mine AS SELECT generate_series(0, 200, 3) AS id;
        ALTER TABLE item ADD author citext; UPDATE item SET author = (ARRAY['READER', 'other'])[id % 2 + 1];
        CREATE FUNCTION is_me(author citext) RETURNS boolean STABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN author = current_user::text::public.citext; END';
        CREATE FUNCTION my_rows() RETURNS SETOF int STABLE LANGUAGE sql AS 'SELECT id FROM mine';
        ALTER TABLE item ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON item USING ({policy});
        GRANT SELECT ON item, mine TO reader""")
    index, reader, query = db.index(metric), db.engine_of("reader"), [9, 9, 9, 9]
    expected = db.scan(query, role="reader")
    assert expected != db.scan(query)
    for where in (None, column("id") >= 0):
        assert index.nearest(reader, query, 10, where=where) == expected
    if metric == "l2":
        assert db.sql("SELECT * FROM fmindex.ix_nearest(%s, 10)", query, role="reader") == expected
        assert db.sql("SELECT * FROM fmindex.ix_pairs(20)", role="reader") == list(index.pairs(reader, 20))
    db.sql("ALTER TABLE item RENAME v TO w")
    assert index.nearest(reader, query, 10) == expected


def test_an_upgrade_gives_back_the_rights_that_a_restore_left_out(db, index):
    db.sql("""REVOKE ALL ON SCHEMA fmindex FROM PUBLIC;
        REVOKE ALL ON ALL TABLES IN SCHEMA fmindex FROM PUBLIC; GRANT SELECT ON item TO reader""")
    upgrading.upgrade(db.engine)
    assert index.explain(db.engine_of("reader"), QUERY, radius=0)[::3] == ([(1, 0)], None)
