"""Autogenerate, and the migrations that it writes, online and as SQL."""

import subprocess
from io import StringIO

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import produce_migrations, render_python_code
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy.dialects import postgresql
from sqlalchemy.orm import DeclarativeBase, mapped_column

import fmindex
import fmindex.alembic
from tests.database import grid_points, l2

own_l2 = fmindex.metric(geometry="euclidean")(l2)


def models(kind=sa.REAL, schema=None, **index):
    class Base(DeclarativeBase):
        pass

    members = {
        "__tablename__": "item",
        "__table_args__": {"schema": schema},
        "id": mapped_column(sa.Integer, primary_key=True, autoincrement=False),
        "v": mapped_column(postgresql.ARRAY(kind)),
    }
    type("Item", (Base,), members | ({"near": fmindex.SimilarityIndex("v", **index)} if index else {}))
    return Base.metadata


def generate(engine, metadata, **options):
    """The code of the upgrade and of the downgrade, and the operations that each calls."""
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts=options)
        script = produce_migrations(context, metadata)
    return [
        render_python_code(operations, migration_context=context)
        for operations in (script.upgrade_ops, script.downgrade_ops)
    ]


def calls(code):
    return [
        line.strip()[3:].partition("(")[0] for line in code.splitlines() if line.strip().startswith("op.")
    ]


def execute(context, code):
    exec(f"if True:\n    {code}", {"op": Operations(context), "sa": sa, "postgresql": postgresql})


def online(db, code):
    with db.engine.begin() as connection:
        execute(MigrationContext.configure(connection), code)


def offline(db, code):
    written = StringIO()
    execute(
        MigrationContext.configure(
            url="postgresql+psycopg://", opts={"as_sql": True, "output_buffer": written}
        ),
        code,
    )
    command = [db.server.programs() / "psql", "-X1", "-v", "ON_ERROR_STOP=1", db.dsn(), "-f", "-"]
    done = subprocess.run(command, input=written.getvalue(), capture_output=True, text=True)
    if done.returncode:
        raise fmindex.ServerError(done.stderr)


def held(db):
    return db.sql(
        "SELECT name, metric, geometry, method, column_types -> 0 ->> 'type_name' FROM fmindex.catalog"
    )


@pytest.mark.parametrize("apply", [online, offline])
@pytest.mark.parametrize("include_schemas", [False, True])
def test_gains_changes_and_losses_are_written_once_and_can_be_undone(db, apply, include_schemas):
    create, drop = "create_similarity_index", "drop_similarity_index"
    history = [
        (models(metric="l2"), ["create_table", create]),
        (models(metric="cosine", method="svd"), [drop, create]),
        (models(sa.Double, metric="cosine", method="svd"), [drop, "alter_column", create]),
        (models(sa.Double), [drop]),
        (models(sa.Double, metric=own_l2), [create]),
        (sa.MetaData(), [drop, "drop_table"]),
    ]
    options = {"include_schemas": include_schemas, "compare_type": different_items}
    undo = []
    for metadata, expected in history:
        up, down = generate(db.engine, metadata, **options)
        assert calls(up) == expected
        undo.append((down, held(db) if undo else []))
        apply(db, up)
        assert calls(generate(db.engine, metadata, **options)[0]) == []
    for down, before in reversed(undo):
        apply(db, down)
        assert held(db) == before


def different_items(context, _present, _wanted, present, wanted):
    """Alembic does not look inside arrays by itself."""
    return isinstance(wanted, sa.ARRAY) and isinstance(present.item_type, sa.REAL) != isinstance(
        wanted.item_type, sa.REAL
    )


def test_the_operation_reads_as_one_would_type_it(db):
    db.sql("CREATE SCHEMA app")
    up, _ = generate(db.engine, metadata := models(schema="app", metric=own_l2), include_schemas=True)
    assert "('item_near', 'item', 'v', metric='l2', geometry='euclidean', key=['id'], schema='app')" in up
    online(db, up)
    assert calls(generate(db.engine, metadata, include_schemas=True)[0]) == []


@pytest.mark.parametrize("apply", [online, offline])
def test_a_migration_fits_nothing_and_the_index_answers_at_once(db, apply):
    db.items(grid_points(300))
    apply(db, "op.create_similarity_index('ix', 'item', 'v', metric='l2')")
    assert db.status().reason == "not fitted yet: run fmindex reindex"
    index = fmindex.Index.open(db.engine, "ix")
    for _ in range(2):
        db.sql("UPDATE item SET v = '{1,1,1,1}' WHERE id = (SELECT max(id) FROM item WHERE v[1] > 1)")
        assert index.nearest(db.engine, [1, 1, 1, 1], 10) == db.scan([1, 1, 1, 1])
        index.reindex(db.engine)
    assert not db.status().scanning


