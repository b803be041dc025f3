"""How long jobs tell of their progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # the stage, how much is done, and of how much


def silent(stage: str, done: int, total: int) -> None:
    pass
