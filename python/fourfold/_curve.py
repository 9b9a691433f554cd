"""The cells at each of a sweep's thresholds: stored, or read off a ranking when first needed."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np

from fourfold import _core, _floats
from fourfold._result import check_total, frozen
from fourfold._types import Array, DType, FourArrays, FourCells

# Small enough for a formula's temporary arrays to stay in cache.
_BLOCK = 1 << 14
TN, FP, FN, TP = range(4)


class Curve:
    """Thresholds descend, so TP and FP only grow along the arrays."""

    __slots__ = ("_cells", "_ranking", "_thresholds", "dtype", "negatives", "positives")

    def __init__(
        self,
        totals: tuple[float, float],
        dtype: DType,
        ranking: _core.Ranking | None = None,
    ) -> None:
        self.negatives, self.positives = totals
        check_total(self.negatives + self.positives)
        self.dtype = dtype
        self._ranking = ranking
        self._thresholds: Array | None = None
        self._cells: dict[int, Array] = {}

    @classmethod
    def stored(
        cls,
        thresholds: Array,
        cells: dict[int, Array],
        totals: tuple[float, float],
        dtype: DType | None = None,
    ) -> Curve:
        """`cells` has FP and TP, and with weights all four: a float difference would be inexact."""
        curve = cls(totals, thresholds.dtype if dtype is None else dtype)
        curve._thresholds = frozen(thresholds)
        curve._cells = {cell: frozen(values) for cell, values in cells.items()}
        return curve

    @property
    def weighted(self) -> bool:
        return type(self.positives) is float

    @property
    def thresholds(self) -> Array:
        if self._thresholds is None:
            assert self._ranking is not None
            self._thresholds = frozen(_as_type(self._ranking.thresholds(), self.dtype))
        return self._thresholds

    def cell(self, cell: int, where: Any = None) -> Array:
        """One cell at every threshold, or at those that `where` indexes."""
        if cell in (TN, FN) and not self.weighted:
            total = self.negatives if cell == TN else self.positives
            return total - self.cell(cell + 1, where)
        if cell not in self._cells:
            assert self._ranking is not None
            self._cells[cell] = frozen(self._ranking.cell(cell))
        return self._cells[cell] if where is None else self._cells[cell][where]

    def __len__(self) -> int:
        return len(self.cell(TP))

    def blocks(self) -> Iterator[tuple[slice, FourArrays]]:
        for start in range(0, len(self), _BLOCK):
            where = slice(start, start + _BLOCK)
            tn, fp, fn, tp = (self.cell(cell, where) for cell in range(4))
            yield where, (tn, fp, fn, tp)

    def at(self, index: int) -> FourCells:
        """Index -1 is above every threshold, where nothing is flagged."""
        if index < 0:
            none = type(self.positives)(0)
            return self.negatives, none, self.positives, none
        tn, fp, fn, tp = (self.cell(cell, index).item() for cell in range(4))
        return tn, fp, fn, tp

    def last_reaching(self, threshold: float) -> int:
        """The index of the lowest threshold that is at least this one."""
        return bisect_right(self.thresholds, -threshold, key=lambda each: -float(each)) - 1

    def score_range(self) -> tuple[float, float] | None:
        if self._ranking is not None:
            return self._ranking.score_range()
        return (float(self.thresholds[-1]), float(self.thresholds[0])) if len(self) else None

    def pairs_by_order(self) -> tuple[float, float, float]:
        """The pairs in which the positive row scores higher, the same, and lower."""
        if self._ranking is not None:
            return self._ranking.pairs_by_order()
        return _core.pairs_by_order(self.cell(FP), self.cell(TP), (self.negatives, self.positives))

    def plus(self, other: Curve, *, same_grid: bool) -> Curve:
        totals = self.negatives + other.negatives, self.positives + other.positives
        check_total(sum(totals))
        wanted = range(4) if self.weighted or other.weighted else (FP, TP)
        if same_grid:
            cells = {cell: self.cell(cell) + other.cell(cell) for cell in wanted}
            return Curve.stored(self.thresholds, cells, totals)
        # An empty batch says nothing about the scores' type.
        parts = [curve for curve in (self, other) if len(curve)] or [self]
        both = np.concatenate([curve.thresholds for curve in parts])
        dtype = _floats.common(curve.dtype for curve in parts)
        # A stable sort merges the two runs in one pass.
        order = np.argsort(-both.astype(np.float64), kind="stable")
        merged = both[order]
        is_last = np.append(merged[1:] != merged[:-1], np.ones(min(len(merged), 1), bool))
        own = np.cumsum(order < len(self))[is_last]
        others = np.flatnonzero(is_last) + 1 - own
        cells = {cell: self._padded(cell)[own] + other._padded(cell)[others] for cell in wanted}
        return Curve.stored(merged[is_last], cells, totals, dtype)

    def is_sound(self, *, exact: bool) -> bool:
        """Whether some rows could have given this curve."""
        thresholds = self.thresholds
        if not np.all(thresholds[:-1] > thresholds[1:]) or np.isnan(thresholds[:1]).any():
            return False
        wide = thresholds.astype(np.float64)
        if not np.array_equal(_core.rounded(wide, self.dtype), wide):
            return False
        if np.isposinf(thresholds[:1]).any() if exact else not len(thresholds):
            return False
        for flagged, total in (FP, self.negatives), (TP, self.positives):
            # Sums of weights are each rounded on their own.
            slack = total * 1e-9 if self.weighted else 0
            values = self._padded(flagged)
            left = total - values[-1]
            if np.any(np.diff(values) < -slack) or left < -slack or (exact and left > slack):
                return False
            if np.any(np.abs(total - values[1:] - self.cell(flagged - 1)) > slack):
                return False
        return True

    def _padded(self, cell: int) -> Array:
        return np.append(self.at(-1)[cell], self.cell(cell))


def _as_type(thresholds: Array, dtype: DType) -> Array:
    if dtype.kind not in "iu" or not len(thresholds) or thresholds[0] < float(np.iinfo(dtype).max):
        return thresholds.astype(_floats.holder(dtype), copy=False)
    # The largest 64-bit integers round up, out of their own type.
    lower = thresholds[1:].astype(dtype)
    return np.append(dtype.type(np.iinfo(dtype).max), lower)
