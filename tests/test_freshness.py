"""No write escapes the index, however it reaches the table, and nothing of ours makes one fail."""

import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

import fmindex
from fmindex.store import session
from tests.database import grid_points, nearest_of

POINTS = grid_points(400)
QUERY = [7.5, 7.5, 7.5, 7.5]
NEW_ROW = "(1000, '{7.5,7.5,7.5,7.5}')"


@pytest.fixture
def index(db):
    db.items(POINTS)
    return db.index()


def assert_exact(db, index, rows="SELECT id, v FROM item", *, scanning):
    expected = db.scan(QUERY, rows=rows)
    assert db.sql("SELECT * FROM fmindex.ix_nearest(%s, 10)", QUERY) == expected
    explanation = index.explain(db.engine, QUERY, k=10)
    assert explanation.matches == expected
    assert (explanation.scanned_because is not None) == scanning == db.status().scanning


def assert_scans_until_reindexed(db, index, rows="SELECT id, v FROM item"):
    assert_exact(db, index, rows, scanning=True)
    index.reindex(db.engine)
    assert_exact(db, index, rows, scanning=False)
    assert index.reindex(db.engine) == (0, 0, None)


def test_a_transaction_finds_its_own_writes_and_others_do_not(db, index):
    with db.engine.connect() as connection:
        connection.execute(text(f"INSERT INTO item VALUES {NEW_ROW}"))
        assert index.within(connection, QUERY, 0) == [(1000, 0)]
        assert index.within(db.engine, QUERY, 0) == []
    assert db.status().pending == 0


def test_an_update_that_leaves_the_value_alone_logs_nothing(db, index):
    db.sql("ALTER TABLE item ADD note json")
    db.sql("UPDATE item SET note = '{}', v = v")
    assert db.status().pending == 0


@pytest.mark.parametrize(
    ("kind", "old", "new"), [("json", "[1]", "[2]"), ("point", "(1,1)", "(1,2)"), ("citext", "a", "A")]
)
def test_a_change_is_logged_though_the_type_has_no_equality_or_a_loose_one(db, kind, old, new):
    db.sql("CREATE EXTENSION citext")
    db.items([old], kind)
    db.index(fmindex.metric(geometry="metric")(lambda a, b: a != b), fit=False)
    for value, pending in ((old, 0), (new, 1)):
        db.sql(f"UPDATE item SET v = '{value}'")
        assert db.status().pending == pending


def test_a_value_that_a_before_trigger_changes_is_logged(db, index):
    db.sql("""ALTER TABLE item ADD note text;
        CREATE FUNCTION move() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN NEW.v := '{7.5,7.5,7.5,7.5}'; RETURN NEW; END $$;
        CREATE TRIGGER move BEFORE UPDATE ON item FOR EACH ROW EXECUTE FUNCTION move();
        UPDATE item SET note = 'x' WHERE id = 5""")
    assert index.within(db.engine, QUERY, 0) == [(5, 0)]


def test_a_search_in_a_users_trigger_finds_that_statements_rows(db, index):
    db.sql("""CREATE TABLE seen (twins bigint);
        CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO seen SELECT count(*) FROM fmindex.ix_within(NEW.v, 0); RETURN NULL; END $$;
        CREATE TRIGGER a_look AFTER INSERT ON item FOR EACH ROW EXECUTE FUNCTION look();
        INSERT INTO item SELECT n, '{7.5,7.5,7.5,7.5}' FROM generate_series(1000, 1002) n""")
    assert db.sql("TABLE seen") == [(3,), (3,), (3,)]


def test_a_volatile_function_finds_the_earlier_rows_of_its_statement(db, index):
    db.sql("""CREATE FUNCTION is_new(v float8[]) RETURNS boolean LANGUAGE plpgsql AS
        $$ BEGIN RETURN NOT EXISTS (SELECT FROM fmindex.ix_within(v, 0)); END $$;
        INSERT INTO item SELECT n, '{7.5,7.5,7.5,7.5}' FROM generate_series(1000, 1002) n
        WHERE is_new(array_fill(7.5 + 0 * n, '{4}'))""")
    assert index.within(db.engine, QUERY, 0) == [(1000, 0)]


