"""What a reindex finds due, and what it leaves behind."""

import tracemalloc

import numpy as np
import pytest

import fmindex
from fmindex.reindex.due import foresee
from fmindex.store import copy, layout
from fmindex.store.indexing import reader
from tests.database import grid_points

POINTS = grid_points(600, length=30)
own_l2 = fmindex.metric(geometry="euclidean")(lambda a, b: np.linalg.norm(a - b))


def stored_rows(db):
    """The keys that have an image, and the number of heads in the leaves."""
    keys = [key for (key,) in db.sql("SELECT k1 FROM fmindex.ix$image ORDER BY 1")]
    return keys, db.scalar("SELECT coalesce(sum(cardinality(heads)), 0) FROM fmindex.ix$leaf")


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


@pytest.mark.parametrize("metric", ["l2", "cosine", own_l2])
def test_data_that_drifts_shows_in_status_and_reindex_restores_the_pruning(db, metric):
    db.items(grid_points(2000, 30) * (np.arange(30) < 3))
    index = db.index(metric)
    elsewhere = grid_points(600, 30, seed=1) * (np.arange(30) >= 27)
    db.sql("DELETE FROM item WHERE id < 600 AND id NOT IN (SELECT k1 FROM fmindex.ix$pivot)")
    db.insert(enumerate(elsewhere, 5000))

    def refined():
        return index.explain(db.engine, elsewhere[0], k=1).stages.get("images", np.inf)

    status = db.status()
    assert status.pruning < 0.7 < 0.99 < status.fitted_pruning
    foreseen = foresee(db.engine, "ix", fmindex.metrics.resolve(metric))
    assert foreseen.pruning < 0.99
    assert "pruning has decayed" in foreseen.refit_because
    assert index.reindex(db.engine).refitted_because == foreseen.refit_because == db.status().fitted_because
    assert db.status().pruning > 0.99
    assert refined() < 10


def test_churn_of_like_rows_makes_no_refit_and_keeps_the_index_small(db):
    random = np.random.default_rng(0)
    turn = random.normal(size=(40, 40)) * 0.8 ** np.arange(40)[:, None]

    def rows(count):
        return (random.normal(size=(count, 40)) @ turn * 50).round()

    db.items(rows(4000))
    index = db.index(method="svd")
    fresh = db.status().bytes
    for _ in range(30):
        keys = random.choice(4000, 120, replace=False).tolist()
        db.sql("DELETE FROM item WHERE id = ANY (%s)", keys)
        db.insert(zip(keys, rows(120), strict=True))
        assert index.reindex(db.engine) == (120, 0, None)
        assert db.status().segments <= 5
    assert stored_rows(db) == (list(range(4000)), 4000)
    assert db.status().bytes < 1.7 * fresh
    assert index.verify(db.engine).problems == []


def test_a_merge_calls_the_function_for_the_new_rows_alone(db):
    seen = set()

    @fmindex.metric(geometry="metric")
    def gap(a, b):
        seen.add(a)
        return abs(a - b)

    db.items(range(3000), "int")
    index = db.index(gap)
    for start in (4000, 4010):
        seen.clear()
        db.insert((n, n) for n in range(start, start + 10))
        index.reindex(db.engine)
    assert db.status().segments == 2
    assert {n for n in seen if n >= 4000} == set(range(4010, 4020))
    assert index.within(db.engine, 4009, 1) == [(4009, 0), (4008, 1), (4010, 1)]


