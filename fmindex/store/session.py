"""Running statements on the caller's connection."""

import errno
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, cast

import psycopg
from sqlalchemy import AdaptedConnection, Connection, CursorResult, Engine, Executable, Result, text
from sqlalchemy.exc import DBAPIError

from fmindex.errors import InputError, NoRoomError, ServerError
from fmindex.store import templates

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

type Bind = "Connection | Session | Engine"

STREAMED_ROWS = 500
LOCK_WAIT = "100ms"
LOCK_PATIENCE = 60.0  # seconds
ADVICE = {
    "42501": "Use a role that has this right.",
    "2BP01": "Drop what depends on it first.",
    "25006": "Connect to the primary, in a transaction that may write.",
}


def run(connection: Connection, sql: str, /, **parameters: Any) -> CursorResult[*tuple[Any, ...]]:
    return connection.execute(text(sql), parameters)


def run_script(connection: Connection, script: str) -> None:
    """Run several statements as one, which any driver can."""
    run(connection, templates.fixed("database.sql").script(script))


@contextmanager
def connected(bind: Bind, doing: str) -> Iterator[Connection]:
    """The caller's connection as it is, or for an Engine one in a transaction of its own."""
    with translate_errors(doing):
        if isinstance(bind, Engine):
            with bind.begin() as connection:
                yield connection
        elif isinstance(bind, Connection):
            yield bind
        elif hasattr(bind, "autoflush") and not hasattr(bind, "run_sync"):
            if bind.autoflush:
                bind.flush()
            yield bind.connection()
        else:
            raise InputError(
                f"Expected a SQLAlchemy Connection, Session or Engine, not {type(bind).__name__}: "
                "get one from fmindex.connect(dsn), or with asyncio use run_sync."
            )


@contextmanager
def translate_errors(doing: str) -> Iterator[None]:
    """Turn a driver's error, or that of a full disk, into one line."""
    try:
        yield
    except (DBAPIError, psycopg.Error) as error:
        advice = ADVICE.get(sqlstate(error), "")
        if sqlstate(error) in ("3F000", "42883") and re.search(
            r'"fmindex"|function fmindex\.', message(error)
        ):
            advice = "Create the index, or apply your migrations."
        raise ServerError(f"Could not {doing}: {message(error)}. {advice}".strip()) from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise NoRoomError(
            f"Could not {doing}: there is no room in the temporary folder {tempfile.gettempdir()} "
            f"({error.strerror}). Make room there, or name another folder in TMPDIR."
        ) from error


def sqlstate(error: Exception) -> str:
    return getattr(getattr(error, "orig", error), "sqlstate", None) or ""


def message(error: Exception) -> str:
    cause = getattr(error, "orig", error)
    if isinstance(cause, psycopg.Error) and cause.diag.message_primary:
        detail = f" ({cause.diag.message_detail})" if cause.diag.message_detail else ""
        return " ".join(f"{cause.diag.message_primary}{detail}".split())
    return str(cause).strip().partition("\n")[0].rstrip(".")


def off_the_loop[T](connection: Connection, work: Callable[[], T]) -> T:
    """Compute in a thread if the connection is asyncio's, so that its event loop goes on meanwhile."""
    if not connection.dialect.is_async:
        return work()
    from asyncio import to_thread

    adapted = cast(AdaptedConnection, connection.connection.dbapi_connection)
    return adapted.run_async(lambda _: to_thread(work))


def is_autocommit(connection: Connection) -> bool:
    return bool(getattr(connection.connection.dbapi_connection, "autocommit", False))


@contextmanager
def atomic(connection: Connection) -> Iterator[None]:
    """All or nothing, and a failure leaves the caller's transaction alive."""
    if not is_autocommit(connection) or connection.info.get("fmindex in transaction"):
        with connection.begin_nested():
            yield
        return
    run(connection, "BEGIN")
    connection.info["fmindex in transaction"] = True
    try:
        yield
        run(connection, "COMMIT")
    except BaseException:
        run(connection, "ROLLBACK")
        raise
    finally:
        del connection.info["fmindex in transaction"]


def in_transaction(connection: Connection) -> AbstractContextManager[None]:
    """A cursor needs a transaction, which a connection in autocommit mode lacks."""
    return atomic(connection) if is_autocommit(connection) else nullcontext()


@contextmanager
def streamed(
    connection: Connection, statement: Executable, parameters: dict[str, Any], at_once: int = STREAMED_ROWS
) -> Iterator[Result[*tuple[Any, ...]]]:
    """Read through a cursor, which keeps the rows out of memory."""
    with (
        in_transaction(connection),
        connection.execute(statement, parameters, execution_options={"yield_per": at_once}) as result,
    ):
        yield result


def set_locally(connection: Connection, name: str, value: str) -> None:
    run(connection, templates.fixed("database.sql").set_locally(), name=name, value=value)


@contextmanager
def lock_timeout(connection: Connection, longest: str) -> Iterator[None]:
    """After an error, the rollback puts the usual setting back."""
    usual = run(connection, templates.fixed("database.sql").setting(), name="lock_timeout").scalar_one()
    set_locally(connection, "lock_timeout", longest)
    yield
    set_locally(connection, "lock_timeout", usual)


def without_queueing(connection: Connection, table: str, work: Callable[[], None]) -> None:
    """Do work that needs strong locks. All traffic queues behind one who waits for such a lock, so wait
    only briefly, let go, and try again."""
    deadline = time.monotonic() + LOCK_PATIENCE
    while True:
        try:
            with atomic(connection), lock_timeout(connection, LOCK_WAIT):
                work()
            return
        except DBAPIError as error:
            if sqlstate(error) not in ("55P03", "40P01"):
                raise
            if time.monotonic() > deadline:
                raise ServerError(
                    f"Another transaction has held a lock on {table} for {LOCK_PATIENCE:.0f} s: "
                    "find it in pg_stat_activity, or try again once it has ended."
                ) from error
            time.sleep(0.3)
