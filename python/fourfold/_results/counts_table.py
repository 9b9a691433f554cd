"""The four cells for each of many classes, labels or groups."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, final

import numpy as np

from fourfold import _core
from fourfold._base.public import public
from fourfold._base.types import Array, CellArray, Floats
from fourfold._core import Counted
from fourfold._counted import stored
from fourfold._counted.groups import Groups, Outline
from fourfold._counted.options import Options
from fourfold._display.parts import Block
from fourfold._results import checks, describe
from fourfold._results.attributes import Metrics
from fourfold._results.average import Averaged, left_out
from fourfold._results.counts import Counts
from fourfold._results.describe import View
from fourfold._results.result import counted_of, frozen, view
from fourfold._results.uncertain import Uncertain, UncertainRows
from fourfold._stats import intervals
from fourfold._stats.averages import Kind, mean_of_rows
from fourfold._stats.formulas import of_arrays
from fourfold._stats.level import ByLevel
from fourfold._stats.metrics import AVERAGED, COLUMNS, COUNTS, RATIOS, Metric
from fourfold._storage.state import Fields, Reader

if TYPE_CHECKING:
    from fourfold import Confusion


@final
@public
class CountsTable(Metrics[Floats], Averaged[float], UncertainRows[Counts]):
    """One row of counts for each label, with every cell and metric as an array.

    >>> import fourfold as ff
    >>> table = ff.count([1, 1, 0, 1], [1, 0, 0, 1], by=["north", "north", "south", "south"])
    >>> table.labels, table.recall
    (('north', 'south'), array([0.5, 1. ]))
    """

    __slots__ = ()
    _VERB = "count"
    _SOURCES = "count(by=), count(axis=0) or Confusion.per_class"
    _NUMBERS = COLUMNS
    _CLUSTERED = (*COUNTS, *RATIOS, *AVERAGED)

    @property
    def _cells(self) -> Array:
        """A row of tn, fp, fn and tp for each label."""
        if (cells := self._derived.get("cells")) is None:
            cells = self._derived["cells"] = self._counted.cells.dense().reshape(-1, 4)
        return cells  # type: ignore[no-any-return]

    @property
    def _matrix(self) -> Confusion | None:
        """The `Confusion` that a table of classes came from, which its intervals need."""
        return self._derived.get("matrix")

    def _evaluate(self, metric: Metric) -> Floats:
        return of_arrays(metric, self._cells.T)

    def _cell(self, position: int) -> CellArray:
        return frozen(frozen(self._cells)[:, position])

    @property
    def tp(self) -> CellArray:
        """For each row of the table, the positive rows predicted positive."""
        return self._cell(3)

    @property
    def fp(self) -> CellArray:
        """For each row of the table, the negative rows predicted positive: false alarms."""
        return self._cell(1)

    @property
    def fn(self) -> CellArray:
        """For each row of the table, the positive rows predicted negative: misses."""
        return self._cell(2)

    @property
    def tn(self) -> CellArray:
        """For each row of the table, the negative rows predicted negative."""
        return self._cell(0)

    @property
    def flagged(self) -> CellArray:
        """TP + FP: the rows predicted positive."""
        flagged: Array = self.tp + self.fp
        return flagged

    @property
    def total(self) -> CellArray:
        """For each row of the table, the number of input rows, or their weight."""
        return (self.tp + self.fn) + (self.tn + self.fp)

    def interval(self, metric: str, **options: Any) -> tuple[Floats, Floats]:
        """The low and the high end of each row's confidence interval, with its result's options."""
        wanted, weighted = checks.measure(metric, RATIOS), self._counted.cells.is_weighted
        return intervals.of_each_row(
            checks.question(wanted, **options, weighted=weighted), self._cells
        )

    def _pooled(self) -> Counts:
        # Each row is within the limit, and their sum need not be.
        if self._cells.sum(dtype=np.float64) <= 2**62:
            return super()._pooled()
        return sum((self[label] for label in self.labels[1:]), self[self.labels[0]])

    def _average(self, kind: Kind, metric: Metric) -> float:
        cells, ignored = self._cells, self._counted.options.ignored
        if ignored:
            cells = cells[~left_out(self._groups.keys()[-1], ignored, cells)]
        return mean_of_rows(kind, metric, cells)

    def _measured(self) -> Uncertain:
        if (matrix := self._matrix) is not None:
            return matrix
        if (kind := self._groups.kind) != "groups":
            raise ValueError(
                f"an average over {'selected classes' if kind == 'classes' else kind} has no "
                "interval: they share their rows, and the counts do not say how their mistakes go "
                "together; use table[label].interval() for each"
            )
        return _Averages(self)

    def _clustered_interval(self, asked: intervals.Question) -> tuple[float, float]:
        return intervals.of_groups(asked, self._cells, are_clusters=True)(asked.level)

    def __add__(self, other: CountsTable) -> CountsTable:
        if not isinstance(other, CountsTable) or self._matrix is None or other._matrix is None:
            return super().__add__(other)
        Outline(self._groups).agreed(Outline(other._groups))
        return per_class(counted_of(self._matrix + other._matrix))

    def _facts(self) -> list[object]:
        return [self._cells]

    def _describe(self, view: View) -> Iterator[Block]:
        return describe.counts_table(self, self._headings(), view)

    def _write(self) -> Fields:
        if self._matrix is None:
            return super()._write()
        return {"rows": "classes"} | stored.write(counted_of(self._matrix))

    def _read(self, state: Reader) -> None:
        if (
            state.has("selected")
            or state.choice("rows", ("classes", "columns", "groups")) != "classes"
        ):
            return super()._read(state)
        table = per_class(stored.read("confusion", state, has_groups=False))
        self._held, self._derived = table._held, table._derived
        return None


class _Averages(Averaged[float], Uncertain):
    """Gives the intervals of a table's averages, since the table's own are those of its rows."""

    _MEASURED = AVERAGED

    def __init__(self, table: CountsTable) -> None:
        self._table = table

    @property
    def _counted(self) -> Counted:
        return self._table._counted

    def _average(self, kind: Kind, metric: Metric) -> float:
        return self._table._average(kind, metric)

    def _intervals(self, asked: intervals.Question) -> ByLevel:
        return intervals.of_groups(asked, self._table._cells)


def per_class(matrix: Counted) -> CountsTable:
    """Gives the table of each class of one confusion matrix against the rest."""
    cells, own = matrix.cells.per_class(), matrix.options
    options = Options("count", ignored=own.ignored, top_k=own.top_k, classes=own.classes)
    groups = Groups("classes", matrix.classes, (), [own.class_order])
    table: CountsTable = view(
        Counted(_core.Table((len(cells), 2, 2), cells, None), options, groups)
    )
    table._derived |= {"cells": cells, "matrix": view(matrix)}
    return table
