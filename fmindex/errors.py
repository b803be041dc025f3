"""What fmindex raises. Each message is one line: what was wrong, and what to do next."""


class Error(Exception):
    """The base of all errors below."""


class InputError(Error, ValueError):
    """An argument, query, table or column does not suit the request."""


class GeometryError(InputError):
    """A distance function broke the geometry that it declares."""


class MissingExtraError(Error, ImportError):
    """An optional library is not installed."""


class NoSuchIndexError(Error, LookupError):
    """The database has no index of that name."""


class ServerError(Error):
    """PostgreSQL could not be reached or started, or refused the work."""


class BusyError(ServerError):
    """Another job is at work on the index, and the caller chose not to wait."""


def one_line(error: Exception) -> str:
    return str(error) if isinstance(error, Error) else repr(error)
