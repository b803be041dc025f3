"""Vectors, as one byte a number, behind the heads of their images."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fmindex.cache.base import CandidateRequest, Candidates, CompactRows, EncodedQuery
from fmindex.cache.gathering import Gathered, gather
from fmindex.compiling import compiled
from fmindex.mapping.base import FAR, Floats, Images
from fmindex.mapping.leaves import leaf_order
from fmindex.mapping.near import LEAF, by_leaf
from fmindex.mapping.products import Products
from fmindex.mapping.projection import Projection
from fmindex.mapping.sums import Sums
from fmindex.metrics.base import Fit
from fmindex.metrics.fixed import FixedLength

Singles = NDArray[np.float32]
L1, L2, PRODUCT = range(3)
SHORT = 32  # up to so many numbers stay float32, since near rows differ by less than a byte shows
FIRST_LEAVES = 4
FEWEST_SHARING = 6
PRODUCT_BYTES = 32 << 20
NO_PRODUCTS = np.empty(0, np.float32)
ROUNDING = 2.0**-22  # of one step in float32, with room to spare


class Coded(NamedTuple):
    """In leaf order. A row is about `offset + step·code` from the origin, in the mapping's unit."""

    codes: NDArray[Any]
    terms: Singles  # each row's offset, its step, the length of its error, and its own squared length
    heads: Singles  # by leaf, axis and row
    least: Singles  # the corners of the leaves' boxes, by axis and leaf
    greatest: Singles


class Query(NamedTuple):
    numbers: Singles
    head: Singles
    error: float  # of any distance, and `relative` is that in step with it
    relative: float
    stretch: float  # a match's head is within limit·stretch + slack
    slack: float


