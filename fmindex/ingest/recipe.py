"""How files become values. A table keeps its recipe, so that queries and later files are treated alike."""

import json
from dataclasses import asdict, dataclass, fields
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from fmindex.errors import Error, InputError
from fmindex.ingest import encoders
from fmindex.ingest.readers.sheet import Form, Reading

FORMAT = 1  # of the comment that holds a recipe
ROWS_VERSION = 2  # as in encoders.VERSIONS, for series and rows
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
READING = (*(field.name for field in fields(Reading)), "by_column")


@dataclass(frozen=True)
class Recipe:
    """The options of `add`, and what the first rows settled. `store/sql/shared/encode.sql` reads it too."""

    kind: str
    features: str | None = None
    window: int | None = None
    step: int | None = None
    normalise: bool = False
    concepts: int | None = None
    columns: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    by_column: bool | None = None

    form: Form | None = None
    found_columns: tuple[str, ...] = ()  # those of the first file, where none were given
    channels: int | None = None  # of each series; None until the first shows it
    warped: bool = False  # whether the metric is dtw, under which all rows are series
    picks_metric: bool = False  # whether add chose the metric, and so may choose again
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
        if comment is None or not comment.startswith('{"fmindex":'):
            return None
        try:
            stored = json.loads(comment)
        except json.JSONDecodeError:
            return None
        if not isinstance(stored["fmindex"], int) or "kind" not in stored:
            return None
        if stored["fmindex"] > FORMAT:
            raise InputError("This table was made by a later release: upgrade this package.")
        given = {field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
        return cls(**given)

    def comment(self) -> str:
        return json.dumps({"fmindex": FORMAT, **asdict(self)}, default=int)

    @property
    def is_by_file(self) -> bool:
        """Whether each file is one row."""
        return self.features is not None and self.form is None

    @property
    def holds_series(self) -> bool:
        return self.kind == "series" or (self.kind == "rows" and self.warped)

    @property
    def latest_version(self) -> int:
        return encoders.VERSIONS[self.features] if self.features else ROWS_VERSION

    @property
    def reading(self) -> Reading:
        return Reading(**{field.name: getattr(self, field.name) for field in fields(Reading)})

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


def why_unreadable(error: Exception) -> str:
    """Decoders raise all kinds of errors on a damaged file. One that is about this installation goes on."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, Error):
        raise error
    cause = getattr(error, "strerror", None) or " ".join(str(error).split()) or repr(error)
    return f"It cannot be read ({cause})."
