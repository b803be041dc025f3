"""A compressed matrix keeps the promise that it was made under."""

import numpy as np
import psycopg
import pytest

import fmindex
from fmindex.compression import plan
from fmindex.ingest.readers import formats

RANDOM = np.random.default_rng(0)
MATRIX = RANDOM.normal(size=(1501, 4)) * [90, 30, 9, 3] @ RANDOM.normal(size=(4, 120)) + RANDOM.normal(
    size=(1501, 120)
)
MATRIX[RANDOM.random(MATRIX.shape) < 0.002] += 100


@pytest.fixture(autouse=True)
def _in_small_parts(monkeypatch):
    monkeypatch.setattr(formats, "NUMBERS_AT_ONCE", 30_000)
    monkeypatch.setattr(plan, "SAMPLED_CELLS", 40_000)


def expanded(db, rows=1501):
    return np.array(
        [row for (row,) in db.sql("SELECT fmindex.m_row(n) FROM generate_series(0, %s::int - 1) n", rows)]
    )


@pytest.mark.parametrize(
    "goal", [{"max_error": 3}, {"max_error": 0}, {"space": "20%"}, {"space": 500_000}, {"energy": 0.99}]
)
def test_the_goal_holds_and_the_report_is_true(db, goal):
    done = fmindex.compress(db.engine, "m", MATRIX, **goal)
    cells = expanded(db)
    errors = abs(cells - MATRIX)
    assert (done.mean_error, done.worst_error) == pytest.approx((errors.mean(), errors.max()))
    assert done.relative_error == pytest.approx(np.sqrt((errors**2).mean()) / MATRIX.std())
    assert done.kept_cells == (cells == MATRIX).sum()
    sizes = "SELECT pg_total_relation_size('fmindex.m_block') + pg_total_relation_size('fmindex.m_columns')"
    assert done.bytes == db.scalar(sizes)
    if "max_error" in goal:
        assert errors.max() <= goal["max_error"]
        assert done.concepts == (4 if goal["max_error"] else 0)
    elif "space" in goal:
        assert 0.85 < done.bytes / {"20%": MATRIX.nbytes / 5}.get(goal["space"], goal["space"]) <= 1
        assert errors.max() < 4
    else:
        squares = np.linalg.svd(MATRIX, compute_uv=False) ** 2
        assert done.concepts == 1 + np.searchsorted(squares.cumsum(), 0.99 * squares.sum())
        assert (errors**2).sum() <= 0.01 * squares.sum()


def test_cells_rows_and_sums_agree(db):
    fmindex.compress(db.engine, "m", MATRIX, max_error=2)
    cells, matrix = expanded(db), fmindex.Matrix("m")
    one_by_one = db.sql(
        "SELECT fmindex.m_cell(r, c) FROM generate_series(1480, 1500) r, "
        "generate_series(0, 119) c ORDER BY r, c"
    )
    assert np.ravel(one_by_one) == pytest.approx(cells[1480:].ravel(), rel=1e-14)
    assert matrix.row(db.engine, 7).tolist() == cells[7].tolist()
    assert matrix.cell(db.engine, 7, "9") == pytest.approx(cells[7, 9])
    for rows, columns, block in [
        (None, None, cells),
        (None, 3, cells[:, 3]),
        (range(5, 900), None, cells[5:900]),
        ([4, 4, 1500], range(20, 60), cells[[4, 1500], 20:60]),
        ([], None, cells[:0]),
    ]:
        assert matrix.sum(db.engine, rows, columns) == pytest.approx(block.sum(), abs=1e-6)
    for call, message in [
        ((1501, 0), "no row 1501: pass 0 to 1500"),
        ((0, -1), "no column -1"),
        (("Oslo", 0), 'No row has the label "Oslo"'),
    ]:
        with pytest.raises(fmindex.InputError, match=message):
            matrix.cell(db.engine, *call)


@pytest.mark.parametrize(
    "matrix",
    [np.zeros((3, 2)), np.full((1, 1), 7), np.eye(5) * 1e-300, np.arange(40_000).reshape(10, -1)[:, :900]],
)
def test_odd_matrices_are_kept_within_the_error(db, matrix):
    fmindex.compress(db.engine, "m", matrix, max_error=1e-3)
    assert abs(expanded(db, len(matrix)) - matrix).max() <= 1e-3


@pytest.mark.parametrize(
    ("matrix", "goal", "message"),
    [
        (MATRIX, {}, "Give one of"),
        (MATRIX, {"space": "20"}, "Cannot read the space"),
        (MATRIX, {"space": "1%"}, "too few"),
        (MATRIX, {"energy": 90}, "such as 0.99"),
        ([[1, 2], [3, np.nan]], {"energy": 1}, "Row 2 has no finite number in the column 2"),
        ([[1e40]], {"energy": 1}, "beyond 1e30"),
        (np.zeros((1, 5000)), {"energy": 1}, "at most 4,096"),
    ],
)
def test_a_failure_leaves_the_matrix_that_was_there(db, matrix, goal, message):
    fmindex.compress(db.engine, "m", [[5]], max_error=0)
    with pytest.raises(fmindex.InputError, match=message):
        fmindex.compress(db.engine, "m", matrix, replace=True, **goal)
    assert fmindex.Matrix("m").cell(db.engine, 0, 0) == 5


def test_no_other_role_reads_it_until_it_is_granted_and_its_name_stays_a_name(db):
    name = 'it\'s 100% "m" :x $body$'
    fmindex.compress(db.engine, name, [[5]], max_error=0)
    matrix = fmindex.Matrix(name)
    with pytest.raises(fmindex.ServerError, match="permission denied"):
        matrix.cell(db.engine_of("reader"), 0, 0)
    for table in ("block", "columns"):
        db.sql(
            psycopg.sql.SQL("GRANT SELECT ON {} TO reader").format(
                psycopg.sql.Identifier("fmindex", f"{name}_{table}")
            )
        )
    assert matrix.cell(db.engine_of("reader"), 0, 0) == 5
    matrix.drop(db.engine)
    with pytest.raises(fmindex.NoSuchIndexError, match="no matrix"):
        matrix.row(db.engine, 0)
