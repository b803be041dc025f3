"""Bit columns lose no string, rule out most, and keep nothing of a deleted one."""

import numpy as np
import pytest
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from fmindex.store.indexing.columns import LONGEST
from tests.database import assert_as_brute_force

LISTED = """SELECT l.serves, ARRAY(SELECT i.k1 FROM fmindex.ix$image i WHERE i.id = ANY (l.ids))
    FROM fmindex.ix$listed(%s, %s, %s, 999999) l"""
BITS_SET = "SELECT member, sum(bit_count(bits)) FROM fmindex.ix$piece WHERE member >= 0 GROUP BY 1 ORDER BY 1"
LATIN = "abcdefghijklmnopqrstuvwxyz"
HAN = "".join(map(chr, range(0x4E00, 0x5A00)))


def strings(count, alphabet=LATIN, lengths=range(5, 13), seed=0):
    """Families of ten, each a few edits from one string."""
    random = np.random.default_rng(seed)
    found = []
    while len(found) < count:
        stem = [alphabet[n] for n in random.integers(len(alphabet), size=random.choice(lengths))]
        for edits in random.random((10, 3, 4)):
            letters = stem.copy()
            for place, letter, takes, gives in edits:
                at = int(place * (len(letters) + 1))
                letters[at : at + round(takes)] = [alphabet[int(letter * len(alphabet))]] * round(gives)
            found.append("".join(letters))
    return found


def distances(query, rows):
    found = process.cdist([query], list(rows.values()), scorer=Levenshtein.distance)[0]
    return dict(zip(rows, found.tolist(), strict=True))


def assert_none_lost(db, query, rows, radii=(3, 4, 6)):
    truth = distances(query, rows)
    for radius in radii:
        ((serves, keys),) = db.sql(LISTED, query, radius, None)
        assert serves == (len(query) + int(radius) <= LONGEST)
        assert not serves or set(keys) >= {key for key, d in truth.items() if d <= radius}


@pytest.mark.parametrize("alphabet", ["a", "ab", LATIN, "aá\u0161😀'\\ \x80", HAN], ids=len)
def test_columns_lose_no_string_of_any_length_or_script(db, alphabet):
    words = ["", *strings(700, alphabet, range(12)), *strings(300, alphabet, range(LONGEST - 9, LONGEST + 4))]
    db.items(words, "text")
    index, rows = db.index("levenshtein"), dict(enumerate(words))
    for query in words[::40]:
        assert_none_lost(db, query, rows, radii=(3, 3.5, 4, 5, 9, 40))
        truth = distances(query, rows)
        assert_as_brute_force(index.nearest(db.engine, query, 3), truth, k=3)
        assert_as_brute_force(index.within(db.engine, query, 3), truth, radius=3)
    assert index.verify(db.engine).problems == []


def test_many_blocks_and_segments_give_few_candidates_and_near_seeds(db):
    rows = dict(enumerate(strings(34_000)))
    db.items(rows.values(), "text")
    index = db.index("levenshtein")
    for seed, count in enumerate((300, 10, 10), 1):
        added = dict(enumerate(strings(count, seed=seed), max(rows) + 1))
        db.insert(added.items())
        db.sql("DELETE FROM item WHERE id %% 500 = %s", seed)
        rows = {key: word for key, word in (rows | added).items() if key % 500 != seed}
        assert index.reindex(db.engine).refitted_because is None
    assert db.scalar("SELECT count(DISTINCT first_id) FROM fmindex.ix$piece") == 4
    for query in [word for word in rows.values() if len(word) > 8][::-1500]:
        assert_none_lost(db, query, rows)
        truth = distances(query, rows)
        assert len(db.sql(LISTED, query, 3, None)[0][1]) < len(rows) / 100
        ((_, seeds),) = db.sql(LISTED, query, None, 40)
        assert len(set(seeds)) == 40
        assert sorted(truth[key] for key in seeds)[:3] == sorted(truth.values())[:3]
        explanation = index.explain(db.engine, query, k=5)
        assert explanation.scanned_because is None
        assert_as_brute_force(explanation.matches, truth, k=5)


def test_citext_is_listed_without_its_case(db):
    words = strings(300, "abcDEFgH")
    db.sql("CREATE EXTENSION citext")
    db.items(words, "citext")
    index = db.index("levenshtein")
    for query in words[::30]:
        truth = distances(query.lower(), {key: word.lower() for key, word in enumerate(words)})
        assert_as_brute_force(index.within(db.engine, query.upper(), 3), truth, radius=3)
    assert index.verify(db.engine).problems == []


def test_a_key_that_repeats_is_found_by_each_of_its_values(db):
    words = strings(600, lengths=range(2, 20))
    db.sql("CREATE TABLE item (id int, v text)")
    db.insert([(7, None), (8, "x" * 1000), *((number % 200, word) for number, word in enumerate(words))])
    index = db.index("levenshtein", key="id")
    for query in words[::25]:
        expected = [(n % 200, d) for n, d in distances(query, dict(enumerate(words))).items() if d <= 3]
        assert sorted(index.within(db.engine, query, 3)) == sorted(expected)
    assert index.verify(db.engine).problems == []


@pytest.mark.parametrize("longest", [12, LONGEST + 9])
def test_pairs_are_exact_with_and_without_strings_too_long_for_columns(db, longest):
    words = [*strings(200), *strings(30, lengths=[longest])]
    db.items(words, "text")
    db.index("levenshtein")
    apart = process.cdist(words, words, scorer=Levenshtein.distance)
    expected = [(a, b, apart[a, b]) for a, b in np.argwhere(apart <= 3).tolist() if a < b]
    assert sorted(db.sql("SELECT * FROM fmindex.ix_pairs(3)")) == expected


def test_a_deleted_row_leaves_no_bit_and_no_column(db):
    db.items([*strings(600), "ZZZ, a rare string", "Ω" * 500], "text")
    index = db.index("levenshtein")
    db.sql("DELETE FROM item WHERE id >= 590 OR id < 5")
    assert index.reindex(db.engine).refitted_because is None
    db.insert([(700, "takes a freed id")])
    assert index.reindex(db.engine).refitted_because is None
    db.sql("DELETE FROM item WHERE id IN (5, 700)")
    assert index.reindex(db.engine).refitted_because is None
    assert index.verify(db.engine).problems == []
    left = db.sql(BITS_SET)
    index.reindex(db.engine, full=True)
    assert left == db.sql(BITS_SET)


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM fmindex.ix$piece WHERE member = 8",
        "UPDATE fmindex.ix$piece SET bits = bits >> 1 WHERE member > 1024",
        "UPDATE fmindex.ix$piece SET first_id = first_id + 99 WHERE member BETWEEN 128 AND 300",
    ],
)
def test_a_damaged_column_is_noticed(db, damage):
    db.items(strings(300), "text")
    index = db.index("levenshtein")
    db.sql(damage)
    assert "are not listed" in index.verify(db.engine).problems[0]
    index.reindex(db.engine, full=True)
    assert index.verify(db.engine).problems == []
