"""Tables whose values an older encoder gave."""

import json

import pytest

import fmindex
from tests.files import save_pictures

LATER_FIELDS = ("version", "vocabulary", "channels", "warped", "picks_metric", "encoding", "by_column")


def recipe_of(db):
    comment = "SELECT col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid = 'ix'::regclass"
    return json.loads(db.scalar(comment + " AND attname = 'value'"))


def make_old(db):
    """Give the table the comment that release 0.1.0 wrote."""
    old = {name: value for name, value in recipe_of(db).items() if name not in LATER_FIELDS}
    db.sql(f"COMMENT ON COLUMN ix.value IS $json${json.dumps(old)}$json$")


def test_all_known_files_are_read_again_and_no_row_is_lost(db, tmp_path, caplog):
    folder = save_pictures(tmp_path / "pictures", 4)
    fmindex.add(db.engine, "ix", folder, kind="image")
    fresh, version = db.sql("SELECT value FROM ix ORDER BY path"), recipe_of(db)["version"]
    make_old(db)
    db.sql("UPDATE ix SET value = 0")
    (folder / "2.png").unlink()
    (folder / "3.png").write_text("no picture")
    with caplog.at_level("INFO", "fmindex"), pytest.warns(UserWarning, match="3.png"):
        fmindex.add(db.engine, "ix", folder / "0.png")
    assert "all its rows are renewed" in caplog.text
    assert db.sql("SELECT value FROM ix ORDER BY path") == [*fresh[:2], (0,), (0,)]
    assert recipe_of(db)["version"] == version > 1
    assert db.scalar("SELECT count(*) FROM ix WHERE stamp IS NULL") == 2


def test_old_text_stays_searchable_and_keeps_its_keys_when_it_is_renewed(db, tmp_path):
    (tmp_path / "names.txt").write_text("Ann\nZoë\n")
    fmindex.add(db.engine, "ix", tmp_path / "names.txt")
    fmindex.add(db.engine, "ix", ["José"])
    make_old(db)
    db.sql("UPDATE ix SET value = normalize(value, NFD) || ' '")
    assert fmindex.Index.open(db.engine, "ix").nearest(db.engine, "Jose\u0301 ", 1) == [(2, 0)]
    index = fmindex.add(db.engine, "ix", ["Bob"])
    assert db.sql("SELECT id, value FROM ix ORDER BY id") == list(enumerate(["Ann", "Zoë", "José", "Bob"]))
    assert index.nearest(db.engine, "Jose\u0301 ", 1) == [(2, 0)]


def test_old_series_lose_their_padding(db):
    fmindex.add(db.engine, "ix", [[1.0, 2.0]], metric="dtw")
    make_old(db)
    db.sql("UPDATE ix SET value = value || '{NaN, NaN}'")
    index = fmindex.add(db.engine, "ix", [])
    assert index.nearest(db.engine, [1, 2, float("nan")], 1) == [(0, 0)]
