"""Files of rows, as people save them."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fmindex
from fmindex.ingest.batches import of_file
from fmindex.ingest.readers import delimited, matrices
from fmindex.ingest.readers.sheet import Reading
from fmindex.ingest.recipe import Recipe

CLEAN = 'name,x,y\nAnn,1.5,-2\n"Bob, Jr.",1200.25,3\nCé,0.5,4\n'
ROWS = [("Ann", [1.5, -2]), ("Bob, Jr.", [1200.25, 3]), ("Cé", [0.5, 4])]


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", kind="rows", **options):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        batches = [batch for _, batch in of_file(Recipe(kind, **options), tmp_path / name)]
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
    assert matrices.table(tmp_path / "people.csv", Reading(), None).rows == ["Ann", "Bob"]


def titles(separator, **changed):
    cells = {number: f"Title {number}" for number in range(300)}
    cells |= {int(name[1:]): cell for name, cell in changed.items()}
    return f"id{separator}title\n" + "".join(f"{number}{separator}{cell}\n" for number, cell in cells.items())


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("later", ["Title", 'A 12" record', 'A record of 12"'])
@pytest.mark.parametrize("row", [3, 150])
def test_a_stray_quote_swallows_no_rows(read, separator, later, row):
    content = titles(separator, **{f"n{row}": '"Open', "n200": later})
    with pytest.raises(fmindex.InputError, match=rf"[Ll]ine {row + 2}\b.*--no-quotes"):
        read(content)
    rows = read(content, quotes=False)
    assert (len(rows), rows[row], rows[200]) == (300, (str(row), '"Open'), ("200", later))


def test_a_quoted_cell_may_hold_lines(read):
    assert read(titles(",", n1='"One, two\nthree, four"'))[1] == ("1", "One, two\nthree, four")
    assert read('id,title\n1,"a\n2,b"\n3,c\n', quotes=True) == [("1", "a\n2,b"), ("3", "c")]


def test_word_vectors_are_cells_between_spaces_and_a_quote_is_a_word(read):
    rows = read('the 0.5 1.5\n" 2.5 3.5\n, 4.5 5.5\n"New York" 6.5 7.5\n', "a.txt")
    assert rows == [("the", [0.5, 1.5]), ('"', [2.5, 3.5]), (",", [4.5, 5.5]), ("New York", [6.5, 7.5])]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_an_encoding_is_asked_for_and_then_used(read, encoding):
    with pytest.raises(fmindex.InputError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert read(None, encoding=encoding) == ROWS


def test_excels_unicode_text_is_a_table(read):
    assert read("name\tage\r\nCé\t7\r\n".encode("utf-16"), "a.txt", encoding="utf-16") == [("Cé", [7])]


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("id,name,Remarks\n1,Acme,checked\n", {}, [("1", "Acme")]),
        ("CustomerID,zip_code,a,b\n7,90210,1,2\n", {}, [("7, 90210", [1, 2])]),
        ("name,refractive_index,reaction_time\nA,1.5,2\n", {}, [("A", [1.5, 2])]),
        ("name,longitude_deg,latitude_deg\nOslo,10.75,59.9\n", {}, [("Oslo", [59.9, 10.75])]),
        ("lon,lat\n10.75,59.9\n", {"form": "place", "columns": ("lon", "lat")}, [(None, [59.9, 10.75])]),
        ('name,price,rise\nA,"$1,250.75",5%\nB,(€2.5),3-\n', {}, [("A", [1250.75, 5]), ("B", [-2.5, -3])]),
        ("phone,1,2\nlaptop,3,4\n", {}, [("phone", [1, 2]), ("laptop", [3, 4])]),
        ("Who,Sizes,\nname,x,y\nA,1,２\nB,3,4\n", {}, [("A", [1, 2]), ("B", [3, 4])]),
        ("id,name\n1,A\nid,name\n2,B\n3,C\n", {}, [("1", "A"), ("2", "B"), ("3", "C")]),
        ("country,1990,2020,2021\nPeru,5,9,7\n", {}, [("Peru", [5, 9, 7])]),
        ("country,2020,2021\nPeru,5,9\n", {}, [("Peru", [5, 9])]),
        ("name,tags,x\nA,a|b|c,1\nB,b|c|d,2\n", {}, [("A, a|b|c", [1]), ("B, b|c|d", [2])]),
        ("name\tx\ty\nRoute 66\t1\t2\n", {}, [("Route 66", [1, 2])]),
        ("name\nJose\u0301 \n\xa0A\xa0B\u200b\n", {}, [(None, "José"), (None, "A B")]),
        ("h,x\nff00,a\nf00,b\n00ff,c\n", {"form": "bits", "columns": ("h",), "label": ("x",)}, None),
    ],
)
def test_columns_go_by_the_words_of_their_names(read, content, options, rows):
    hashes = [("a", "1111111100000000"), ("b", "0000111100000000"), ("c", "0000000011111111")]
    assert read(content, **options) == (rows or hashes)


def lines(header, line):
    return header + "".join(line.format(n=n, n2=n * n, kind=n % 2 + 1) + "\n" for n in range(6))


@pytest.mark.parametrize(
    ("content", "question", "answer", "second_row"),
    [
        (lines("", "{kind},{n2}.5,0.25"), "--label 1", {"label": ("1",)}, ("2", [1.5, 0.25])),
        (lines("", "{n2}.5,0.25,{kind}"), "--label 3", {"columns": ("1-",)}, (None, [1.5, 0.25, 2])),
        (lines("customer,a\n", "{n},{n2}"), "--label customer", {"label": ("customer",)}, ("1", [1])),
        (lines("area,a\n", "0123{kind},{n2}"), "--label area", {"label": ("area",)}, ("01232", [1])),
        (lines("a,movieid\n", "{n2},31{kind}"), "--label movieid", {"label": ("movieid",)}, ("312", [1])),
        (lines("a,price\n", "{n2},Rs. {n}"), "--label price", {"label": ("price",)}, ("Rs. 1", [1])),
        (lines("a,mass\n", "{n2},{n} kg"), "--label mass", {"label": ("mass",)}, ("1 kg", [1])),
        (lines("name,city\n", "A{n},B{n}"), "--columns", {"columns": ("city",)}, ("A1", "B1")),
        (lines("", "Ann {n}.5"), "--separator 'space'", {"separator": "space"}, ("Ann", [1.5])),
        (lines("0,1,2\n", "{n2},9,{kind}"), "--header", {"header": True}, (None, [1, 9, 2])),
    ],
)
def test_where_two_readings_are_plausible_an_option_settles_it(read, content, question, answer, second_row):
    with pytest.raises(fmindex.InputError, match=question):
        read(content)
    assert read(content, **answer)[1] == second_row


def test_places_with_no_telling_names_are_asked_for(read):
    with pytest.raises(fmindex.InputError, match="latitude first"):
        read("x,y\n10.75,59.9\n", form="place")


def test_later_rows_cannot_be_misread_for_what_the_first_ones_showed(read, monkeypatch):
    monkeypatch.setattr(delimited, "CELLS_AT_ONCE", 100)
    start = "x;y\n" + "1;2\n" * 200
    assert read(start + "1,5;1,234\n")[-1] == (None, [1.5, 1.234])
    with pytest.raises(fmindex.InputError, match="--decimal"):
        read(start + "1,234;5\n")
    with pytest.raises(fmindex.InputError, match="'z' is empty at first"):
        read(start.replace("y", "y;z") + "1;2;3\n")


def test_no_unused_column_of_parquet_stands_in_the_way(read, tmp_path):
    moments = pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns"))
    columns = {
        "name": pa.array(["a", "b"]).dictionary_encode(),
        "seen": moments,
        "log": pa.StructArray.from_arrays([moments], ["at"]),
        "visits": pa.ListArray.from_arrays([0, 1, 2], moments),
        "photo": [b"\0\xff", b""],
        "v": [[1.0, 2], [3, 4]],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert read(None, "a.parquet") == [("a, 2023-11-14 22:13:20.123456789", [1, 2]), ("b", [3, 4])]


def test_numbers_that_json_holds_as_text_do_not_become_labels(read):
    with pytest.raises(fmindex.InputError, match="holds text like"):
        read('{"x": 1, "y": "2.5"}\n{"x": 3, "y": "4.5"}\n', "a.jsonl")
    assert read(None, "a.jsonl", columns=("x", "y")) == [(None, [1, 2.5]), (None, [3, 4.5])]


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("header", ["", "day;clock;place;heat\n", "day;clock;place;heat, C\n"])
def test_a_decimal_comma_is_no_separator_among_columns_of_text(read, separator, header):
    content = lines(header, "0{kind}.01.2024;0{n}:00;Ulm;2{n},5").replace(";", separator)
    assert read(content)[1] == ("02.01.2024, 01:00, Ulm", [21.5])


def test_a_comma_in_every_name_is_no_separator(read):
    assert read(lines("who;town;job;a\n", "Lee, Ann;Ulm;cook;{n2},5"))[1] == ("Lee, Ann, Ulm, cook", [1.5])


@pytest.mark.parametrize("content", ["7,5\n3,05\n9,25\n", "heat\n7\n3,05\n9,25\n1,5\n"])
def test_one_column_with_decimal_commas_is_not_taken_for_two(read, content):
    with pytest.raises(fmindex.InputError, match="--decimal ,"):
        read(content)
    assert read(content, decimal=",")[1] == (None, [3.05])


@pytest.mark.parametrize(
    "content",
    [
        '"x" "y"\n"Ann" 1.5 -2\n"Bob, Jr." 1200.25 3\n"Cé" 0.5 4\n',
        "x\ty\nAnn\t1.5\t-2\nBob, Jr.\t1200.25\t3\nCé\t0.5\t4\n",
        CLEAN.replace("y\n", "y\n,kg,m/s2\n"),
        CLEAN + "Gesamtergebnis,1202.25,5\n",
        CLEAN.replace("1200.25", "1 200.25 ₽"),
    ],
    ids=["R", "R with tabs", "units", "German total", "roubles"],
)
def test_other_programs_headers_and_totals_are_known(read, content):
    assert read(content) == ROWS


def test_indian_groups_are_numbers_and_excels_errors_are_gaps(read):
    rows = read('name,a,b\nA,"₹1,23,456.50",1\nB,2,#DIV/0!\n')
    np.testing.assert_array_equal([value for _, value in rows], [[123456.5, 1], [2, np.nan]])


@pytest.mark.parametrize("cells", ["<1,<2", "unknown,unknown"])
def test_a_first_row_with_no_numbers_is_not_taken_for_units(read, cells):
    with pytest.raises(fmindex.InputError, match="Line 2 has"):
        read(lines(f"name,a,b\nA,{cells}\n", "B,{n2},{kind}"))


def test_large_amounts_with_a_currencys_name_do_not_become_labels(read):
    with pytest.raises(fmindex.InputError, match="--label price"):
        read(lines("a;price\n", "{n2};1 20{n},50 zł"))
