"""Putting the steps of a series in the order of their times. Banks and exchanges list the newest first."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise, product
from typing import Any

JUDGED_TIMES = 100
FEWEST_FALLING = 3  # two falling numbers may be the hours around midnight
DATES = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%d %m %y", "%m %d %y", "%Y %m")
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")

type Parser = Callable[[str], Any]

log = logging.getLogger("fmindex")


def in_order(times: Sequence[str]) -> Sequence[int]:
    """The positions of the steps, earliest first. Times that cannot be parsed keep their order."""
    positions = range(len(times))
    sample = times[:: len(times) // JUDGED_TIMES + 1]
    unsorted, falls = [], False
    for parse, moments in _readings(sample):
        if all(before <= after for before, after in pairwise(moments)):
            return positions
        falls |= all(before >= after for before, after in pairwise(moments))
        # Bare numbers may start again, as hours and counters do.
        if parse is not float:
            unsorted.append(parse)
    if falls and (unsorted or len(times) >= FEWEST_FALLING):
        log.info("The times run backwards, so the steps are reversed.")
        return positions[::-1]
    # With no year of four digits, a day, a month and an hour could pass for a date.
    if len(unsorted) == 1 and len(set(times)) == len(times) and re.search(r"\d{4}", times[0]):
        with suppress(ValueError):
            order = sorted(positions, key=lambda position: unsorted[0](times[position]))
            log.info("The times are out of order, so the steps are sorted.")
            return order
    if unsorted:
        log.info("The times are out of order, but repeat or are ambiguous, so the steps keep their order.")
    return positions


def _readings(times: Sequence[str]) -> Iterator[tuple[Parser, list[Any]]]:
    """Each parser that suits all these times, with its results. Only dates like 1/2/2024 suit several."""
    for parse in (float, _iso):
        if moments := _parsed(parse, times):
            yield parse, moments
            return
    for date, clock in product(DATES, CLOCKS):
        if moments := _parsed(by_layout := partial(_by_layout, date + clock), times):
            yield by_layout, moments


def _parsed(parse: Parser, times: Sequence[str]) -> list[Any]:
    try:
        return [*map(parse, times)]
    except ValueError:
        return []


def _iso(text: str) -> datetime:
    """In UTC if it names its zone, so that all results can be compared."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())


def _by_layout(layout: str, text: str) -> datetime:
    return datetime.strptime(re.sub(r"[-/., ]+", " ", text), layout)
