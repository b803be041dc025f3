"""Numbers as people write them."""

import math
import re
from collections.abc import Iterable

from fmindex.errors import InputError

MISSING = {
    *("", "na", "n/a", "<na>", "nan", "null", "\\n", "none", "-", "--", ".", "..", "?"),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!"),  # Excel's errors
}
CURRENCIES = "$€£¥₹₽₩₺₪₫₴₦₱฿"
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+(?:{point}\d*)?"
_INDIAN = r"[-+]?[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d*)?"  # 1,20,000
_PLAIN = r"[-+]?(?:(?:\d+(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?|inf|infinity)"
_FORMS = {
    ".": re.compile(f"{_GROUPED}|{_PLAIN}".format(point=r"\.", group=",") + f"|{_INDIAN}", re.ASCII),
    ",": re.compile(f"{_GROUPED}|{_PLAIN}".format(point=",", group="."), re.ASCII),
}
_BARE = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_DATE_OR_WORD = re.compile(r"\d+[-/:]\d|(?!inf)[a-z]", re.IGNORECASE)
_GROUP_MARKS = {".": re.compile(r"[ '’,]"), ",": re.compile(r"[ '’.]")}
_LOOK_ALIKES = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "}
    | dict(zip("０１２３４５６７８９．－", "0123456789.-", strict=True))
)
_SIGN_OF_UNIT = re.compile(rf"^([-+(]?)[{CURRENCIES}] ?(?=.)|(?<=\d) ?[{CURRENCIES}%](?=\)?$)")
_ACCOUNTANTS_MINUS = re.compile(r"\(([\d.][^()]*)\)|([\d.][^-]*)-")


def number(cell: str, point: str) -> float | None:
    """NaN for an empty cell or the like, and None for one that is no number with this decimal mark.

    A sign of currency or percent is left out. Both (5) and 5- are negative, as accountants write them.
    """
    text = cell.translate(_LOOK_ALIKES).strip().lower()
    if text in MISSING:
        return math.nan
    if not _FORMS[point].fullmatch(text):
        text = _SIGN_OF_UNIT.sub(r"\1", text)
        if negative := _ACCOUNTANTS_MINUS.fullmatch(text):
            text = "-" + (negative[1] or negative[2])
        if not _FORMS[point].fullmatch(text):
            return None
    return float(_GROUP_MARKS[point].sub("", text).replace(",", "."))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether it is one with either decimal mark."""
    # The two patterns settle most cells, several times faster.
    if _BARE.fullmatch(cell):
        return True
    if _DATE_OR_WORD.match(cell) or is_missing(cell):
        return False
    return any(number(cell, point) is not None for point in _FORMS)


class DecimalMark:
    """A file's decimal mark. Unless it is given, the first number that only one mark suits settles it."""

    def __init__(self, given: str | None, separator: str | None) -> None:
        self._settled = given
        self.may_have_split_numbers = given is None and separator == ","
        # Files with semicolons come from places where 1.234 may be a thousand and more.
        self._doubtful_marks = ".," if separator == ";" else ","

    @property
    def point(self) -> str:
        return self._settled or "."

    def settle(self, columns: Iterable[list[str]]) -> None:
        """Look at cells before they are read. One like 1,234 needs another that shows the mark."""
        if self._settled:
            return
        doubtful = None
        for cell in (cell for cells in columns for cell in cells if "." in cell or "," in cell):
            suited = [point for point in _FORMS if number(cell, point) is not None]
            if len(suited) == 1:
                self._settled = suited[0]
                return
            if suited and any(mark in cell for mark in self._doubtful_marks):
                doubtful = cell.strip()
        if doubtful:
            raise InputError(
                f"{doubtful} may hold a decimal mark or a thousands mark: pass --decimal . or --decimal ,"
            )
