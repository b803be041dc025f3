"""Calling a user's Python function many times, and on all cores once that pays."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fmindex import workers

Distance = Callable[[Any, Any], float]
Pairs = Sequence[tuple[Any, Any]]
Errors = tuple[type[Exception], ...]

# In seconds.
QUICKEST_SHARED_CALL = 20e-6  # sending its values costs about as much
SHORTEST_SHARED_JOB = 5e-3
STARTING_WORKERS = 1.0
STEP = 0.05

log = logging.getLogger("fmindex")


class Caller:
    """`undefined` are the errors by which the function says that there is no distance."""

    def __init__(self, function: Distance, undefined: Errors, most_workers: int | None) -> None:
        self.pace = math.inf  # the seconds that a call has lately taken
        self.whole = True  # whether every distance so far was an int
        self._call_all = partial(_call_all, function, undefined)
        self._most_workers = most_workers
        self._busy = 0.0  # the seconds of work since the workers would last have ended for want of any
        self._last_call = 0.0
        self._calls = 0
        self._known: tuple[Pairs, list[float]] = [], []

    def __call__(self, pairs: Pairs) -> list[float]:
        if time.monotonic() - self._last_call > workers.IDLE_SECONDS:
            self._busy = 0.0
        done: list[float] = []
        while len(done) < len(pairs):
            if self._shares(len(pairs) - len(done)):
                done += self._in_workers(pairs[len(done) :])
            else:
                done += self._here(pairs[len(done) : len(done) + 1 + int(STEP / self.pace)])
        self.whole = self.whole and all(isinstance(it, int) or math.isnan(it) for it in done)
        self._last_call = time.monotonic()
        return done

    def wave(self) -> int:
        """How many calls to make at once, where the result of each may spare later ones."""
        if self.pace == math.inf or self.pace < QUICKEST_SHARED_CALL:
            return 1
        calls = self._workers() * math.ceil(2 * SHORTEST_SHARED_JOB / self.pace)
        return calls if self._shares(calls) else 1

    def _workers(self) -> int:
        return self._most_workers or workers.cores()

    def _shares(self, calls: int) -> bool:
        return (
            calls > 1
            and QUICKEST_SHARED_CALL <= self.pace < math.inf
            and calls * self.pace >= max(SHORTEST_SHARED_JOB, STARTING_WORKERS - self._busy)
            and self._workers() > 1
        )

    def _here(self, pairs: Pairs) -> list[float]:
        distances, seconds = self._call_all(pairs)
        self._count(len(pairs), seconds)
        self._known = [*self._known[0], *pairs[-3:]][-3:], [*self._known[1], *distances[-3:]][-3:]
        return distances

    def _in_workers(self, pairs: Pairs) -> list[float]:
        """Nothing, if they fail. A worker imports modules anew, so it must show that it agrees with us."""
        (checks, expected), self._known = self._known, ([], [])
        size = math.ceil(len(pairs) / (2 * self._workers()))
        tasks = [checks, *(pairs[start : start + size] for start in range(0, len(pairs), size))]
        try:
            (checked, _), *parts = workers.in_processes(self._call_all, tasks, self._workers())
            if repr(checked) != repr(expected):
                raise ValueError("it gives other distances in another process")
        except Exception as error:  # if it is the function's own, it will come again here
            log.info("The distance function goes on with one core (%r).", error)
            self._most_workers = 1
            return []
        self._count(len(pairs), sum(seconds for _, seconds in parts))
        return [distance for distances, _ in parts for distance in distances]

    def _count(self, calls: int, seconds: float) -> None:
        """One slow call, such as the first of a compiled function, must not count for much."""
        if self._calls:
            self.pace = min(seconds / calls + 1e-9, 2 * self.pace)
            self._busy += seconds
        self._calls += calls


def _call_all(function: Distance, undefined: Errors, pairs: Pairs) -> tuple[list[float], float]:
    """The distances, and the seconds that they took."""
    start, distances = time.perf_counter(), list[float]()
    for a, b in pairs:
        try:
            result = function(a, b)
            distance = float(result)
        except undefined:
            distance = math.nan
        if not math.isfinite(distance):
            distances.append(math.nan)
        else:
            distances.append(int(result) if isinstance(result, int | np.integer) else distance)
    return distances, time.perf_counter() - start
