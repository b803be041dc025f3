"""`fmindex.add`."""

import os
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sqlalchemy import Engine

from fmindex.errors import InputError
from fmindex.index import Index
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
    concepts: int | None = None,
    prune: bool = False,
    refit: bool = False,
    on_skip: OnSkip | None = None,
    progress: Progress | None = None,
) -> Index:
    """Put values or files in the table of this name, which is made if it is missing, and index them.

    `values` is an array or an iterable of values, whose keys count up from 0. Or it is a path, or a list of
    Paths, of which only new and changed files are read. `kind` is "image", "sound", "series", "document" or
    "rows". A file that cannot be read is skipped with a warning, or with a call of
    `on_skip(path, reason)`. The other options are those of the command, and need not be given again.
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
        concepts=concepts,
    )
    only_files = target.recipe.is_by_file and (target.table is not None or target.recipe.kind != "document")
    if isinstance(values, str | os.PathLike):
        values = [Path(values)]
    elif not isinstance(values, Iterable):
        raise InputError(f"Cannot add a {type(values).__name__}: pass an array, a list of values, or paths.")
    elif not hasattr(values, "__array__"):
        values = iter(values)
        start = list(islice(values, 1))
        values = chain(start, values)
        if only_files or (start and isinstance(start[0], os.PathLike)):
            values = [*map(Path, values)]
    if isinstance(values, list) or only_files:
        load_files(target, [*map(Path, values)], prune, refit, on_skip or _warn, progress or silent)
    elif refit:
        raise InputError("Only documents from files can be refitted: add these to another name.")
    else:
        load_values(target, values, labels)
    target.require_index()
    index = Index.open(engine, name, target.metric if isinstance(target.metric, PythonMetric) else None)
    index.reindex(engine, progress=progress)
    return index


def _warn(path: str, reason: str) -> None:
    warnings.warn(f"Skipped {path}. {reason}", stacklevel=4)
