"""The objects that the map command takes from a file or from an index."""

import base64
import os
from collections.abc import Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from fmindex import metrics
from fmindex.analysis.distances import completed
from fmindex.analysis.maps import Objects
from fmindex.cli import output
from fmindex.cli.rows import Rows
from fmindex.errors import InputError
from fmindex.ingest.encoders import image
from fmindex.ingest.readers import matrices
from fmindex.ingest.readers.sheet import Reading
from fmindex.ingest.tables import files
from fmindex.ingest.tables.target import form_for, usual_metric
from fmindex.metrics.base import Metric
from fmindex.metrics.fixed import FixedLength
from fmindex.metrics.vector import VectorMetric
from fmindex.store import remote, values
from fmindex.store.searching import tables

MOST_THUMBNAILS = 20_000
NO_CLASS = "(no class)"


class Mapped(NamedTuple):
    objects: Objects
    labels: list[str]
    classes: list[str]  # to colour by
    pictures: bool = False  # whether the labels are paths of pictures

    def thumbnails(self) -> list[str]:
        if not self.pictures or len(self.labels) > MOST_THUMBNAILS:
            return []
        found = files.features(
            [files.File(path, "") for path in self.labels], partial(image.thumbnail, side=64)
        )
        return [
            "" if isinstance(it, files.Skipped) else f"data:{it[0]};base64,{base64.b64encode(it[1]).decode()}"
            for _, it in found
        ]


def of_distances(path: Path, how: Reading) -> Mapped:
    matrix, labels, *_ = matrices.distances(path, how)
    with matrices.reading(path):
        return Mapped(Objects(completed(matrix, labels), "precomputed"), labels, labels)


def of_table(path: Path, how: Reading, metric: Metric | None, scale: bool) -> Mapped:
    found, names, _, form, labels = matrices.table(path, how, form_for(metric) if metric else None)
    if scale:
        if form != "vector":
            raise InputError("--scale is for columns of numbers: leave it out.")
        found = found.astype(float)
        found = (found - found.min(axis=0)) / np.where(np.ptp(found, axis=0), np.ptp(found, axis=0), 1)
    rows = [*map(frozenset, found)] if form == "set" else found
    objects = Objects(rows, metric or metrics.resolve(usual_metric(form)))
    if not any(labels):
        return Mapped(objects, names, names)
    return Mapped(objects, [label or "" for label in labels], _classes(labels))


def of_index(connection: Connection, name: str, metric: Metric, label: str | None) -> Mapped:
    """Files are coloured by their folder, unless a column is named."""
    rows = Rows(connection, name)
    index = rows.definition
    decode, metric = values.decoder(connection, index), remote.connect(metric, index, connection)
    read = [(row.key, decode(row.value)) for row in tables.rows(connection, [index], None, None)]
    usable, found = _usable(metric, [value for _, value in read])
    keys = [key for key, _ in compress(read, usable)]
    if not keys:
        raise InputError(f'"{name}" has no rows with a distance: add some.')
    if len(keys) < len(read):
        output.say(f"{len(read) - len(keys):,} rows have no distance, and are left out.")
    labels = [", ".join(map(str, rows.parts(key))) for key in keys]
    column = label or ("label" if rows.origin_names else None)
    named = tables.labels(connection, index, column) if column else {}
    classes = [named.get(key, "") for key in keys]
    if any(classes):
        if not rows.is_by_file:
            labels = [f"{key}: {it}" if it else key for key, it in zip(labels, classes, strict=True)]
        classes = _classes(classes)
    else:
        classes = _folders(keys) if rows.is_by_file else labels
    pictures = rows.is_by_file and rows.recipe is not None and rows.recipe.kind == "image"
    return Mapped(Objects(found, metric), labels, classes, pictures)


def _folders(paths: Sequence[str]) -> list[str]:
    """Each file's folder, with as much of its path as tells it from the others."""
    folders = [Path(path).parent for path in paths]
    common = Path(os.path.commonpath(folders))
    return [str(folder.relative_to(common)) if folder != common else common.name for folder in folders]


def _classes(labels: Sequence[str | None]) -> list[str]:
    """The rows with no label make one group, which is named as such."""
    return [label or NO_CLASS for label in labels]


def _usable(metric: Metric, found: list[Any]) -> tuple[Any, Any]:
    if isinstance(metric, FixedLength):
        usable, packed = metric.usable_of(found, metric.commonest_length(found) or -1)
        return usable, packed if isinstance(metric, VectorMetric) else list(compress(found, usable))
    rows = metric.pack(found)
    usable = ~np.isnan(metric.paired(rows, rows)) if found else np.zeros(0, bool)
    return usable, list(compress(found, usable))
