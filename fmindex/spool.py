"""Keeping more than memory holds, in a temporary file."""

import heapq
import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import Any

IN_MEMORY = 8 << 20
BLOCK = 512


class Spool(SpooledTemporaryFile[bytes]):
    """Only this process writes the file, which has no name."""

    def __init__(self) -> None:
        super().__init__(IN_MEMORY)
        self._runs: list[list[int]] = []

    def put(self, thing: Any) -> int:
        """Gives the place to get it from."""
        place = self.seek(0, 2)
        pickle.dump(thing, self, pickle.HIGHEST_PROTOCOL)
        return place

    def get(self, place: int) -> Any:
        self.seek(place)
        return pickle.load(self)

    def add_run(self, in_order: Iterable[Any]) -> None:
        items = iter(in_order)
        self._runs.append([self.put(block) for block in iter(lambda: list(islice(items, BLOCK)), [])])

    def merged(self, key: Any) -> Iterator[Any]:
        runs = [(item for place in places for item in self.get(place)) for places in self._runs]
        return heapq.merge(*runs, key=key)
