"""`fmindex.add`."""

import logging
import os
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sqlalchemy import Engine

from fmindex.errors import InputError
from fmindex.index import Index
from fmindex.ingest.tables import files, renewal, unusable
from fmindex.ingest.tables.loading import OnSkip, load_files
from fmindex.ingest.tables.target import Target
from fmindex.ingest.tables.values import load_values
from fmindex.metrics.base import Metric
from fmindex.metrics.python_function import PythonMetric
from fmindex.progress import Progress, silent


def add(
    engine: Engine,
    name: str,
    values: Any,
    *,
    kind: str | None = None,
    metric: str | Metric | None = None,
    method: str | None = None,
    labels: Iterable[Any] | None = None,
    features: str | None = None,
    window: int | None = None,
    step: int | None = None,
    normalise: bool | None = None,
    columns: str | Sequence[str] | None = None,
    label: str | Sequence[str] | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    quotes: bool | None = None,
    by_column: bool | None = None,
    concepts: int | None = None,
    prune: bool = False,
    refit: bool = False,
    on_skip: OnSkip | None = None,
    progress: Progress | None = None,
) -> Index:
    """Put values or files in the table of this name, which is made if it is missing, and index them.

    `values` is an array, a data frame or an iterable of values, whose keys count up from 0. Or it is a path,
    or a list of Paths, of which only new and changed files are read. `kind` is "image", "sound", "series",
    "document" or "rows". The other options are those of the command, and need not be given again.

    A file that cannot be read is skipped with a warning, or with a call of `on_skip(path, reason)`.
    Rows that can never match, such as those with an empty cell, give a warning too.
    """
    target = Target(
        engine,
        name,
        metric,
        method,
        kind=kind,
        features=features,
        window=window,
        step=step,
        normalise=normalise,
        columns=columns,
        label=label,
        header=header,
        decimal=decimal,
        encoding=encoding,
        separator=separator,
        quotes=quotes,
        by_column=by_column,
        concepts=concepts,
    )
    on_skip, progress = on_skip or _warn, progress or silent
    paths, values = _paths_or_values(target, values)
    if paths is None:
        if refit:
            raise InputError(
                "Only documents from files are refitted on request, and texts when it is due: leave it out."
            )
        if renewal.is_due(target.recipe):
            load_files(target, [], False, False, on_skip, progress)
        lost = load_values(target, values, labels)
    else:
        if labels is not None:
            raise InputError("Files bring their own labels: name their columns with label=, not labels=.")
        loaded = load_files(target, paths, prune, refit, on_skip, progress)
        if loaded.passed_over:
            logging.getLogger("fmindex").info("Passed over %s.", files.by_suffix(loaded.passed_over))
        lost = loaded.unusable
    target.require_index()
    index = Index.open(engine, name, target.metric if isinstance(target.metric, PythonMetric) else None)
    index.reindex(engine, progress=progress)
    if lost:
        warnings.warn(unusable.sentence(lost), stacklevel=2)
    return index


def _paths_or_values(target: Target, given: Any) -> tuple[list[Path] | None, Any]:
    """The paths, if that is what was given. Otherwise None, and the values with none of them used up."""
    if isinstance(given, str | os.PathLike):
        return [Path(given)], None
    if not isinstance(given, Iterable) and not hasattr(given, "__array__"):
        raise InputError(f"Cannot add a {type(given).__name__}: pass an array, a list of values, or paths.")
    # A new table of documents may take texts. Any other with a row for each file takes only paths.
    if target.recipe.is_by_file and (target.table is not None or target.recipe.kind != "document"):
        return [*map(Path, given)], None
    if hasattr(given, "__array__"):
        return None, given
    rest = iter(given)
    start = list(islice(rest, 1))
    if start and isinstance(start[0], os.PathLike):
        return [*map(Path, chain(start, rest))], None
    return None, chain(start, rest)


def _warn(path: str, reason: str) -> None:
    warnings.warn(f"Skipped {path}. {reason}", stacklevel=4)
