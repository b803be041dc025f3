"""Doing work on a connection of its own, while the caller goes on with theirs."""

import asyncio
import threading
from collections.abc import Callable

from sqlalchemy import AsyncAdaptedQueuePool, Connection, NullPool, QueuePool
from sqlalchemy.util import greenlet_spawn

type Connect = Callable[[], Connection]


class Background:
    """One piece of work at a time, in a thread, or under asyncio in a task."""

    def __init__(self) -> None:
        self._worker: threading.Thread | asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        """After a fork, the child has no such thread, and so is not busy."""
        if isinstance(self._worker, threading.Thread):
            return self._worker.is_alive()
        return self._worker is not None and not (self._worker.done() or self._worker.get_loop().is_closed())

    def start(self, beside: Connection, work: Callable[[Connect], None]) -> bool:
        """False if the engine can give no second connection."""
        engine = beside.engine
        if not isinstance(engine.pool, QueuePool | AsyncAdaptedQueuePool | NullPool):
            return False

        def run() -> None:
            # A copy of the pool has the same settings and events, and leaves the original to requests.
            pool = engine.pool.recreate()
            try:
                work(lambda: Connection(engine, pool.connect()))
            finally:
                pool.dispose()

        if engine.dialect.is_async:
            self._worker = asyncio.create_task(greenlet_spawn(run))
        else:
            self._worker = threading.Thread(target=run, name="fmindex cache", daemon=True)
            self._worker.start()
        return True
