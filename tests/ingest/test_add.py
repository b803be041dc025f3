"""`fmindex.add`."""

import os
from pathlib import Path

import numpy as np
import pytest

import fmindex
from fmindex.ingest.encoders import image
from fmindex.ingest.recipe import Recipe
from fmindex.ingest.tables import files
from tests.database import grid_points, l2, nearest_of
from tests.files import picture, save_pictures, save_tune

POINTS = grid_points(300)


@pytest.mark.parametrize(
    ("values", "metric", "query", "distances"),
    [
        (np.float32([[0, 0], [3, 4]]), None, [0, 0], [0, 5]),
        ([[1, 2, 3], [1, 1, 2, 3, 4]], "dtw", [1, 2, 3], [0, 1]),
        ((word for word in ["kitten", "sitting"]), None, "kitten", [0, 3]),
        ([2**64 - 1, 0], "hamming", -1, [0, 64]),
        (np.array([7, 0], np.uint64), "hamming", 7, [0, 3]),
        ([b"\xff\0", b"\0\0"], "hamming", b"\xff\0", [0, 8]),
        (["ff00", "0f00"], "hamming", "0xff00", [0, 4]),
        (np.array([[1, 1, 0], [1, 0, 0]], bool), "jaccard", [1, 1, 0], [0, 0.5]),
        ([{"a", "b"}, {"b"}], "jaccard", {"b", "a"}, [0, 0.5]),
        ([{1, 2}, {2}], "jaccard", {1, 2}, [0, 0.5]),
        (
            [{"x": 1}, {"x": 4}],
            fmindex.metric(geometry="metric")(lambda a, b: abs(a["x"] - b["x"])),
            {"x": 1},
            [0, 3],
        ),
    ],
)
def test_values_get_a_column_that_suits_them(db, values, metric, query, distances):
    index = fmindex.add(db.engine, "My things%", values, metric=metric)
    assert index.nearest(db.engine, query, 5) == list(enumerate(distances))


def test_more_values_count_on_and_keep_their_labels(db):
    fmindex.add(db.engine, "ix", POINTS[:200], labels=(f"point {n}" for n in range(200)))
    with pytest.warns(UserWarning, match="1 row can never match: 1 with no value, such as key 300"):
        index = fmindex.add(db.engine, "ix", [*POINTS[200:].tolist(), None])
    assert index.nearest(db.engine, POINTS[250], 10) == nearest_of(enumerate(POINTS), POINTS[250], 10)
    assert db.sql("SELECT label FROM ix WHERE id IN (7, 207) ORDER BY id") == [("point 7",), (None,)]
    assert (db.status().rows, db.status().pending, db.status().unusable) == (301, 0, 1)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([], {}, "no values"),
        (7, {}, "Cannot add"),
        (POINTS, {"labels": ["one"]}, "as many labels"),
        ([[1, 2], [3, 4], "five"], {}, "Row 3 has 'five'"),
        (POINTS, {"metric": "l3"}, "Unknown metric"),
        (POINTS, {"method": "dft", "metric": "l1"}, "gives no exact answers"),
        (POINTS, {"window": 3}, "are for series"),
        (POINTS, {"kind": "film"}, "Unknown kind"),
        ("nowhere", {}, "no file or folder nowhere"),
    ],
)
def test_bad_input_leaves_nothing_behind(db, values, options, message):
    with pytest.raises(fmindex.InputError, match=message):
        fmindex.add(db.engine, "ix", values, **options)
    assert db.scalar("SELECT to_regclass('ix')") is None


def test_a_table_of_the_users_own_is_left_alone(db):
    db.items(POINTS)
    db.index()
    for name in ("item", "ix"):
        with pytest.raises(fmindex.InputError, match='"item" was not made by add'):
            fmindex.add(db.engine, name, POINTS)
    assert db.scalar("SELECT count(*) FROM item") == 300


def test_only_new_and_changed_files_are_read_again(db, tmp_path, monkeypatch):
    folder, read, real = save_pictures(tmp_path / "pictures", 5), [], image.perceptual_hash
    fmindex.add(db.engine, "ix", folder, kind="image")
    picture(9).save(folder / "1.png")
    (folder / "inner").mkdir()
    picture(0, 300).save(folder / "inner" / "NEW.JPG")
    (folder / "2.png").unlink()
    monkeypatch.setattr(image, "perceptual_hash", lambda path: read.append(path.name) or real(path))
    monkeypatch.chdir(tmp_path)
    index = fmindex.add(db.engine, "ix", "pictures")
    assert (read, db.status().rows) == (["1.png", "NEW.JPG"], 6)
    assert [pair[:2] for pair in index.pairs(db.engine, 4)] == [
        (str(folder / "0.png"), str(folder / "inner/NEW.JPG"))
    ]
    assert index.nearest(db.engine, folder / "1.png", 1) == [(str(folder / "1.png"), 0)]
    fmindex.add(db.engine, "ix", folder / "inner", prune=True)
    assert db.status().rows == 6
    fmindex.add(db.engine, "ix", folder, prune=True)
    assert db.status().rows == 5


