"""A metric averaged over the classes, labels or groups of a table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias, final

import numpy as np

from fourfold._captions import rate_text
from fourfold._formulas import MAIN, Formula, Metrics, of_arrays
from fourfold._state import public
from fourfold._types import Array, Floats, FourArrays

if TYPE_CHECKING:
    from fourfold._table import CountsTable

Kind: TypeAlias = Literal["macro", "micro", "weighted"]


def averaged(kind: Kind, formula: Formula, cells: FourArrays) -> Floats:
    """The average along the last axis."""
    if kind == "micro":
        tn, fp, fn, tp = (cell.sum(axis=-1, dtype=np.float64) for cell in cells)
        return of_arrays(formula, (tn, fp, fn, tp))
    values, true_rows = of_arrays(formula, cells), cells[2] + cells[3]
    # Leaving out any other nan would reward a model for never predicting a class.
    weights: Array = true_rows if kind == "weighted" else (true_rows > 0) | ~np.isnan(values)
    with np.errstate(all="ignore"):
        total = np.where(weights > 0, values * weights, 0).sum(axis=-1)
        mean: Floats = total / weights.sum(axis=-1, dtype=np.float64)
    return mean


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

    def _evaluate(self, formula: Formula) -> float:
        return float(averaged(self._kind, formula, self._table._cells))

    def interval(
        self, metric: str, *, level: float = 0.95, draws: int = 10_000, seed: int | None = 0
    ) -> tuple[float, float]:
        """A confidence interval, from a bootstrap over the cells."""
        from fourfold._intervals import of_average

        return of_average(self, metric, level, draws, seed)

    def __reduce__(self) -> tuple[Any, ...]:
        # As `table.macro`, so that a pickle holds no private name.
        return getattr, (self._table, self._kind)

    def __repr__(self) -> str:
        values = ", ".join(f"{metric}={rate_text(getattr(self, metric), 4)}" for metric in MAIN)
        return f"<{self._kind} average: {values}>"
