"""Tables that get more rows: unlike the first ones, slowly, or from two programs at once."""

import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

import fmindex
from fmindex.ingest.readers import formats
from tests.database import grid_points

COLUMN_TYPE = "SELECT pg_typeof(value)::text FROM ix LIMIT 1"


def test_the_column_widens_only_for_numbers_that_it_would_round(db):
    fmindex.add(db.engine, "ix", np.int16([[1, 2], [3, 4]]))
    fmindex.add(db.engine, "ix", [[0.5, 7.0]])
    assert db.scalar(COLUMN_TYPE) == "real[]"
    index = fmindex.add(db.engine, "ix", [[1700000001, 1], [1700000050, 1]])
    assert index.within(db.engine, [1700000050, 1], 49) == [(4, 0), (3, 49)]
    assert index.nearest(db.engine, [3, 4], 1) == [(1, 0)]


def test_the_last_value_has_a_say_in_the_column_and_the_metric(db, monkeypatch):
    monkeypatch.setattr(formats, "ROWS_AT_ONCE", 2)
    index = fmindex.add(db.engine, "ix", [*np.ones((5, 2), np.float32), [0.1, 0.2, 0.3]], kind="series")
    assert (db.scalar(COLUMN_TYPE), index.metric) == ("double precision[]", "dtw")


def test_files_of_series_with_other_lengths_bring_dtw_unless_l2_was_asked_for(db, tmp_path):
    for number, length in enumerate((4, 4, 6)):
        np.savetxt(tmp_path / f"{number}.csv", np.arange(length))
    index = fmindex.add(db.engine, "ix", tmp_path, kind="series")
    assert (index.metric, index.nearest(db.engine, tmp_path / "2.csv", 1)) == ("dtw", [(2, 0)])
    with pytest.warns(UserWarning, match=r"1 with another length than the 4 .*--metric dtw.*2\.csv"):
        fmindex.add(db.engine, "asked", tmp_path, kind="series", metric="l2")


@pytest.mark.parametrize(
    ("first", "later", "metric", "message"),
    [
        (["ff" * 8], ["ff" * 16], "hamming", "A hash has 128 bits"),
        (["word"], [[1, 2]], None, r"Row 1 has \[1, 2\]"),
        ([[1, 2]], ["word"], None, "Row 1 has 'word'"),
        ([b"a"], [{"a": 1}], fmindex.metric(geometry="none")(lambda a, b: 0), "Some values are bytes"),
    ],
)
def test_values_of_another_form_are_refused_whole(db, first, later, metric, message):
    fmindex.add(db.engine, "ix", first, metric=metric)
    with pytest.raises(fmindex.InputError, match=message):
        fmindex.add(db.engine, "ix", later, metric=metric)
    assert db.scalar("SELECT count(*) FROM ix") == 1


@pytest.mark.parametrize(
    ("values", "metric", "message"),
    [
        ([[1, 2], [np.nan, 2], [1, np.inf]], "l2", "2 with an empty cell.*such as key 1"),
        ([[1, 2], [0, 0]], "cosine", "1 with only zeros"),
        ([[10, 20], [120, 20]], "haversine", "1 with a latitude beyond 90"),
        (["ff" * 8, "00" * 16, "f0" * 16], "hamming", "1 with another length than the 128"),
    ],
)
def test_rows_that_can_never_match_are_counted_as_the_index_counts_them(db, values, metric, message):
    with pytest.warns(UserWarning, match=message):
        fmindex.add(db.engine, "ix", values, metric=metric)
    assert db.status().unusable == int(message[0])


def test_earlier_rows_that_become_the_minority_are_counted(db):
    fmindex.add(db.engine, "ix", np.ones((2, 3)))
    with pytest.warns(UserWarning, match="2 with another length than the 4 .* added earlier"):
        fmindex.add(db.engine, "ix", np.ones((5, 4)))


def test_a_slow_input_holds_up_no_writer(db):
    fmindex.add(db.engine, "ix", grid_points(10))
    db.sql("SET lock_timeout = '2s'")

    def values():
        yield from grid_points(3 * formats.ROWS_AT_ONCE)
        db.sql("UPDATE ix SET label = 'changed' WHERE id = 3")
        db.sql("INSERT INTO ix (id, value) VALUES (10, '{1, 2, 3, 4}')")

    fmindex.add(db.engine, "ix", values())
    assert db.sql("SELECT count(*), count(label) FROM ix") == [(11 + 3 * formats.ROWS_AT_ONCE, 1)]


def test_two_adds_at_once_make_one_table_and_lose_no_row(db):
    engine, both_have_read = db.engine, Barrier(2, timeout=60)

    def add(number):
        def values():
            yield from grid_points(200, seed=number)
            both_have_read.wait()

        return fmindex.add(engine, "ix", values(), labels=[number] * 200)

    for rounds in (1, 2):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(add, (0, 1)))
        counts = db.sql("SELECT label, count(*) FROM ix GROUP BY 1 ORDER BY 1")
        assert counts == [("0", 200 * rounds), ("1", 200 * rounds)]


def test_a_name_that_is_not_utf8_is_added_found_again_and_pruned(db, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.csv")
    path.write_text("x,y\n1,2\n")
    for _ in range(2):
        fmindex.add(db.engine, "ix", tmp_path, prune=True)
        assert db.sql("SELECT id, path FROM ix") == [(0, rf"{tmp_path}/caf\xe9.csv")]
    path.unlink()
    fmindex.add(db.engine, "ix", tmp_path, prune=True)
    assert db.sql("TABLE ix") == []
