"""The commands map, svd and compress."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import io, sparse
from scipy.spatial.distance import pdist

import fmindex
from tests.files import save_pictures

FULL = ",a,b,c,d\na,0,3,4,5\nb,3,0,5,4\nc,4,5,0,3\nd,5,4,3,0\n"  # the corners of a rectangle


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FMINDEX_DSN", "host=/nowhere")


def saved(content, name="in.csv"):
    Path(name).write_text(content)
    return name


def images(printed):
    _, *rows = csv.reader(printed.splitlines())
    return [row[0] for row in rows], np.array([row[1:] for row in rows], float)


@pytest.mark.parametrize(
    "content",
    [
        FULL,
        FULL.replace(",", ";").replace("5", "5,0"),
        "Distances\n\n" + FULL.replace(",", "\t"),
        FULL.replace(",a,b,c,d", "a,b,c,d"),
        "a,0\nb,3,0\nc,4,5,0\nd,5,4,3,0\n",
        ",a,b,c\na\nb,3\nc,4,5\nd,5,4,3\n",
        "town,a,b,c,d\na,-,3,4,5\nb,,-,5,4\nc,,,-,3\nd,,,,-\n",
        "a,0,3,4,5\nb,0,5,4\nc,0,3\nd,0\n",
        "a,b,c,d\n0,3,4,5\n3,0,5,4\n4,5,0,3\n5,4,3,0\n",
        ",b,a,c,d\na,3,0,4,5\nb,0,3,5,4\nc,5,4,0,3\nd,4,5,3,0\n",
    ],
)
def test_a_matrix_of_distances_maps_the_same_in_any_layout_with_no_server(run, content):
    labels, points = images(run("map", saved(content), "--precomputed", "-k", 2))
    assert (labels, pdist(points)) == (list("abcd"), pytest.approx([3, 4, 5, 5, 4, 3]))


def test_labels_may_be_numbers_or_missing(run):
    numbered = FULL.translate(str.maketrans("abcd", "1234"))
    assert images(run("map", saved(numbered), "--precomputed"))[0] == list("1234")
    assert images(run("map", saved("0\n3,0\n4,5,0\n"), "--precomputed"))[0] == list("012")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FULL.replace("b,3,0,5", "b,3,0,6"), "row 'b', column 'c' is 6, but the other way round it is 5"),
        (FULL.replace("3", "-3"), "row 'a', column 'b' is -3"),
        (FULL.replace("5,0,3", "5,1,3"), "row 'c', column 'c' is 1, not 0"),
        (FULL.replace("3", ""), "row 'a', column 'b' is missing"),
        (FULL.replace("d,5,4,3,0\n", ""), "3 rows, but a column 4, in row 'a'"),
        (FULL + "e,1,1,1,1\n", "5 rows, but row 'e' ends at column 4"),
        (FULL.replace("5,0,3", "far,0,3"), "Line 4 has 'far'"),
    ],
)
def test_a_faulty_matrix_gets_an_error_that_names_the_cell(run, content, message):
    assert message in run("map", saved(content), "--precomputed", code=1)


def test_distances_that_are_not_euclidean_are_mapped_by_every_method(run):
    ring = FULL.replace("4", "3").replace("5", "6")
    printed = run("map", saved(ring), "--precomputed", "-k", 2, "--compare").splitlines()
    assert printed[0].split()[2:] == ["fastmap", "refined", "svd", "mds"]
    assert all(0.05 < float(stress) < 0.5 for stress in printed[2].split()[1:])


def test_a_table_is_mapped_under_its_metric_and_labels_stay_text(run):
    table = saved("name,x,y\n=1+1,0,0\n-2,3,0\n@a,0,40\n")
    assert images(run("map", table))[0] == ["'=1+1", "-2", "'@a"]
    assert pdist(images(run("map", table, "--scale"))[1]) == pytest.approx([1, 1, 2**0.5])
    assert pdist(images(run("map", table, "--metric", "l1"))[1]) == pytest.approx([3, 40, 43])
    assert pdist(images(run("map", saved("cat\ncut\ncuts\n", "words.txt")))[1]) == pytest.approx([1, 2, 1])
    assert "is the input" in run("map", table, "--out", table, code=1)
    assert "Row 3 has no finite number in the column 'y'" in run("map", saved("x,y\n1,2\n3,\n4,5\n"), code=1)


def test_an_index_is_mapped_by_its_name(db, run):
    db.sql("CREATE TABLE item (id int PRIMARY KEY, v bigint, kind text)")
    db.insert([(1, 0, "none"), (2, 7, "some"), (3, 3, "some"), (4, None, "")])
    db.index("hamming")
    labels, points = images(run("map", "ix", "--label", "kind", "--dsn", db.dsn()))
    assert (labels, pdist(points)) == (["1: none", "2: some", "3: some"], pytest.approx([3, 2, 1]))


def test_a_picture_has_three_views_in_the_colours_of_the_classes(run):
    points = np.random.default_rng(0).normal(size=(90, 4)) + np.arange(90)[:, None] % 2 * 9
    saved(
        "class,a,b,c,d\n"
        + "".join(f"$\\{n % 2}$,{','.join(map(str, row))}\n" for n, row in enumerate(points))
    )
    run("map", "in.csv", "--plot", "out.png")
    with Image.open("out.png") as picture:
        red, _, blue = np.asarray(picture.convert("RGB"), int)[:, :1200].transpose(2, 0, 1)
    for colour in (red - blue > 120, blue - red > 120):
        assert all(third.sum() > 100 for third in np.split(colour, 3, axis=1))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_page_shows_labels_and_thumbnails_on_hover_even_at_100000_points(db, run, tmp_path):
    from playwright.sync_api import sync_playwright

    labels = np.array(["a", "</script><b>"] * 50_000)
    np.savez(
        "many.npz",
        label=labels,
        v=np.random.default_rng(0).normal(size=(100_000, 4)) + 20 * (labels == "a")[:, None],
    )
    run("map", "many.npz", "--plot", "many.html")
    fmindex.add(db.engine, "pics", save_pictures(tmp_path / "pictures", 8), kind="image")
    run("map", "pics", "--plot", "pics.html", "--dsn", db.dsn())

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, errors = browser.new_page(), []
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)

        def drawn():
            page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            return page.evaluate("views.map(view => view.canvas.toDataURL())")

        def hover(number):
            x, y = page.evaluate(f"[views[0].x[{number}], views[0].y[{number}]]")
            page.locator("canvas").first.hover(position={"x": x, "y": y})
            return page.get_by_role("tooltip")

        page.goto((tmp_path / "many.html").as_uri())
        before = drawn()
        assert [hover(0).inner_text(), hover(1).inner_text()] == labels[:2].tolist()
        page.mouse.wheel(0, -100)
        page.locator("canvas").last.drag_to(page.locator("canvas").first)
        assert [a != b for a, b in zip(before, drawn(), strict=True)] == [True, False, True]
        page.get_by_role("button", name="a").click()
        assert drawn()[1] != before[1]
        page.goto((tmp_path / "pics.html").as_uri())
        drawn()
        assert hover(3).locator("img").evaluate("async it => (await it.decode(), it.naturalWidth)") == 64
        browser.close()
    assert errors == []


def test_svd_prints_strengths_weights_and_blobs_with_their_labels(run):
    table = saved("title,code,data,lung\nfirst,3,3,0\nsecond,4,4,0\nthird,0,0,5\n")
    printed = run("svd", table)
    assert printed.splitlines()[1].split() == ["1", "7.0711", "66.7%", "66.7%"]
    assert "blob 1: second, first × code, data\nblob 2: third × lung" in printed
    lines = [json.loads(line) for line in run("svd", table, "-k", 1, "--json").splitlines()]
    assert lines[1] == {"row": "first", "weights": [pytest.approx(0.6)]}
    matrix = sparse.csr_array([[3.0, 3, 0], [4, 4, 0], [0, 0, 5]])
    sparse.save_npz("in.npz", matrix)
    io.mmwrite("in.mtx", matrix)
    for name in ("in.npz", "in.mtx"):
        assert run("svd", name).splitlines()[:3] == printed.splitlines()[:3]


def test_documents_are_found_by_words_that_they_do_not_hold(db, run, tmp_path, monkeypatch):
    monkeypatch.setenv("FMINDEX_DSN", db.dsn())
    texts = ["data retrieval", "The retrieval of information", "data, information", "information"]
    for number, text in enumerate([*texts, "brain lung", "Lung", "brain"]):
        saved(text, f"{number}.txt")
    run("add", "papers", ".", "--as", "document")
    terms = "SELECT * FROM papers_terms WHERE concepts IS NOT NULL ORDER BY term"
    vocabulary = db.sql(terms)

    def found(query):
        lines = run("search", "papers", query, "--radius", 0.1, "--json", "--html", ".out.html").splitlines()
        return {Path(json.loads(line)["key"]).stem for line in lines}

    assert found("DATA") == found("3.txt") == set("0123")
    assert "No word of the query is known" in run("search", "papers", "the heart", "-k", 1, code=1)
    saved("lung and heart", "7.md")
    run("add", "papers", ".")
    assert (found("brain"), db.sql(terms)) == (set("4567"), vocabulary)
    run("add", "papers", ".", "--refit")
    assert found("heart") == set("4567")


def test_a_file_is_compressed_read_by_its_labels_and_dropped(db, run):
    saved("town;Mon;Tue\nOslo;1,5;2\nLima;3;4\n")
    server = "--dsn", db.dsn()
    assert "2 rows by 2 columns" in run("compress", "sales", "in.csv", "--max-error", 0, *server)
    assert db.sql("SELECT fmindex.sales_cell('Oslo', 'Mon'), fmindex.sales_row('Lima')") == [(1.5, [3, 4])]
    assert "--replace" in run("compress", "sales", "in.csv", "--energy", 0.9, *server, code=1)
    run("drop", "sales", *server)
    assert db.scalar("SELECT count(*) FROM pg_proc WHERE proname ~ '^sales'") == 0