def test_replicated_writes_are_logged(db, index):
    db.sql(f"SET session_replication_role = replica; INSERT INTO item VALUES {NEW_ROW}", role="postgres")
    assert_exact(db, index, scanning=False)


@pytest.mark.parametrize(
    "change",
    [
        f"""ALTER TABLE item DISABLE TRIGGER USER; INSERT INTO item VALUES {NEW_ROW};
            ALTER TABLE item ENABLE TRIGGER USER""",
        f"""ALTER TABLE item DISABLE TRIGGER fmindex_ix_insert; INSERT INTO item VALUES {NEW_ROW};
            ALTER TABLE item ENABLE ALWAYS TRIGGER fmindex_ix_insert""",
        f"DROP TRIGGER fmindex_ix_insert ON item; INSERT INTO item VALUES {NEW_ROW}",
        f"""CREATE TABLE new AS TABLE item UNION ALL VALUES (1000, '{{7,7,7,7}}'::float8[]);
            ALTER TABLE item RENAME TO old; ALTER TABLE new RENAME TO item;
            INSERT INTO old VALUES {NEW_ROW}""",
        "DROP TABLE item; CREATE TABLE item AS SELECT n AS id, ARRAY[n,n,n,n]::float8[] AS v "
        "FROM generate_series(1, 300) n",
        """ALTER TABLE item ADD w float8[]; UPDATE item SET w = v[3:4] || v[1:1] || 7::float8;
           ALTER TABLE item RENAME v TO old; ALTER TABLE item RENAME w TO v""",
    ],
    ids=["disabled", "off and on", "dropped", "swapped", "made anew", "column swapped"],
)
def test_rows_that_bypass_the_triggers_are_found(db, index, change):
    db.sql(change)
    assert_scans_until_reindexed(db, index)
    db.sql("UPDATE item SET v = '{7,7,7,8}' WHERE id IN (3, 1000)")
    assert_exact(db, index, scanning=False)


def test_the_rows_of_an_heir_count_as_pending(db, index):
    db.sql(f"CREATE TABLE child () INHERITS (item); INSERT INTO child VALUES {NEW_ROW}")
    for _ in range(2):
        assert_exact(db, index, scanning=False)
        index.reindex(db.engine)
        db.sql("UPDATE child SET v[1] = v[1] + 1")


def test_a_new_expression_for_a_generated_column_is_noticed(db):
    if db.server.version < 17:
        pytest.skip("SET EXPRESSION came with PostgreSQL 17")
    db.sql("""CREATE TABLE item (id int PRIMARY KEY, v float8[]
        GENERATED ALWAYS AS (ARRAY[id,id,id,id]) STORED);
        INSERT INTO item SELECT generate_series(1, 400)""")
    index = db.index()
    db.sql("ALTER TABLE item ALTER v SET EXPRESSION AS (ARRAY[400 - id, 400 - id, 7, 7])")
    assert_scans_until_reindexed(db, index)


def test_partitions_are_watched_as_they_come_and_go(db):
    db.sql("""CREATE TABLE item (id int PRIMARY KEY, v float8[]) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF item FOR VALUES FROM (0) TO (200);
        CREATE TABLE high PARTITION OF item FOR VALUES FROM (200) TO (1000)""")
    db.insert(enumerate(POINTS))
    index = db.index()
    db.sql(
        "UPDATE item SET id = 900, v = '{7,7,7,7}' WHERE id = 1; INSERT INTO high VALUES (901, '{8,8,8,8}')"
    )
    assert_exact(db, index, scanning=False)

    db.sql(f"CREATE TABLE later (LIKE item); INSERT INTO later VALUES {NEW_ROW}")
    with db.engine.connect().execution_options(isolation_level="REPEATABLE READ") as older:
        older.execute(text("SELECT 1"))
        db.sql("ALTER TABLE item ATTACH PARTITION later DEFAULT")
        assert index.within(older, QUERY, 0) == [(1000, 0)]
    assert_exact(db, index, scanning=False)
    assert index.reindex(db.engine) == (4, 0, None)
    assert_exact(db, index, scanning=False)

    db.sql("""ALTER TABLE item DETACH PARTITION later; UPDATE later SET v = '{7,8,7,8}';
        ALTER TABLE item ATTACH PARTITION later DEFAULT""")
    assert_exact(db, index, scanning=False)
    assert "partitions" in index.reindex(db.engine).refitted_because
    index.drop(db.engine)
    assert db.scalar("SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal") == 0


