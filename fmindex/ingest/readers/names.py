"""What a column's name says about it. Names are judged by their words, so CustomerID is like customer_id."""

import re

from fmindex.ingest.encoders.text import cleaned

LABELS = {"", "index", "idx", "unnamed: 0", "__index_level_0__", "#", "no", "no.", "nr", "target"}
LAST_WORDS_OF_LABELS = {
    *("id", "uid", "uuid", "key", "zip", "zipcode", "postcode", "fips", "sku", "isbn"),
    *("name", "label", "class", "category", "cluster"),
}
CODES = {"code", "phone"}  # by themselves, these may also be words that a matrix counts
TIMES = {"t", "time", "timestamp", "date", "datetime", "seconds"}
UNITS_OF_TIME = {"s", "sec", "seconds", "ms", "us", "ns", "min", "h", "utc", "unix", "stamp", "time"}
STEPS = {"year", "quarter", "month", "week", "day", "hour", "step", "timestep", "frame", "epoch"}
CLOCKS = {"elapsed", "millis", "micros"}
OWNERS = {"id", "uid", "uuid", "key", "name", "ticker", "symbol", "device", "sensor", "station", "subject"}
TEXTS = {"word", "text", "title", "value", "string", "hash", "company", "address", "description"}
REMARKS = {"remark", "remarks", "note", "notes"}
LATITUDES = {"lat", "latitude"}
LONGITUDES = {"lon", "lng", "long", "longitude"}
CALENDAR = re.compile(
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
)
CORNERS = {"id", "key", "index", "unnamed: 0", "name", "label", "class", "category"}
CHANNELS = {"ch", "chan", "channel", "sensor", "axis", "lead"}


def folded(name: str) -> str:
    return cleaned(name).lower()


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_label(name: str) -> bool:
    """Whether the column tells rows apart or sorts them into classes, even if it holds numbers."""
    if folded(name) in LABELS or is_time(name):
        return True
    parts = words(name)
    if len(parts) > 1 and parts[-1] in CODES:
        return True
    return bool(parts) and (parts[-1] in LAST_WORDS_OF_LABELS or parts[0] == "id")


def may_be_code(name: str) -> bool:
    """Whether it is like movieid or Customer No. So are paid and Reynolds number, so the cells must tell."""
    last = "".join(words(name)[-1:])
    return last in CODES | {"no", "nr", "num", "number"} or last.endswith("id")


def is_time(name: str) -> bool:
    """Whether the column says when, as Time (s) and created_at do, and reaction_time does not."""
    if name.strip() == "T":  # a temperature, as often as not
        return False
    parts = words(name)
    if len(parts) > 1 and parts[-1] in ("date", "datetime", "timestamp", "at"):
        return True
    return bool(parts) and parts[0] in TIMES and set(parts[1:]) <= UNITS_OF_TIME


def is_step(name: str) -> bool:
    """Whether it counts the steps of a series. In other tables, such a column may be a measurement."""
    return folded(name) in STEPS or bool(CLOCKS & set(words(name)))


def is_owner(name: str) -> bool:
    """Whether it says whose series a row belongs to, as device_id and ticker do."""
    return "".join(words(name)[-1:]) in OWNERS


def is_corner(cell: str) -> bool:
    """Whether this cell surely names a column of labels, and is no row's label."""
    return folded(cell) in CORNERS or ("_" in cell and is_label(cell))


def is_usual(cell: str) -> bool:
    """Whether this cell is likelier to name a column of text than to be a row's value."""
    return is_corner(cell) or folded(cell) in TEXTS | LATITUDES


def is_remark(name: str) -> bool:
    return folded(name) in REMARKS


def is_numbered(name: str) -> bool:
    """Whether it is like t0, day_7, 2020 or 1/22/20."""
    return any(part.isdigit() for part in words(name))


def is_period(name: str) -> bool:
    """Whether it names a time by itself, as 2020, 1/22/20, Jan and Monday do."""
    return name[:1].isdigit() or bool(CALENDAR.fullmatch(folded(name)))
