"""Values at the edges: undefined, identical, tiny, huge and long."""

import math

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist

import fmindex
from tests.database import assert_as_brute_force, grid_points, nearest_of


def both_ways(db, index):
    """Runs a loop's body twice: on a scan, and on the fitted index."""
    yield
    index.reindex(db.engine, full=True)
    yield


@pytest.mark.parametrize("metric", ["l2", "cosine"])
@pytest.mark.parametrize("length", [3, 130])
def test_undefined_rows_never_match_hide_nothing_and_are_counted(db, metric, length):
    points = grid_points(200, length) + 1
    rest = "".join(f",{x}" for x in points[0, 1:])  # so that only their flaws keep them from the query
    bad = [None, "{}", "{1,2}", f"{{1,1{rest}}}", f"{{{{1{rest}}}}}"]
    bad += [f"{{{first}{rest}}}" for first in ("NaN", "Infinity", "-Infinity", "NULL", "1e300")]
    bad += [np.zeros(length)] * (metric == "cosine")
    db.items([*bad, *points])
    index = db.index(metric, fit=False)
    distances = cdist(points[:1], points, metric.replace("l2", "euclidean"))[0]
    truth = dict(enumerate(distances, len(bad)))
    for _ in both_ways(db, index):
        assert_as_brute_force(index.within(db.engine, points[0], math.inf), truth, rounding=1e-14)
        for k in (5, 1000):
            assert_as_brute_force(index.nearest(db.engine, points[0], k), truth, k=k, rounding=1e-14)
    assert db.status().unusable == len(bad)

    db.insert(enumerate(bad, 1000))
    db.sql("DELETE FROM item WHERE id < 2")
    assert_as_brute_force(index.nearest(db.engine, points[0], 5), truth, k=5, rounding=1e-14)
    assert index.reindex(db.engine) == (len(bad) + 2, len(bad), None)
    assert db.status().unusable == 2 * len(bad) - 2


@pytest.mark.parametrize("metric", ["l2", "cosine"])
def test_pgvector_rows_of_mixed_lengths_and_extreme_sizes(db, metric):
    db.add_pgvector()
    sizes = np.repeat([1, 1e-21, 1e-30, 1e19, 1e35], 40)[:, None]
    points = np.float32((grid_points(200) + 1) * sizes).astype(float)
    db.items(
        [*(str(point.tolist()) for point in points), "[1,2]", *["[0,0,0,0]"] * (metric == "cosine")], "vector"
    )
    index = db.index(metric, fit=False)
    for _ in both_ways(db, index):
        for query in points[::40]:
            distances = np.sort(cdist([query], points, metric.replace("l2", "euclidean"))[0])
            found = [match.distance for match in index.nearest(db.engine, query, 12)]
            assert found == pytest.approx(distances[:12], rel=1e-12, abs=1e-15 * (metric == "cosine"))


@pytest.mark.parametrize("metric", ["l2", "cosine"])
@pytest.mark.parametrize("length", [4, 130])
def test_numbers_near_the_ends_of_float8_raise_no_error(db, metric, length):
    random = np.random.default_rng(0)
    points = random.normal(size=(240, length)) * np.repeat([1, 1, 1, 1e-100, 1e100, 1e148], 40)[:, None]
    points[:120:2, 0] = 10.0 ** random.integers(-323, -140, 60)
    db.items(points)
    index = db.index(metric, fit=False)
    for _ in both_ways(db, index):
        for query in points[::40]:
            if metric == "l2":
                distances = np.sqrt(((points - query) ** 2).sum(axis=1))
            else:
                distances = cdist(
                    [query / abs(query).max()], points / abs(points).max(axis=1)[:, None], metric
                )[0]
            found = [match.distance for match in index.nearest(db.engine, query, 12)]
            assert found == pytest.approx(
                np.sort(distances)[:12], rel=1e-12, abs=1e-15 * (metric == "cosine")
            )
            assert len(index.within(db.engine, query, 5e-324)) == 1


