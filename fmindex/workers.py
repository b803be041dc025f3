"""Work on all cores, in processes that any function can be sent to, and that stay for the next job."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import cache
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
IDLE_SECONDS = 60


@cache
def cores() -> int:
    """As many as this process may use, under its affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


def in_processes(work: Callable[[T], R], tasks: Iterable[T], workers: int) -> Iterator[R]:
    """The results in order. Only a few are worked out ahead of the caller."""
    import loky

    pool = loky.get_reusable_executor(workers, timeout=IDLE_SECONDS, env={"OMP_NUM_THREADS": "1"})
    waiting: deque[Future[R]] = deque()
    try:
        for task in tasks:
            waiting.append(pool.submit(work, task))
            if len(waiting) > 4 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
