"""Comparing the models' indexes with those of the database."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from alembic.autogenerate import comparators
from alembic.autogenerate.api import AutogenContext
from alembic.operations import MigrateOperation, ops
from alembic.util import DispatchPriority, PriorityDispatchResult, to_list

from fmindex.alembic.operations import CreateSimilarityIndexOp, DropSimilarityIndexOp
from fmindex.orm.declaring import declared_in
from fmindex.store.definitions import catalog, source
from fmindex.store.definitions.definition import Declaration

OUR_SCHEMAS = {"fmindex", "fmindex_private"}
KIND = "similarity_index"  # as `include_object` sees it

log = logging.getLogger("alembic.autogenerate.compare")


@comparators.dispatch_for("schema", qualifier="postgresql", priority=DispatchPriority.FIRST)
def _skip_our_schemas(
    context: AutogenContext, _: ops.UpgradeOps, schemas: set[str | None]
) -> PriorityDispatchResult:
    schemas -= OUR_SCHEMAS
    return PriorityDispatchResult.CONTINUE


@comparators.dispatch_for("schema", qualifier="postgresql", priority=DispatchPriority.LAST)
def _compare(context: AutogenContext, changes: ops.UpgradeOps, _: set[str | None]) -> PriorityDispatchResult:
    """Drops go first and creates last, since an index needs its table and holds on to its columns."""
    assert context.connection is not None
    ours = {(None, name) for name in catalog.visible_tables(context.connection)}
    changes.ops = [change for change in changes.ops if _table_of(context, change) not in ours]

    wanted = {
        index.name: index
        for metadata in to_list(context.metadata, [])
        for table, index in declared_in(metadata)
        if context.run_object_filters(table, table.name, "table", False, None)
    }
    present = {entry.definition.name: entry.definition for entry in catalog.entries(context.connection)}
    drops, creates = [], []
    for name in sorted(wanted.keys() | present.keys()):
        new, stored = wanted.get(name), present.get(name)
        old = replace(stored.declaration, schema=_plain(context, stored.source.schema)) if stored else None
        unchanged = new and stored and source.is_as_declared(context.connection, stored, new)
        if new and unchanged and not _is_disturbed(context, changes, new):
            continue
        if not _is_included(context, changes, old, new):
            continue
        log.info(
            "Detected %s similarity index %r",
            "changed" if old and new else "added" if new else "removed",
            name,
        )
        drops += [DropSimilarityIndexOp(name, old)] if old else []
        creates += [CreateSimilarityIndexOp(new)] if new else []
    changes.ops = [*drops, *changes.ops, *creates]
    return PriorityDispatchResult.CONTINUE


def _is_included(
    context: AutogenContext, changes: ops.UpgradeOps, old: Declaration | None, new: Declaration | None
) -> bool:
    """An index that no model declares is left alone, unless its table is a model's or is being dropped."""
    subject = new or old
    assert subject is not None
    if new is None:
        modelled = {
            (_plain(context, table.schema), table.name)
            for table in context.sorted_tables
            if context.run_object_filters(table, table.name, "table", False, None)
        }
        if (subject.schema, subject.table) not in modelled and not _is_disturbed(context, changes, subject):
            return False
    included: Any = context.run_object_filters  # typed for Alembic's own kinds alone
    return bool(included(subject, subject.name, KIND, new is None, old if new else None))


def _is_disturbed(context: AutogenContext, changes: ops.UpgradeOps, index: Declaration) -> bool:
    """Whether the migration makes or drops the index's table, or changes the type of one of its columns."""
    place = _plain(context, index.schema), index.table
    return any(
        isinstance(change, ops.CreateTableOp | ops.DropTableOp)
        or (
            isinstance(change, ops.AlterColumnOp)
            and change.modify_type is not None
            and change.column_name in (index.column, *index.key)
        )
        for change in _flat(changes)
        if _table_of(context, change) == place
    )


def _flat(changes: ops.OpContainer) -> Iterator[MigrateOperation]:
    for change in changes.ops:
        yield from _flat(change) if isinstance(change, ops.OpContainer) else [change]


def _table_of(context: AutogenContext, change: MigrateOperation) -> tuple[str | None, str | None]:
    return _plain(context, getattr(change, "schema", None)), getattr(change, "table_name", None)


def _plain(context: AutogenContext, schema: str | None) -> str | None:
    assert context.dialect is not None
    return None if schema == context.dialect.default_schema_name else schema
