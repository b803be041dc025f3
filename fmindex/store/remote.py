"""Having the server compute distances for Python."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
from sqlalchemy import Connection, Engine

from fmindex import workers
from fmindex.mapping.base import Floats
from fmindex.metrics import SQLFunction
from fmindex.metrics.base import Metric
from fmindex.metrics.haversine import Haversine
from fmindex.store import binary, templates
from fmindex.store.definitions.definition import Definition
from fmindex.store.searching import selects
from fmindex.store.session import run
from fmindex.store.values import as_text

MOST_CONNECTIONS = 4
FEWEST_SHARED = 256


def connect(metric: Metric, definition: Definition, bind: Connection | Engine) -> Metric:
    """The metric, able to compute. Given an Engine, a SQL function runs on several connections at once."""
    if not isinstance(metric, SQLFunction):
        return metric

    def on_own_connection(lefts: list[str], rights: list[str]) -> Floats:
        with bind.engine.connect() as connection:
            return _distances(connection, definition, lefts, rights)

    def distances(lefts: list[str], rights: list[str]) -> Floats:
        if isinstance(bind, Connection):
            return _distances(bind, definition, lefts, rights)
        threads = min(workers.cores(), MOST_CONNECTIONS)
        size = max(FEWEST_SHARED, -(-len(lefts) // threads))
        parts = ([side[at : at + size] for at in range(0, len(side), size)] for side in (lefts, rights))
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate([[], *pool.map(on_own_connection, *parts)])

    return metric.through(distances)


def with_servers_rounding(metric: Metric, connection: Connection) -> Metric:
    """The metric, such that each distance that a user sees has the same last bit as in SQL."""
    if not isinstance(metric, Haversine):
        return metric

    def distances(places: Floats) -> Floats:
        sql = templates.fixed("database.sql").haversines()
        return binary.vector(run(connection, sql, numbers=as_text(places.ravel())).scalar_one()).astype(float)

    return Haversine(distances)


def _distances(connection: Connection, definition: Definition, lefts: list[str], rights: list[str]) -> Floats:
    places = dict(zip(dict.fromkeys(lefts + rights), count(1)))
    sides = {
        name: as_text([places[it] for it in side]) for name, side in (("lefts", lefts), ("rights", rights))
    }
    statement = selects.rendered(definition, "index/statements.sql", "distances")
    sent = connection.execute(statement, {"values": as_text(places.keys()), **sides}).scalar_one()
    return binary.vector(sent).astype(float)
