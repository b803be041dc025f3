"""No command writes over a file that it reads, or that an index holds."""

from pathlib import Path

import pytest

import fmindex
from tests.files import picture, save_pictures


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_query_and_indexed_files_are_kept_under_any_name(db, run, tmp_path):
    fmindex.add(db.engine, "pics", save_pictures(tmp_path / "pictures", 2), kind="image")
    Path("points.csv").write_text("x,y\n1,2\n3,4\n")
    fmindex.add(db.engine, "points", "points.csv")
    picture(0).save("query.jpg")
    Path("soft.html").symlink_to("pictures/1.png")
    Path("hard.html").hardlink_to("pictures/1.png")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    search = "search", "pics", "query.jpg", "-k", 1, "--html"
    assert "is the input query.jpg" in run(*search, tmp_path / "pictures/../query.jpg", code=1)
    assert 'which "points" holds' in run(*search, "points.csv", code=1)
    for command in (search, ("pairs", "pics", "--radius", 6, "--html"), ("map", "pics", "--plot")):
        for output in ("pictures/0.png", "soft.html", "hard.html"):
            assert 'which "pics" holds' in run(*command, output, code=1)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    Path("page.html").write_text("an earlier page")
    run(*search, "page.html")
    assert "0.png" in Path("page.html").read_text()


def test_a_map_keeps_its_table_its_modules_and_its_other_outputs(run):
    Path("in.csv").write_text("x,y\n1,2\n3,4\n")
    Path("own_distances.py").write_text("")
    Path("link.png").symlink_to("in.csv")
    assert "is the input" in run("map", "in.csv", "--plot", "link.png", code=1)
    assert "is the input" in run(
        "map", "in.csv", "--import", "own_distances", "--out", "own_distances.py", code=1
    )
    assert "written twice" in run("map", "in.csv", "--out", "a.html", "--plot", "./a.html", code=1)
    assert Path("in.csv").read_text() == "x,y\n1,2\n3,4\n"


def test_the_map_of_a_file_keeps_indexed_files_and_still_needs_no_server(db, run, tmp_path):
    for name in ("in.csv", "indexed.csv", "old.csv"):
        Path(name).write_text("x,y\n1,2\n3,4\n")
    fmindex.add(db.engine, "points", "indexed.csv")
    assert 'which "points" holds' in run("map", "in.csv", "--out", "indexed.csv", code=1)
    assert Path("indexed.csv").read_text() == "x,y\n1,2\n3,4\n"

    run("map", "in.csv", "--out", "old.csv", "--dsn", f"host={tmp_path}")
    assert Path("old.csv").read_text().startswith("label,f1")
