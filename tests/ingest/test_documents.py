"""Every word of an ordinary document is read, and can find it."""

import json
import sys
import unicodedata
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import fmindex
from fmindex.ingest.encoders import document
from fmindex.ingest.tables.table import Table


def save_pdf(path, *lines):
    content = "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
    font = "<</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>"
    objects = [
        "<</Type /Catalog /Pages 2 0 R>>",
        "<</Type /Pages /Kids [3 0 R] /Count 1>>",
        f"<</Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R /Resources {font}>>",
        f"<</Length {len(content)}>> stream\n{content}\nendstream",
    ]
    body = "".join(f"{number} 0 obj {it} endobj\n" for number, it in enumerate(objects, 1))
    path.write_text(f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>\n%%EOF")
    return path


def texts_on(topic, count, seed=0):
    """Each has twelve of its topic's twenty words, and one word of its own."""
    random = np.random.default_rng(seed)
    return [
        " ".join(f"{topic}{word}" for word in random.permutation(20)[:12]) + f" own{topic}{seed}x{number}"
        for number in range(count)
    ]


def recipe_of(db):
    with db.engine.connect() as connection:
        return Table.find(connection, None, "ix").recipe


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("पानी में हिन्दी", "पानी में हिन्दी"),
        ("தமிழ் বাংলা", "தமிழ் বাংলা"),
        (unicodedata.normalize("NFD", "Café Việt"), "café việt"),
        ("İstanbul Straße ﬁsh", "istanbul strasse fish"),
        ("hy\u00adphen snake_case a 7 x\u200by", "hyphen snake case"),
        ("كِتَاب שָׁלוֹם", "كتاب שלום"),
        ("𑄌𑄋𑄴𑄟𑄳𑄦", "𑄌𑄋𑄴𑄟𑄳𑄦"),
        ("물 한국어", "물 한국어"),
        ("用Python数据库。", "用 python 数 据 库 数据 据库"),
    ],
)
def test_words_are_whole_in_any_script(text, words):
    assert set(document.words_of(text)) == set(words.split())


def test_a_pdf_gives_its_words_or_says_why_not(tmp_path, monkeypatch):
    path = save_pdf(tmp_path / "a.PDF", "Blood sugar in preg-", "nancy", "rises")
    assert set(document.read(path)) == {"blood", "sugar", "in", "pregnancy", "rises"}
    with pytest.raises(fmindex.InputError, match="OCR"):
        document.read(save_pdf(path))
    path.write_text("no PDF")
    with pytest.raises(fmindex.InputError, match="no PDF"):
        document.read(path)
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(fmindex.MissingExtraError, match=r"fastmap-index\[document\]"):
        document.read(path)


def test_a_docx_gives_all_that_a_reader_sees(tmp_path):
    body = (
        "<p><r><t>Su</t></r><r><t>gar</t><tab/><t>tab</t></r></p><tbl><tr><tc><p><r><t>cell</t></r></p></tc></tr>"
        "</tbl><p><ins><r><t>inserted</t></r></ins><del><r><delText>deleted</delText></r></del></p>"
    )
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as archive:
        for part, markup in (("document", body), ("footnotes", "<p><r><t>note</t></r></p>")):
            space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
            archive.writestr(f"word/{part}.xml", f'<{part} xmlns="{space}">{markup}</{part}>')
    assert set(document.read(tmp_path / "a.docx")) == {"sugar", "tab", "cell", "inserted", "note"}
    (tmp_path / "a.docx").write_text("no DOCX")
    with pytest.raises(fmindex.InputError, match="no DOCX"):
        document.read(tmp_path / "a.docx")


@pytest.mark.parametrize(
    ("head", "encoding"), [("", "utf-8"), ("", "utf-16"), ('<meta charset="ISO-8859-1">', "cp1252")]
)
def test_a_page_gives_its_text_in_the_encoding_that_it_states(tmp_path, head, encoding):
    page = "<style>p { no }</style><script>var no</script><p><b>S</b>œur<li>caf&eacute;<br>end<!-- no -->"
    (tmp_path / "a.html").write_text(head + page, encoding)
    assert set(document.read(tmp_path / "a.html")) == {"sœur", "café", "end"}