ODD = """a"b'c\\d %s %{table} :y $body$ é"""
DEFINED = """SELECT pg_get_functiondef(oid) FROM pg_proc WHERE proname ~ '^ix[_$]' AND prosqlbody IS NOT NULL
    UNION ALL SELECT proname || pg_get_function_arguments(oid) || pg_get_function_result(oid)
              FROM pg_proc WHERE proname ~ '^ix[_$]'
    UNION ALL SELECT replace(pg_get_triggerdef(oid), 'fmindex."ix$pending"'::regclass::oid::text, 'the log')
              FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL SELECT concat(attrelid::regclass, attname, atttypid, '/', attcollation) FROM pg_attribute
              WHERE attrelid::regclass::text ~ '^fmindex."ix[$]' AND attname ~ '^(k[0-9]|value)$'
    UNION ALL SELECT concat(metric, table_schema, table_name, column_names, column_types)
              FROM fmindex.catalog ORDER BY 1"""


@pytest.mark.parametrize(
    ("kind", "metric", "value"),
    [
        ("real[]", "metric='l2'", "{0.1,2}"),
        ("int[]", "metric='cosine'", "{1,2}"),
        ("vector(2)", "metric='l2'", "[0.1,2]"),
        ("halfvec", "metric='cosine'", "[0.1,2]"),
        ("varchar(9)", "metric='levenshtein'", "word"),
        ("real", "metric='gap', geometry='metric'", None),
        ("vector", "metric='gap', geometry='metric'", None),
    ],
)
def test_the_server_fills_in_offline_sql_as_python_would(db, kind, metric, value):
    if "vec" in kind:
        db.add_pgvector()
    odd, key = (psycopg.sql.Identifier(name).as_string() for name in (ODD, ODD + "k"))
    db.sql(f"""CREATE SCHEMA {odd}; CREATE EXTENSION cube SCHEMA {odd};
        CREATE TABLE {odd}.{odd} ({key} text COLLATE "C", n int, {odd} {kind}) PARTITION BY HASH (n);
        CREATE TABLE part PARTITION OF {odd}.{odd} FOR VALUES WITH (MODULUS 1, REMAINDER 0)""")
    db.sql("INSERT INTO part VALUES ('a', 1, %s)", value)
    made = []
    for apply in (offline, online):
        place = f"{ODD!r}, {ODD!r}, key=[{ODD + 'k'!r}, 'n'], schema={ODD!r}"
        apply(db, f"op.create_similarity_index('ix', {place}, {metric})")
        made.append(db.sql(DEFINED))
        if value:
            assert db.sql("SELECT * FROM fmindex.ix_within(%s, 0)", value) == [("a", 1, 0)]
        apply(db, "op.drop_similarity_index('ix')")
    assert made[0] == made[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'ix', 'nothing', 'v'", 'no table "nothing"'),
        ("'ix', 'item', 'id'", "but l2 needs"),
        ("'ix', 'pair', 'v'", "several columns: name them with key="),
        ("'taken', 'item', 'v'", '"taken" exists'),
    ],
)
def test_offline_sql_refuses_what_does_not_suit(db, arguments, message):
    db.items([])
    db.sql("CREATE TABLE pair (a int, b int, v real[], PRIMARY KEY (a, b))")
    db.index(name="taken", fit=False)
    with pytest.raises(fmindex.ServerError, match=message):
        offline(db, f"op.create_similarity_index({arguments}, metric='l2')")


def test_indexes_that_are_not_the_models_business_are_left_alone(db):
    db.items([], "real[]")
    db.sql("CREATE SCHEMA other; CREATE TABLE other.thing (LIKE item INCLUDING ALL)")
    db.index(name="by_hand", fit=False)
    db.index(name="elsewhere", table="other.thing", fit=False)
    assert "drop_similarity_index('by_hand')" in (up := generate(db.engine, models())[0])
    assert "elsewhere" not in up
    for excluded in ("by_hand", "item"):
        up, _ = generate(
            db.engine, models(), include_object=lambda _, name, *rest, excluded=excluded: name != excluded
        )
        assert calls(up) == []


@pytest.mark.filterwarnings("ignore:Did not recognize type")
def test_our_tables_are_left_alone_even_on_the_search_path(db):
    models(metric="l2").create_all(db.engine)
    engine = fmindex.connect(db.dsn() + " options=-csearch_path=public,fmindex")
    assert calls(generate(engine, models(metric="l2"))[0]) == []
    engine.dispose()


@pytest.mark.parametrize(
    ("metric", "kind", "value"),
    [
        ("'hamming'", "bytea", "\\xff00"),
        ("'jaccard'", "text[]", "{a,b}"),
        ("'jaccard'", "bit(4)", "1010"),
        ("'dtw(window=2)'", "real[]", "{1,2,3}"),
        ("'sql:gap', geometry='metric'", "int", "7"),
    ],
)
def test_other_metrics_are_made_offline_too(db, metric, kind, value):
    db.items([value], kind)
    db.sql("CREATE FUNCTION gap(a int, b int) RETURNS int RETURN abs(a - b)")
    offline(db, f"op.create_similarity_index('ix', 'item', 'v', metric={metric})")
    index = fmindex.Index.open(db.engine, "ix")
    for _ in range(2):
        assert index.within(db.engine, value, 0) == [(0, 0)]
        index.reindex(db.engine)
