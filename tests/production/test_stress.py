"""FMINDEX_TEST_COMPARISONS makes the first of these long."""

import os

import pytest

from fmindex.search.row_cache import RowCache
from tests.production.world import WAYS, World, Wrong

COMPARISONS = int(os.environ.get("FMINDEX_TEST_COMPARISONS", "1500"))


def test_no_answer_differs_from_a_scan_of_its_snapshot(db):
    with World(db, seed=1) as world:
        counts = world.run(COMPARISONS)
    print(dict(counts))
    assert all(counts[what] for what in ("writes", "refits", *(way.__name__ for way in WAYS)))


@pytest.mark.parametrize("safeguard", ["the log", "the fingerprint", "the cache's token"])
def test_without_a_safeguard_some_answer_does(db, monkeypatch, safeguard):
    with World(db, seed=2) as world:
        if safeguard == "the log":
            db.sql("""CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
                CREATE TRIGGER lose BEFORE INSERT ON fmindex.v$pending
                FOR EACH ROW EXECUTE FUNCTION lose()""")
        elif safeguard == "the fingerprint":
            db.sql("""CREATE OR REPLACE FUNCTION fmindex.trigger_fingerprint(entry fmindex.catalog)
                RETURNS text[] RETURN '{1}'::text[]""")
        else:

            def take_the_token_on_trust(cache, _connection, rows, token):
                cache.rows = rows._replace(version=rows.version._replace(tokens=[token]))
                return True

            monkeypatch.setattr(RowCache, "catch_up", take_the_token_on_trust)
        with pytest.raises(Wrong):
            world.run(20_000)