@pytest.mark.parametrize(("text", "encoding"), [("café", "cp1252"), ("café", "utf-16"), ("tea", "utf-16-le")])
def test_another_encoding_must_be_named(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_text(text, encoding)
    with pytest.raises(fmindex.InputError, match="--encoding"):
        document.read(tmp_path / "a.txt")
    assert set(document.read(tmp_path / "a.txt", encoding)) == {text}


@pytest.mark.parametrize(
    "texts",
    [
        ["zebra", "quasar", "fire"],
        [f"invoice for services number{number}" for number in range(30)],
        [*texts_on("lung", 60), *texts_on("data", 60), "bonjour tristesse"],
    ],
    ids=["unrelated", "alike", "topics"],
)
def test_a_word_that_only_one_document_has_finds_that_document(db, texts):
    index = fmindex.add(db.engine, "ix", texts, kind="document")
    fmindex.add(db.engine, "ix", [later := texts[0] + " latecomer"])
    for key, text in [*list(enumerate(texts))[1::3], (len(texts), later)]:
        assert index.nearest(db.engine, text.split()[-1], 1)[0].key == key
        assert index.nearest(db.engine, text, 1) == [(key, pytest.approx(0, abs=1e-15))]


def test_the_concepts_are_found_anew_only_when_they_are_outgrown(db):
    fmindex.add(db.engine, "ix", texts_on("lung", 5), kind="document")
    first = recipe_of(db).vocabulary
    index = fmindex.add(db.engine, "ix", texts_on("data", 100))
    second = recipe_of(db).vocabulary
    assert {key for key, _ in index.nearest(db.engine, texts_on("data", 1, 5)[0], 100)} == set(range(5, 105))
    assert db.status().unusable == 0

    with pytest.warns(UserWarning, match="2 rows can never match"):
        fmindex.add(db.engine, "ix", [*texts_on("data", 3, seed=1), "the\0", ""])
    assert first != second == recipe_of(db).vocabulary

    db.sql("DELETE FROM ix WHERE id > 107")
    fmindex.add(db.engine, "ix", texts_on("goal", 4))
    assert recipe_of(db).vocabulary != second
    assert {key for key, _ in index.nearest(db.engine, texts_on("goal", 1, 5)[0], 4)} == set(range(108, 112))
    fmindex.add(db.engine, "ix", ["goal1"], concepts=3)
    assert db.sql("SELECT DISTINCT cardinality(value) FROM ix") == [(3,)]


def test_a_refit_needs_no_file_and_a_changed_file_loses_its_old_words(db, tmp_path):
    def save(folder, texts):
        (tmp_path / folder).mkdir(exist_ok=True)
        for number, text in enumerate(texts):
            (tmp_path / folder / f"{number}.txt").write_text(text)
        return tmp_path / folder

    fmindex.add(db.engine, "ix", save("first", texts_on("lung", 5)), kind="document")
    (tmp_path / "first").rename(tmp_path / "moved")
    index = fmindex.add(db.engine, "ix", save("second", texts := texts_on("data", 20)))
    assert index.nearest(db.engine, "ownlung0x3", 1)[0].key == str(tmp_path / "first/3.txt")
    fmindex.add(db.engine, "ix", save("second", [texts[0].replace("owndata0x0", "mended")]))
    assert index.nearest(db.engine, "mended", 1)[0].key == str(tmp_path / "second/0.txt")
    with pytest.raises(fmindex.InputError, match="No word of the query is known"):
        index.nearest(db.engine, "owndata0x0", 1)


def as_release_one(db, content):
    """Give the tables the columns and the recipe that release 0.1.0 gave them."""
    db.sql(f"ALTER TABLE ix DROP {content}")
    db.sql("DELETE FROM ix_terms WHERE concepts IS NULL")
    db.sql("ALTER TABLE ix_terms DROP document, ADD PRIMARY KEY (term)")
    db.sql("COMMENT ON TABLE ix_terms IS NULL")
    with db.engine.begin() as connection:
        table = Table.find(connection, None, "ix")
        table.record(connection, replace(table.recipe, version=1, vocabulary=None))
    return fmindex.Index.open(db.engine, "ix")


def test_older_files_stay_searchable_and_are_renewed_even_if_one_is_gone(db, tmp_path):
    for number, text in enumerate(texts_on("lung", 6) + texts_on("data", 6)):
        (tmp_path / f"{number}.txt").write_text(text)
    fmindex.add(db.engine, "ix", tmp_path, kind="document")
    index, lungs = as_release_one(db, "words"), {str(tmp_path / f"{number}.txt") for number in range(6)}
    assert {key for key, _ in index.nearest(db.engine, "lung1 lung2", 6)} == lungs
    (tmp_path / "0.txt").unlink()
    index = fmindex.add(db.engine, "ix", tmp_path)
    assert {key for key, _ in index.nearest(db.engine, "lung1 lung2", 6)} == lungs
    assert index.nearest(db.engine, "owndata0x2", 1)[0].key == str(tmp_path / "8.txt")
    assert "lung" in json.dumps(db.sql("SELECT words FROM ix"))


def test_older_texts_are_refitted_only_among_more_that_keep_their_text(db, caplog):
    fmindex.add(db.engine, "ix", texts_on("lung", 10), kind="document")
    as_release_one(db, "text")
    index = fmindex.add(db.engine, "ix", texts_on("data", 4))
    assert "add all under a new name" in caplog.text
    assert index.nearest(db.engine, "owndata0x1", 1)[0].key == 11
    index = fmindex.add(db.engine, "ix", texts_on("data", 20, seed=1) + texts_on("lung", 5, seed=1))
    assert {key for key, _ in index.nearest(db.engine, "lung1 lung2", 15)} == {*range(10), *range(34, 39)}
