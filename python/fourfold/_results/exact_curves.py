"""Curves with a threshold at each distinct score: stored, or read off a ranking when needed."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fourfold import _core
from fourfold._base import floats as _floats
from fourfold._base.types import Array, DType, Floats, Integers
from fourfold._inputs.spec import checked
from fourfold._results.body import Places
from fourfold._results.curves import FN, FP, TN, TP, Curves, Where
from fourfold._results.result import frozen
from fourfold._stats.metrics import Metric
from fourfold._stats.operating_points import promising

_ZEROS_AND_ONES = checked("sweep").core
# Beside the four cells.
_THRESHOLDS, _STARTS = 4, 5


class ExactCurves(Curves):
    __slots__ = ("_arrays", "_ranking")

    def __init__(self, totals: Array, dtype: DType, ranking: _core.Ranking | None = None) -> None:
        Curves.__init__(self, totals, dtype, None)
        self._ranking = ranking
        self._arrays: dict[int, Array] = {}

    @classmethod
    def stored(
        cls,
        totals: Array,
        dtype: DType,
        starts: Integers,
        thresholds: Array,
        cells: dict[int, Array],
    ) -> Self:
        curves = cls(totals, dtype)
        arrays = cells | {_THRESHOLDS: thresholds, _STARTS: starts}
        curves._arrays = {key: frozen(array) for key, array in arrays.items()}
        return curves

    def _array(self, key: int) -> Array:
        if key not in self._arrays:
            assert self._ranking is not None
            if key == _STARTS:
                array: Array = self._ranking.starts()
            else:
                array = self._ranking.curves(self.starts[-1], None if key == _THRESHOLDS else key)
            self._arrays[key] = frozen(_as_type(array, self.dtype) if key == _THRESHOLDS else array)
        return self._arrays[key]

    @property
    def starts(self) -> Integers:
        return self._array(_STARTS)

    @property
    def thresholds(self) -> Array:
        return self._array(_THRESHOLDS)

    def cell(self, cell: int, where: Where = slice(None)) -> Array:
        if cell in (FP, TP) or self.weighted:
            return self._array(cell)[where]
        totals = self.totals[:, cell // 2]
        if len(totals) != 1:
            rows = np.arange(*where.indices(self.starts[-1])) if isinstance(where, slice) else where
            totals = totals[np.searchsorted(self.starts, rows, "right") - 1]
        left: Array = totals - self._array(cell + 1)[where]
        return frozen(left)

    def reaching(self, threshold: float) -> Integers:
        threshold, thresholds = _core.rounded(threshold, self.dtype), self.thresholds
        if len(self.totals) == 1:
            return np.array([bisect_right(thresholds, -threshold, key=lambda each: -float(each))])
        reaching = np.flatnonzero(thresholds.astype(np.float64, copy=False) >= threshold)
        return np.diff(np.searchsorted(reaching, self.starts)).astype(np.int64)

    def bounds(self, summary: str) -> tuple[Floats, Floats]:
        return self.estimate(summary), self.estimate(summary)

    def near_best(self, metric: Metric) -> Curves:
        ranking = self._ranking
        if ranking is None or self.weighted or not metric.is_monotone or len(ranking) < 100_000:
            return self
        first, end = promising(metric, above := ranking.above())
        ranking = ranking.regrouped(np.zeros(1, np.int64), 1, first, end)
        part = ExactCurves(self.totals, self.dtype, ranking)
        cells = {cell: part.cell(cell) + above[first, cell // 2] for cell in (FP, TP)}
        return ExactCurves.stored(self.totals, self.dtype, part.starts, part.thresholds, cells)

    def extreme(self) -> float:
        """The finite score that lies furthest from zero, without its sign."""
        if self._ranking is not None:
            return self._ranking.extreme()
        scores = np.abs(self.thresholds.astype(np.float64))
        return float(scores.max(initial=0, where=np.isfinite(scores)))

    def _area(self, summary: str) -> Floats:
        return super()._area(summary) if self._ranking is None else self._ranking.summarise(summary)

    def size(self) -> int:
        return len(self.thresholds) if self._ranking is None else len(self._ranking)

    def group(self, position: int) -> ExactCurves:
        start, end = self.starts[position : position + 2]
        cells = {cell: self.cell(cell, slice(start, end)) for cell in self._kept_cells()}
        own = self.totals[position : position + 1], self.dtype, np.array([0, end - start])
        return ExactCurves.stored(*own, self.thresholds[start:end], cells)

    def _kept_cells(self) -> tuple[int, ...]:
        return (TN, FP, FN, TP) if self.weighted else (FP, TP)

    @classmethod
    def summed(cls, parts: Sequence[tuple[Self, Places]], groups: int) -> Self:
        first, places = parts[0]
        is_ranked = len(parts) == 1 and first._ranking is not None and places is not None
        if is_ranked and (ranking := first._ranking.regrouped(places, groups)) is not None:  # type: ignore[union-attr, arg-type]
            return cls(ranking.totals(), first.dtype, ranking)
        # Each step of each curve is ranked as a row that stands for the rows of that step.
        steps = zip(*(part._steps(places) for part, places in parts), strict=True)
        truth, scores, amounts, owners = map(np.concatenate, steps)
        is_weighted = any(part.weighted for part, _ in parts)
        weights, frequencies = (amounts, None) if is_weighted else (None, amounts)
        keys = () if groups == 1 else (owners,)
        ranking, _, found, _, _ = _ZEROS_AND_ONES.rank((truth, scores, weights, frequencies, keys))
        if found and len(found[0][0]) < groups:
            ranking = ranking.regrouped(np.array(found[0][0], np.int64), groups)
        # An empty batch says nothing about the scores' type.
        dtypes = [part.dtype for part, _ in parts if part.starts[-1]] or [first.dtype]
        return cls(ranking.totals(), _floats.common(dtypes), ranking)

    def _steps(self, places: Places) -> tuple[Array, Array, Array, Array]:
        """The class, the score, the rows and the new group of each step up of FP or TP."""
        sizes = np.diff(self.starts)
        firsts = self.starts[:-1][sizes > 0]
        owners = np.repeat(np.arange(len(sizes)) if places is None else places, sizes)

        def change(cell: int, start: Any) -> Array:
            values = self.cell(cell)
            before = np.roll(values, 1)
            before[firsts] = start
            steps: Array = np.abs(values - before)
            return steps

        steps = np.array([change(FP, 0), change(TP, 0)])
        for side, cell in enumerate((TN, FN) if self.weighted else ()):
            # The difference of the smaller sums has lost the fewest digits.
            is_smaller = self.cell(cell) + steps[side] < self.cell(cell + 1)
            steps[side, is_smaller] = change(cell, self.totals[sizes > 0, side])[is_smaller]
        truth, at = np.nonzero((steps > 0) & (owners >= 0))
        return truth.astype(bool), self.thresholds[at], steps[truth, at], owners[at]


def _as_type(thresholds: Array, dtype: DType) -> Array:
    if dtype.kind not in "iu":
        return thresholds.astype(_floats.holder(dtype), copy=False)
    # The largest 64-bit integers round up, out of their own type.
    is_past = thresholds >= float(np.iinfo(dtype).max)
    whole = np.where(is_past, 0, thresholds).astype(dtype)
    whole[is_past] = np.iinfo(dtype).max
    return whole
