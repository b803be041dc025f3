"""Fetching PostgreSQL from conda-forge, once."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from fmindex.errors import ServerError


def is_fetched(prefix: Path) -> bool:
    return (prefix / ".done").exists()


def fetch(prefix: Path, packages: list[str]) -> Path:
    """Install the packages under `prefix` unless that is done, and return the folder of their programs."""
    with FileLock(f"{prefix}.lock"):
        if not is_fetched(prefix):
            command = [sys.executable, "-P", "-m", __name__, str(prefix), *packages]
            child = subprocess.run(command, capture_output=True, text=True, umask=0o022)
            if child.returncode:
                raise ServerError(
                    f"Could not fetch {' and '.join(packages)} from conda-forge "
                    f"({' '.join(child.stderr.split())[-300:]}). Check the network, or install PostgreSQL "
                    "with its contrib modules, or name a server with --dsn."
                )
            (prefix / ".done").touch()
    return prefix / "bin"


async def _install(prefix: str, packages: list[str]) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    # rattler sometimes crashes as the interpreter shuts down. So it gets a process that skips that.
    try:
        asyncio.run(_install(sys.argv[1], sys.argv[2:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
