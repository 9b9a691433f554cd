"""A metric averaged over the classes, labels or groups of a table."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NoReturn, final

from fourfold._formulas import Metrics
from fourfold._state import public
from fourfold._stats.averages import Kind, averaged
from fourfold._stats.metrics import MAIN, Metric
from fourfold._warnings import warn

if TYPE_CHECKING:
    from fourfold._table import CountsTable


@final
@public
class Average(Metrics[float]):
    """Every metric as a macro, micro or weighted average.

    A macro average is the plain mean, and a weighted one goes by the true rows. Both leave out a
    `nan` only where there are no true rows. A micro average pools the cells first.
    """

    __slots__ = ("_kind", "_table")
    _kind: Kind
    _table: CountsTable

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError("an Average comes from .macro, .micro or .weighted of a result")

    @classmethod
    def _of(cls, table: CountsTable, kind: Kind) -> Average:
        average = object.__new__(cls)
        average._table, average._kind = table, kind
        return average

    def _evaluate(self, metric: Metric) -> float:
        return float(averaged(self._kind, metric, self._table._cells))

    def interval(
        self, metric: str, *, level: float = 0.95, draws: int = 10_000, seed: int | None = 0
    ) -> tuple[float, float]:
        """A confidence interval, from a bootstrap over the cells."""
        from fourfold._results import checks
        from fourfold._stats import intervals

        table, kind = self._table, self._kind
        wanted, level = checks.metric(metric), checks.level(level)
        checks.draws(draws, seed, None if kind == "micro" else level)
        checks.observed(weighted=table.tp.dtype.kind == "f")
        if table._kind == "columns":
            raise ValueError(
                "an average over columns has no interval: the columns share their rows, and the "
                "counts do not say how their mistakes go together; use table[label].interval() "
                "for each"
            )
        ends = intervals.of_average(kind, wanted, table._cells, table._pairs, level, draws, seed)
        if not math.isnan(ends[0]) and intervals.rests_on_few_rows(kind, table._cells):
            warn(
                f"most of this average comes from {table._kind} with fewer than "
                f"{intervals.FEW_ROWS} true rows, so its interval is too narrow; count more rows, "
                "or use the micro average",
                RuntimeWarning,
            )
        return ends

    def __reduce__(self) -> tuple[Any, ...]:
        # As `table.macro`, so that a pickle holds no private name.
        return getattr, (self._table, self._kind)

    def __repr__(self) -> str:
        from fourfold._display.words import rate_text

        values = ", ".join(f"{metric}={rate_text(getattr(self, metric), 4)}" for metric in MAIN)
        return f"<{self._kind} average: {values}>"
