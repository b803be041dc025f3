"""What a reindex finds due, and what it leaves behind."""

import tracemalloc

import numpy as np
import pytest

from fmindex.store import reader, segments
from tests.database import grid_points

POINTS = grid_points(600, length=30)


def stored_rows(db):
    """The keys that have an image, and the number of heads in the leaves."""
    keys = [key for (key,) in db.sql("SELECT k1 FROM fmindex.ix_image ORDER BY 1")]
    return keys, db.scalar("SELECT coalesce(sum(cardinality(heads)), 0) FROM fmindex.ix_leaf")


def test_an_index_on_an_empty_table_is_right_at_once_and_fast_after_the_next_reindex(db):
    db.items([])
    index = db.index()
    assert index.nearest(db.engine, POINTS[0], 1) == []
    db.insert(enumerate(POINTS))
    assert index.within(db.engine, POINTS[0], 0) == [(0, 0)]
    assert (db.status().pending, db.status().scanning) == (600, True)
    assert index.reindex(db.engine).rows == 600
    assert index.explain(db.engine, POINTS[0], radius=0).stages["images"] == 1


def test_a_few_changes_make_a_segment_and_old_images_go(db):
    db.items(POINTS)
    index = db.index(method="svd")
    db.sql("DELETE FROM item WHERE id < 100; UPDATE item SET v[1] = -1 WHERE id >= 590")
    assert index.reindex(db.engine) == (110, 0, None)
    assert stored_rows(db) == (list(range(100, 600)), 500)
    status = db.status()
    assert (status.rows, status.pending, status.segments, status.changed_rows) == (500, 0, 2, 110)
    assert index.reindex(db.engine) == (0, 0, None)


def test_data_that_drifts_shows_in_status_and_is_fitted_anew(db):
    flat = POINTS * (np.arange(30) < 3)
    db.items(flat)
    index = db.index(method="svd")
    elsewhere = grid_points(400, 30, seed=1) * (np.arange(30) >= 27)
    db.insert(enumerate(elsewhere[:250], 1000))
    assert index.reindex(db.engine).refitted_because is None
    assert db.status().changed_rows == 250
    assert index.explain(db.engine, elsewhere[0], radius=0).stages["images"] == 250
    db.insert(enumerate(elsewhere[250:], 2000))
    assert index.reindex(db.engine).refitted_because == "many rows changed"
    assert index.explain(db.engine, elsewhere[0], radius=0).stages["images"] == 1


def test_pivot_rows_are_stored_and_a_deleted_one_does_not_live_on(db):
    db.items(POINTS)
    index = db.index(method="fastmap")
    pivots = db.sql("SELECT k1, value FROM fmindex.ix_pivot ORDER BY number")
    assert [value for _, value in pivots] == [POINTS[key].tolist() for key, _ in pivots]
    db.sql("DELETE FROM item WHERE id = %s", pivots[3][0])
    assert index.reindex(db.engine).refitted_because == "a pivot's row changed"
    assert pivots[3] not in db.sql("SELECT k1, value FROM fmindex.ix_pivot")


def test_truncate_leaves_right_answers_and_then_no_images(db):
    db.items(POINTS)
    index = db.index()
    db.sql("TRUNCATE item")
    db.insert([(1000, POINTS[5] + 1)])
    assert index.nearest(db.engine, POINTS[5], 3) == db.scan(POINTS[5])
    index.reindex(db.engine)
    assert stored_rows(db) == ([1000], 1)


def test_nearest_looks_past_rows_that_are_gone(db):
    db.items([[n, 0] for n in range(3000)])
    index = db.index()
    db.sql("DELETE FROM item WHERE id < 200")
    explanation = index.explain(db.engine, [0, 0], k=3)
    assert (explanation.matches, explanation.scanned_because) == ([(n, n) for n in (200, 201, 202)], None)


def test_memory_holds_a_segment_and_not_the_table(db, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 1 << 20)
    monkeypatch.setattr(reader, "BATCH_BYTES", 1 << 19)
    monkeypatch.setattr(reader, "SAMPLE_BYTES", 1 << 20)
    db.items([])
    db.sql("""INSERT INTO item SELECT n, ARRAY(SELECT n * i % 1009 FROM generate_series(1, 200) i)
              FROM generate_series(1, 20000) n""")
    index = db.index(fit=False)
    tracemalloc.start()
    index.reindex(db.engine)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20000 * 200 * 8 / 3
    assert db.status().segments > 10
    query = db.scalar("SELECT v FROM item WHERE id = 5")
    assert index.within(db.engine, query, 0) == [(n, 0) for n in range(5, 20001, 1009)]


@pytest.mark.parametrize("stage", ["Fitting", "Mapping", "Storing"])
def test_a_job_that_dies_changes_nothing(db, stage):
    db.items(grid_points(9000))
    index = db.index()
    db.sql("DELETE FROM item WHERE id = 0")
    before = stored_rows(db)

    def die(at, done, total):
        if at == stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.reindex(db.engine, full=True, progress=die)
    assert (stored_rows(db), db.status().pending) == (before, 1)
    assert index.reindex(db.engine).rows == 1
