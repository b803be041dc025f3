"""Finding a PostgreSQL that is already on the machine."""

import re
from collections.abc import Iterator
from os import X_OK, access, get_exec_path
from pathlib import Path

from fmindex.embedded import account

OLDEST = 14
# Where Debian, Red Hat and Homebrew put the server, off the PATH.
USUAL_PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")


def find(version: int | None, extensions: tuple[str, ...]) -> Path | None:
    """The folder of programs of the first PostgreSQL that has this major version and these extensions."""
    return next((folder for folder in _folders() if _suits(folder, version, extensions)), None)


def _folders() -> Iterator[Path]:
    usual = (folder for place in USUAL_PLACES for folder in sorted(Path("/").glob(place), reverse=True))
    for folder in (*map(Path, get_exec_path()), *usual):
        if access(folder / "pg_ctl", X_OK):
            yield (folder / "pg_ctl").resolve().parent


def _suits(folder: Path, version: int | None, extensions: tuple[str, ...]) -> bool:
    try:
        answer = account.run(folder / "pg_config", "--version", "--sharedir").stdout
    except OSError:  # missing, or out of the server account's reach
        return False
    found = re.match(r"PostgreSQL (\d+).*\n(.*)", answer)
    return (
        found is not None
        and int(found[1]) >= OLDEST
        and version in (None, int(found[1]))
        and all(Path(found[2], "extension", f"{name}.control").exists() for name in extensions)
    )
