"""The user's own distance function."""

import os
import re
import threading

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from sqlalchemy import event

import fmindex
from fmindex.metrics import calling
from tests.database import grid_points, l2, nearest_of

POINTS = grid_points(500, length=3)
QUERY = [50, 50, 50]


def declared(geometry, function):
    return fmindex.metric(geometry=geometry)(function)


@pytest.mark.parametrize("geometry", ["euclidean", "metric"])
def test_squared_l2_is_refused_with_rows_that_break_the_triangle(db, geometry):
    db.items(POINTS)
    index = db.index(declared(geometry, lambda a, b: l2(a, b) ** 2), fit=False)
    with pytest.raises(fmindex.GeometryError, match="exceeds") as raised:
        index.reindex(db.engine)
    a, c, _, b, *_ = POINTS[[int(key) for key in re.findall(r"row (\d+)", str(raised.value))]]
    assert l2(a, c) ** 2 > l2(a, b) ** 2 + l2(b, c) ** 2
    assert [match.key for match in index.nearest(db.engine, QUERY, 10)] == [key for key, _ in db.scan(QUERY)]


@pytest.mark.parametrize(
    ("geometry", "function", "message"),
    [
        ("metric", lambda a, b: np.maximum(a - b, 0).sum(), r"but d\(row"),
        ("metric", lambda a, b: -l2(a, b), "is negative"),
        ("euclidean", lambda a, b: abs(a - b).sum(), "no points in any Euclidean space"),
        ("metric", lambda a, b: l2(a, b) * (l2(a, b) > 2.5), "put them at least"),
    ],
    ids=["asymmetric", "negative", "l1", "wrong only when near"],
)
def test_other_false_claims_are_refused(db, geometry, function, message):
    db.items(POINTS)
    with pytest.raises(fmindex.GeometryError, match=message):
        db.index(declared(geometry, function))


def test_edit_distance_is_a_metric_but_not_euclidean(db):
    db.items([f"{number:b}" for number in range(300)], "text")
    with pytest.raises(fmindex.GeometryError, match='declare "metric"'):
        db.index(declared("euclidean", Levenshtein.distance), name="wrong")
    assert db.index(declared("metric", Levenshtein.distance)).within(db.engine, "101", 0) == [(5, 0)]


def test_a_geometry_must_be_stated_and_known():
    with pytest.raises(TypeError):
        fmindex.metric()
    with pytest.raises(fmindex.InputError, match='choose "euclidean"'):
        fmindex.metric(geometry="flat")
    assert declared("none", l2)([0, 0], [3, 4]) == 5


@pytest.mark.parametrize("geometry", ["euclidean", "metric"])
def test_a_search_calls_the_function_on_few_rows(db, geometry):
    calls = []
    db.items(grid_points(3000, length=3))
    index = db.index(declared(geometry, lambda a, b: calls.append(1) or l2(a, b)))
    index.nearest(db.engine, QUERY, 10)
    calls.clear()
    assert index.nearest(db.engine, QUERY, 10) == db.scan(QUERY)
    assert len(calls) < 100


def test_a_changed_function_is_noticed_and_fitted_anew(db):
    db.items(POINTS)
    db.index(declared("euclidean", l2))
    with pytest.raises(fmindex.InputError, match="function l2: pass it as metric="):
        fmindex.Index.open(db.engine, "ix")
    index = fmindex.Index.open(db.engine, "ix", metric=lambda a, b: l2(a[:2], b[:2]))
    expected = nearest_of(enumerate(POINTS[:, :2]), QUERY[:2], 10)
    with pytest.warns(UserWarning, match="has changed.*run reindex"):
        assert index.nearest(db.engine, QUERY, 10) == expected
    assert index.reindex(db.engine).refitted_because == "the distance function changed"
    assert index.nearest(db.engine, QUERY, 10) == expected