@pytest.mark.parametrize(
    ("rename", "table", "columns"),
    [
        ("RENAME id TO code", "item", "code, v"),
        ("RENAME v TO w", "item", "id, w"),
        ("RENAME TO thing", "thing", "id, v"),
    ],
)
def test_writes_and_searches_survive_a_rename(db, index, rename, table, columns):
    db.sql(
        f"ALTER TABLE item {rename}; INSERT INTO {table} VALUES {NEW_ROW}; DELETE FROM {table} WHERE false"
    )
    assert_scans_until_reindexed(db, index, f"SELECT {columns} FROM {table}")
    key = columns.split(",")[0]
    assert db.scalar(f"SELECT {key} FROM fmindex.ix_within(%s, 0)", QUERY) == 1000


def test_a_swapped_table_with_new_types_is_refused_until_reindexed(db, index):
    db.sql("""CREATE TABLE new AS SELECT id::bigint, v::real[] FROM item;
        DROP TABLE item; ALTER TABLE new RENAME TO item""")
    with pytest.raises(fmindex.InputError, match="new types: run fmindex reindex"):
        index.nearest(db.engine, QUERY, 1)
    index.reindex(db.engine)
    assert_exact(db, index, scanning=False)


def test_the_indexed_column_cannot_change_type_unnoticed(db, index):
    with pytest.raises(psycopg.Error, match="used in a trigger"):
        db.sql("ALTER TABLE item ALTER v TYPE real[]")


def test_a_dropped_table_leaves_no_images_after_the_next_reindex(db, index):
    db.sql("DROP TABLE item")
    assert "gone" in db.status().reason
    with pytest.raises(fmindex.InputError, match="is gone"):
        index.nearest(db.engine, QUERY, 1)
    with pytest.raises(fmindex.InputError, match="is gone"):
        index.reindex(db.engine)
    assert db.scalar("SELECT count(*) FROM fmindex.ix$image") == 0
    index.drop(db.engine)


@pytest.mark.parametrize("upkeep", ["first fit", "full", "made anew"])
def test_an_old_snapshot_gets_its_own_answer_whatever_upkeep_follows(db, upkeep):
    db.items(POINTS)
    index = db.index(fit=upkeep != "first fit")
    expected = db.scan(QUERY)
    with db.engine.connect().execution_options(isolation_level="REPEATABLE READ") as older:
        older.execute(text("SELECT 1"))
        db.sql(f"DELETE FROM item WHERE id = {expected[0][0]}; INSERT INTO item VALUES {NEW_ROW}")
        if upkeep == "made anew":
            index.drop(db.engine)
            index.create(db.engine)
        index.reindex(db.engine, full=True)
        assert index.nearest(older, QUERY, 10) == expected


def test_a_write_that_commits_during_a_reindex_stays_pending(db, index):
    with db.engine.connect() as writer:
        writer.execute(text(f"INSERT INTO item VALUES {NEW_ROW}"))
        index.reindex(db.engine, full=True, progress=lambda *_: writer.commit())
    assert db.status().pending == 1
    assert_exact(db, index, scanning=False)


