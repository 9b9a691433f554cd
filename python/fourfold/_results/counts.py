"""The four cells of two classes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Self, final

import numpy as np

from fourfold import _core
from fourfold._base.arguments import number
from fourfold._base.public import public
from fourfold._base.types import CellArray, FourCells
from fourfold._core import MOST_WEIGHT, Counted, check_total
from fourfold._counted import stored
from fourfold._counted.options import Options, agreed
from fourfold._display.parts import Block
from fourfold._results import describe
from fourfold._results.attributes import Metrics
from fourfold._results.describe import View
from fourfold._results.explain import explain
from fourfold._results.result import Result
from fourfold._results.uncertain import Uncertain
from fourfold._stats import intervals
from fourfold._stats.formulas import of_numbers
from fourfold._stats.level import ByLevel
from fourfold._stats.metrics import CELLS, COLUMNS, RATIOS, Metric
from fourfold._storage.state import Fields, Reader

_new = object.__new__
_UNKNOWN = Options("count")


@final
@public
class Counts(Metrics[float], Result, Uncertain):
    """True and false positives and negatives, with every metric as a property.

    The cells are exact ints, or floats when the rows were weighted.

    >>> from fourfold import Counts
    >>> counts = Counts(tp=20, fp=80, fn=60, tn=840)
    >>> counts.precision, counts.recall, (counts + counts).tp
    (0.2, 0.25, 40)
    """

    # The cells are Python's own numbers, which are quicker to use and have no limit.
    __slots__ = ("_cells", "_options")
    _cells: FourCells
    _options: Options
    _VERB = "count"
    _MEASURED = RATIOS

    def __init__(self, *, tp: float, fp: float, fn: float, tn: float) -> None:
        cells = _checked("tn", tn), _checked("fp", fp), _checked("fn", fn), _checked("tp", tp)
        if any(isinstance(cell, float) for cell in cells):
            cells = float(tn), float(fp), float(fn), float(tp)
            check_total(sum(cells))
        self._cells, self._options = cells, _UNKNOWN

    @classmethod
    def _of(cls, held: Counted) -> Self:  # type: ignore[override]
        counts = _new(cls)
        counts._cells, counts._options = held.cells.four(), held.options
        return counts

    @property
    def _counted(self) -> Counted:
        check_total(self.total)
        dtype = np.float64 if self._is_weighted else np.int64
        return Counted(_core.Table((1, 2, 2), np.array(self._cells, dtype), None), self._options)

    def _evaluate(self, metric: Metric) -> float:
        return of_numbers(metric, self._cells)

    @property
    def tp(self) -> int | float:
        """Positive rows predicted positive."""
        return self._cells[3]

    @property
    def fp(self) -> int | float:
        """Negative rows predicted positive: false alarms."""
        return self._cells[1]

    @property
    def fn(self) -> int | float:
        """Positive rows predicted negative: misses."""
        return self._cells[2]

    @property
    def tn(self) -> int | float:
        """Negative rows predicted negative."""
        return self._cells[0]

    @property
    def flagged(self) -> int | float:
        """TP + FP: the rows predicted positive."""
        return self.tp + self.fp

    @property
    def total(self) -> int | float:
        """The number of rows, or their weight."""
        return math.fsum(self._cells) if self._is_weighted else sum(self._cells)

    @property
    def _is_weighted(self) -> bool:
        return type(self._cells[0]) is float

    @property
    def matrix(self) -> CellArray:
        """`[[tn, fp], [fn, tp]]`: truth in rows, predictions in columns."""
        # Ints too large for int64 stay exact.
        dtype = object if not self._is_weighted and max(self._cells) >= 2**63 else None
        return np.array(self._cells, dtype).reshape(2, 2)

    def to_dict(self) -> dict[str, float]:
        """The four cells and every metric, by name."""
        return {name: getattr(self, name) for name in COLUMNS}

    def explain(self) -> str:
        """The main metrics in plain words."""
        return explain(self)

    def at_prevalence(self, p: float) -> Counts:
        """The counts with this total, recall and specificity where a share `p` is positive."""
        p = number(p, "p", "pass the share of positives, such as 0.01")
        if not 0 <= p <= 1:
            raise ValueError(f"p={p!r} is not a share; pass a number from 0 to 1, such as 0.01")
        positives, negatives = self.total * float(p), self.total * (1 - float(p))
        for rows, rate, name in (
            (positives, self.recall, "positive"),
            (negatives, self.fpr, "negative"),
        ):
            if rows and math.isnan(rate):
                raise ValueError(
                    f"these counts have no {name} rows, so they cannot say what happens to them "
                    f"at p={p!r}; count rows of both classes"
                )
        tp, fn = (positives * self.recall, positives * self.fnr) if positives else (0.0, 0.0)
        tn, fp = (negatives * self.specificity, negatives * self.fpr) if negatives else (0.0, 0.0)
        return counts_of((tn, fp, fn, tp), self._options)

    def _intervals(self, asked: intervals.Question) -> ByLevel:
        return intervals.of_cells(asked, self._cells)

    def __add__(self, other: Counts) -> Counts:
        if not isinstance(other, Counts):
            return NotImplemented
        (tn, fp, fn, tp), more = self._cells, other._cells
        cells = tn + more[0], fp + more[1], fn + more[2], tp + more[3]
        if type(cells[0]) is float:
            check_total(sum(cells))
        return counts_of(cells, agreed(self._options, other._options))

    def __eq__(self, other: object) -> bool:
        return self._cells == other._cells if isinstance(other, Counts) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._cells)

    def __repr__(self) -> str:
        return f"Counts(tp={self.tp}, fp={self.fp}, fn={self.fn}, tn={self.tn})"

    def _describe(self, view: View) -> Iterator[Block]:
        return describe.counts(self, view)

    def _write(self) -> Fields:
        cells = {cell: getattr(self, cell) for cell in CELLS}
        return (
            {"weighted": self._is_weighted}
            | cells
            | stored.write_options(self._options._replace(ignored=()))
        )

    def _read(self, state: Reader) -> None:
        self._cells = Counts(**{cell: state.count(cell) for cell in CELLS})._cells
        self._options = stored.read_options("count", state)


def counts_of(cells: FourCells, options: Options) -> Counts:
    counts = _new(Counts)
    counts._cells, counts._options = cells, options
    return counts


def _checked(name: str, cell: object) -> float:
    # Adding zero turns -0.0 into 0.0.
    count = number(cell, name, "pass an int, or a float for a weight") + 0
    if not 0 <= count <= MOST_WEIGHT:
        raise ValueError(f"{name}={cell!r} is not a count; pass a number from 0 to {MOST_WEIGHT:g}")
    return count
