"""The account that the server runs under: the caller's own, or `nobody` in place of root."""

import os
import pwd
import subprocess
from pathlib import Path


def is_root() -> bool:
    return os.geteuid() == 0


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    nobody = pwd.getpwnam("nobody") if is_root() else None
    return subprocess.run(
        command,
        user=nobody.pw_uid if nobody else None,
        group=nobody.pw_gid if nobody else None,
        extra_groups=[] if nobody else None,
        cwd="/",
        # PGPORT, PGDATA and the like are meant for some other server.
        env={name: value for name, value in os.environ.items() if not name.startswith("PG")}
        | {"LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def make_private(folder: Path) -> None:
    """Make a folder that only the server's account can enter."""
    folder.mkdir(exist_ok=True)
    folder.chmod(0o700)
    if is_root():
        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
