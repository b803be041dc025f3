"""From files to answers, and to pages."""

import json
import shutil
import sys

import numpy as np
import pytest

import fmindex
from fmindex.cli import mapped, options
from fmindex.cli.app import app
from fmindex.ingest.readers.sheet import Reading
from tests.files import picture, save_pictures, save_tune

ODD_NAME = "<img src=x onerror=alert(1)>&.png"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pictures(db, run, tmp_path):
    folder = save_pictures(tmp_path / "pictures", 6)
    for name, seed, side in (("big.jpg", 0, 400), (ODD_NAME, 0, 90), ("small.webp", 1, 64)):
        picture(seed, side).save(folder / name)
    assert "read 9 files into 9 rows" in run("add", "pics", "pictures", "--as", "image")
    return folder


def records(printed):
    return [json.loads(line) for line in printed.splitlines()]


def test_two_commands_lead_from_pictures_to_matches(pictures, run):
    picture(3, 200).save("query.jpg")
    assert run("search", "pics", "query.jpg", "--radius", "6").split()[:3] == [
        "path",
        "distance",
        str(pictures / "3.png"),
    ]
    assert "Cannot search by nothing.jpg" in run("search", "pics", "nothing.jpg", "-k", "1", code=1)


def test_groups_are_the_rows_that_pairs_link(pictures, run):
    groups = [
        set(group.splitlines())
        for group in run("pairs", "pics", "--radius", "6", "--groups").strip().split("\n\n")
    ]
    assert groups == [
        {str(pictures / name) for name in names}
        for names in (("0.png", "big.jpg", ODD_NAME), ("1.png", "small.webp"))
    ]
    lines = [line.split("\t") for line in run("pairs", "pics", "--radius", "6").splitlines()]
    assert (lines[0], len(lines)) == (["left_path", "right_path", "distance"], 5)


def test_a_skipped_file_is_named_and_the_exit_code_says_so(db, pictures, run):
    (pictures / "broken.png").write_text("no picture")
    picture(20).save(pictures / "new.png")
    assert f"skipped {pictures / 'broken.png'}. It is no picture" in run("add", "pics", "pictures", code=3)
    assert db.status("pics").rows == 10
    assert "No file could be read" in run("add", "other", "pictures/broken.png", "--as", "image", code=1)
    assert "pass --as" in run("add", "other", "pictures", code=1)
    assert "those end in aif" in run("add", "other", "pictures", "--as", "sound", code=1)


def test_a_missing_extra_stops_the_command(pictures, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "imagehash", None)
    assert 'pip install "fastmap-index[image]"' in run("add", "other", "pictures", "--as", "image", code=1)


def test_two_lists_of_names_are_paired_with_their_labels(db, run, tmp_path):
    (tmp_path / "ours.csv").write_text("id,name\nA1,Meier\nA2,Schulz\n")
    (tmp_path / "theirs.txt").write_text("Schultz\nLehmann\n")
    for name, file in (("ours", "ours.csv"), ("theirs", "theirs.txt")):
        run("add", name, file, "--as", "rows")
    (pair,) = records(run("pairs", "ours", "--other", "theirs", "--radius", "1", "--json"))
    assert (pair["left"], pair["right"], pair["distance"], pair["left_label"], pair["right_place"]) == (
        1,
        0,
        1,
        "A2",
        1,
    )
    (group,) = records(run("pairs", "ours", "--other", "theirs", "--radius", "1", "--groups", "--json"))
    assert [(row["index"], row["key"]) for row in group["rows"]] == [("ours", 1), ("theirs", 0)]
    assert records(run("search", "ours", "Meyer", "-k", "1", "--json"))[0]["label"] == "A1"


