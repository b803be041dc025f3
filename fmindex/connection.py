"""Getting an Engine."""

import os
import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Engine, create_engine
from sqlalchemy.exc import DBAPIError

from fmindex.errors import InputError, ServerError
from fmindex.store.session import message

EMBEDDED = "embedded"


def connect(dsn: str | None = None, **engine_options: Any) -> Engine:
    """An Engine for `dsn`, else for FMINDEX_DSN, else for the embedded server, which starts by itself.

    A DSN is a URL, as libpq or SQLAlchemy writes it, or `key=value` pairs, or the word "embedded".
    """
    if dsn is None:
        dsn = os.environ.get("FMINDEX_DSN") or EMBEDDED
    if dsn == EMBEDDED:
        from fmindex.embedded.server import Server

        dsn = Server().start()
    try:
        settings = conninfo_to_dict(re.sub(r"^postgresql\+\w+://", "postgresql://", dsn.strip()))
    except psycopg.ProgrammingError:  # its message may quote the password
        settings = {}
    if not settings:
        raise InputError("The DSN cannot be read: write it like postgresql://user:password@host/database.")
    if re.match(r"[\w+]+://[^/?]*@[^/?]*@|[\w+]+://[^/?@]*:(?!\d*[/?,])[^@]*[/?].*@", dsn.strip()):
        raise InputError("The DSN's user or password holds @, / or ?: write those as %40, %2F and %3F.")
    # Prepared statements are session state, which PgBouncer may not keep.
    arguments = {"connect_timeout": 10, **settings, "prepare_threshold": None}
    arguments |= engine_options.pop("connect_args", {})
    engine = create_engine("postgresql+psycopg://", connect_args=arguments, **engine_options)
    try:
        engine.connect().close()
    except DBAPIError as error:
        raise ServerError(
            f"Could not reach PostgreSQL ({message(error)}): check the DSN, and that the server is running."
        ) from None
    return engine
