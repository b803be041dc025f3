"""Images in half precision, which an index on one of pgvector's types has, lose no match."""

import numpy as np
import pytest

import fmindex
from fmindex.store.definitions import offline, schema
from tests.database import grid_points

IMAGE_TYPE = """SELECT format_type(atttypid, NULL) FROM pg_attribute
    WHERE attrelid = %s::regclass AND attname = 'image'"""


def fill(db, points, kind="vector"):
    db.add_pgvector()
    db.set_scan_cost(1000)
    db.items((str(point.tolist()) for point in points), kind)


@pytest.mark.parametrize("metric", ["l2", "cosine"])
@pytest.mark.parametrize(
    ("length", "decay", "size", "offset"),
    [(12, 1, 1, 0), (40, 0.5, 1e-15, 0), (60, 0.9, 1e15, 30), (500, 0.99, 1, 1000), (2100, 0.97, 1, 0)],
)
def test_near_twins_and_outliers_are_found_at_their_very_distance(db, metric, length, decay, size, offset):
    random = np.random.default_rng(length)
    points = random.normal(size=(250, length)) * decay ** np.arange(length) + offset
    points[:20] *= 10.0 ** random.integers(1, 9, (20, 1))
    twins = points * (1 + random.normal(size=points.shape) * 10.0 ** random.integers(-7, -1, (250, 1)))
    rows = np.float32(np.vstack([points, twins]) * size).astype(float)
    fill(db, rows)
    index, scan = db.index(metric, memory_mb=0), db.index(metric, name="scan", fit=False)
    assert db.scalar(IMAGE_TYPE, "fmindex.ix$image") == "halfvec"
    filtered = 0
    for row in range(10, 40):
        expected = scan.nearest(db.engine, rows[row], 2)
        explanation = index.explain(db.engine, rows[row], radius=expected[-1].distance)
        assert explanation.matches[:2] == index.nearest(db.engine, rows[row], 2) == expected
        assert (row, 0) in index.within(db.engine, rows[row], 0)
        filtered += explanation.scanned_because is None
    assert filtered >= 15
    assert index.verify(db.engine).problems == []


def test_an_index_whose_name_needs_escapes_gets_them_too(db):
    points = grid_points(400, length=12)
    fill(db, points, "halfvec")
    explanation = db.index(name="50% 'off'", memory_mb=0).explain(db.engine, points[7], radius=0)
    assert db.scalar(IMAGE_TYPE, "fmindex.\"50% 'off'$image\"") == "halfvec"
    assert (explanation.matches, explanation.scanned_because) == ([(7, 0)], None)


def test_rows_that_few_axes_describe_get_narrower_images_than_others(db):
    random, widths = np.random.default_rng(0), []
    for decay in (0.7, 0.99):
        fill(db, random.normal(size=(3000, 200)) * decay ** np.arange(200))
        index = db.index()
        widths.append(db.scalar("SELECT numbers[1] FROM fmindex.ix$parameter WHERE name = 'image_width'"))
        index.drop(db.engine)
        db.sql("DROP TABLE item")
    assert widths[0] <= 32 < 96 <= widths[1]


@pytest.mark.parametrize(("kind", "images"), [("vector(12)", "halfvec"), ("vector(3)", "fmindex.cube")])
def test_an_offline_migration_makes_the_same_index_and_readers_need_no_right_on_pgvector(db, kind, images):
    points = grid_points(400, length=int(kind[7:-1]))
    fill(db, points, kind)
    index = fmindex.Index("ix", table="item", column="v", metric="l2")
    db.sql(schema.upgrade_script(always=False))
    db.sql(offline.create(index.declaration))
    assert db.scalar(IMAGE_TYPE, "fmindex.ix$image") == images
    index.reindex(db.engine)
    db.sql("GRANT SELECT ON item TO reader")
    expected = db.scan(points[7], rows="SELECT id, v::real[] FROM item")
    db.sql(
        "CREATE SCHEMA tools; GRANT USAGE ON SCHEMA tools TO owner; ALTER EXTENSION vector SET SCHEMA tools",
        role="postgres",
    )
    index.reindex(db.engine)
    assert index.explain(db.engine_of("reader"), points[7], k=10)[::3] == (expected, None)


def test_a_query_is_rounded_as_a_halfvec_column_rounds_it(db):
    points = np.random.default_rng(0).random((300, 20))
    fill(db, points, "halfvec(20)")
    for metric in ("l2", "l1", "inner_product"):
        index = db.index(metric, name=metric)
        on_server = index.nearest(db.engine, points[7], 5)
        assert index.load(db.engine)
        assert index.nearest(db.engine, points[7], 5) == on_server
        assert on_server == db.sql(f"SELECT * FROM fmindex.{metric}_nearest(%s, 5)", str(points[7].tolist()))
        assert metric == "inner_product" or on_server[0] == (7, 0)
        with pytest.raises(fmindex.InputError, match="too large for the column"):
            index.nearest(db.engine, points[7] * 1e6, 5)