class CodedRows(CompactRows):
    metric: FixedLength

    def __init__(self, metric: FixedLength, fit: Fit) -> None:
        super().__init__(metric, fit)
        assert isinstance(fit.mapping, Projection | Sums)
        self._mapping = fit.mapping
        self._measure = (
            PRODUCT if isinstance(fit.mapping, Products) else L1 if fit.mapping.norm == "l1" else L2
        )
        self._length = metric.length_for(fit)
        self._added: list[tuple[NDArray[Any], Singles, Singles]] = []

    def _add(self, rows: Any) -> None:
        points = self.metric.points(rows, self._length)
        exact = (points - self._mapping.origin) / self._mapping.scale
        codes, terms = _coded(exact, self._measure == L1)
        self._added.append(
            (codes.astype(np.float32 if exact.shape[1] <= SHORT else np.uint8), terms, self._heads(points))
        )
        self.bytes += sum(part.nbytes for part in self._added[-1]) + 8 * len(rows)

    def finish(self) -> None:
        heads = np.concatenate([heads for _, _, heads in self._added])
        self._order = leaf_order(heads, LEAF)  # type: ignore[arg-type]
        places = self._order.argsort()
        codes, terms = (np.empty((len(heads), it.shape[1]), it.dtype) for it in self._added[0][:2])
        while self._added:
            own_codes, own_terms, _ = self._added.pop()
            places, own = np.split(places, [len(places) - len(own_codes)])
            codes[own], terms[own] = own_codes, own_terms
        leaves = by_leaf(heads[self._order])
        self._coded = Coded(
            codes, terms, *map(np.ascontiguousarray, (leaves, leaves.min(axis=2).T, leaves.max(axis=2).T))
        )

    def encode(self, query: Any) -> EncodedQuery:
        point = self.metric.points(query[None], self._length)
        origin, scale, relative = self._mapping.origin, self._mapping.scale, ROUNDING * (point.shape[1] + 8)
        if self._measure == PRODUCT:
            size = max(float(np.linalg.norm(query)), 1e-130)
            start, error = float(query @ origin), 1e-12 * len(query) * float(np.linalg.norm(origin)) / scale
            numbers = Query(
                (query / size).astype(np.float32), np.zeros(1, np.float32), error, relative, 0.0, np.inf
            )
            return EncodedQuery(numbers, lambda radius: (radius + start) / size / scale + error)
        exact, head = (point[0] - origin) / scale, self._heads(point)
        images = Images(head.astype(float), head[:, :0].astype(float))
        size = float(np.linalg.norm(exact, 1 if self._measure == L1 else 2))
        slack, at_one = self._mapping.reach(images.head, np.array([0, scale])).tolist()
        slack, stretch = (
            slack + 64 * ROUNDING * float(abs(head).sum()),
            (at_one - slack) * (1 + 64 * ROUNDING),
        )
        error = ROUNDING * size + float(self.metric.span(0.0, images)) / scale + 1e-15
        numbers = Query(
            np.clip(exact, -FAR, FAR).astype(np.float32),
            head[0],
            error if size < FAR else np.inf,
            relative,
            stretch,
            slack,
        )
        return EncodedQuery(numbers, lambda radius: float(self.metric.span(radius, images)) / scale)

    def near(self, encoded: EncodedQuery, k: int, limit: float, most: int) -> Candidates | None:
        return self._near(CandidateRequest(encoded, k, limit, most), NO_PRODUCTS)[0]

    def near_many(self, requests: Sequence[CandidateRequest]) -> list[Candidates | None]:
        """Where the heads leave the first query many rows, the others share a matrix product."""
        codes = self._coded.codes
        if len(requests) < FEWEST_SHARING or self._measure == L1 or codes.dtype != np.uint8:
            return super().near_many(requests)
        first, left = self._near(requests[0], NO_PRODUCTS)
        if left < len(codes) / 4:
            return [first, *super().near_many(requests[1:])]
        found, size = [first], max(PRODUCT_BYTES // (4 * len(codes)), 1)
        for start in range(1, len(requests), size):
            sharing = requests[start : start + size]
            products = _products(np.array([request.encoded.query.numbers for request in sharing]), codes)
            found += [self._near(request, own)[0] for request, own in zip(sharing, products, strict=True)]
        return found

    def _near(self, request: CandidateRequest, products: Singles) -> tuple[Candidates | None, int]:
        found = Gathered.with_room(request.k, request.most)
        floors = _floors(products, self._coded.terms, request.encoded.query, self._measure)
        limit, left = _scan(self._coded, request.encoded.query, floors, self._measure, request.limit, found)
        near = found.within(limit)
        return near and near._replace(rows=self._order[near.rows]), left

    def _heads(self, points: Floats) -> Singles:
        """Those of products need float64, and so rule out nothing here."""
        heads = np.zeros((len(points), 1)) if self._measure == PRODUCT else self._mapping.heads(points)
        return heads.astype(np.float32)


@compiled(fastmath={"reassoc"})
def _coded(exact: Floats, by_l1: bool) -> tuple[Singles, Singles]:
    """The error takes in the rounding of `offset + step·code`. An outlier's has no bound."""
    codes, terms = np.zeros(exact.shape, np.float32), np.zeros((len(exact), 4), np.float32)
    for row, numbers in enumerate(exact):
        low, high = numbers.min(), numbers.max()
        if max(high, -low) > FAR:
            terms[row, 2] = np.inf
            continue
        offset, step = np.float32(low), np.float32((high - low) / 255 + 1e-30)
        error, squares, spare = 0.0, 0.0, ROUNDING * 2 * max(high, -low)
        for axis, number in enumerate(numbers):
            code = (number - offset) / step
            codes[row, axis] = code if len(numbers) <= SHORT else min(max(np.rint(code), 0), 255)
            coded = np.float64(offset) + np.float64(step) * codes[row, axis]
            gap, squares = abs(coded - number) + spare, squares + coded * coded
            error += gap if by_l1 else gap * gap
        terms[row, 0], terms[row, 1], terms[row, 3] = offset, step, squares
        terms[row, 2] = (error if by_l1 else np.sqrt(error)) * (1 + ROUNDING) + 1e-30
    return codes, terms


def _products(queries: Singles, codes: NDArray[Any]) -> Singles:
    products = np.empty((len(queries), len(codes)), np.float32)
    for start in range(0, len(codes), 1024):
        products[:, start : start + 1024] = queries @ codes[start : start + 1024].astype(np.float32).T
    return products


@compiled()
def _floors(products: Singles, terms: Singles, query: Query, measure: int) -> Singles:
    """Turn the codes' products with the query into lower bounds on the distances."""
    numbers = query.numbers[: len(query.numbers) if len(products) else 0].astype(np.float64)
    total, size, squares = numbers.sum(), np.abs(numbers).sum(), (numbers * numbers).sum()
    for row in range(len(products)):
        offset, step, error, own = terms[row, 0], terms[row, 1], terms[row, 2], terms[row, 3]
        product = offset * total + step * np.float64(products[row])
        product += query.relative * (
            (abs(offset) + 255 * step) * size + (own + squares if measure == L2 else 0)
        )
        floor = np.sqrt(max(own + squares - 2 * product - 1e-30, 0)) if measure == L2 else -product
        products[row] = floor - ROUNDING * abs(floor) - error - query.error
    return products


@compiled(fastmath={"reassoc", "contract", "nsz"})
def _scan(
    coded: Coded, query: Query, floors: Singles, measure: int, limit: float, found: Gathered
) -> tuple[float, int]:
    """The limit, and how many rows the heads left. The nearest few leaves come first, to narrow it early."""
    left = 0
    bounds, totals = np.zeros(len(coded.heads), np.float32), np.empty(LEAF, np.float32)
    for axis, at in enumerate(query.head):
        for leaf in range(len(bounds)):
            gap = max(coded.least[axis, leaf] - at, at - coded.greatest[axis, leaf], np.float32(0))
            bounds[leaf] += gap if measure == L1 else gap * gap
    for turn in range(-min(FIRST_LEAVES, len(bounds)), len(bounds)):
        leaf = turn if turn >= 0 else int(bounds.argmin())
        reach = np.inf if measure == PRODUCT else limit * query.stretch + query.slack
        reach = reach if measure == L1 else reach * reach
        if bounds[leaf] > reach or bounds[leaf] == np.inf or limit == -np.inf:
            continue
        bounds[leaf], totals[:] = np.inf, 0
        for axis, at in enumerate(query.head):
            for row in range(LEAF):
                gap = coded.heads[leaf, axis, row] - at
                totals[row] += abs(gap) if measure == L1 else gap * gap
        for row in range(leaf * LEAF, min(leaf * LEAF + LEAF, len(coded.codes))):
            if not (len(floors) and floors[row] > limit) and totals[row % LEAF] <= reach:
                left += 1
                about, size = _about(coded.codes[row], coded.terms[row], query.numbers, measure)
                error = coded.terms[row, 2] + query.error + query.relative * size
                if about - error <= limit:
                    limit = gather(found, row, about - error, about + error + 2 * query.error, limit)
    return limit, left


@njit(inline="always")
def _about(codes: NDArray[Any], terms: Singles, query: Singles, measure: int) -> tuple[Any, Any]:
    """The distance by the codes, and the sum of the sizes of what was added up."""
    offset, step, total, size = terms[0], terms[1], np.float32(0), np.float32(0)
    if measure == L2:
        for axis in range(len(query)):
            gap = offset + step * np.float32(codes[axis]) - query[axis]
            total += gap * gap
        return np.sqrt(total), np.sqrt(total)
    if measure == L1:
        for axis in range(len(query)):
            total += abs(offset + step * np.float32(codes[axis]) - query[axis])
        return total, total
    for axis in range(len(query)):
        product = (offset + step * np.float32(codes[axis])) * query[axis]
        total, size = total - product, size + abs(product)
    return total, size
