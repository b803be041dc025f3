"""The user's own distance, as a SQL function."""

import pytest

import fmindex
from fmindex.metrics import SQLFunction

GAP = "CREATE OR REPLACE FUNCTION {}(a int, b int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT {}'"


@pytest.fixture
def index(db):
    db.items(range(500), "int")
    db.sql(GAP.format("helper", "abs(a - b)"))
    db.sql(GAP.format("gap", "helper(a, b)"))
    return db.index(SQLFunction("gap", geometry="metric"))


def within(db, query, radius):
    return [key for key, _ in db.sql("SELECT * FROM fmindex.ix_within(%s, %s)", query, radius)]


def test_it_needs_no_python_and_filters(db, index):
    assert within(db, 7, 1) == [7, 6, 8]
    explanation = fmindex.Index.open(db.engine, "ix").explain(db.engine, 7, k=3)
    assert (explanation.matches, explanation.stages["images"]) == ([(7, 0), (6, 1), (8, 1)], 3)
    assert index.verify(db.engine).problems == []


@pytest.mark.parametrize(
    ("function", "body"),
    [
        ("gap", "CASE WHEN a + b = 307 AND least(a, b) = 7 THEN 0 ELSE abs(a - b) END"),
        ("helper", "abs(a / 2 - b / 2)"),
    ],
)
def test_a_replaced_function_makes_searches_scan(db, index, function, body):
    db.sql(GAP.format(function, body))
    assert "distance function changed" in db.status().reason
    assert within(db, 7, 0) == ([7, 300] if function == "gap" else [6, 7])


def test_a_function_that_was_dropped_and_made_again_is_taken_up(db, index):
    db.sql("DROP FUNCTION gap CASCADE")
    with pytest.raises(
        fmindex.ServerError, match=r"gap\(integer, integer\) does not exist: create a function"
    ):
        index.reindex(db.engine)
    db.sql(GAP.format("gap", "abs(a / 2 - b / 2)"))
    index.reindex(db.engine)
    assert (within(db, 7, 0), db.status().scanning) == ([6, 7], False)


def test_rows_that_it_raises_on_never_match_and_block_nothing(db):
    db.items([*map(str, range(300)), "seven", None], "text")
    db.sql("CREATE FUNCTION gap(a text, b text) RETURNS numeric RETURN abs(a::numeric - b::numeric)")
    index = db.index(SQLFunction("gap", geometry="euclidean"))
    assert (db.status().unusable, len(index.nearest(db.engine, "7", 999))) == (2, 300)
    with pytest.raises(fmindex.InputError, match="no distance to itself"):
        index.nearest(db.engine, "seven", 1)


def test_a_false_claim_is_refused(db):
    db.items(range(100), "int")
    db.sql(GAP.format("squared", "(a - b) * (a - b)"))
    with pytest.raises(fmindex.GeometryError, match="exceeds"):
        db.index(SQLFunction("squared", geometry="metric"))


def test_its_name_stays_a_name(db):
    db.items(range(100), "int")
    db.sql('CREATE SCHEMA "a.b"')
    db.sql(GAP.format('"a.b"."it\'s $body$ :x %{cube} ""g"""', "abs(a - b)"))
    db.index(SQLFunction('"a.b"."it\'s $body$ :x %{cube} ""g"""', geometry="metric"))
    assert within(db, 7, 0) == [7]
    with pytest.raises(fmindex.InputError, match="does not name a SQL function"):
        SQLFunction("abs(a - b)", geometry="metric")
