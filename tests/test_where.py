"""`where`, `among` and `after`."""

import json

import numpy as np
import pytest
import sqlalchemy as sa

import fmindex
from tests.database import grid_points, l2, nodes_that_ran

POINTS = grid_points(6000, length=3)
QUERY = POINTS[0].tolist()
own_l2 = fmindex.metric(geometry="euclidean")(l2)
item = sa.table("item", sa.column("id", sa.Integer), sa.column("tenant", sa.Integer))


def tenants(db, metric="l2"):
    db.items(POINTS)
    db.sql("ALTER TABLE item ADD tenant int; UPDATE item SET tenant = id % 1000; ANALYZE item")
    return db.index(metric)


@pytest.mark.parametrize("metric", ["l2", own_l2])
@pytest.mark.parametrize(
    ("condition", "scans"),
    [
        ("tenant < 2", True),
        ("tenant < 200", False),
        ("tenant < 500", False),
        ("v[1] < 25", None),
        ("false", True),
    ],
)
def test_k_counts_only_the_rows_that_pass(db, metric, condition, scans):
    index = tenants(db, metric)
    db.sql("INSERT INTO item VALUES (9000, %s, 1), (9001, %s, 999)", QUERY, QUERY)
    expected = db.scan(QUERY, rows=f"SELECT id, v FROM item WHERE {condition}")
    explanation = index.explain(db.engine, QUERY, k=10, where=sa.text(condition))
    assert explanation.matches == expected
    assert scans in (None, explanation.scanned_because is not None)
    if metric == "l2":
        among = f"ARRAY(SELECT id FROM item WHERE {condition})"
        assert db.sql(f"SELECT * FROM fmindex.ix_nearest(%s, 10, among => {among})", QUERY) == expected


def test_a_condition_may_be_written_in_any_of_sqlalchemys_ways(db):
    index = tenants(db)
    db.sql("CREATE TABLE plan AS SELECT 7 AS tenant, 'a%:b' AS k UNION ALL SELECT 7, 'a%:b'")
    plan = sa.table("plan", sa.column("tenant"), sa.column("k"))
    reflected = sa.Table("item", sa.MetaData(), schema="public", autoload_with=db.engine)
    for where in (
        item.c.tenant == 7,
        reflected.c.tenant.in_([7, -1]),
        sa.column("tenant") == 7,
        sa.text("tenant = :k OR item.tenant = :query").bindparams(k=7, query=-1),
        sa.exists().where(plan.c.tenant == item.c.tenant, plan.c.k == "a%:b"),
        item.c.tenant.in_(sa.select(plan.c.tenant)),
        sa.and_(item.c.tenant == plan.c.tenant, plan.c.k == "a%:b"),
    ):
        found = index.nearest(db.engine, QUERY, 10, where=where)
        assert found == db.scan(QUERY, rows="SELECT id, v FROM item WHERE tenant = 7")


