"""Finding the pairs of images that lie within reach of each other."""

from collections.abc import Iterator, Sequence

from fmindex.mapping.base import POWERS, Norm, Probe


def near_pairs(probes: Sequence[Probe | None], radius: float, norm: Norm) -> Iterator[tuple[int, int]]:
    """The positions a < b that may be within the radius. One with no probe may be near any other."""
    from scipy.spatial import KDTree

    mapped = [place for place, probe in enumerate(probes) if probe]
    unmapped = [place for place, probe in enumerate(probes) if not probe]
    tree = KDTree([probe.full for probe in probes if probe]) if mapped else None
    for a, probe in enumerate(probes):
        others: Sequence[int] = range(a, len(probes))
        if probe and tree:
            near = tree.query_ball_point(probe.full, probe.reach(radius), POWERS[norm])
            others = [*(mapped[place] for place in near), *unmapped]
        yield from ((a, b) for b in others if a < b)