def test_workers_give_the_same_and_bad_files_are_named(db, tmp_path, monkeypatch):
    folder = save_pictures(tmp_path / "pictures", 12)
    (folder / "8.png").write_bytes((folder / "8.png").read_bytes()[:200])
    (folder / "9.png").write_text("no picture")
    (folder / "link.png").symlink_to("nothing")
    os.mkfifo(folder / "pipe.png")
    monkeypatch.setattr(files, "STARTING_WORKERS", 0)
    with pytest.warns(UserWarning, match="Skipped") as warned:
        fmindex.add(db.engine, "ix", folder, kind="image")
    assert sorted(Path(str(it.message).split()[1]).name for it in warned) == [
        "8.png.",
        "9.png.",
        "link.png.",
        "pipe.png.",
    ]
    stored = db.sql("SELECT path, value FROM ix")
    assert len(stored) == 10
    assert all(image.perceptual_hash(Path(path)) == value for path, value in stored)


def test_a_recording_finds_its_copy(db, tmp_path):
    paths = [save_tune(tmp_path / f"{seed}.wav", seed) for seed in range(6)]
    index = fmindex.add(db.engine, "ix", paths, kind="sound")
    copy = save_tune(tmp_path / "copy.ogg", 4, rate=44100, channels=2)
    assert index.nearest(db.engine, copy, 1)[0].key == str(paths[4])


def test_a_file_of_rows_is_replaced_whole_or_not_at_all(db, tmp_path):
    first, second, skipped = tmp_path / "a.csv", tmp_path / "b.csv", []
    first.write_text("name,x,y\nAnn,1,2\n")
    second.write_text("Y;Name;X\n4;Bob;3\n")
    fmindex.add(db.engine, "ix", tmp_path)
    first.write_text("name,x,y\n" + "Cé,5,6\n" * 60_000 + "Dora,7,eight\n")
    second.write_text("name,x,y\nEmil,9,9\n")
    fmindex.add(db.engine, "ix", tmp_path, on_skip=lambda *why: skipped.append(why))
    assert [(path, reason[:22]) for path, reason in skipped] == [(str(first), "Line 60002 has 'eight'")]
    assert db.sql("SELECT label, place, value FROM ix ORDER BY id") == [
        ("Ann", 2, [1, 2]),
        ("Emil", 2, [9, 9]),
    ]


@pytest.mark.parametrize("method", ["dft", "paa", "svd", "fastmap"])
def test_a_query_is_normalised_as_the_windows_were(db, tmp_path, method):
    walk = np.random.default_rng(0).normal(size=3000).cumsum()
    index = fmindex.add(
        db.engine, "ix", walk, kind="series", window=150, step=2, normalise=True, method=method
    )
    np.savetxt(tmp_path / "query.txt", 5 * walk[700:850] + 100)
    for query in (tmp_path / "query.txt", 5 * walk[700:850] + 100):
        explanation = index.explain(db.engine, query, k=1)
        assert explanation.matches == [(350, pytest.approx(0, abs=1e-12))]
        assert explanation.stages["images"] < 20
    assert (db.scalar("SELECT place FROM ix WHERE id = 350"), db.status().method) == (700, method)
    with pytest.raises(fmindex.InputError, match="was made with window 150, not 64"):
        fmindex.add(db.engine, "ix", walk, window=64)


def test_adding_makes_a_dropped_index_again(db):
    fmindex.add(db.engine, "ix", POINTS).drop(db.engine)
    index = fmindex.add(db.engine, "ix", [], metric=fmindex.metric(geometry="euclidean")(l2))
    assert index.nearest(db.engine, POINTS[3], 1) == [(3, 0)]


def test_texts_are_documents_too_and_later_ones_join_them(db):
    texts = ["data retrieval", "retrieval information", "brain lung", "lung"]
    fmindex.add(db.engine, "ix", texts, kind="document", concepts=2)
    index = fmindex.add(db.engine, "ix", ["the brain"], labels=["x"])
    assert {match.key for match in index.within(db.engine, "Lung", 0.01)} == {2, 3, 4}
    with pytest.warns(UserWarning, match="1 with no word that the concepts know, such as key 5"):
        fmindex.add(db.engine, "ix", ["the"])


def test_the_file_that_word_keeps_beside_an_open_one_is_not_listed(tmp_path):
    for name in ("letter.docx", "~$letter.docx"):
        (tmp_path / name).touch()
    listing = files.listing([tmp_path], Recipe("document"))
    assert [Path(file.path).name for file in listing.files] == ["letter.docx"]


def test_a_remembered_encoding_is_told_and_can_be_overruled(db, tmp_path, caplog):
    for name, encoding in (("a", "cp1252"), ("b", "cp1252"), ("c", "utf-8")):
        (tmp_path / f"{name}.txt").write_text("café\n", encoding)
    fmindex.add(db.engine, "ix", tmp_path / "a.txt", encoding="cp1252")
    with caplog.at_level("INFO", "fmindex"):
        fmindex.add(db.engine, "ix", tmp_path / "b.txt")
        fmindex.add(db.engine, "ix", tmp_path / "c.txt", encoding="utf-8")
    assert caplog.text.count("Text is read as") == caplog.text.count("read as cp1252") == 1
    assert db.sql("SELECT value FROM ix") == [("café",)] * 3
