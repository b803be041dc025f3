"""Installing and upgrading the schema that all indexes share."""

import re
from importlib.resources import files
from io import StringIO
from typing import Any

from sqlalchemy import Connection

from fmindex.errors import ServerError
from fmindex.store import templates
from fmindex.store.session import run, run_script

REVISION = "0002"  # the last one in migrations/, stated here so that a search need not load Alembic
VERSION_TABLE = "schema_version"  # not Alembic's usual name, which could shadow the user's


def is_installed(connection: Connection) -> bool:
    """Whether the schema is there. If so, it must be the one that this release works with."""
    sql = templates.fixed("install.sql")
    if not run(connection, sql.is_installed()).scalar():
        return False
    revision = run(connection, sql.revision()).scalar_one()
    if revision < REVISION:
        raise ServerError("The database's fmindex schema is from an earlier release: run fmindex upgrade.")
    if revision > REVISION:
        raise ServerError(sql.too_new() + ".")
    return True


def require_installed(connection: Connection) -> None:
    if not is_installed(connection):
        run(connection, upgrade_script(always=False))


def lock_schema(connection: Connection) -> None:
    """Wait for any other session that is defining things here."""
    run_script(connection, templates.fixed("install.sql").lock_schema())


def lock_to_create(connection: Connection) -> None:
    """The same, and check that the caller may make new tables here, and that they would harm nothing."""
    run_script(connection, templates.fixed("install.sql").lock_to_create())


def upgrade_script(always: bool) -> str:
    """Applies the revisions that are missing, and then, or `always`, defines the shared functions anew."""
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(str(files("fmindex.migrations")))
    steps = [(script.down_revision, _as_sql(scripts, script)) for script in scripts.walk_revisions()]
    shared = templates.render("shared/all.sql")
    names = sorted(set(re.findall(r"CREATE OR REPLACE (?:FUNCTION|AGGREGATE) fmindex\.(\w+)", shared)))
    return str(templates.fixed("install.sql").upgrade(reversed(steps), REVISION, shared, names, always))


def upgrade(connection: Connection) -> None:
    run(connection, upgrade_script(always=True))


def _as_sql(scripts: Any, script: Any) -> str:
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext, MigrationStep

    written = StringIO()
    context = MigrationContext.configure(
        dialect_name="postgresql",
        dialect_opts={"paramstyle": "named"},
        opts={
            "as_sql": True,
            "output_buffer": written,
            "transactional_ddl": False,
            "starting_rev": script.down_revision,
            "version_table": VERSION_TABLE,
            "version_table_schema": "fmindex",
            "fn": lambda *_: [MigrationStep.upgrade_from_script(scripts.revision_map, script)],
        },
    )
    context.run_migrations(op=Operations(context))
    return written.getvalue()
