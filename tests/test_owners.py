"""An index belongs to its table's owner, whoever made it, and shows that role no more than the table does."""

import psycopg
import pytest
from typer.testing import CliRunner

import fmindex
from fmindex.cli.app import app
from fmindex.store import upgrading
from tests.database import grid_points

QUERY = [7, 7, 7, 7]


@pytest.fixture
def roles(db):
    """A member of the role owner, and a role that owns a table of its own."""
    member, second = f"{db.name}_member", f"{db.name}_second"
    db.sql(
        f"""CREATE ROLE {member} LOGIN PASSWORD {db.password} IN ROLE owner;
        CREATE ROLE {second} LOGIN PASSWORD {db.password};
        GRANT CREATE ON SCHEMA public TO {second}; GRANT CREATE ON DATABASE {db.name} TO {second}""",
        role="postgres",
    )
    yield member, second
    db.reconnect()
    db.sql(f"DROP OWNED BY {member}, {second} CASCADE; DROP ROLE {member}, {second}", role="postgres")


def tables_that_show(db, pattern, role="owner"):
    """Those of our tables and views in which the role finds the pattern."""
    ours = """SELECT oid::regclass::text FROM pg_class
        WHERE relnamespace = 'fmindex'::regnamespace AND relkind IN ('r', 'v')"""
    return [
        name
        for (name,) in db.sql(ours)
        if db.sql(f"SELECT 1 FROM {name} r WHERE r::text ~ '{pattern}'", role=role)
    ]


def people(db):
    db.sql("CREATE TABLE item (id text PRIMARY KEY, v float8[])")
    db.insert((f"old{n}@", point) for n, point in enumerate(grid_points(300)))
    return db.index(method="fastmap")


@pytest.mark.parametrize("maker", ["member", "postgres"])
def test_the_owner_keeps_and_upgrades_what_another_role_installed(db, roles, maker):
    db.items(grid_points(300))
    index = fmindex.Index("ix", table="item", column="v", metric="l2")
    index.create(db.engine_of(roles[0] if maker == "member" else maker))
    assert index.reindex(db.engine).rows == 300
    assert upgrading.upgrade(db.engine) == {}
    db.index("l1", name="second")
    index.drop(db.engine)
    assert db.sql("SELECT name FROM fmindex.status") == [("second",)]


def test_a_second_tables_owner_has_its_own_index_and_cannot_touch_the_first(db, roles):
    db.items(grid_points(300))
    first, second = db.index(), roles[1]
    db.sql(
        "CREATE TABLE own AS SELECT n AS id, ARRAY[n]::real[] AS v FROM generate_series(1, 300) n",
        role=second,
    )
    own, engine = fmindex.Index("own", table="own", column="v", key="id", metric="l2"), db.engine_of(second)
    own.create(engine)
    own.reindex(engine)
    db.sql("UPDATE own SET v = '{500}' WHERE id = 1", role=second)
    assert (own.reindex(engine).rows, own.verify(engine).problems) == (1, [])
    assert own.explain(engine, [500], k=1)[::3] == ([(1, 0)], None)
    db.sql(
        "DELETE FROM fmindex.fit WHERE name = 'ix'; DELETE FROM fmindex.catalog WHERE name = 'ix'",
        role=second,
    )
    assert first.explain(db.engine, QUERY, k=10)[::3] == (db.scan(QUERY), None)
    assert upgrading.upgrade(db.engine) == {"own": second}
    scheduled = CliRunner().invoke(app, ["reindex", "--dsn", db.dsn()])
    assert (scheduled.exit_code, scheduled.stdout) == (0, "ix: nothing is due.\n")
    with pytest.raises(fmindex.ServerError, match="belongs to the role"):
        own.reindex(db.engine)
    assert db.status("own", role=second).last_error is None
    own.drop(engine)


def test_under_forced_policies_the_owner_finds_no_key_in_our_tables(db):
    index = people(db)
    db.sql("""ALTER TABLE item ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY nobody ON item USING (false); GRANT INSERT ON item TO writer""")
    db.sql("INSERT INTO item VALUES ('new@', '{7,7,7,7}')", role="postgres")
    assert tables_that_show(db, "new@") == []
    root = db.engine_of("postgres")
    assert index.within(root, QUERY, 0) == [("new@", 0)]
    index.reindex(root)
    db.sql("SET row_security = off; INSERT INTO item VALUES ('newer@', '{7,7,7,7}')", role="postgres")
    assert tables_that_show(db, "@") == []
    assert index.explain(root, QUERY, radius=0)[::3] == ([("new@", 0), ("newer@", 0)], None)

    db.sql("ALTER TABLE item NO FORCE ROW LEVEL SECURITY")
    assert index.reindex(db.engine).rows == 1


def test_an_index_goes_with_its_table_to_a_new_owner(db, roles):
    index, second = people(db), roles[1]
    db.sql(f"ALTER TABLE item OWNER TO {second}", role="postgres")
    db.sql("INSERT INTO item VALUES ('new@', '{7,7,7,7}')", role=second)
    assert tables_that_show(db, "new@") == []
    assert index.within(db.engine_of(second), QUERY, 0) == [("new@", 0)]
    with pytest.raises(fmindex.ServerError, match="a member of both roles"):
        index.reindex(db.engine_of(second))
    index.reindex(db.engine_of("postgres"))
    assert tables_that_show(db, "@") == []
    assert index.reindex(db.engine_of(second), full=True).rows == 301


def test_writes_need_no_right_to_execute_and_nobody_can_call_the_log(db, roles):
    db.items(grid_points(300))
    index = db.index()
    db.sql(f"GRANT INSERT ON item TO writer; GRANT pg_read_all_data TO {roles[1]}", role="postgres")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        db.sql("SELECT fmindex.ix$log()", role=roles[1])
    db.sql(
        "REVOKE ALL ON ALL FUNCTIONS IN SCHEMA fmindex FROM PUBLIC; REVOKE ALL ON SCHEMA fmindex FROM PUBLIC"
    )
    db.sql("INSERT INTO item VALUES (900, %s)", QUERY, role="writer")
    assert index.explain(db.engine, QUERY, radius=0)[::3] == ([(900, 0)], None)
