"""Pictures of results: self-contained pages, and plots."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fmindex.errors import InputError


def write(path: Path, template: str, **context: Any) -> None:
    environment = Environment(
        loader=PackageLoader("fmindex.pages", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with writing(path):
        path.write_text(environment.get_template(template).render(context), "utf-8", errors="replace")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 pair" and "1,200 pairs"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({error.strerror}): name a file in a folder of yours."
        ) from None