@pytest.mark.parametrize("method", ["fastmap", "svd"])
@pytest.mark.parametrize(
    "points",
    [
        np.vstack([np.ones((3000, 5)), grid_points(50, 5)]),
        np.ones((200, 5)),
        np.zeros((200, 150)),
        grid_points(3, 150),
        grid_points(300, 128),
        grid_points(120, 2048),
        grid_points(120, 4096),
    ],
    ids=["thousands alike", "all equal", "all zero", "fewer rows than axes", "128", "2048", "4096"],
)
def test_any_shape_of_data_indexes_and_answers_exactly(db, points, method):
    db.items(points, "real[]")
    index = db.index(method=method)
    assert (db.status().method, db.status().scanning) == (method, False)
    for query in (points[0], points[-1] + 1):
        expected = nearest_of(enumerate(points), query, None)
        assert index.nearest(db.engine, query, 5) == expected[:5]
        radius = expected[2][1]
        assert index.within(db.engine, query, radius) == [match for match in expected if match[1] <= radius]


@pytest.mark.parametrize("metric", ["l2", "cosine"])
@pytest.mark.parametrize("method", ["fastmap", "svd"])
@pytest.mark.parametrize(("length", "rank"), [(3, 3), (50, 5), (50, 23), (50, 24), (120, 99), (120, 120)])
def test_every_row_finds_itself_at_radius_zero(db, metric, method, length, rank):
    """This holds the mapping in SQL to the one in Python: their images may differ by the slack alone."""
    random = np.random.default_rng(0)
    db.items(random.normal(size=(250, rank)) @ random.normal(size=(rank, length)) + 1000)
    index = db.index(metric, method=method)
    found = "SELECT count(*) FROM item, fmindex.ix_within(v, 0) w WHERE w.id = item.id AND distance = 0"
    assert db.scalar(found) == 250
    assert index.explain(db.engine, db.scalar("SELECT v FROM item"), radius=0).stages["images"] == 1


def test_a_query_is_rounded_as_its_row_was(db):
    db.items([[0.1, 0.2], [1e-30, 0.3]], "real[]")
    index = db.index()
    assert index.within(db.engine, [0.1, 0.2], 0) == db.sql("SELECT * FROM fmindex.ix_within('{.1,.2}', 0)")
    assert index.within(db.engine, [0.1, 0.2], 0) == [(0, 0)]
    assert index.nearest(db.engine, [1e-60, 0.3], 1)[0].key == 1


def test_arrays_that_do_not_start_at_one_are_vectors_like_any_other(db):
    points = grid_points(50, 130)
    db.items(f"[{i - 9}:{i + 120}]={{{str(point.tolist())[1:-1]}}}" for i, point in enumerate(points))
    for _ in both_ways(db, db.index(fit=False)):
        found = db.sql("SELECT * FROM fmindex.ix_nearest((SELECT v FROM item WHERE id = 3), 5)")
        assert found == nearest_of(enumerate(points), points[3], 5)


def test_right_angles_and_multiples_are_exact_under_cosine(db):
    db.items([[1, 1, 0], [4, 4, 0], [1, -1, 0], [0, 0, 7], [-3, -3, 0], [0, 1, 1]])
    index = db.index("cosine")
    assert index.within(db.engine, [1, 1, 0], 1) == [(0, 0), (1, 0), (5, 0.5), (2, 1), (3, 1)]
    assert index.nearest(db.engine, [1, 1, 0], 6)[-1] == (4, 2)


def test_a_table_whose_vectors_change_length_answers_before_any_reindex(db):
    db.items(grid_points(20))
    index = db.index()
    db.sql("UPDATE item SET v = v[1:3]")
    for _ in both_ways(db, index):
        assert index.nearest(db.engine, [1, 2, 3], 10) == db.scan([1, 2, 3])


