"""A metric averaged over the classes, labels or groups of a table."""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import Any, NoReturn, final

from fourfold._base.public import public
from fourfold._results import checks
from fourfold._results.attributes import Metrics
from fourfold._results.cells import Cells
from fourfold._stats import intervals
from fourfold._stats.averages import Kind, averaged
from fourfold._stats.formulas import of_few
from fourfold._stats.metrics import MAIN, MEASURES, Metric


@final
@public
class Average(Metrics[float]):
    """Every metric as a macro, micro or weighted average.

    A macro average is the plain mean, and a weighted one goes by the true rows. Both leave out a
    `nan` only where there are no true rows. A micro average pools the cells first.
    """

    __slots__ = ("_cells", "_kind", "_owner", "_rows")
    _kind: Kind
    _cells: Cells
    # What the rows are, and the result whose attribute this is.
    _rows: str
    _owner: object

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError("an Average comes from .macro, .micro or .weighted of a result")

    def _evaluate(self, metric: Metric) -> float:
        cells = self._cells.array
        if self._kind == "macro" and (few := of_few(metric, cells)):
            # `sum` rounds in another way from Python 3.12 on.
            return float(reduce(add, few)) / len(few)
        return float(averaged(self._kind, metric, cells.T))

    def interval(
        self, metric: str, *, level: float = 0.95, draws: int = 10_000, seed: int | None = 0
    ) -> tuple[float, float]:
        """A confidence interval, from a bootstrap over the cells."""
        cells, matrix = self._cells.array, self._cells.matrix
        wanted = MEASURES[f"{self._kind}.{checks.metric(metric).name}"]
        asked = checks.question(wanted, level, None, draws, seed, weighted=cells.dtype.kind == "f")
        if self._rows != "groups" and matrix is None:
            rows = "selected classes" if self._rows == "classes" else "columns"
            raise ValueError(
                f"an average over {rows} has no interval: they share their rows, and the counts do "
                "not say how their mistakes go together; use table[label].interval() for each"
            )
        if matrix is None:
            return intervals.of_groups(asked, cells)
        return intervals.of_classes(asked, matrix.occupied()[1:], len(cells))

    def __reduce__(self) -> tuple[Any, ...]:
        # As `table.macro`, so that a pickle holds no private name.
        return getattr, (self._owner, self._kind)

    def __repr__(self) -> str:
        from fourfold._display.words import rate_text

        values = ", ".join(f"{metric}={rate_text(getattr(self, metric), 4)}" for metric in MAIN)
        return f"<{self._kind} average: {values}>"


def average_of(owner: object, kind: Kind, rows: str, cells: Cells) -> Average:
    average = object.__new__(Average)
    average._owner, average._kind, average._rows, average._cells = owner, kind, rows, cells
    return average
