"""FastMap beside MDS: the experiments of Faloutsos and Lin (1995), and the refinement."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.datasets import load_wine
from sklearn.manifold import MDS
from sklearn.preprocessing import minmax_scale

import fmindex
from benchmarks import data, report, timing
from benchmarks.database import Database
from fmindex.analysis.maps import Objects
from fmindex.pages.maps import write_picture

WAYS: dict[str, Callable[[int], Any]] = {
    "FastMap": fmindex.FastMap,
    "FastMap, refined": lambda k: fmindex.FastMap(k, refine=True),
    "MDS": lambda k: MDS(k, n_init=1, init="classical_mds"),
}


def experiments(db: Database) -> None:
    from matplotlib.figure import Figure

    report.PLOTS.mkdir(exist_ok=True)
    rows, wine = data.fashion("train").astype(float), load_wine()
    by_size = {way: [(n, _run(way, rows[:n], 2)[0]) for n in (125, 250, 500, 1000, 2000)] for way in WAYS}
    by_axes = {way: [(k, *_run(way, rows[:1000], k)) for k in (2, 3, 4, 6, 8, 12, 20)] for way in WAYS}
    figure = Figure((13, 3.8), layout="constrained")
    panels = figure.subplots(1, 3)
    for way in WAYS:
        axes, seconds, stresses = zip(*by_axes[way], strict=True)
        panels[0].loglog(*zip(*by_size[way], strict=True), "o-", label=way)
        panels[1].semilogy(axes, seconds, "o-")
        panels[2].semilogx(seconds, stresses, "o-")
    panels[0].set(title="Time against N, at k = 2", xlabel="N", ylabel="seconds")
    panels[1].set(title="Time against k, at N = 1,000", xlabel="k", ylabel="seconds", xticks=axes)
    panels[2].set(title="Stress against time, as k goes from 2 to 20", xlabel="seconds", ylabel="stress")
    panels[0].set_xticks(sizes := [n for n, _ in by_size["MDS"]], map(str, sizes))
    panels[0].set_xticks([], minor=True)
    panels[0].legend(frameon=False)
    figure.savefig(report.PLOTS / "against-mds.png", dpi=90)

    random = np.random.default_rng(0)
    clusters = np.arange(120) // 20
    gaussian = 10 * np.eye(6, 5, -1)[clusters] + random.normal(size=(120, 5))
    for name, points, classes in (
        ("WINE", minmax_scale(wine.data), wine.target),
        ("GAUSSIAN5D", gaussian, clusters),
    ):
        labels = [f"class {number + 1}" for number in classes]
        write_picture(
            report.PLOTS / f"{name.lower()}.png",
            name,
            [Objects(points, "l2").map("fastmap", 3)],
            labels,
            labels,
        )
    print(f"\nThe plots are in {report.PLOTS}.")


def refinement(db: Database) -> None:
    rows, lines = data.fashion("train")[:5000].astype(float), []
    for k in (2, 3):
        found = {way: _run(way, rows, k) for way in WAYS}
        for way, (seconds, stress) in found.items():
            ratios = f"{stress / found['MDS'][1]:.2f}", timing.times_faster(found["MDS"][0], seconds)
            lines.append((k, way, f"{stress:.3f}", ratios[0], f"{seconds:.2f}", ratios[1]))
    report.table(
        "Maps of 5,000 Fashion-MNIST images", ("k", "Way", "Stress", "÷ MDS", "Seconds", "× MDS"), lines
    )


def _run(way: str, rows: Any, k: int) -> tuple[float, float]:
    """The seconds, and the stress over all pairs."""
    start = time.perf_counter()
    images = WAYS[way](k).fit_transform(rows)
    return time.perf_counter() - start, fmindex.stress(timing.l2(rows, rows), images)
