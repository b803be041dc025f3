"""Files of rows, as people save them."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fmindex
from fmindex.ingest.readers import matrices
from fmindex.ingest.recipe import Recipe

CLEAN = 'name,x,y\nAnn,1.5,-2\n"Bob, Jr.",1200.25,3\nCé,0.5,4\n'
ROWS = [("Ann", [1.5, -2]), ("Bob, Jr.", [1200.25, 3]), ("Cé", [0.5, 4])]


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", kind="rows", **options):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        batches = [batch for _, batch in Recipe(kind, **options).read(tmp_path / name)]
        return [
            (label, value.tolist() if isinstance(value, np.ndarray) else str(value))
            for batch in batches
            for label, value in zip(batch.labels, batch.values, strict=True)
        ]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\nNAME;X;Y\nAnn;1,5;-2\nBob, Jr.;1.200,25;3\nCé;0,5;4\n",
        "name\tx\ty\nAnn\t1.5\t\N{MINUS SIGN}2\nBob, Jr.\t1,200.25\t3\nCé\t.5\t4e0",
        "Survey of 2024,,\n\n" + CLEAN.replace("\nCé", "\n,,\n\nCé") + "Total,1202.25,5\n",
        CLEAN.replace(",", ", ").replace("Bob,  ", "Bob, "),
        CLEAN.partition("\n")[2],
        CLEAN.replace("x,y", "2020,2021"),
    ],
    ids=["clean", "windows", "european", "tabs", "title and total", "spaces", "no header", "years"],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == ROWS


def test_other_formats_read_the_same(read, tmp_path):
    names, vectors = map(list, zip(*ROWS, strict=True))
    assert read(gzip.compress(CLEAN.encode()), "a.CSV.gz") == ROWS
    assert read("".join(f'{{"name": "{name}", "v": {v}}}\n\n' for name, v in ROWS), "a.jsonl") == ROWS
    assert read("name,v\n" + "".join(f'"{name}","{v}"\n' for name, v in ROWS)) == ROWS
    for columns in ({"v": vectors}, dict(zip("xy", np.transpose(vectors), strict=True))):
        pq.write_table(pa.table({"name": names} | columns), tmp_path / "a.parquet")
        assert read(None, "a.parquet") == ROWS
    np.savez(tmp_path / "a.npz", name=names, v=vectors)
    assert read(None, "a.npz") == ROWS
    np.save(tmp_path / "a.npy", np.reshape(vectors, (3, 2, 1)))
    np.savetxt(tmp_path / "a.txt", vectors, header="x y")
    assert read(None, "a.npy") == read(None, "a.txt") == [(None, vector) for vector in vectors]


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        (",0,1\n0,1.5,2\n1,3,4\n", {}, [("0", [1.5, 2]), ("1", [3, 4])]),
        ("a,remark,b\n1,,2\n", {}, [(None, [1, 2])]),
        ("ID,a,b\n7,1,2\n", {}, [("7", [1, 2])]),
        ("1,2,3\n2,5,6\n", {"label": ("1",)}, [("1", [2, 3]), ("2", [5, 6])]),
        ("a,b,c,d\n1,2,3,4\n", {"columns": ("D", "1-2")}, [(None, [4, 1, 2])]),
        ("town,Longitude,size,Lat\nOslo,10.75,7,59.9\n", {}, [("Oslo", [59.9, 10.75])]),
        ("id,name\n1,Ann\n2,NA\n", {}, [("1", "Ann"), ("2", "NA")]),
        ("My words\n\nword\nkitten\n", {}, [(None, "kitten")]),
        ("zip,place\n01234,x\n", {"form": "text", "columns": ("zip",)}, [("x", "01234")]),
        (
            "file,hash\na,f0\nb,0x0F\n",
            {"form": "bits", "columns": ("hash",)},
            [("a", "11110000"), ("b", "00001111")],
        ),
        ("a,b\n1,234\n", {"decimal": "."}, [(None, [1, 234])]),
        ("a;b\n1,234;5\n", {"decimal": ","}, [(None, [1.234, 5])]),
    ],
)
def test_values_and_labels_are_told_apart(read, content, options, rows):
    assert read(content, **options) == rows


def test_each_line_of_a_text_file_is_a_string(read):
    assert read("Smith, John\n\nname\n", "a.txt") == [(None, "Smith, John"), (None, "name")]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN.replace("0.5", "about 1"), "a.csv", "Line 4 has 'about 1' in the column 'x'"),
        (CLEAN + "Dora,1,2,3\n", "a.csv", "Line 5 has more cells"),
        ("a;b\n1,234;5\n", "a.csv", "1,234 may hold a decimal mark or a thousands mark"),
        ("value\n1,5\n2,25\n", "a.csv", "1,5 may be one number or two"),
        ("first,last\nAnn,Lee\nname,x\n", "a.csv", "Several columns could hold the text"),
        (CLEAN.encode("cp1252"), "a.csv", "not in UTF-8"),
        ("name,x\n", "a.csv", "no rows"),
        ('{"v": [1]}\n{"v": [1\n', "a.jsonl", "Line 2 is no JSON"),
        ("PK", "a.xlsx", "save it as CSV"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, content, name, message):
    with pytest.raises(fmindex.InputError, match=message):
        read(content, name)


def test_series_are_rows_or_one_column_or_windows(read):
    assert read("a,1,2,3\nb,4,5,\nc,6\n", kind="series") == [("a", [1, 2, 3]), ("b", [4, 5]), ("c", [6])]
    long = "time,volts\n0,1\n10,3\n20,3\n30,9\n40,5\n"
    assert read(long, kind="series") == [(None, [1, 3, 3, 9, 5])]
    assert read(long, kind="series", window=3, step=2) == [("0", [1, 3, 3]), ("20", [3, 9, 5])]
    assert read(long, kind="series", window=2, step=3, normalise=True) == [("0", [-1, 1]), ("30", [1, -1])]
    with pytest.raises(fmindex.InputError, match="5 numbers, fewer than the window"):
        read(long, kind="series", window=6)


def test_spaces_around_a_label_do_not_count(tmp_path):
    (tmp_path / "people.csv").write_text("name,height\nAnn ,1.5\n Bob,1.75\n")
    assert matrices.table(tmp_path / "people.csv", matrices.Reading(), None).rows == ["Ann", "Bob"]
