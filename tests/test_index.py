"""Creating, opening and dropping; keys and names; the ways to connect; and what errors say."""

import asyncio
import json
import uuid

import numpy as np
import psycopg
import pytest
from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import Session

import fmindex
from tests.database import grid_points, l2, nearest_of, nodes_that_ran

POINTS = grid_points(300)
QUERY = POINTS[0].tolist()
TEN = nearest_of(enumerate(POINTS), QUERY, 10)
own_l2 = fmindex.metric(geometry="euclidean")(l2)


def our_objects(db):
    return db.sql("""SELECT relname FROM pg_class WHERE relname ~ 'ix_' UNION ALL
        SELECT proname FROM pg_proc WHERE proname ~ '^ix_' UNION ALL
        SELECT tgname FROM pg_trigger WHERE NOT tgisinternal""")


def test_open_gives_an_index_that_answers_alike(db):
    db.items(POINTS)
    db.index()
    with db.engine.connect() as connection:
        index = fmindex.Index.open(connection, "ix")
        assert index.nearest(connection, QUERY, 10) == TEN
    assert (index.table, index.column, index.key, index.metric) == ("item", "v", ("id",), "l2")


def test_create_and_drop_belong_to_the_callers_transaction(db):
    db.items(POINTS)
    before = our_objects(db)
    index = fmindex.Index("ix", table="item", column="v", metric="l2")
    with db.engine.connect() as connection:
        index.create(connection)
        assert index.nearest(connection, QUERY, 10) == TEN
        assert connection.scalar(text("SHOW lock_timeout")) == "0"
        with pytest.raises(fmindex.NoSuchIndexError, match="create it and commit"):
            index.reindex(db.engine)
        connection.rollback()
        assert our_objects(db) == before
        index.create(connection)
        index.drop(connection)
        connection.commit()
    assert our_objects(db) == before


