"""The four cells for each of many classes, labels or groups."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, final

import numpy as np

from fourfold import _core
from fourfold._base.public import public
from fourfold._base.types import Array, CellArray, Floats
from fourfold._results import checks
from fourfold._results.attributes import Metrics
from fourfold._results.average import Average, average_of
from fourfold._results.cells import Cells
from fourfold._results.counts import Counts, counts_of
from fourfold._results.matrices import Matrices
from fourfold._results.result import frozen
from fourfold._results.rows import Rows
from fourfold._results.table import Labelled, Table
from fourfold._stats import intervals
from fourfold._stats.formulas import of_arrays, of_few
from fourfold._stats.metrics import CELLS, COLUMNS, RATIOS, Metric
from fourfold._storage.state import Reader

if TYPE_CHECKING:
    from fourfold._display.parts import Block
    from fourfold._results.describe import View


@final
@public
class CountsTable(Metrics[Floats], Table[Counts, Cells]):
    """One row of counts for each label, with every cell and metric as an array.

    >>> import fourfold as ff
    >>> table = ff.count([1, 1, 0, 1], [1, 0, 0, 1], by=["north", "north", "south", "south"])
    >>> table.labels, table.recall
    (('north', 'south'), array([0.5, 1. ]))
    """

    __slots__ = ()
    _NUMBERS = COLUMNS
    _SOURCES = "count(by=), count(axis=0) or Confusion.per_class"

    def _row(self, body: Cells) -> Counts:
        return counts_of(tuple(body.array[0].tolist()))

    def _pooled(self) -> Counts:
        # Each row is within the limit, and their sum need not be.
        cells = self._body.body.array
        if cells.sum(dtype=np.float64) <= 2**62:
            return super()._pooled()
        return sum((self[label] for label in self.labels[1:]), self[self.labels[0]])

    def _evaluate(self, metric: Metric) -> Floats:
        cells = self._body.body.array
        return np.array(few) if (few := of_few(metric, cells)) else of_arrays(metric, cells.T)

    def interval(self, metric: str, **options: Any) -> tuple[Floats, Floats]:
        """The low and the high end of each row's confidence interval, with its result's options."""
        wanted, cells = checks.measure(metric, RATIOS), self._body.body.array
        asked = checks.question(wanted, **options, weighted=cells.dtype.kind == "f")
        return intervals.of_each_row(asked, cells)

    def _cell(self, position: int) -> CellArray:
        return frozen(frozen(self._body.body.array)[:, position])

    @property
    def tp(self) -> CellArray:
        return self._cell(3)

    @property
    def fp(self) -> CellArray:
        return self._cell(1)

    @property
    def fn(self) -> CellArray:
        return self._cell(2)

    @property
    def tn(self) -> CellArray:
        return self._cell(0)

    @property
    def flagged(self) -> CellArray:
        """TP + FP: the rows predicted positive."""
        flagged: Array = self.tp + self.fp
        return flagged

    @property
    def total(self) -> CellArray:
        return (self.tp + self.fn) + (self.tn + self.fp)

    @property
    def macro(self) -> Average:
        """The plain mean of each metric over the rows."""
        return average_of(self, "macro", self._body.rows.kind, self._body.body)

    @property
    def micro(self) -> Average:
        """Each metric of the pooled cells."""
        return average_of(self, "micro", self._body.rows.kind, self._body.body)

    @property
    def weighted(self) -> Average:
        """The mean of each metric, weighted by the true rows."""
        return average_of(self, "weighted", self._body.rows.kind, self._body.body)

    def _describe(self, view: View) -> Iterator[Block]:
        from fourfold._results import describe

        return describe.counts_table(self, self._headings(), view)

    def _write(self) -> dict[str, Any]:
        rows, cells = self._body.rows, self._body.body
        if cells.matrix is not None:
            return {"rows": rows.kind} | cells.matrix.write()
        # Format 1 holds a table of classes only as its matrix.
        head = {"format": 2, "selected": True} if rows.kind == "classes" else {}
        head |= {"weighted": cells.array.dtype.kind == "f"} | rows.write()
        return head | {cell: getattr(self, cell) for cell in CELLS}

    def _read(self, state: Reader) -> None:
        rows = Rows.read(state)
        if rows.kind == "classes" and not state.has("selected"):
            self._held = per_class(Matrices.read(state))
            return
        tp, fp, fn, tn = (state.counts(cell, len(rows.labels)) for cell in CELLS)
        cells = np.stack([tn, fp, fn, tp], axis=1)
        _core.check_total(np.max(cells.astype(object).sum(axis=1), initial=0))
        self._held = Labelled(rows, Cells(cells))


def per_class(matrix: Matrices) -> Labelled[Cells]:
    return Labelled(Rows("classes", matrix.classes), Cells(matrix.per_class(), matrix))
