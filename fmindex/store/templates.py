"""Rendering SQL. Users' text enters it only through `name` and `literal`."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from platformdirs import user_cache_path

from fmindex import limits
from fmindex.mapping import euclidean, halves, products, sums
from fmindex.mapping.base import BOX_AXES, FAR, HEAD_AXES
from fmindex.metrics import haversine, jaccard
from fmindex.store.indexing import columns

# Written as escapes, these cannot be taken for a quote, a dollar quote or a driver's placeholder.
SPECIAL = re.compile(r"""["'\\%:\x00-\x1f]|\$(?=\d|\w*\$)""")
FORMAT = 2  # of an index's tables, functions and fit. An index of another is made anew
SHORTEST_IN_HALVES = 9  # shorter vectors can lie closer together than half precision tells apart
# What SQL shares with its twins in Python.
CONSTANTS = {
    "format": FORMAT,
    "limits": limits,
    "far": FAR,
    "head_axes": HEAD_AXES,
    "box_width": BOX_AXES,
    "farthest_half_query": halves.FARTHEST_QUERY,
    "shortest_in_halves": SHORTEST_IN_HALVES,
    "height_floor": euclidean.HEIGHT_FLOOR,
    "widest": sums.WIDEST,
    "products": products,
    "numbering": columns,
    "buckets": jaccard.BUCKETS,
    "diameter": haversine.DIAMETER,
}


def name(*parts: str | None) -> str:
    """A quoted, dotted identifier. A schema that is None is left out."""
    return ".".join(_identifier(part) for part in parts if part is not None)


def literal(text: str | None) -> str:
    if text is None:
        return "NULL"
    escaped = SPECIAL.sub(_in_literal, text)
    return f"'{text}'" if escaped == text else f"E'{escaped}'"


def name_as_text(*parts: str | None) -> str:
    """A name to send as a parameter, for a cast to regclass."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts if part is not None)


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def macros(template: str, **context: Any) -> Any:
    """The template's macros, as attributes that return SQL."""
    return _environment().get_template(template).make_module(context)


@cache
def fixed(template: str) -> Any:
    """The macros of a template that is the same for all indexes."""
    return macros(template)


def _in_literal(found: re.Match[str]) -> str:
    return found[0] if found[0] == '"' else f"\\x{ord(found[0]):02x}"


def _identifier(part: str) -> str:
    escaped = SPECIAL.sub(lambda found: f"\\{ord(found[0]):04x}", part)
    return f'"{part}"' if escaped == part else f'U&"{escaped}"'


class _Compiled(FileSystemBytecodeCache):
    """Like Python's own bytecode, it is kept where it can be."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(0o700, parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fmindex.store", "sql"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_Compiled(str(user_cache_path("fmindex") / "templates")),
    )
    environment.globals.update(CONSTANTS)
    environment.filters.update(name=name, literal=literal)
    return environment