@pytest.mark.parametrize("metric", ["l2", own_l2])
def test_autocommit_connections_and_sessions_serve_too(db, metric):
    db.items(POINTS)
    index = fmindex.Index("ix", table="item", column="v", metric=metric)
    engine = db.engine.execution_options(isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        index.create(connection)
        index.reindex(engine)
        assert index.nearest(connection, QUERY, 10) == TEN
    with Session(db.engine) as session:
        session.execute(text("SET TRANSACTION READ ONLY"))
        assert index.nearest(session, QUERY, 10) == TEN


def test_what_is_written_between_two_pairs_in_autocommit_stays_written(db):
    db.items([[1], [1], [1]])
    index = db.index()
    with db.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        pairs = index.pairs(connection, 0)
        connection.execute(text("DELETE FROM item WHERE id = :id"), {"id": next(pairs).right})
        pairs.close()
    assert db.sql("SELECT id FROM item ORDER BY id") == [(0,), (2,)]


@pytest.mark.parametrize("metric", ["l2", own_l2])
def test_asyncpg_creates_and_searches(db, metric):
    db.items(POINTS)
    index = fmindex.Index("ix", table="item", column="v", metric=metric)

    async def work():
        engine = create_async_engine(db.url("asyncpg"))
        async with engine.begin() as connection:
            await connection.run_sync(index.create)
        index.reindex(db.engine)
        async with engine.begin() as connection:
            explanation = await connection.run_sync(lambda sync: index.explain(sync, QUERY, k=10))
        await engine.dispose()
        return explanation.matches, explanation.scanned_because

    assert asyncio.run(work()) == (TEN, None)


@pytest.mark.parametrize("metric", ["l2", own_l2])
def test_nothing_is_left_in_the_session_as_pgbouncer_demands(db, metric):
    db.items(POINTS)
    state = """SELECT (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_cursors),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'), pg_my_temp_schema()::int,
        (SELECT count(*) FROM pg_settings WHERE source = 'session' AND name !~ '^transaction_')"""
    index = db.index(metric)
    for _ in range(8):
        index.nearest(db.engine, QUERY, 10)
    assert db.engine.pool.checkedin() == 1
    with db.engine.connect() as connection:
        assert connection.execute(text(state)).one() == (0, 0, 0, 0, 0)


@pytest.mark.parametrize("role", ["owner", "reader"])
@pytest.mark.parametrize("call", ["within(%s, 5)", "nearest(%s, 3)"])
def test_the_plan_uses_the_gist_index_and_scans_nothing_large(db, role, call):
    db.items(grid_points(5000))
    db.sql("ANALYZE item; GRANT SELECT ON item TO reader")
    db.index()
    plans = []
    db.client("postgres").add_notice_handler(lambda notice: plans.append(notice.message_primary))
    db.sql(
        f"""LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0; SET auto_explain.log_level = notice;
        SET auto_explain.log_nested_statements = on; SET auto_explain.log_format = json;
        SET auto_explain.log_analyze = on; SET ROLE {role}""",
        role="postgres",
    )
    db.sql(f"SELECT * FROM fmindex.ix_{call}", QUERY, role="postgres")

    nodes = [node for plan in plans for node in nodes_that_ran(json.loads(plan[plan.index("{") :])["Plan"])]
    assert any(
        node.get("Index Name") == "ix$leaf box" and "&&" in node.get("Index Cond", "") for node in nodes
    )
    assert db.scalar("SELECT pg_get_indexdef('fmindex.\"ix$leaf box\"'::regclass)").endswith(
        "USING gist (box)"
    )
    scanned = {node["Relation Name"] for node in nodes if node["Node Type"] == "Seq Scan"}
    assert not scanned & {"item", "ix$leaf", "ix$image"}


def test_a_wide_radius_scans_and_says_so(db):
    db.items(POINTS)
    index = db.index()
    narrow, wide = (index.explain(db.engine, QUERY, radius=radius) for radius in (20, 1000))
    assert list(narrow.stages) == ["leaves", "heads", "images", "pending", "matches"]
    assert narrow.stages["images"] < 30
    assert (len(wide.matches), wide.scanned_because) == (300, "the filter would leave too many rows")


@pytest.mark.parametrize("metric", ["l2", own_l2])
@pytest.mark.parametrize(
    ("columns", "key_of"),
    [
        ("k uuid", lambda n: (uuid.UUID(int=n * 7919 % 1000),)),
        ('k text COLLATE "und-x-icu"', lambda n: ("aAbBéz"[n % 6] + str(n),)),
        ("k citext", lambda n: ("aAbBéz"[n % 6] + str(n),)),
        ("k text, query int", lambda n: ("ab"[n % 2], -n)),
        ("k numeric(10, 0), radius bytea", lambda n: (n % 3, n.to_bytes(2))),
    ],
)
def test_any_key_serves_and_ties_follow_its_order(db, metric, columns, key_of):
    if "icu" in columns and not db.sql("SELECT FROM pg_collation WHERE collname = 'und-x-icu'"):
        pytest.skip("this server was built without ICU")
    names = ", ".join(column.split()[0] for column in columns.replace(", 0", "").split(", "))
    db.sql(f"CREATE EXTENSION citext; CREATE TABLE item ({columns}, v float8[], PRIMARY KEY ({names}))")
    db.insert((*key_of(n), [n // 10, 0]) for n in range(300))
    index = db.index(metric)
    db.insert((*key_of(n), [3, 0]) for n in range(300, 305))
    rows = db.sql(f"SELECT {names}, abs(v[1] - 3) AS d FROM item ORDER BY d, {names} LIMIT 20")
    expected = [(tuple(key) if len(key) > 1 else key[0], distance) for *key, distance in rows]
    for _ in range(2):
        assert index.nearest(db.engine, [3, 0], 20) == expected
        index.reindex(db.engine)
    assert index.nearest(db.engine, [3, 0], 13, after=expected[6]) == expected[7:]
    order = [key if len(key) > 1 else key[0] for key in db.sql(f"SELECT {names} FROM item ORDER BY {names}")]
    pairs = [(order.index(left), order.index(right)) for left, right, _ in index.pairs(db.engine, 0)]
    assert pairs == sorted({(a, b) for a, b in pairs if a < b})
    assert len(pairs) == 29 * 45 + 105
    if metric == "l2":
        nearest = f"SELECT {names}, distance FROM fmindex.ix_nearest('{{3,0}}', 20"
        assert db.sql(f"{nearest})") == rows
        key = f"({names})::fmindex.ix_key" if "," in names else names
        for farthest in (4, 99):
            among = f"ARRAY(SELECT {key} FROM item WHERE v[1] <= {farthest})"
            assert db.sql(f"{nearest}, among => {among})") == rows


@pytest.mark.parametrize("metric", ["l2", own_l2])
def test_a_named_key_may_repeat_or_be_null_without_losing_rows(db, metric):
    db.sql("CREATE TABLE item (code int, v float8[])")
    db.insert((n // 2, point) for n, point in enumerate(POINTS))
    index = db.index(metric, key="code")
    for change in ("UPDATE item SET v = %s WHERE ctid = '(0,9)'", "INSERT INTO item VALUES (NULL, %s)"):
        db.sql(change, QUERY)
        for full in (False, True):
            expected = db.sql("SELECT code, 0 FROM item WHERE v = %s::float8[] ORDER BY code", QUERY)
            assert index.within(db.engine, QUERY, 0) == expected
            index.reindex(db.engine, full=full)
    assert "NULL key" in db.status().reason
    db.sql("UPDATE item SET code = -1 WHERE code IS NULL")
    index.reindex(db.engine)
    assert (db.status().scanning, db.status().rows) == (False, 301)


@pytest.mark.parametrize("metric", ["l2", "levenshtein", own_l2])
@pytest.mark.parametrize(
    "odd", ["Mixed Case", """a"b'c\\d; --""", "%s %(x)s :y $body$ $1", "{{ 1 }} #@ é日.x"]
)
def test_names_stay_names(db, metric, odd):
    def quoted(suffix=""):
        return psycopg.sql.Identifier(odd + suffix).as_string()

    kind, value, query = (
        ("text", "n::text", "77") if metric == "levenshtein" else ("real[]", "ARRAY[n]", [77])
    )
    table = f"{quoted()}.{quoted()}"
    db.sql(
        f"CREATE SCHEMA {quoted()}; CREATE TABLE {table} ({quoted('k')} int PRIMARY KEY, {quoted()} {kind})"
    )
    fill = f"INSERT INTO {table} SELECT n, {value} FROM generate_series"
    db.sql(f"{fill}(100, 400) n")
    index = db.index(metric, name=odd, schema=odd, table=odd, column=odd, fit=False)
    assert index.within(db.engine, query, 0) == []
    index.reindex(db.engine)
    db.sql(f"{fill}(77, 77) n")
    for _ in range(2):
        assert fmindex.Index.open(db.engine, odd, metric).within(db.engine, query, 0) == [(77, 0)]
        assert db.status(odd).reason is None
        index.reindex(db.engine)
    db.sql(f"ALTER TABLE {table} RENAME TO {quoted('2')}")
    assert index.within(db.engine, query, 0) == [(77, 0)]
    index.drop(db.engine)


def test_names_may_be_typed_as_in_sql(db):
    db.sql("CREATE SCHEMA app; CREATE TABLE app.photo (id int PRIMARY KEY, pixels real[])")
    db.index("L2", table="App.Photo", column="Pixels")
    assert db.status()[1:5] == ("app", "photo", "pixels", "l2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "nothing"}, 'no table "nothing".*check its name'),
        ({"table": "shown"}, "is a view.*index a table"),
        ({"table": "keyless"}, "no primary key.*key="),
        ({"column": "w"}, 'no column "w": choose from id, v'),
        ({"column": "id"}, '"id" is integer, but l2 needs real'),
        ({"metric": "levenshtein"}, "needs text: choose another"),
        ({"metric": "l3"}, "Unknown metric 'l3': choose l2, l1, cosine"),
        ({"metric": l2}, "must state its geometry"),
        ({"metric": "levenshtein", "method": "fastmap"}, "no exact answers.*choose from auto"),
        ({"key": "v"}, "cannot be in the key"),
        ({"name": "x" * 49}, "use 1 to 48 bytes"),
        ({"name": "taken"}, "exists: reindex it, drop it"),
    ],
)
def test_a_bad_definition_gets_one_line_that_says_what_to_do(db, options, message):
    db.items([])
    db.sql("CREATE VIEW shown AS TABLE item; CREATE TABLE keyless AS TABLE item")
    db.index(name="taken", fit=False)
    with pytest.raises(fmindex.InputError, match=message) as raised:
        db.index(**options)
    assert "\n" not in str(raised.value)


def test_an_extension_that_cannot_be_created_is_named(db):
    db.items([], "text")
    db.index(own_l2, fit=False)
    db.sql(f"REVOKE CREATE ON DATABASE {db.name} FROM owner")
    with pytest.raises(fmindex.ServerError, match="administrator run CREATE EXTENSION fuzzystrmatch"):
        db.index("levenshtein", name="words")


def test_a_bad_search_says_what_to_do(db):
    db.items(POINTS)
    index = db.index()
    for call, message in [
        (lambda: index.within(db.engine, QUERY, -1), "radius is -1: pass a number, 0 or more"),
        (lambda: index.within(db.engine, QUERY, float("nan")), "radius is nan"),
        (lambda: index.nearest(db.engine, QUERY, 1.5), "k is 1.5: pass a whole number"),
        (lambda: index.nearest(db.engine, {"a": 1}, 1), "list or array of numbers"),
        (lambda: index.nearest(db.engine, None, 1), "one flat vector"),
        (lambda: index.nearest(db.client(), QUERY, 1), "Expected a SQLAlchemy Connection"),
        (lambda: fmindex.Index.open(db.engine, "other"), 'no index "other".*choose from ix'),
        (lambda: fmindex.Index.open(db.engine, "ix", "cosine"), "was made for l2"),
    ]:
        with pytest.raises(fmindex.Error, match=message):
            call()
    for call, message in [("within(%s, -1)", "radius is -1: pass"), ("nearest(%s, -1)", "k is -1: pass")]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
            db.sql(f"SELECT * FROM fmindex.ix_{call}", QUERY)
    assert index.nearest(db.engine, QUERY, 0) == []
    assert len(index.nearest(db.engine, QUERY, 10**30)) == len(POINTS)


def test_an_index_that_was_made_again_under_another_metric_gives_no_wrong_answer(db):
    db.items(POINTS + 1)
    index = db.index()
    index.nearest(db.engine, QUERY, 1)
    fmindex.Index.open(db.engine, "ix").drop(db.engine)
    db.index("cosine")
    with pytest.raises(fmindex.InputError, match="cosine"):
        index.nearest(db.engine, QUERY, 1)


def test_drop_spares_a_users_view(db):
    db.items(POINTS)
    index = db.index()
    db.sql("CREATE VIEW near AS SELECT * FROM fmindex.ix_nearest('{1,1,1,1}', 3)")
    with pytest.raises(fmindex.ServerError, match=r"view near depends.*Drop what depends on it first"):
        index.drop(db.engine)
    assert len(db.sql("TABLE near")) == 3


def test_a_search_scans_where_that_is_quicker_than_the_filter(db):
    db.items(points := np.random.default_rng(0).random((2000, 120)))
    index = db.index()
    assert 0 < db.scalar("SELECT scan_cost FROM fmindex.fit") < 1e6
    db.set_scan_cost("")
    for cost, radius, reason in ((0.01, 0, "so small"), (1, 9, "too many rows"), (1, 0, "None")):
        db.sql("UPDATE fmindex.fit SET scan_cost = %s", cost)
        explanation = index.explain(db.engine, points[5], radius=radius)
        assert len(explanation.matches) == (2000 if radius else 1)
        assert reason in str(explanation.scanned_because)
        assert ("heads" in explanation.stages) == (reason == "None")
