"""Numbers as people write them."""

import math
import re
from collections.abc import Iterable

from fmindex.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+(?:{point}\d*)?"
_PLAIN = r"[-+]?(?:(?:\d+(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?|inf|infinity)"
_FORMS = {
    point: re.compile(f"{_GROUPED}|{_PLAIN}".format(point=re.escape(point), group=group), re.ASCII)
    for point, group in (".,", ",.")
}
_LOOK_ALIKES = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "}
)


def number(cell: str, point: str) -> float | None:
    """NaN for an empty cell or the like, and None for one that is no number with this decimal mark."""
    text = cell.translate(_LOOK_ALIKES).strip().lower()
    if text in MISSING:
        return math.nan
    if not _FORMS[point].fullmatch(text):
        return None
    return float(re.sub(r"[ '’,]" if point == "." else r"[ '’.]", "", text).replace(",", "."))


def is_number(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and any(number(cell, point) is not None for point in _FORMS)


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The one that some cell proves. 1,234 proves none, and nor does 1.234 between semicolons."""
    doubtful = None
    for cell in cells:
        with_point, with_comma = number(cell, "."), number(cell, ",")
        if (with_point is None) != (with_comma is None):
            return "," if with_point is None else "."
        if with_point is not None and ("," in cell or ("." in cell and separator == ";")):
            doubtful = cell
    if doubtful:
        raise InputError(
            f"{doubtful.strip()} may hold a decimal mark or a thousands mark: pass --decimal . or --decimal ,"
        )
    return "."
