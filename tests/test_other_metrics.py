"""What is particular to dtw, haversine and inner_product, and to pairs between two indexes."""

import math

import numpy as np
import psycopg
import pytest

import fmindex
from fmindex.metrics import DTW
from tests.cases import warped
from tests.database import assert_as_brute_force

WALKS = np.random.default_rng(0).normal(size=(900, 48)).cumsum(axis=1)


def test_series_of_another_length_match_and_are_not_counted_as_unusable(db):
    rows = [*WALKS, WALKS[5, :40], [1, math.nan], []]
    db.items(rows)
    index = db.index(DTW(window=4))
    assert (db.status().rows, db.status().unusable, db.status().method) == (903, 2, "paa")
    for query in (WALKS[5], WALKS[5, :40], np.repeat(WALKS[5], 2), WALKS[5, :1]):
        explanation = index.explain(db.engine, query, k=3)
        truth = {key: warped(4)(query, row) for key, row in enumerate(rows[:901])}
        assert_as_brute_force(explanation.matches, truth, k=3, rounding=1e-14)
    assert index.explain(db.engine, WALKS[5], k=1).stages["refined"] < 9
    db.sql("DELETE FROM item WHERE id IN (900, 901)")
    index.reindex(db.engine)
    assert (db.status().rows, db.status().unusable, index.verify(db.engine).problems) == (901, 1, [])


def test_the_window_is_part_of_the_index(db):
    db.items(WALKS[:9])
    db.index("DTW(window = 4)")
    assert fmindex.Index.open(db.engine, "ix").metric == "dtw(window=4)"
    with pytest.raises(fmindex.InputError, match=r"was made for dtw\(window=4\)"):
        fmindex.Index.open(db.engine, "ix", metric=DTW(window=5))
    with pytest.raises(fmindex.InputError, match=r"The window is 0\.1"):
        DTW(window=0.1)


def test_places_meet_across_the_date_line_and_what_is_no_place_never_matches(db):
    db.items([[0, 179.5], [0, -179.5], [0, 0], [91, 0], [1, 2, 3], [math.nan, 0], [1e-300, 1e-300]])
    index = db.index("haversine")
    assert sorted(index.within(db.engine, [0, 180], 60_000)) == [
        (key, pytest.approx(55_597.54)) for key in (0, 1)
    ]
    assert (index.within(db.engine, [0, 0], 0), db.status().unusable) == ([(2, 0), (6, 0)], 3)
    with pytest.raises(fmindex.InputError, match="latitude"):
        index.nearest(db.engine, [120, 30], 1)


def test_products_take_a_negative_radius_and_a_zero_query(db):
    db.add_pgvector()
    db.items([f"[{n},1]" for n in range(200)], "vector(2)")
    index = db.index("inner_product")
    assert index.within(db.engine, [1, 0], -198) == [(199, -199), (198, -198)]
    assert index.nearest(db.engine, [0, 0], 2) == [(0, 0), (1, 0)]
    by_pgvector = db.sql("SELECT id, v <#> '[2,-1]' AS d FROM item ORDER BY d LIMIT 3")
    assert db.sql("SELECT * FROM fmindex.ix_nearest('[2,-1]', 3)") == by_pgvector


@pytest.mark.parametrize(
    ("value", "metric", "message"),
    [("{1,2}", "l1", "has the metric l2, but"), ("{1,2,3}", "l2", "have the length 2, but")],
)
def test_unlike_indexes_are_not_paired(db, value, metric, message):
    db.items([[1, 2]])
    db.sql(f"CREATE TABLE other AS SELECT 1 AS id, '{value}'::real[] AS v")
    index = db.index()
    db.index(metric, name="other", table="other", key="id")
    with pytest.raises(fmindex.InputError, match=message):
        list(index.pairs(db.engine, 1, other="other"))
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        db.sql("SELECT * FROM fmindex.ix_pairs(1, other => 'other')")


def test_keys_of_other_types_are_paired_in_python_and_in_sql_by_a_lateral_join(db):
    db.items([[1, 2]])
    db.sql("CREATE TABLE other AS SELECT 'a' AS a, 2 AS b, '{1,3}'::real[] AS v")
    index, other = db.index(), db.index(name="other", table="other", key=["a", "b"])
    db.sql('ALTER TABLE other RENAME TO "new:name"')
    assert list(index.pairs(db.engine, 1, other=other)) == [(0, ("a", 2), 1)]
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=r"laterally to fmindex\.ix_within"):
        db.sql("SELECT * FROM fmindex.ix_pairs(1, other => 'other')")