@pytest.mark.parametrize("geometry", ["euclidean", "metric"])
def test_rows_that_the_function_cannot_take_never_match_and_are_counted(db, geometry):
    db.items([*POINTS, *[None, [1, 2], [1, None, 3], [np.inf, 1, 1]] * 20])
    index = db.index(declared(geometry, lambda a, b: l2(a.tolist(), b.tolist())))
    assert db.status().unusable == 80
    assert index.nearest(db.engine, QUERY, 1000) == nearest_of(enumerate(POINTS), QUERY, None)
    with pytest.raises(fmindex.InputError, match=r"no distance to any row .*raised ValueError"):
        index.nearest(db.engine, [1, 2, 3, 4], 1)


def test_a_function_that_fails_on_every_row_is_reported(db):
    db.items(POINTS)
    with pytest.raises(fmindex.InputError, match=r"No distance is defined.*IndexError"):
        db.index(declared("metric", lambda a, b: a[9]))


def test_a_failure_that_may_pass_stops_no_reindex_and_loses_no_match(db):
    failing = [POINTS[7].tolist()]

    def remote(a, b):
        if a.tolist() in failing or b.tolist() in failing:
            raise OSError("disk on fire")
        return l2(a, b)

    db.items(POINTS)
    index = db.index(declared("metric", remote))
    assert db.status().unusable == 1
    with pytest.raises(OSError, match="disk on fire"):
        index.nearest(db.engine, QUERY, 1000)
    failing.clear()
    assert index.within(db.engine, POINTS[7], 0) == [(7, 0)]


@pytest.mark.parametrize(
    ("kind", "stored", "query", "function"),
    [
        ("jsonb", "jsonb_build_object('x', n)", {"x": 7}, lambda a, b: abs(a["x"] - b["x"])),
        ("bytea", "int2send(n::int2)", b"\0\7", lambda a, b: abs(int.from_bytes(a) - int.from_bytes(b))),
        ("int[]", "ARRAY[n, n + 1]", [7, 8], lambda a, b: len(set(a) ^ set(b))),
        ("point", "point(n, 0)", "(7,0)", lambda a, b: abs(int(a[1:-3]) - int(b[1:-3]))),
        ("real", "n / 10.0", 0.7, lambda a, b: abs(a - b)),
        ("real[]", "ARRAY[[n, 0], [0, 0.1]]", [[7, 0], [0, 0.1]], lambda a, b: abs(a - b).sum()),
    ],
)
def test_a_function_gets_values_of_any_type(db, kind, stored, query, function):
    db.items([], kind)
    db.sql(f"INSERT INTO item SELECT n, {stored} FROM generate_series(1, 200) n")
    index = db.index(declared("metric", function))
    db.sql("UPDATE item SET v = (SELECT v FROM item WHERE id = 7) WHERE id = 100")
    explanation = index.explain(db.engine, query, radius=0)
    assert (explanation.matches, explanation.scanned_because) == ([(7, 0), (100, 0)], None)
    assert db.status().unusable == 0


@pytest.mark.parametrize("statement", [1, 2])
@pytest.mark.parametrize("change", ["refit", "delete"])
def test_a_search_that_straddles_a_change_is_still_exact(db, statement, change):
    db.items(POINTS)
    index = db.index(declared("euclidean", l2))
    seen = []

    with db.engine.connect() as connection:

        @event.listens_for(connection, "before_cursor_execute")
        def interfere(_connection, _cursor, sql, *_):
            seen.extend(re.findall(r"ix\$candidates", sql))
            if len(seen) == statement and "ix$candidates" in sql:
                db.sql("DELETE FROM item WHERE id = ANY (%s)", [key for key, _ in db.scan(QUERY, k=30)])
                if change == "refit":
                    index.reindex(db.engine, full=True)

        assert index.nearest(connection, QUERY, 10) == db.scan(QUERY)
    assert db.scalar("SELECT count(*) FROM item") == 470