def test_places_are_known_by_their_columns(db, run, tmp_path):
    (tmp_path / "towns.csv").write_text("town,lon,lat\nParis,2.3522,48.8566\nLondon,-0.1276,51.5072\n")
    run("add", "towns", "towns.csv", "--as", "rows")
    _, london = records(run("search", "towns", "48.8566, 2.3522", "-k", "2", "--json"))
    assert (london["label"], round(london["distance"] / 1000)) == ("London", 344)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_pages_show_thumbnails_players_and_curves_with_nothing_beside_them(pictures, run, tmp_path):
    from playwright.sync_api import sync_playwright

    run("search", "pics", pictures / "0.png", "-k", "3", "--html", "pictures.html")
    run("pairs", "pics", "--radius", "6", "--groups", "--html", "groups.html")
    tunes = [save_tune(tmp_path / f"{seed}.flac", seed, 44100, 2) for seed in range(3)]
    run("add", "tunes", *tunes, "--as", "sound")
    run("search", "tunes", tunes[0], "-k", "2", "--html", "sounds.html")
    np.save("wave.npy", np.sin(np.arange(300) / 7))
    run(
        "add",
        "wave",
        "wave.npy",
        "--as",
        "series",
        "--window",
        "40",
        "--step",
        "9",
        "--metric",
        "dtw(window=4)",
    )
    run("pairs", "wave", "--radius", "0.5", "--html", "curves.html")
    shutil.rmtree(pictures)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))

        def each(name, selector, expression):
            page.goto((tmp_path / name).as_uri())
            return page.eval_on_selector_all(
                selector, f"all => Promise.all(all.map(async it => {expression}))"
            )

        assert each("pictures.html", "img", "it.naturalWidth > 100") == [True] * 4
        assert ODD_NAME in page.inner_text("main")
        assert each("groups.html", "section", "it.querySelectorAll('img').length") == [3, 2]
        played = each("sounds.html", "audio", "(it.muted = true, await it.play(), it.duration)")
        assert played == [pytest.approx(0.6, abs=0.2)] * 3
        heights = each("curves.html", "polyline", "it.getBoundingClientRect().height")
        assert len(heights) > 6
        assert min(heights) > 50
        browser.close()
    assert (sum(not url.startswith("data:") for url in requests), errors) == (4, [])


def test_files_passed_over_and_rows_that_never_match_are_told(db, run, tmp_path):
    (tmp_path / "a.csv").write_text("name,x,y\nAnn,1,2\nBob,,4\n")
    for name in ("b.xlsx", "c.XLSX", "README"):
        (tmp_path / name).touch()
    told = run("add", "ix", ".", "--as", "rows", code=3)
    assert "1 row can never match: 1 with an empty cell" in told
    assert f"place 3 of {tmp_path / 'a.csv'}" in told
    assert "3 of other types (2 .xlsx, 1 with no suffix)" in run("add", "ix", ".")


def test_commands_take_an_encoding(db, run, tmp_path):
    (tmp_path / "a.csv").write_bytes("name,x,y\nZoë,1,2\nBob,3,5\n".encode("cp1252"))
    (tmp_path / "d.csv").write_bytes("Zoë,0\nBob,3,0\n".encode("cp1252"))
    for command in (["svd", "a.csv"], ["map", "a.csv"], ["map", "d.csv", "--precomputed"]):
        assert "--encoding cp1252" in run(*command, code=1)
        assert "Zoë" in run(*command, "--encoding", "cp1252")
    run("add", "ix", "a.csv", "--as", "rows", "--encoding", "cp1252")
    assert db.scalar("SELECT label FROM ix WHERE id = 0") == "Zoë"
    assert "no encoding 'klingon'" in run("add", "ix", "a.csv", "--encoding", "klingon", code=1)


def test_an_option_that_would_be_dropped_is_refused(db, run):
    assert "columns means nothing" in run("add", "ix", ".", "--as", "image", "--columns", "a", code=1)
    assert "leave out --metric" in run("map", "d.csv", "--precomputed", "--metric", "l1", code=1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("create ix --table t --column a --column b --metric l2", "--column is given 2 times"),
        ("svd a.csv --columns a --columns=b", "with commas between its values"),
        ("svd a.csv --header --no-header", "--header or --no-header is given 2 times"),
        ("search ix -1,2 -k 1 -k 2", "-k is given 2 times"),
        ("map a.csv --plot a.html --plot b.html --json --json", "a.csv: It cannot be read"),
    ],
)
def test_a_repeated_option_is_refused_unless_it_collects(words, message, monkeypatch):
    monkeypatch.setattr(app.info, "cls", options.Commands)
    with pytest.raises(fmindex.InputError, match=message):
        app(words.split())


def test_a_map_invents_no_class_for_an_empty_cell(tmp_path):
    (tmp_path / "a.csv").write_text("class,x,y\n1,0,0\n,3,0\n1,0,4\n,5,5\n")
    found = mapped.of_table(tmp_path / "a.csv", Reading(), None, scale=False)
    assert (found.labels, found.classes) == (["1", "", "1", ""], ["1", "(no class)", "1", "(no class)"])
