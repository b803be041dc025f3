"""How files become values. A table keeps its recipe, so that queries and later files are treated alike."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fmindex.errors import Error, InputError
from fmindex.ingest import encoders
from fmindex.ingest.encoders import series
from fmindex.ingest.readers.sheet import Batch
from fmindex.metrics.vector import checked_vector

if TYPE_CHECKING:
    from fmindex.ingest.readers.rows import Chosen, Form

FORMAT = 1  # of the comment that holds a recipe
FEATURES = {
    "image": ("hash", "histogram"),
    "sound": ("mfcc",),
    "document": ("concepts",),
    "series": (),
    "rows": (),
}
TABLE_SUFFIXES = "csv jsonl ndjson npy npz parquet tsv txt"
SUFFIXES = encoders.SUFFIXES | {"series": TABLE_SUFFIXES, "rows": TABLE_SUFFIXES}
FIXED = ("kind", "features", "window", "step", "normalise")  # the others may differ from file to file


@dataclass(frozen=True)
class Recipe:
    kind: str
    features: str | None = None
    window: int | None = None
    step: int | None = None
    normalise: bool = False
    form: Form | None = None
    columns: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    header: bool | None = None
    decimal: str | None = None
    concepts: int | None = None
    found_columns: tuple[str, ...] = ()  # those of the first file, where none were given
    encoding: str | None = None
    version: int = 1  # of the encoder that gave the stored values
    vocabulary: str | None = None  # changes whenever the documents are fitted anew

    def __post_init__(self) -> None:
        if self.kind not in FEATURES:
            raise InputError(f"Unknown kind {self.kind!r}: choose {', '.join(FEATURES)}.")
        offered = FEATURES[self.kind]
        if self.features is not None and self.features not in offered:
            raise InputError(
                f"The kind {self.kind} has no features {self.features!r}: "
                + (f"choose {' or '.join(offered)}." if offered else "leave them out.")
            )
        if self.kind != "series" and (self.window or self.step or self.normalise):
            raise InputError(
                "A window, a step and normalising are for series: add it as series, or leave them out."
            )
        for name, size in (("window", self.window), ("step", self.step)):
            if size is not None and not (isinstance(size, Integral) and size > 0 and self.window):
                raise InputError(
                    f"The {name} is {size!r}: give a window and a step that are whole numbers, 1 or more."
                )
        if self.concepts is not None and not (
            self.kind == "document" and isinstance(self.concepts, Integral) and self.concepts > 0
        ):
            raise InputError(
                "Concepts are for documents, and their number is 1 or more: mend that, or leave it out."
            )
        object.__setattr__(self, "features", self.features or next(iter(offered), None))
        object.__setattr__(self, "step", self.window and int(self.step or 1))

    @classmethod
    def of_comment(cls, comment: str | None) -> Self | None:
        """None for a column that `add` did not make."""
        if not (comment or "").startswith('{"fmindex":'):
            return None
        stored = json.loads(comment or "")
        if stored["fmindex"] > FORMAT:
            raise InputError("This table was made by a later release: upgrade this package.")
        given = {field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        return cls(**{name: tuple(it) if isinstance(it, list) else it for name, it in given.items()})  # type: ignore[arg-type]

    def comment(self) -> str:
        return json.dumps({"fmindex": FORMAT, **asdict(self)}, default=int)

    @property
    def is_by_file(self) -> bool:
        """Whether each file is one row."""
        return self.features is not None and self.form is None

    @property
    def latest_version(self) -> int:
        return encoders.VERSIONS.get(self.features or "", 1)

    def takes(self, path: Path) -> bool:
        name = path.name.lower() if self.is_by_file else path.name.lower().removesuffix(".gz")
        return Path(name).suffix[1:] in SUFFIXES[self.kind].split()

    def extract(self, path: Path) -> Any:
        """The value of a file that is one row. Of a document, its words."""
        from fmindex.ingest.encoders import document, image, sound

        if self.kind == "document":
            return document.read(path, self.encoding)
        functions = {"hash": image.perceptual_hash, "histogram": image.histogram, "mfcc": sound.mfccs}
        return functions[self.features or ""](path)

    def read(self, path: Path, tell: bool = False) -> Iterator[tuple[Self, Batch]]:
        """The rows of a file that has many, with this recipe as far as the file has settled it."""
        from fmindex.ingest.readers import formats, rows

        named = (*self.columns, *self.label, *self.found_columns)
        with formats.opened(path, self.header, self.decimal, named, self.form == "text") as sheet:
            columns = self.columns or (self.found_columns if sheet.names else ())
            chosen = rows.Chosen(sheet, self.form, columns, self.label, self.kind == "series")
            if tell:
                chosen.tell()
            yield from self.of_sheet(chosen)

    def of_sheet(self, chosen: Chosen) -> Iterator[tuple[Self, Batch]]:
        found = self.found_columns or (chosen.names if self.kind == "rows" else ())
        settled = replace(self, form=chosen.form, found_columns=found)
        batches = chosen.batches()
        if self.kind == "series":
            batches = series.prepared(
                batches, chosen.is_one_column, self.window, self.step or 1, self.normalise
            )
        return ((settled, batch) for batch in batches)

    def query(self, given: Any) -> Any:
        """A file, or a value, as the rows were treated."""
        if not isinstance(given, os.PathLike):
            return series.normalised(checked_vector(given, "a series")) if self.normalise else given
        path = Path(given)
        try:
            if self.features:
                return self.extract(path)
            values = self._first_values(path)
        except Exception as error:
            raise InputError(f"Cannot search by {path}. {why_unreadable(error)}") from error
        if len(values) != 1 or values[0] is None:
            raise InputError(
                f"{path} holds {'several values' if values[1:] else 'no value'}: give a file with one."
            )
        return np.asarray(values[0], float) if self.form in ("vector", "place") else values[0]

    def _first_values(self, path: Path) -> list[Any]:
        """A query needs no label."""
        from fmindex.ingest.readers.rows import NoSuchColumn

        try:
            return [*islice((value for _, batch in self.read(path) for value in batch.values), 2)]
        except NoSuchColumn:
            if not self.label:
                raise
            return replace(self, label=())._first_values(path)


def why_unreadable(error: Exception) -> str:
    """Decoders raise all kinds of errors on a damaged file. One that is about this installation goes on."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, Error):
        raise error
    cause = getattr(error, "strerror", None) or " ".join(str(error).split()) or repr(error)
    return f"It cannot be read ({cause})."