def test_check_metric_gives_the_strongest_geometry_and_what_rules_out_the_others():
    assert fmindex.check_metric(l2, POINTS) == ("euclidean", [])
    blocks = fmindex.check_metric(lambda a, b: abs(a - b).sum(), POINTS)
    assert (blocks.geometry, [it.geometry for it in blocks.counterexamples]) == ("metric", ["euclidean"])
    squared = fmindex.check_metric(lambda a, b: l2(a, b) ** 2, POINTS)
    a, b, c = POINTS[squared.counterexamples[-1].rows]
    assert (squared.geometry, l2(a, c) ** 2 > l2(a, b) ** 2 + l2(b, c) ** 2) == ("none", True)
    assert f'Not "metric": d(sample[{squared.counterexamples[-1].rows[0]}]' in str(squared)
    with pytest.raises(fmindex.InputError, match="at least 4"):
        fmindex.check_metric(l2, POINTS[:2])


def test_a_search_that_need_not_be_exact_calls_less_and_verify_gives_its_recall(db):
    calls, points = [], grid_points(3000, length=6)
    db.items(points)
    index = db.index(declared("none", lambda a, b: calls.append(1) or l2(a, b) ** 1.2))
    found = 0
    for query in points[:20] + 0.5:
        calls.clear()
        exact = index.nearest(db.engine, query, 10)
        assert len(calls) == 3000
        found += len(set(index.nearest(db.engine, query, 10, exact=False)) & set(exact))
        assert len(calls) < 3600
    assert found > 150
    assert index.verify(db.engine).recall == pytest.approx(found / 200, abs=0.2)


def test_no_distance_is_computed_twice_by_a_fit_a_search_or_pairs(db):
    calls = []
    db.items(POINTS)
    index = db.index(declared("metric", lambda a, b: calls.append((*a, *b)) or l2(a, b)))
    assert len(calls) - len(set(calls)) < 0.1 * len(calls)  # those that measure pruning
    index.nearest(db.engine, QUERY, 1)
    calls.clear()
    index.nearest(db.engine, QUERY, 10)
    assert len(calls) - len(set(calls)) <= 2  # a pivot that is a match
    calls.clear()
    assert len(list(index.pairs(db.engine, 4))) > 10
    assert len(calls) < 200


@pytest.fixture
def _all_is_slow(monkeypatch):
    for name in ("QUICKEST_SHARED_CALL", "STARTING_WORKERS", "STEP"):
        monkeypatch.setattr(calling, name, 0)
    monkeypatch.setattr(calling, "SHORTEST_SHARED_JOB", 1e-4)


@pytest.mark.usefixtures("_all_is_slow")
def test_a_slow_function_is_called_in_workers_and_progress_shows(db, tmp_path):
    def noting(a, b):
        (tmp_path / str(os.getpid())).touch()
        return float(np.sqrt(((a - b) ** 2).sum()))

    db.items(POINTS)
    index, stages = db.index(fmindex.metric(geometry="euclidean", workers=2)(noting), fit=False), []
    index.reindex(db.engine, progress=lambda stage, done, total: stages.append((stage, 0 < done < total)))
    assert index.nearest(db.engine, QUERY, 30) == db.scan(QUERY, 30)
    assert {path.name for path in tmp_path.iterdir()} > {str(os.getpid())}
    assert stages.count(("Fitting", True)) > 3


@pytest.mark.usefixtures("_all_is_slow")
@pytest.mark.parametrize("why", ["it cannot be sent", "it differs there"])
def test_a_function_that_workers_cannot_stand_in_for_is_called_here(db, why):
    home, held = os.getpid(), threading.Lock() if why == "it cannot be sent" else None

    def distance(a, b):
        return float(np.sqrt(((a - b) ** 2).sum())) + (not held and os.getpid() != home)

    db.items(POINTS)
    index = db.index(fmindex.metric(geometry="euclidean", workers=2)(distance))
    assert index.nearest(db.engine, QUERY, 30) == db.scan(QUERY, 30)
