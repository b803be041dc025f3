"""SQL treats a query as Python does, and both as the rows were treated."""

import numpy as np
import pytest

import fmindex
from fmindex.ingest.encoders.text import TRIMMED
from fmindex.ingest.queries import encode_value
from fmindex.ingest.recipe import Recipe
from fmindex.store import templates
from fmindex.store.session import run_script

NAN = np.nan


@pytest.fixture
def in_sql(db):
    with db.engine.begin() as connection:
        run_script(connection, "CREATE SCHEMA fmindex;" + templates.render("shared/encode.sql"))

    def in_sql(comment, query, kind):
        statement = f"SELECT fmindex.encode_query(%s::text, %b::{kind})"
        return db.client().execute(statement, (comment, query), binary=True).fetchone()[0]

    return in_sql


def some_series(channels):
    random = np.random.default_rng(channels)
    for scale in (1, 1e-320, 1e-200, 1e-150, 1e-149, 1e-20, 1e149, 1e200):
        for steps in (1, 2, 301):
            yield random.normal(size=(steps, channels)) * scale
    yield random.normal(size=(50, channels)) + 1e15
    yield random.normal(size=(60, channels)) * 10.0 ** random.integers(-300, 149, (60, channels))
    for numbers in ([0.1] * 7, [-0.0, 0.0], [1, 2, NAN, NAN], [1, NAN, 2], [NAN], [1, np.inf], [-1, 1]):
        yield np.tile(np.array(numbers, float)[:, None], channels)
    yield np.append(np.arange(3 * channels - 1.0), NAN).reshape(3, channels)


def test_series_come_out_the_same_to_the_last_bit(in_sql):
    for channels in (1, 3):
        for options in ({"kind": "series", "normalise": True}, {"kind": "rows", "warped": True}):
            recipe = Recipe(form="vector", channels=channels, **options)
            for steps in some_series(channels):
                expected = encode_value(recipe, steps)
                for query in (steps, steps.ravel()):
                    found = in_sql(recipe.comment(), query.tolist(), "float8[]")
                    assert np.array(found, float).tobytes() == expected.tobytes()


def test_a_series_is_normalised_and_a_second_time_changes_nothing():
    recipe = Recipe("series", normalise=True)
    once = encode_value(recipe, [1, 2, 4, NAN])
    assert once == pytest.approx(np.array([-4, -1, 5]) / 14**0.5)
    assert encode_value(recipe, once).tobytes() == once.tobytes()


def test_texts_and_sets_come_out_the_same(in_sql):
    texts = {
        " Jose\u0301\xa0": "José",
        "\u1109\u1165\u110b\u116e\u11af": "서울",
        f"{TRIMMED}a\u202fb\u2007c\td{TRIMMED}": "a b c\td",
        "ﬁ ² '%s": "ﬁ ² '%s",
        " ": "",
    }
    for form, kind, cases in (
        ("text", "text", texts.items()),
        ("set", "text[]", [(list(texts), list(texts.values()))]),
    ):
        for given, expected in cases:
            recipe = Recipe("rows", form=form, version=2)
            assert in_sql(recipe.comment(), given, kind) == encode_value(recipe, given) == expected
            older = Recipe("rows", form=form)
            assert in_sql(older.comment(), given, kind) == encode_value(older, given) == given


def test_other_comments_leave_a_query_alone(in_sql):
    lookalike = Recipe("rows", form="vector", label=('"kind": "series", "normalise": true',))
    for comment in (None, "", "Our prices", '{"fmindex": broken', lookalike.comment()):
        assert in_sql(comment, [1.0, 5.0], "float8[]") == [1, 5]
        assert in_sql(comment, " a ", "text") == " a "
    assert Recipe.of_comment('{"fmindex": broken') is None


def test_text_that_reads_alike_is_at_distance_zero(db):
    index = fmindex.add(db.engine, "ix", ["Jose\u0301 ", "Josa", "San\xa0José"])
    assert index.nearest(db.engine, "José", 1) == index.nearest(db.engine, " Jose\u0301", 1) == [(0, 0)]
    assert index.nearest(db.engine, "San José", 1) == [(2, 0)]