def test_leaves_that_deletes_have_thinned_are_filled_again(db):
    db.items(grid_points(4000))
    index = db.index()
    db.sql("DELETE FROM item WHERE id % 4 > 0")
    assert index.reindex(db.engine) == (3000, 0, None)
    assert db.scalar("SELECT count(*) FROM fmindex.ix$leaf") == -(-1000 // 64)


def test_a_table_that_has_doubled_is_fitted_anew(db):
    db.items(POINTS[:250])
    index = db.index(method="svd")
    db.insert(enumerate(POINTS[250:], 250))
    assert index.reindex(db.engine).refitted_because == "the table has grown"


def test_rows_that_take_another_length_bit_by_bit_end_up_indexed(db):
    db.items(grid_points(500))
    index = db.index()
    for step in range(4):
        db.sql("UPDATE item SET v = v || 1::float8 WHERE id %% 5 = %s", step)
        index.reindex(db.engine)
    assert (db.status().unusable, db.status().scanning) == (100, False)
    assert len(index.nearest(db.engine, [1, 1, 1, 1, 1], 1000)) == 400


@pytest.mark.parametrize("old_snapshot", [False, True])
def test_a_refit_gives_back_the_room_of_the_old_images(db, old_snapshot):
    db.items(grid_points(5000, 60))
    index = db.index()
    fresh = db.status().bytes
    with db.engine.connect().execution_options(isolation_level="REPEATABLE READ") as reader:
        if old_snapshot:
            before = index.nearest(reader, np.zeros(60), 5)
        index.reindex(db.engine, full=True)
        assert db.status().bytes < (2.3 if old_snapshot else 1.3) * fresh
        if old_snapshot:
            assert index.nearest(reader, np.zeros(60), 5) == before
    assert index.verify(db.engine).problems == []


def test_the_log_is_shortened_after_a_bulk_load_but_not_locked_for_a_few_rows(db):
    db.items([])
    index = db.index()
    sizes = []
    for keys in ("1, 30000", "30001, 30010"):
        db.sql(f"INSERT INTO item SELECT n, ARRAY[n] FROM generate_series({keys}) n")
        index.reindex(db.engine)
        sizes.append(db.scalar("SELECT pg_relation_size('fmindex.ix$pending')"))
    assert sizes == [0, 8192]


def test_a_job_at_work_holds_up_no_reader_or_writer_and_a_second_job_may_pass(db):
    db.items(POINTS)
    index = db.index()
    db.sql("SET lock_timeout = '1s'")
    stages = set()

    def meanwhile(stage, done, total):
        if stage not in stages:
            stages.add(stage)
            db.sql("UPDATE item SET v[1] = -1 WHERE id = %s", len(stages))
            assert db.sql("SELECT * FROM fmindex.ix_nearest(%s, 10)", POINTS[1].tolist()) == db.scan(
                POINTS[1]
            )
        if stage == "Fitting" and not done:
            with pytest.raises(fmindex.BusyError, match="Another job"):
                index.reindex(db.engine, wait=False)

    index.reindex(db.engine, full=True, progress=meanwhile)
    assert (db.status().pending, db.status().last_error) == (3, None)


def test_status_has_the_last_run_and_its_error(db):
    db.items(POINTS)
    index = db.index(fit=False)
    assert db.status().last_run is None
    db.sql("ALTER TABLE item RENAME TO old; CREATE TABLE item (id int PRIMARY KEY, v text)")
    with pytest.raises(fmindex.InputError):
        index.reindex(db.engine)
    failed = db.status()
    assert "but l2 needs real[]" in failed.last_error
    assert db.status(role="reader").last_error is None
    db.sql("DROP TABLE item; ALTER TABLE old RENAME TO item")
    index.reindex(db.engine)
    assert (db.status().last_error, db.status().last_run > failed.last_run) == (None, True)


def test_pivot_rows_are_stored_and_a_deleted_one_does_not_live_on(db):
    db.items(POINTS)
    index = db.index(method="fastmap")
    pivots = db.sql("SELECT k1, value FROM fmindex.ix$pivot ORDER BY number")
    assert [value for _, value in pivots] == [POINTS[key].tolist() for key, _ in pivots]
    db.sql("DELETE FROM item WHERE id = %s", pivots[3][0])
    assert index.reindex(db.engine).refitted_because == "a pivot's row changed"
    assert pivots[3] not in db.sql("SELECT k1, value FROM fmindex.ix$pivot")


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
    monkeypatch.setattr(layout, "SEGMENT_BYTES", 1 << 20)
    monkeypatch.setattr(copy, "BATCH_BYTES", 1 << 19)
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


def test_long_keys_count_towards_a_segments_memory(db, monkeypatch):
    monkeypatch.setattr(layout, "SEGMENT_BYTES", 1 << 20)
    db.sql("""CREATE TABLE item (id text PRIMARY KEY, v real[]);
        INSERT INTO item SELECT lpad(n::text, 500), ARRAY[n] FROM generate_series(1, 9000) n""")
    db.index()
    assert db.status().segments == 3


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


def test_a_log_that_is_long_from_a_few_hot_rows_makes_searches_scan_until_the_next_reindex(db):
    db.items(grid_points(400))
    index = db.index()
    for writes, reason in ((20, None), (20_000, "too many writes are pending: run fmindex reindex")):
        db.sql(f"INSERT INTO fmindex.ix$pending SELECT n % 20 FROM generate_series(1, {writes}) n")
        assert index.explain(db.engine, [1, 2, 3, 4], k=10)[::3] == (db.scan([1, 2, 3, 4]), reason)
    assert (index.reindex(db.engine).rows, db.status().scanning) == (20, False)
