"""Pages of results and maps, in a browser, on a phone's screen and on a desk's."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import fmindex
from fmindex.analysis.maps import Objects
from fmindex.cli import page as results
from fmindex.pages import maps
from fmindex.pages.colours import colouring
from tests.files import picture, save_sound, tune

WIDTHS = (390, 1280)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def visit():
    """Opens a page at a width, and checks that it is no wider than that and raises no error."""
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    def visit(name, width=1280):
        is_phone = width < 500
        page = browser.new_page(
            viewport={"width": width, "height": 800}, has_touch=is_phone, is_mobile=is_phone
        )
        page.on("pageerror", errors.append)
        page.goto(Path(name).absolute().as_uri())
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield visit
        browser.close()
    assert errors == []


def test_a_group_leads_to_its_files_largest_first_and_marks_one_that_changed(db, run, visit, tmp_path):
    (folder := tmp_path / "holiday_pictures" / "mountains #1").mkdir(parents=True)
    for name, side in (("a.png", 90), ("b.png", 300), ("c.png", 600)):
        picture(0, side).save(folder / name)
    run("add", "pics", folder, "--as", "image")
    picture(5, 600).save(folder / "c.png")
    run("pairs", "pics", "--radius", 6, "--groups", "--html", "out.html")
    for width in WIDTHS:
        page = visit("out.html", width)
        assert page.locator("h1, h2").all_inner_texts() == ["pics: 1 group within 6", "3 pictures"]
        largest, smallest, changed = page.locator("figure").all_inner_texts()
        assert all(fact in largest for fact in ("b.png", "400 × 300", "kB", "nearest at distance"))
        assert "120 × 90" in smallest
        assert "has changed since it was added" in changed
        assert page.locator("img").count() == 2
    page.get_by_role("link", name="b.png").last.click()
    page.wait_for_url((folder / "b.png").as_uri())


def test_a_page_says_first_that_it_is_cut_and_an_option_gives_the_rest(db, run, monkeypatch):
    monkeypatch.setattr(results, "MOST_CARDS", 4)
    fmindex.add(db.engine, "ix", [f"word{number}" for number in range(6)])
    commands = {
        ("search", "ix", "word", "-k", 6): (5, 7),
        ("pairs", "ix", "--radius", 1): (4, 30),
        ("pairs", "ix", "--radius", 1, "--groups"): (4, 6),
    }
    for command, counts in commands.items():
        for options, count in zip(([], ["--html-all"]), counts, strict=True):
            run(*command, "--html", "out.html", *options)
            top, _, cards = Path("out.html").read_text().partition("<main>")
            assert (cards.count("<figure"), "--html-all" in top) == (count, not options)


def test_documents_are_wide_the_query_stands_out_and_cuts_are_named(db, run, visit):
    texts = ["blood sugar <b>rises</b> " * 300, "sugar and lungs"]
    fmindex.add(db.engine, "texts", texts, kind="document")
    Path("a.html").write_text(f"<p>{texts[0]}")
    fmindex.add(db.engine, "papers", "a.html", kind="document")
    for name in ("texts", "papers"):
        run("search", name, "blood", "-k", 1, "--html", "out.html")
        for width in WIDTHS:
            query, match = visit("out.html", width).locator("figure").all()
            assert [it.evaluate("it => getComputedStyle(it).outlineStyle") for it in (query, match)] == [
                "solid",
                "none",
            ]
            assert match.bounding_box()["width"] > 360
            assert "blood sugar" in match.inner_text()
            assert "shows the first 3,000 characters" in match.inner_text()

    save_sound(Path("long.wav"), [np.tile(tune(0), 30)], 8000)
    run("add", "tunes", "long.wav", "--as", "sound")
    run("search", "tunes", "long.wav", "-k", 1, "--html", "out.html")
    assert "plays the first 15 s" in visit("out.html", 390).inner_text("main")


def test_a_map_on_a_phone_is_wide_and_takes_taps_and_pinches(visit):
    points = np.random.default_rng(0).normal(size=(20, 3))
    points[1:3] = points[0]
    labels, classes = [f"name {row}" for row in range(20)], ["short", "long" * 100] * 10
    maps.write_page(Path("map.html"), "Map", [Objects(points, "l2").map("fastmap", 3)], labels, classes, [])
    assert visit("map.html").locator("canvas").last.bounding_box()["y"] < 300
    page = visit("map.html", 390)
    box = page.locator("canvas").first.bounding_box()
    assert box["width"] > 360

    places = page.evaluate("[0, 1, 2].map(row => [views[0].x[row], views[0].y[row]])")
    assert len({tuple(np.round(place)) for place in places}) == 3
    page.touchscreen.tap(box["x"] + places[0][0], box["y"] + places[0][1])
    tip = page.get_by_role("tooltip")
    assert tip.inner_text().splitlines()[:2] == ["name 0 (short)", "2 more at this point:"]
    assert tip.bounding_box()["x"] >= 0

    touch, before = page.context.new_cdp_session(page), page.evaluate("views[0].zoom")
    for kind, gap in (("touchStart", 40), ("touchMove", 60), ("touchMove", 80), ("touchEnd", 0)):
        fingers = [{"x": 195 + side * gap, "y": box["y"] + 180} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert page.evaluate("views[0].zoom") == pytest.approx(2 * before)


@pytest.mark.parametrize("dash", ["", "-"])
def test_dates_are_coloured_in_order_and_named_as_written(dash):
    days = (np.datetime64("2024-01-01") + np.arange(80)).astype(str)
    legend, entries = colouring([day.replace("-", dash) for day in days])
    assert [name for name, _ in legend[:2]] == [f"from 2024{dash}01{dash}{day}" for day in ("01", "10")]
    assert (np.diff(entries.astype(int)) >= 0).all()