@pytest.mark.parametrize("metric", ["l2", own_l2])
def test_a_condition_picks_rows_even_where_keys_repeat(db, metric):
    db.sql("CREATE TABLE item (id int, v float8[], tenant int)")
    db.insert((n // 2, POINTS[n // 2], n % 2) for n in range(6000))
    index = db.index(metric, key="id")
    found = index.nearest(db.engine, QUERY, 10, where=item.c.tenant == 1)
    assert found == db.scan(QUERY, rows="SELECT id, v FROM item WHERE tenant = 1")


@pytest.mark.parametrize("metric", ["l2", own_l2])
@pytest.mark.parametrize("where", [None, item.c.id % 2 == 0])
def test_pages_lose_and_repeat_no_row_among_ties(db, metric, where):
    db.items([[n % 30, 0] for n in range(3000)])
    index = db.index(metric)
    whole = index.nearest(db.engine, [10, 0], 330, where=where)
    pages = index.nearest(db.engine, [10, 0], 30, where=where)
    while len(pages) < 330:
        pages += index.nearest(db.engine, [10, 0], 30, where=where, after=json.loads(json.dumps(pages[-1])))
    assert pages == whole
    rest = index.within(db.engine, [10, 0], 0, where=where, after=whole[39])
    assert rest == whole[40:100]


def test_no_listed_rows_give_no_rows(db):
    tenants(db)
    for among in ("'{}'", "NULL", "(SELECT array_agg(id) FROM item WHERE false)"):
        for call in ("nearest(%s, 10", "within(%s, 10"):
            assert db.sql(f"SELECT * FROM fmindex.ix_{call}, among => {among})", QUERY) == []
    assert db.sql("SELECT * FROM fmindex.ix_nearest(%s, 10, among => '{0, 0, NULL, -5}')", QUERY) == [(0, 0)]


def test_among_follows_a_renamed_table(db):
    tenants(db)
    db.sql("ALTER TABLE item RENAME TO thing")
    found = db.sql("SELECT * FROM fmindex.ix_nearest(%s, 10, among => '{1, 2}')", QUERY)
    assert found == db.scan(QUERY, rows="SELECT id, v FROM thing WHERE id IN (1, 2)")


def test_bad_input_says_what_to_do_and_leaves_the_transaction_alive(db):
    index = tenants(db)
    with db.engine.connect() as connection:
        for options, query, message in [
            ({"where": "tenant = 7; DROP TABLE item"}, QUERY, "takes a SQLAlchemy condition, not str"),
            ({"where": True}, QUERY, "not bool"),
            ({"after": 7}, QUERY, "pass the last match"),
            ({"after": (7, np.nan)}, QUERY, "pass the last match"),
            ({"where": item.c.tenant == 7}, [1, 2], "has 2 numbers"),
        ]:
            with pytest.raises(fmindex.InputError, match=message):
                index.nearest(connection, query, 10, **options)
        assert index.within(connection, QUERY, 0) == [(0, 0)]


def test_a_condition_follows_an_index_that_was_made_again_on_another_column(db):
    index = tenants(db)
    index.nearest(db.engine, QUERY, 1)
    fmindex.Index.open(db.engine, "ix").drop(db.engine)
    db.sql("ALTER TABLE item ADD w float8[] DEFAULT '{1,1,1}'")
    db.index(column="w")
    assert index.nearest(db.engine, [1, 1, 1], 2, where=item.c.tenant == 7) == [(7, 0), (1007, 0)]


def plan_of(db, index, **options):
    plans = []
    with db.engine.connect() as connection:

        @sa.event.listens_for(connection, "before_cursor_execute")
        def explain(_connection, cursor, sql, parameters, *_):
            if "filtered_rows" in sql:
                plans.append(
                    cursor.execute(f"EXPLAIN (ANALYZE, FORMAT json) {sql}", parameters).fetchone()[0][0][
                        "Plan"
                    ]
                )

        index.nearest(connection, QUERY, 10, **options)
    return plans[0]


def test_a_narrow_condition_uses_its_own_index_and_scans_nothing(db):
    index = tenants(db)
    db.sql("CREATE INDEX ON item (tenant)")
    nodes = list(nodes_that_ran(plan_of(db, index, where=item.c.tenant < 10)))
    assert "item_tenant_idx" in {node.get("Index Name") for node in nodes}
    assert "Seq Scan" not in {node["Node Type"] for node in nodes}


def test_the_statement_for_a_huge_table_is_priced_below_the_threshold_of_jit(db):
    index = tenants(db)
    db.sql(
        "UPDATE pg_class SET reltuples = 1e7, relpages = pg_relation_size(oid) / 8192 WHERE relname = 'item'",
        role="postgres",
    )
    plan = plan_of(db, index, where=item.c.tenant < 500, after=(1, 0))
    assert plan["Total Cost"] < db.scalar("SELECT current_setting('jit_above_cost')::float8")