def test_overlapping_jobs_writers_and_readers_agree_with_a_scan(db, index):
    stop = threading.Event()

    def write():
        for key, point in enumerate(grid_points(150, seed=1) // 5):
            with db.engine.begin() as connection:
                connection.execute(
                    text("UPDATE item SET v = :v WHERE id = :id"), {"v": point.tolist(), "id": key}
                )
                assert index.within(connection, point, 0)
        stop.set()

    def reindex(full):
        while not stop.is_set():
            index.reindex(db.engine, full=full)

    def read():
        while not stop.is_set():
            with db.engine.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
                rows = connection.execute(text("SELECT id, v FROM item")).all()
                assert index.nearest(connection, QUERY, 20) == nearest_of(rows, QUERY, 20)

    with ThreadPoolExecutor(5) as pool:
        jobs = [pool.submit(write), pool.submit(read), *(pool.submit(reindex, full) for full in (0, 0, 1))]
        for job in jobs:
            job.add_done_callback(lambda _: stop.set())
        for job in jobs:
            job.result()
    index.reindex(db.engine)
    assert db.scalar("SELECT count(*) FROM fmindex.ix$image") == db.status().rows == len(POINTS)


def test_create_lets_others_pass_while_it_waits_for_a_long_transaction(db):
    db.items(POINTS)
    waiting = "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)"
    with db.engine.connect() as long, ThreadPoolExecutor(1) as pool:
        long.execute(text("UPDATE item SET v = v WHERE id = 0"))
        creating = pool.submit(db.index, fit=False)
        while not (db.scalar(waiting) or creating.done()):
            time.sleep(0.01)
        db.sql(f"SET statement_timeout = '20s'; INSERT INTO item VALUES {NEW_ROW}")
        assert not creating.done()
        long.commit()
        assert creating.result().within(db.engine, QUERY, 0) == [(1000, 0)]


def test_create_gives_up_in_the_end_and_leaves_nothing(db, monkeypatch):
    monkeypatch.setattr(session, "LOCK_PATIENCE", 0)
    db.items(POINTS)
    with db.engine.connect() as long:
        long.execute(text("UPDATE item SET v = v WHERE id = 0"))
        with pytest.raises(fmindex.ServerError, match='held a lock on "item"'):
            db.index()
    assert db.scalar("SELECT to_regnamespace('fmindex')") is None


def dump_and_restore(db, *options):
    def program(name, *arguments, **more):
        command = [db.server.programs() / name, "-Fc", "-d", db.dsn("postgres"), *arguments]
        return subprocess.run(command, capture_output=True, **more)

    dump = program("pg_dump", check=True).stdout
    if options:
        db.sql("TRUNCATE item")
    else:
        db.sql("DROP SCHEMA fmindex, fmindex_private CASCADE; DROP TABLE item; DROP EXTENSION cube")
    return program("pg_restore", *options, input=dump)


def test_a_restored_dump_answers_at_once(db):
    db.items(POINTS)
    db.sql("ALTER TABLE item RENAME v TO w; ALTER TABLE item ADD v float8[]; UPDATE item SET v = w")
    db.sql("ALTER TABLE item DROP w")  # so that the restored column has another number
    index = db.index()
    db.sql(f"INSERT INTO item VALUES {NEW_ROW}")
    assert dump_and_restore(db).stderr == b""
    assert_scans_until_reindexed(db, index)


def test_a_restore_of_data_alone_fills_the_users_table(db, index):
    db.sql(f"INSERT INTO item VALUES {NEW_ROW}")
    dump_and_restore(db, "--data-only")
    assert db.scalar("SELECT count(*) FROM item") == len(POINTS) + 1
    assert db.scalar("SELECT count(*) = count(DISTINCT (number, part)) FROM fmindex.ix$axis")
    assert_scans_until_reindexed(db, index)


def test_reindex_works_under_a_publication_of_all_tables(db, index):
    db.sql("CREATE PUBLICATION everything FOR ALL TABLES", role="postgres")
    db.sql("DELETE FROM item WHERE id = 3")
    assert index.reindex(db.engine).rows == 1
    assert index.reindex(db.engine, full=True).rows == len(POINTS) - 1


def test_create_refuses_a_publication_of_all_tables_before_it_changes_anything(db):
    db.items(POINTS)
    db.sql("CREATE PUBLICATION everything FOR ALL TABLES", role="postgres")
    with pytest.raises(fmindex.ServerError, match=r'"everything".*by name.*allow_publication'):
        db.index()
    assert db.sql("SELECT to_regnamespace('fmindex'), to_regtype('cube')") == [(None, None)]
    db.sql(f"ALTER DATABASE {db.name} SET fmindex.allow_publication = on", role="postgres")
    db.reconnect()
    assert_exact(db, db.index(), scanning=False)


def test_an_index_whose_tables_a_subscription_writes_scans_and_is_not_reindexed(db, index):
    db.sql(
        f"""CREATE SUBSCRIPTION {db.name} CONNECTION '' PUBLICATION everything
        WITH (connect = false, slot_name = NONE);
        INSERT INTO pg_subscription_rel SELECT oid, 'fmindex.ix$pending'::regclass, 'r' FROM pg_subscription
        WHERE subname = '{db.name}'""",
        role="postgres",
    )
    try:
        assert_exact(db, index, scanning=True)
        with pytest.raises(fmindex.ServerError, match=f'subscription "{db.name}" writes the tables'):
            index.reindex(db.engine)
    finally:
        db.sql(f"DROP SUBSCRIPTION {db.name}", role="postgres")
    assert_exact(db, index, scanning=False)


@pytest.mark.parametrize("table", ["item", "part"])
def test_an_old_snapshot_finds_the_rows_that_copy_freeze_shows_it(db, table):
    db.sql(
        "CREATE TABLE item (id int PRIMARY KEY, v float8[])" + " PARTITION BY RANGE (id)" * (table == "part")
    )
    if table == "part":
        db.sql("CREATE TABLE part PARTITION OF item DEFAULT")
    db.insert(enumerate(POINTS))
    index = db.index()
    assert index.load(db.engine)
    with db.engine.connect().execution_options(isolation_level="REPEATABLE READ") as older:
        older.execute(text("SELECT 1"))
        with db.client().transaction(), db.client().cursor() as cursor:
            cursor.execute(f"TRUNCATE {table}")
            with cursor.copy(f"COPY {table} FROM STDIN (FREEZE)") as copy:
                for row in enumerate(POINTS[::-1].tolist()):
                    copy.write_row(row)
        assert index.nearest(older, QUERY, 10) == db.scan(QUERY)


def test_a_virtual_column_that_raises_fails_no_write_and_its_new_inputs_are_watched(db):
    if db.server.version < 18:
        pytest.skip("virtual columns came with PostgreSQL 18")
    db.sql("""CREATE TABLE item (id int PRIMARY KEY, a text, b text, note text,
            v float8[] GENERATED ALWAYS AS (ARRAY[a::float8, 7, 7, 7]));
        INSERT INTO item SELECT n, n, 400 - n FROM generate_series(1, 400) n""")
    index = db.index()
    db.sql("UPDATE item SET note = 'x'")
    assert db.status().pending == 0
    db.sql("INSERT INTO item VALUES (1000, '', '3'); UPDATE item SET note = 'y' WHERE id = 1000")
    db.sql("UPDATE item SET a = '7.5' WHERE id = 1000")
    assert_exact(db, index, scanning=False)
    db.sql("ALTER TABLE item ALTER v SET EXPRESSION AS (ARRAY[b::float8, 7, 7, 7])")
    assert_scans_until_reindexed(db, index)
    db.sql("UPDATE item SET b = '7.5' WHERE id = 9")
    assert_exact(db, index, scanning=False)
    db.sql("ALTER TABLE item ADD twice int GENERATED ALWAYS AS (2 * id)")
    with pytest.raises(fmindex.InputError, match="virtual column"):
        db.index(name="other", key="twice")


def test_a_write_while_the_keys_name_meant_another_column_is_not_lost(db, index):
    swap = """ALTER TABLE item RENAME id TO x; ALTER TABLE item RENAME other TO id;
        ALTER TABLE item RENAME x TO other"""
    db.sql(f"ALTER TABLE item ADD other int DEFAULT 5; {swap}; INSERT INTO item VALUES {NEW_ROW}; {swap}")
    assert_scans_until_reindexed(db, index)


def test_searches_use_the_index_again_after_each_statement_of_a_transaction(db, index):
    with db.engine.connect() as connection:
        with pytest.raises(DBAPIError), connection.begin_nested():
            connection.execute(text(f"INSERT INTO item VALUES {NEW_ROW}, {NEW_ROW}"))
        connection.execute(text(f"INSERT INTO item VALUES {NEW_ROW}; UPDATE item SET id = -id WHERE id = 3"))
        assert index.explain(connection, QUERY, radius=0)[::3] == ([(1000, 0)], None)
