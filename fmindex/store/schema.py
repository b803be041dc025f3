"""Installing and upgrading the schema that all indexes share."""

from importlib.resources import files
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from fmindex.errors import ServerError
from fmindex.store import templates
from fmindex.store.session import atomic, message, run, run_script

REVISION = "0001"  # the last one in migrations/, stated here so that a search need not load Alembic
OLDEST_SERVER = 14


def survey(connection: Connection) -> Any:
    return run(connection, templates.fixed("database.sql").survey()).one()


def is_installed(connection: Connection) -> bool:
    """Whether the schema is there. If so, it must be the one that this release works with."""
    revision = _revision(connection)
    if revision is not None and revision < REVISION:
        raise ServerError("The database's fmindex schema is from an earlier release: run fmindex upgrade.")
    return revision is not None


def take_charge(connection: Connection) -> None:
    """Check that the caller may define things here, and wait for any other who is doing so."""
    run(connection, templates.fixed("database.sql").take_turns())
    database = survey(connection)
    if database.version < OLDEST_SERVER * 10000:
        raise ServerError(f"fmindex needs PostgreSQL {OLDEST_SERVER} or later: upgrade the server.")
    if database.other_owner:
        raise ServerError(
            f'The schema fmindex belongs to the role "{database.other_owner}": use it, or a member of it.'
        )


def upgrade(connection: Connection) -> None:
    """Apply the revisions that are missing, and define the shared functions anew."""
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext, MigrationStep
    from alembic.script import ScriptDirectory

    current = _revision(connection)
    if not survey(connection).has_schema:
        run(connection, templates.fixed("database.sql").create_schema())
    require_extension(connection, "cube")
    scripts = ScriptDirectory(str(files("fmindex.migrations")))
    steps = [
        MigrationStep.upgrade_from_script(scripts.revision_map, script)
        for script in scripts.iterate_revisions(REVISION, current)
    ]
    context = MigrationContext.configure(
        connection, opts={"fn": lambda *_: reversed(steps), "version_table_schema": "fmindex"}
    )
    context.run_migrations(op=Operations(context))
    run_script(connection, templates.render("shared/all.sql", **extensions(connection)))


def extensions(connection: Connection) -> dict[str, str]:
    """The quoted schema of each extension that templates name."""
    installed = run(connection, templates.fixed("database.sql").extensions())
    return {name: templates.name(schema) for name, schema in installed if name in ("cube", "fuzzystrmatch")}


def require_extension(connection: Connection, name: str) -> None:
    if name in extensions(connection):
        return
    try:
        with atomic(connection):
            run(connection, templates.fixed("database.sql").create_extension(name))
    except DBAPIError as error:
        raise ServerError(
            f"The extension {name} is missing and could not be created ({message(error)}): have an "
            f"administrator run CREATE EXTENSION {name}, which comes with PostgreSQL's contrib package."
        ) from error


def _revision(connection: Connection) -> str | None:
    if not survey(connection).installed:
        return None
    revision: str | None = run(connection, templates.fixed("database.sql").revision()).scalar()
    if revision is not None and revision > REVISION:
        raise ServerError("The database's fmindex schema is from a later release: upgrade this package.")
    return revision
