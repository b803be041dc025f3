"""`verify` passes a sound index, and fails a damaged one."""

import re

import pytest

import fmindex
from tests.database import grid_points, l2

POINTS = grid_points(400, length=30)
own_l2 = fmindex.metric(geometry="euclidean")(l2)
no_geometry = fmindex.metric(geometry="none")(l2)


@pytest.mark.parametrize("metric", ["l2", "cosine", own_l2, no_geometry])
def test_a_sound_index_passes_whatever_state_it_is_in(db, metric):
    db.sql("CREATE TABLE item (id int, v float8[])")
    index = db.index(metric, key="id", fit=False)
    assert index.verify(db.engine)[:3] == (0, 0, [])
    db.insert([*enumerate(POINTS[:200]), (1, POINTS[200]), (500, None), (501, [1]), (502, [0] * 30)])
    for change in (
        "SELECT",
        "UPDATE item SET v[1] = 7 WHERE id < 20",
        "UPDATE item SET id = NULL WHERE id = 30",
    ):
        db.sql(change)
        assert index.verify(db.engine)[:3] == (203, 20, [])
        index.reindex(db.engine)
    assert index.verify(db.engine)[:3] == (203, 20, [])


def test_strings_pass(db):
    db.items([f"w{n * n}" for n in range(300)], "text")
    assert db.index("levenshtein").verify(db.engine)[:3] == (300, 20, [])


@pytest.mark.parametrize("metric", ["l2", own_l2])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("DELETE FROM fmindex.ix$image WHERE k1 = 77", "1 rows are not pending.*the keys 77:"),
        ("DELETE FROM fmindex.ix$leaf WHERE id = 1", "have no image"),
        ("UPDATE fmindex.ix$leaf SET heads[1] = heads[2]", "have no image"),
        ("UPDATE fmindex.ix$image SET image = '(1,2)' WHERE k1 = 77", "the keys 77:"),
        ("UPDATE item SET v[1] = -9 WHERE id = 77; DELETE FROM fmindex.ix$pending", "the keys 77:"),
        ("ALTER TABLE item DISABLE TRIGGER USER", "writes may have been missed: run reindex"),
    ],
)
def test_damage_is_found_and_a_full_reindex_mends_it(db, metric, damage, message):
    db.items(POINTS)
    index = db.index(metric)
    db.sql(damage)
    assert re.search(message, index.verify(db.engine).problems[0])
    index.reindex(db.engine, full=True)
    assert index.verify(db.engine).problems == []


def test_damage_that_only_a_search_meets_is_found(db):
    db.items(POINTS)
    index = db.index()
    db.sql("UPDATE fmindex.ix$axis SET number = -number")
    (problem,) = index.verify(db.engine).problems
    assert "differ from a scan" in problem
