"""An application that follows the release's manual. As a script, it fills a database and searches it."""

import json
import sys

import numpy as np
import psycopg

import fmindex
from fmindex.metrics import SQLFunction


@fmindex.metric(geometry="metric", workers=1)
def city_blocks(a, b):
    return abs(a - b).sum()


VECTOR = [5, 9, 2, 7]
# By the index's name, its column, metric and query. Some names are also those of shared functions.
INDEXES = {
    "l2": ("v", "l2", VECTOR),
    "l1": ("v", "l1", VECTOR),
    "cosine": ("v", "cosine", VECTOR),
    "inner_product": ("v", "inner_product", VECTOR),
    "place": ("place", "haversine", [12.5, 30]),
    "hamming": ("hash", "hamming", 1234),
    "jaccard": ("tags", "jaccard", [1, 2, 3]),
    "word": ("word", "levenshtein", "c4ca4"),
    "own_sql": ("hash", SQLFunction("gap", geometry="metric"), 1234),
    "dtw": ("v", "dtw(window=1)", VECTOR),
    "own": ("v", city_blocks, VECTOR),
}
IN_SQL = [*INDEXES][:-2]
ROWS = """INSERT INTO item SELECT n, ARRAY[n %% 17, n %% 13, n %% 7, n %% 29 + 0.1],
    ARRAY[n %% 80 + 0.3, n %% 170], n * 37, ARRAY[n %% 5, n %% 11, n %% 3], left(md5(n::text), 5)
    FROM generate_series(%s::int, %s::int) n"""
SERIES = np.random.default_rng(0).random((60, 12))
TEXTS = ["red apples and pears", "green apples grow", "ships sail seas", "seas carry ships and pears"]


def fill(dsn):
    engine = fmindex.connect(dsn)
    with psycopg.connect(dsn, autocommit=True) as client:
        client.execute("""
            CREATE TABLE item (id int PRIMARY KEY, v real[], place float8[], hash int8, tags int[],
                word text);
            CREATE FUNCTION gap(a int8, b int8) RETURNS int8 RETURN abs(a - b);
            CREATE TABLE chunk (document text COLLATE "C", part int, v float8[],
                PRIMARY KEY (document, part));
            INSERT INTO chunk SELECT 'd' || n / 9, n % 9, ARRAY[n, n % 4] FROM generate_series(1, 300) n;
            CREATE TABLE dropped (id int PRIMARY KEY, v real[])""")
        client.execute(ROWS, (1, 400))
        for name, (column, metric, _) in INDEXES.items():
            index = fmindex.Index(name, table="item", column=column, metric=metric)
            index.create(engine)
            index.reindex(engine)
        for name, table in (("chunk", "chunk"), ("orphan", "dropped")):
            fmindex.Index(name, table=table, column="v", metric="l2").create(engine)
        client.execute(ROWS, (401, 420))
        client.execute("""
            DELETE FROM item WHERE id % 50 = 0; UPDATE item SET v = '{5,9,2,7}', word = 'c4ca4' WHERE id = 77;
            DROP TABLE dropped;
            CREATE VIEW twins AS SELECT * FROM fmindex.l2_within('{5,9,2,7}', 3);
            CREATE VIEW health AS SELECT name, scanning FROM fmindex.status;
            CREATE VIEW some_chunks AS SELECT * FROM fmindex.chunk_nearest('{40, 0}', 3,
                among => ARRAY(SELECT (document, part)::fmindex.chunk_key FROM chunk WHERE part < 2))""")
    fmindex.add(engine, "beats", SERIES, kind="series", normalise=True)
    fmindex.add(engine, "notes", TEXTS, kind="document")
    fmindex.compress(engine, "table", SERIES, max_error=0.2)


def sql_answers(dsn):
    with psycopg.connect(dsn) as client:
        answers = {view: client.execute(f"TABLE {view}").fetchall() for view in ("twins", "some_chunks")}
        for name in IN_SQL:
            query = str(INDEXES[name][2]).replace("[", "{").replace("]", "}")
            answers[name] = client.execute(f"SELECT * FROM fmindex.{name}_nearest('{query}', 9)").fetchall()
        answers["pairs"] = client.execute("SELECT * FROM fmindex.word_pairs(1)").fetchall()
        answers["cell"] = client.execute("SELECT fmindex.table_cell(3, 4), fmindex.table_sum()").fetchall()
    return json.loads(json.dumps(answers))


def python_answers(dsn):
    engine, answers = fmindex.connect(dsn), {}
    for name, (_, metric, query) in INDEXES.items():
        answers[name] = fmindex.Index.open(engine, name, metric).nearest(engine, query, 9)
    answers["beats"] = [
        key for key, _ in fmindex.Index.open(engine, "beats").nearest(engine, 3 * SERIES[7], 3)
    ]
    answers["notes"] = [key for key, _ in fmindex.Index.open(engine, "notes").nearest(engine, "ships", 2)]
    answers["row"] = fmindex.Matrix("table").row(engine, 5).tolist()
    engine.dispose()
    return json.loads(json.dumps(answers))


if __name__ == "__main__":
    fill(sys.argv[1])
    print(json.dumps([fmindex.__file__, sql_answers(sys.argv[1]), python_answers(sys.argv[1])]))
