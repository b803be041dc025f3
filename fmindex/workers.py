"""Spreading work over threads, processes or a user's executor."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from fmindex.errors import InputError

IDLE_SECONDS = 60
MOST_THREADS = 8


@cache
def cores() -> int:
    """As many as this process may use, under its affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


def processes(workers: int) -> Executor:
    """Any function can be sent to them, and they stay for the next job."""
    import loky

    pool: Executor = loky.get_reusable_executor(workers, timeout=IDLE_SECONDS, env={"OMP_NUM_THREADS": "1"})
    return pool


def in_processes[T, R](work: Callable[[T], R], tasks: Iterable[T], workers: int) -> Iterator[R]:
    return in_order(processes(workers), work, tasks, 4 * workers)


def in_threads[T, R](work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """For work that lets go of the interpreter's lock."""
    workers = min(cores(), MOST_THREADS)
    with ThreadPoolExecutor(workers) as pool:
        yield from in_order(pool, work, tasks, 2 * workers)


def on_executor[T, R](executor: Any, work: Callable[[T], R], tasks: Iterable[T], ahead: int) -> Iterator[R]:
    """On a user's executor, or Dask's client."""
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    return in_order(executor, Sealed(work), tasks, ahead)


def require_executor(executor: object) -> None:
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(
            f"executor= is a {type(executor).__name__}: pass a dask.distributed.Client, "
            "or an Executor of concurrent.futures."
        )


class Sealed:
    """Any function, in a form that plain pickle can send, and that shows no log what it holds."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        import cloudpickle

        self._work: bytes = cloudpickle.dumps(work)

    def __call__(self, task: Any) -> Any:
        return pickle.loads(self._work)(task)


def in_order[T, R](pool: Executor, work: Callable[[T], R], tasks: Iterable[T], ahead: int) -> Iterator[R]:
    """The results in order. Only so many are worked out ahead of the caller."""
    waiting: deque[Future[R]] = deque()
    try:
        for task in tasks:
            waiting.append(pool.submit(work, task))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
