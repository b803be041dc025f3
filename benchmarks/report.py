"""Putting tables and plots in their places in docs/performance.md."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
PLOTS = PAGE.with_name("plots")


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """It takes the place of the one under the same heading, or else goes last."""
    lines = [header, ["---"] * len(header), *rows]
    text = f"### {title}\n\n" + "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)
    print(text, flush=True)
    place = rf"### {re.escape(title)}\n\n(\|.*\n)*\n?"
    page, found = re.subn(place, lambda _: text + "\n", PAGE.read_text("utf-8"))
    PAGE.write_text(page if found else f"{page}\n{text}", "utf-8")


@contextmanager
def plot(name: str, **labels: str) -> Iterator[Any]:
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    yield axes
    axes.set(**labels)
    figure.savefig(PLOTS / f"{name}.png", dpi=110)
