"""Jobs on an executor give what they give at home."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import fmindex
from fmindex.cli.app import app
from fmindex.metrics import SQLFunction
from fmindex.store.sharing import Snapshot
from tests.cases import FUNCTIONS, own_l1, squared
from tests.database import grid_points

POINTS = grid_points(700)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(2) as pool:
        yield pool


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_dask_cluster_finishes_though_a_worker_is_killed(db):
    db.items(POINTS)
    index, killed = db.index(own_l1, fit=False), []
    db.index(name="plain", fit=False)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:

        def meddle(stage, done, total):
            if stage in ("Mapping", "Pairing") and stage not in killed:
                assert done < total
                killed.append(stage)
                db.sql("UPDATE item SET v = (SELECT v FROM item WHERE id = %s) WHERE id = 699", len(killed))
                os.kill(max(client.run(os.getpid).values()), signal.SIGKILL)

        assert index.reindex(db.engine, executor=client, progress=meddle).rows == 700
        assert (db.status().pending, index.verify(db.engine).problems) == (1, [])
        expected = [*index.pairs(db.engine, 12)]
        assert [*index.pairs(db.engine, 12, executor=client, progress=meddle)] == expected
        assert (killed, (1, 699, 0) in expected) == (["Mapping", "Pairing"], True)

        def run(*words):
            options = ["--json", "--dsn", db.dsn(), "--scheduler", cluster.scheduler_address]
            printed = CliRunner().invoke(app, [*words, *options], catch_exceptions=False).stdout
            return [tuple(json.loads(line).values()) for line in printed.splitlines()]

        assert run("reindex", "plain")[0][:2] == ("plain", 700)
        assert run("pairs", "plain", "--radius", "9") == db.sql("SELECT * FROM fmindex.plain_pairs(9)")


@pytest.mark.parametrize("metric", ["l2", "dtw", squared, SQLFunction("blocks", geometry="metric")], ids=str)
def test_any_metric_is_spread(db, pool, metric):
    db.sql(FUNCTIONS)
    db.items([*POINTS[:200] // 4, None, [float("nan")] * 4])
    index = db.index(metric, fit=False)
    assert index.reindex(db.engine, executor=pool)[:2] == (202, 2)
    db.insert(enumerate(POINTS[200:280] // 4, 300))
    assert index.reindex(db.engine, executor=pool) == (80, 0, None)
    assert index.verify(db.engine).problems == []
    assert [*index.pairs(db.engine, 3, executor=pool)] == [*index.pairs(db.engine, 3)] != []


@pytest.mark.parametrize(
    "keys",
    [
        "md5(n::text)::uuid AS a, n AS b",
        "'it''s 100% :b \\' || n % 7 AS a, timestamptz '2020-01-01' + n * interval '1.001 s' AS b",
        "(CASE WHEN n % 2 = 0 THEN 'K' ELSE 'k' END || n)::tools.citext AS a, 1 AS b",
        "n / 150 AS a, (n / 2 * 0.1)::float8 AS b",
        "n % 3 AS a, nullif(n, 9) AS b",
    ],
    ids=["uuid", "text", "citext", "repeated", "null"],
)
def test_ranges_of_any_key_hold_each_row_once(db, pool, keys):
    db.sql("CREATE SCHEMA tools; CREATE EXTENSION citext SCHEMA tools")
    db.sql(f"CREATE TABLE item AS SELECT {keys}, ARRAY[n % 97, n % 5] AS v FROM generate_series(1, 400) n")
    index, other = db.index(key=["a", "b"], fit=False), db.index(name="other", key="b", fit=False)
    index.reindex(db.engine, executor=pool)
    assert db.scalar("SELECT count(*) FROM fmindex.ix$image") == db.scalar("SELECT count(b) FROM item")
    for right in (None, other):
        assert [*index.pairs(db.engine, 2, other=right, executor=pool)] == [
            *index.pairs(db.engine, 2, other=right)
        ]


def test_workers_see_no_more_than_the_caller_and_show_no_password(db, pool):
    db.items(POINTS)
    index = db.index()
    db.sql("GRANT SELECT ON item TO reader")
    assert [*index.pairs(db.engine_of("reader"), 9, executor=pool)] == [*index.pairs(db.engine, 9)]
    db.sql("ALTER TABLE item ENABLE ROW LEVEL SECURITY; CREATE POLICY even ON item USING (id % 2 = 0)")
    with pytest.raises(fmindex.InputError, match="sees every row"):
        [*index.pairs(db.engine_of("reader"), 9, executor=pool)]
    assert "secret" not in repr(Snapshot("1", {}, {"password": "secret"}))


def test_bad_use_says_what_to_do(db, pool):
    db.items(POINTS)
    index = db.index()
    with pytest.raises(fmindex.InputError, match="pass a dask"):
        index.reindex(db.engine, executor="cluster")
    with db.engine.connect() as connection, pytest.raises(fmindex.InputError, match="pass the Engine"):
        index.pairs(connection, 1, executor=pool)