def test_strings_of_any_length_and_script_have_their_distances_in_characters(db):
    random = np.random.default_rng(0)

    def edited(text, edits):
        letters = list(text)
        for _ in range(edits):
            at = random.integers(len(letters) + 1)
            letters[at : at + random.integers(2)] = ["é日a"[random.integers(3)]] * random.integers(2)
        return "".join(letters)

    long = ["".join(random.choice(list("abé😀"), size)) for size in (61, 62, 124, 254, 255, 256, 310, 700)]
    words = ["", "a", "café", "cafe", "cafe\u0301", "Привет", "日本語", "'; --", "😀" * 255]
    words += [edited(text, edits) for text in long for edits in (0, 1, 4, 90)]
    db.items(words, "text")
    index = db.index("levenshtein", fit=False)
    for _ in both_ways(db, index):
        for query in ("", "cafè", "привет", *long[2:]):
            truth = {key: Levenshtein.distance(query, word) for key, word in enumerate(words)}
            assert_as_brute_force(index.nearest(db.engine, query, 100), truth)
            assert_as_brute_force(index.nearest(db.engine, query, 3), truth, k=3)
            for radius in (0, 1.5, 3, 70):
                assert_as_brute_force(index.within(db.engine, query, radius), truth, radius=radius)


@pytest.mark.parametrize("kind", ["varchar(20)", "char(20)", "citext", "word"])
def test_other_text_types_index_as_text(db, kind):
    db.sql("CREATE EXTENSION citext; CREATE DOMAIN word AS text NOT NULL")
    db.items([f"word{number}" for number in range(100)], kind)
    index = db.index("levenshtein")
    db.sql("UPDATE item SET v = 'WORD7' WHERE id = 7")
    assert index.within(db.engine, "WORD7", 0) == [(7, 0)]
    assert index.within(db.engine, "word8", 0) == [(8, 0)]


@pytest.mark.parametrize("fit", [False, True])
@pytest.mark.parametrize(
    ("metric", "query", "message"),
    [
        ("l2", [1, 2, 3], "has 3 numbers, but the rows .* have 4"),
        ("l2", [1, 2, 3, math.nan], "NaN"),
        ("l2", [1, 2, 3, 1e200], "beyond 1e150"),
        ("l2", [[1, 2], [3, 4]], "one flat vector"),
        ("l2", [], "one flat vector"),
        ("cosine", [0, 0, 0, 0], "zero vector"),
    ],
)
def test_an_undefined_query_is_an_error_that_spares_the_transaction(db, metric, query, message, fit):
    db.items([*grid_points(100) + 1, [1, 2, 3]])
    index = db.index(metric, fit=fit)
    with db.engine.connect() as connection:
        with pytest.raises(fmindex.InputError, match=message):
            index.nearest(connection, query, 1)
        assert len(index.nearest(connection, [1, 2, 3, 4], 1)) == 1
    with pytest.raises(Exception, match=message):
        db.sql("SELECT * FROM fmindex.ix_within(%s, 1)", str(query).replace("[", "{").replace("]", "}"))


def test_a_null_in_sql_gives_no_rows_so_that_lateral_joins_go_on(db):
    db.items([[1, 1], None, [1, 2]])
    db.index()
    joined = db.sql("SELECT i.id, w.id FROM item i LEFT JOIN fmindex.ix_within(i.v, 0) w ON true ORDER BY 1")
    assert joined == [(0, 0), (1, None), (2, 2)]
    assert db.sql("SELECT * FROM fmindex.ix_nearest('{1,1}', NULL)") == []


def test_cosines_of_vectors_whose_squares_leave_float32_are_not_lost(db):
    db.add_pgvector()
    random = np.random.default_rng(0)
    points = (random.normal(size=(3000, 3)) * 10 ** random.uniform(-44, 37, (3000, 1))).astype(np.float32)
    points[:1500] = random.normal(size=(1500, 3)) * 3e-23
    db.items([str(row) for row in points.astype(float).tolist()], "vector")
    index, rows = db.index("cosine", fit=False), points.astype(float)
    distances = 1 - rows @ [0.6, 0.8, 0] / np.linalg.norm(rows, axis=1)
    for radius in (0.01, 0.3, 0.9, 1.2):
        found = index.within(db.engine, [3, 4, 0], radius)
        assert sorted(key for key, _ in found) == np.flatnonzero(distances <= radius).tolist()
