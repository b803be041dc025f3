"""Counting the rows that `add` wrote and that no search can find."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from fmindex.ingest.tables.table import LENGTH_FUNCTIONS, Table
from fmindex.metrics.base import Metric
from fmindex.metrics.fixed import FixedLength
from fmindex.store import templates
from fmindex.store.session import run

SAMPLED_LENGTHS = 100
REASONS = {
    "empty": "no value",
    "gap": "an empty cell, or a number that is not finite or beyond 1e150",
    "zero": "only zeros, and so no direction",
    "no words": "no word that the concepts know",
    "no place": "a latitude beyond 90 or a longitude beyond 360 (the latitude comes first)",
}


class Unusable(NamedTuple):
    rows: int
    reason: str  # what they have
    example: str


def find(
    connection: Connection,
    table: Table,
    metric: Metric,
    paths: Sequence[str] = (),
    first_id: int | None = None,
) -> list[Unusable]:
    """Look at the rows of these files, or at those from this key on."""
    checks_numbers = table.type in ("_float4", "_float8") and not metric.is_custom
    sql = templates.fixed("added.sql").faults(
        table.sql_name,
        key="path" if table.recipe.is_by_file else "id",
        by_path=first_id is None,
        length=LENGTH_FUNCTIONS.get(table.type),
        metric=metric.name if checks_numbers else None,
        is_document=table.recipe.kind == "document",
    )
    groups = run(connection, sql, paths=list(paths), first_id=first_id).all()
    lengths = Counter({group.length: group.rows for group in groups if group.length and not group.fault})
    all_lengths = _mixed_lengths(connection, table, metric, lengths)
    usual_length = 2 if metric.name == "haversine" else _commonest(all_lengths)
    counts: Counter[str] = Counter()
    first_keys: dict[str, int | str] = {}
    for group in groups:
        if group.fault:
            reason = REASONS[group.fault]
        elif usual_length and group.length != usual_length:
            reason = _other_length(table, metric, usual_length)
        else:
            continue
        counts[reason] += group.rows
        first_keys.setdefault(reason, group.first_key)
    found = [Unusable(rows, why, _named(connection, table, first_keys[why])) for why, rows in counts.items()]
    earlier = all_lengths - lengths
    if usual_length and _commonest(earlier) not in (None, usual_length):
        outvoted = earlier.total() - earlier[usual_length]
        found.append(
            Unusable(outvoted, _other_length(table, metric, usual_length), "rows that were added earlier")
        )
    return found


def sentence(unusable: Sequence[Unusable]) -> str:
    total = sum(group.rows for group in unusable)
    parts = (f"{group.rows:,} with {group.reason}, such as {group.example}" for group in unusable)
    return f"{total:,} {'row' if total == 1 else 'rows'} can never match: {'; '.join(parts)}."


def _mixed_lengths(connection: Connection, table: Table, metric: Metric, new: Counter[int]) -> Counter[int]:
    """Count the lengths in the whole table, but only if they matter and a sample shows several."""
    if not (new and isinstance(metric, FixedLength)):
        return Counter()
    if len(new | table.lengths(connection, SAMPLED_LENGTHS)) == 1:
        return Counter()
    return table.lengths(connection)


def _commonest(lengths: Counter[int]) -> int | None:
    return max(lengths, key=lengths.__getitem__, default=None)


def _other_length(table: Table, metric: Metric, usual_length: int) -> str:
    reason = f"another length than the {usual_length:,} that {metric.name} compares here"
    if table.recipe.kind == "series":
        reason += " (drop the index, and add again with --metric dtw)"
    return reason


def _named(connection: Connection, table: Table, key: int | str) -> str:
    if isinstance(key, str):
        return key
    origin = table.origins(connection, [key])[key]
    return f"place {origin.place} of {origin.path}" if origin.path else f"key {key}"
