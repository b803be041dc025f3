"""Listing files, and taking their features on all cores."""

import os
import re
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from fmindex import workers
from fmindex.errors import InputError
from fmindex.ingest.recipe import Recipe, why_unreadable

FILES_AT_ONCE = 16
STARTING_WORKERS = 1.5  # seconds
HIDDEN = (".", "~$")  # Word and Excel keep a file like ~$a.docx beside one that is open
_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


class File(NamedTuple):
    path: str  # as `stored_path` gives it
    stamp: str  # changes when the file does


class Skipped(NamedTuple):
    path: str
    reason: str


class Listing(NamedTuple):
    files: list[File]
    skipped: list[Skipped]
    passed_over: Counter[str]  # by suffix, the files in folders that are of another kind
    folders: list[Path]

    def gone(self, known: Iterable[str]) -> list[str]:
        """Of these paths, those in our folders that are known to be no more."""
        listed = {file.path for file in self.files}
        unlisted = ((path, real_path(path)) for path in known if path not in listed)
        return [
            path for path, real in unlisted if any(map(real.is_relative_to, self.folders)) and _is_gone(real)
        ]


def listing(paths: Sequence[Path], recipe: Recipe) -> Listing:
    """The files that are named, and under the folders those with a fitting suffix that are not hidden."""
    found: dict[Path, None] = {}
    folders: list[Path] = []
    skipped: list[Skipped] = []
    passed_over: Counter[str] = Counter()

    def skip(error: OSError) -> None:
        skipped.append(Skipped(stored_path(error.filename), why_unreadable(error)))

    for path in paths:
        if not os.path.lexists(path):
            raise InputError(f"There is no file or folder {path}: check its name.")
        if not path.is_dir():
            found[path.parent.resolve() / path.name] = None
            continue
        folders.append(path.resolve())
        for folder, inner, names in os.walk(folders[-1], onerror=skip):
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            shown = [Path(folder, name) for name in sorted(names) if not name.startswith(HIDDEN)]
            found |= (taken := dict.fromkeys(filter(recipe.takes, shown)))
            passed_over.update(stored_path(it.suffix).lower() for it in shown if it not in taken)
    files = []
    for path in found:
        try:
            files.append(_file(path))
        except (OSError, InputError) as error:
            skipped.append(Skipped(stored_path(path), why_unreadable(error)))
    return Listing(files, skipped, passed_over, folders)


def still_there(paths: Iterable[str]) -> list[File]:
    """The files at those of these stored paths that still lead to one."""
    found = []
    for path in sorted(paths):
        with suppress(OSError, InputError):
            found.append(_file(real_path(path)))
    return found


def by_suffix(counts: Counter[str]) -> str:
    """Such as "3 .mov, 1 .aae"."""
    return ", ".join(f"{count:,} {suffix or 'with no suffix'}" for suffix, count in counts.most_common())


def stored_path(path: str | Path) -> str:
    r"""The path as text that PostgreSQL can hold. A byte that is no UTF-8 is written like \xe9."""
    return os.fsencode(path).decode(errors="backslashreplace")


def real_path(stored: str) -> Path:
    """Undo `stored_path`. A file whose name really holds such an escape keeps it."""
    written = stored.encode(errors="surrogateescape")
    if _ESCAPED_BYTE.search(written) and not os.path.lexists(written):
        written = _ESCAPED_BYTE.sub(lambda escape: bytes([int(escape[1], 16)]), written)
    return Path(os.fsdecode(written))


def features(files: Sequence[File], of_path: Callable[[Path], Any]) -> Iterator[tuple[File, Any]]:
    """Each file with its value, or with a Skipped. Workers start only if they will pay for that."""
    extract, done, taken = partial(_extract, of_path), 0, 0.0
    while done < len(files) and not (
        done > 2 and taken / (done - 1) * (len(files) - done) > 2 * STARTING_WORKERS and workers.cores() > 1
    ):
        start = time.perf_counter()
        found = extract([files[done]])
        taken += (time.perf_counter() - start) * (done > 0)  # the first loads the libraries
        done += 1
        yield from found
    if rest := files[done:]:
        size = min(FILES_AT_ONCE, len(rest) // (8 * workers.cores()) + 1)
        tasks = (rest[start : start + size] for start in range(0, len(rest), size))
        for found in workers.in_processes(extract, tasks, workers.cores()):
            yield from found


def _extract(of_path: Callable[[Path], Any], files: Sequence[File]) -> list[tuple[File, Any]]:
    found: list[tuple[File, Any]] = []
    for file in files:
        try:
            found.append((file, of_path(real_path(file.path))))
        except Exception as error:
            found.append((file, Skipped(file.path, why_unreadable(error))))
    return found


def _file(path: Path) -> File:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError("It is no plain file: save its content in one.")
    return File(stored_path(path), f"{status.st_size} {status.st_mtime_ns}")


def _is_gone(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
