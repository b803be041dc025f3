"""What fmindex raises. Each message is one line: what was wrong, and what to do next."""

import re

_PASSWORD = re.compile(r"(postgres[\w+]*://[^:/\s]*:)\S*(?=@)|(password\s*=\s*)('(\\.|[^'])*'|[^\s&\"]*)")


class Error(Exception):
    """The base of all errors below. A DSN may be quoted in one, as when it was given in place of a name."""

    def __str__(self) -> str:
        return without_passwords(super().__str__())


class InputError(Error, ValueError):
    """An argument, query, table or column does not suit the request."""


class GeometryError(InputError):
    """A distance function broke the geometry that it declares."""


class MissingExtraError(Error, ImportError):
    """An optional library is not installed."""


class NoSuchIndexError(Error, LookupError):
    """The database has no index of that name."""


class NoRoomError(Error, OSError):
    """The temporary folder has no room for a job's files."""


class ServerError(Error):
    """PostgreSQL could not be reached or started, or refused the work."""


class BusyError(ServerError):
    """Another job is at work on the index, and the caller chose not to wait."""


def one_line(error: Exception) -> str:
    return str(error) if isinstance(error, Error) else without_passwords(repr(error))


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)
