"""A confusion matrix for each group."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, final

import numpy as np

from fourfold._base.public import public
from fourfold._base.types import Array, CellArray, Floats
from fourfold._results.attributes import Metrics
from fourfold._results.body import body_of, made
from fourfold._results.confusion import Confusion
from fourfold._results.matrices import Matrices
from fourfold._results.table import Table
from fourfold._stats.averages import AVERAGED, Kind, averaged, of_matrix
from fourfold._stats.metrics import MAIN, MATRIX, METRICS, Metric, Pool
from fourfold._storage.state import Reader

if TYPE_CHECKING:
    from fourfold._display.parts import Block
    from fourfold._results.describe import View


class _Averages(Metrics[Floats]):
    """Every metric as each group's average over its classes."""

    __slots__ = ("_kind", "_table")

    def __init__(self, table: ConfusionTable, kind: Kind) -> None:
        self._table, self._kind = table, kind

    def _evaluate(self, metric: Metric) -> Floats:
        matrices = body_of(self._table).body
        cells, pool = _classes(matrices, every=matrices.is_listed)
        return np.asarray(averaged(self._kind, metric, cells, pool))

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._table, self._kind)

    def __repr__(self) -> str:
        return f"<{self._kind} averages of {len(self._table):,} groups>"


def _classes(matrices: Matrices, *, every: bool) -> tuple[Array, Pool]:
    """The cells of each group's classes end to end, and what sums a value of each by group."""
    groups, classes, _ = matrices.table.shape
    if every:
        cells, sizes = matrices.per_class(), np.full(groups, classes)
    else:
        cells, starts = matrices.table.per_occurring_class()
        sizes = np.diff(starts)
    owners = np.repeat(np.arange(groups), sizes)
    return cells.T, lambda values: np.bincount(owners, values, groups).astype(np.float64)


@final
@public
class ConfusionTable(Table[Confusion, Matrices]):
    """A `Confusion` for each group, with each of its numbers as an array.

    >>> import fourfold as ff
    >>> table = ff.confusion(list("aabab"), list("abbab"), by=[1, 1, 1, 2, 2])
    >>> table.labels, table.macro.recall
    ((1, 2), array([0.75, 1.  ]))
    """

    __slots__ = ()
    _NUMBERS = ("total", *MATRIX, *AVERAGED)
    _SOURCES = "confusion(by=)"

    def _row(self, body: Matrices) -> Confusion:
        return made(Confusion, body)

    def _of_matrix(self, name: str) -> Floats:
        return np.asarray(of_matrix(METRICS[name], *_classes(self._body.body, every=False)))

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes of all groups together, in the order of `matrix`."""
        return self._body.body.classes

    @property
    def matrix(self) -> CellArray:
        """The dense matrices, in the shape (groups, truth, prediction)."""
        return self._body.body.dense()

    @property
    def total(self) -> CellArray:
        """Each group's number of rows, or their weight."""
        groups, _, _, counts = self._body.body.table.occupied()
        totals = np.zeros(len(self), counts.dtype)
        np.add.at(totals, groups, counts)
        return totals

    @property
    def accuracy(self) -> Floats:
        return self._of_matrix("accuracy")

    @property
    def balanced_accuracy(self) -> Floats:
        return self._of_matrix("balanced_accuracy")

    @property
    def mcc(self) -> Floats:
        return self._of_matrix("mcc")

    @property
    def kappa(self) -> Floats:
        return self._of_matrix("kappa")

    @property
    def macro(self) -> Metrics[Floats]:
        """Each group's plain mean of each metric over its classes."""
        return _Averages(self, "macro")

    @property
    def micro(self) -> Metrics[Floats]:
        """Each metric of each group's pooled classes."""
        return _Averages(self, "micro")

    @property
    def weighted(self) -> Metrics[Floats]:
        """Each group's mean of each metric, weighted by its classes' true rows."""
        return _Averages(self, "weighted")

    def _describe(self, view: View) -> Iterator[Block]:
        from fourfold._results import describe

        shown = ["accuracy", *(f"macro.{name}" for name in MAIN[:3]), "kappa"]
        return describe.sized_table(self, self._headings(), shown, view, self.total)

    def _write(self) -> dict[str, Any]:
        return self._body.rows.write() | {"format": 2} | self._body.body.write(grouped=True)

    def _read_body(self, state: Reader, groups: int) -> Matrices:
        return Matrices.read(state, groups)
