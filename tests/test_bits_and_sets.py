"""Hashes and sets in the forms that people have them."""

import imagehash
import numpy as np
import psycopg
import pytest
from rapidfuzz.distance import Levenshtein

import fmindex

TOP = 0x8000_0000_0000_00FF
PACKED = TOP.to_bytes(8)
FLAGS = np.unpackbits(np.frombuffer(PACKED, np.uint8))


@pytest.mark.parametrize(
    ("kind", "stored"),
    [
        ("bigint", str(TOP - 2**64)),
        ("bit(64)", f"{TOP:b}"),
        ("bytea", f"\\x{TOP:x}"),
        ("char(18)", f"{TOP:X}"),
    ],
)
def test_a_hash_with_its_top_bit_set_is_found_in_any_form(db, kind, stored):
    db.items([stored], kind)
    index = db.index("hamming")
    as_object = imagehash.ImageHash(FLAGS.reshape(8, 8) > 0)
    for query in (
        TOP,
        TOP - 2**64,
        np.uint64(TOP),
        PACKED,
        FLAGS,
        FLAGS.tolist(),
        as_object,
        hex(TOP),
        stored,
    ):
        assert index.within(db.engine, query, 0) == [(0, 0)]
    for query, message in (
        (b"\1", "has 8 bits, but the rows"),
        (2**64, "Cannot read"),
        ([2], "Cannot read"),
        ("xyz", "Cannot read the query"),
    ):
        with pytest.raises(fmindex.InputError, match=message):
            index.within(db.engine, query, 0)


def test_text_that_is_not_hex_or_has_another_length_never_matches(db):
    db.items(["ff00", "0xFF01", "0f00", "ff", "nope", "", None], "text")
    index = db.index("hamming", fit=False)
    for _ in range(2):
        assert index.nearest(db.engine, "ff00", 9) == [(0, 0), (1, 1), (2, 4)]
        assert list(index.pairs(db.engine, 1)) == db.sql("SELECT * FROM fmindex.ix_pairs(1)") == [(0, 1, 1)]
        index.reindex(db.engine)
    assert db.status().unusable == 4
    assert db.sql("SELECT * FROM fmindex.ix_nearest(NULL, 1)") == []
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="not hexadecimal"):
        db.sql("SELECT * FROM fmindex.ix_nearest('nope', 1)")


def test_an_array_is_a_set_whatever_its_order_and_repeats(db):
    db.items(["{1,2,3}", "{3,3,1}", "{}", "{9}", "{1,NULL}", "{{1},{2}}"], "int[]")
    index = db.index("jaccard")
    assert db.status().unusable == 2
    for _ in range(2):
        for query in ({1, 3}, [3, 1, 1], "{1, 3}", ["01", "3"]):
            assert index.nearest(db.engine, query, 9) == [(1, 0), (0, 1 / 3), (2, 1), (3, 1)]
        assert index.within(db.engine, set(), 0.5) == [(2, 0)]
        assert index.load(db.engine)
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="holds NULL"):
        db.sql("SELECT * FROM fmindex.ix_nearest('{1,NULL}', 1)")


@pytest.mark.parametrize(("kind", "length"), [("bigint", 64), ("bit(100)", 100)])
def test_pieces_lose_no_hash_at_any_radius(db, kind, length):
    random = np.random.default_rng(0)
    flags = random.random((9000, length)) < 0.5
    flags[:200] = flags[0] ^ (random.random((200, length)) < random.random((200, 1)) / 4)
    db.items([], f"bit({length})")
    db.insert(enumerate("".join(map(str, row)) for row in flags.astype(int)))
    db.sql(f"ALTER TABLE item ALTER v TYPE {kind} USING v::{kind}")
    index, distances = db.index("hamming"), (flags ^ flags[0]).sum(axis=1)
    for radius in range(4 * length // 16 + 6):
        expected = np.flatnonzero(distances <= radius).tolist()
        assert sorted(match.key for match in index.within(db.engine, flags[0], radius)) == expected
        listed = "SELECT i.k1 FROM fmindex.ix$listed(%s::varbit, %s, NULL, 999999) l"
        listed += ", fmindex.ix$image i WHERE i.id = ANY (l.ids)"
        if radius < length // 4:
            assert {key for (key,) in db.sql(listed, "".join(map(str, flags[0].astype(int))), radius)} >= set(
                expected
            )


def test_pieces_lose_no_string_within_two_edits(db):
    words = [f"{number:b}"[1:] for number in range(1, 512)]
    db.items([*words, *(f"filler {number}" for number in range(3000))], "text")
    index = db.index("levenshtein")
    for query in words[::9]:
        for radius in (0, 1, 2):
            explanation = index.explain(db.engine, query, radius=radius)
            expected = {key for key, word in enumerate(words) if Levenshtein.distance(query, word) <= radius}
            assert ({match.key for match in explanation.matches}, explanation.scanned_because) == (
                expected,
                None,
            )


def test_the_pieces_of_deleted_rows_go_and_missing_ones_are_noticed(db):
    db.items([f"{{{n},{n + 1},5000}}" for n in range(600)], "int[]")
    index = db.index("jaccard")
    db.sql("DELETE FROM item WHERE id < 20")
    assert index.reindex(db.engine).refitted_because is None
    assert db.sql(
        "SELECT count(DISTINCT piece), sum(entries), sum(cardinality(ids)) FROM fmindex.ix$piece"
    ) == [(582, 1740, 1740)]
    assert index.verify(db.engine).problems == []
    db.sql("DELETE FROM fmindex.ix$piece WHERE entries = 1")
    assert "2 rows are not listed" in index.verify(db.engine).problems[0]
