"""The four cells for each of many classes, labels or groups."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias, final, get_args

import numpy as np

from fourfold import _labels
from fourfold._averages import Average
from fourfold._counts import Counts
from fourfold._formulas import Metrics
from fourfold._label_column import label_column
from fourfold._result import Result, check_total, frozen
from fourfold._state import Reader, public
from fourfold._stats.formulas import of_arrays
from fourfold._stats.metrics import CELLS, COUNTS, RATIOS, Metric
from fourfold._types import Array, CellArray, Floats, FourArrays, Integers

if TYPE_CHECKING:
    from fourfold._confusion import Confusion
    from fourfold._display.parts import Block
    from fourfold._results.describe import View

Kind: TypeAlias = Literal["classes", "columns", "groups"]
Pairs: TypeAlias = tuple[Integers, Integers, Array]


@final
@public
class CountsTable(Metrics[Floats], Result):
    """One row of counts for each label, with every cell and metric as an array.

    >>> import fourfold as ff
    >>> table = ff.count([1, 1, 0, 1], [1, 0, 0, 1], by=["north", "north", "south", "south"])
    >>> table.labels, table.recall
    (('north', 'south'), array([0.5, 1. ]))
    """

    __slots__ = ("_cells", "_kind", "_labels", "_pairs", "_positions")
    _kind: Kind
    _labels: tuple[Hashable, ...]
    _cells: FourArrays
    # The matrix that a table of classes came from, which its bootstrap needs.
    _pairs: Pairs | None
    _positions: dict[Hashable, int] | None

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError("a CountsTable comes from count(by=), count(axis=0) or Confusion.per_class")

    @classmethod
    def _of(cls, kind: Kind, labels: tuple[Hashable, ...], cells: FourArrays) -> CountsTable:
        table = object.__new__(cls)
        table._set(kind, labels, cells)
        return table

    def _set(self, kind: Kind, labels: tuple[Hashable, ...], cells: FourArrays) -> None:
        for cell in cells:
            frozen(cell)
        self._kind, self._labels, self._cells = kind, labels, cells
        self._pairs = self._positions = None

    def _matrix(self) -> Confusion:
        """A table of classes is added and stored as its matrix, so that it never loses it."""
        from fourfold._confusion import Confusion

        assert self._pairs is not None
        return Confusion._from_pairs(self._labels, *self._pairs)

    def _evaluate(self, metric: Metric) -> Floats:
        return of_arrays(metric, self._cells)

    @property
    def labels(self) -> tuple[Any, ...]:
        """The classes, columns or groups, in the order of the arrays."""
        return self._labels

    @property
    def tp(self) -> CellArray:
        return self._cells[3]

    @property
    def fp(self) -> CellArray:
        return self._cells[1]

    @property
    def fn(self) -> CellArray:
        return self._cells[2]

    @property
    def tn(self) -> CellArray:
        return self._cells[0]

    @property
    def total(self) -> CellArray:
        tn, fp, fn, tp = self._cells
        return (tp + fn) + (tn + fp)  # type: ignore[no-any-return]

    @property
    def macro(self) -> Average:
        """The plain mean of each metric over the rows."""
        return Average._of(self, "macro")

    @property
    def micro(self) -> Average:
        """Each metric of the pooled cells."""
        return Average._of(self, "micro")

    @property
    def weighted(self) -> Average:
        """The mean of each metric, weighted by the true rows."""
        return Average._of(self, "weighted")

    def to_dict(self) -> dict[str, Any]:
        """Columns for a data frame: "label", the cells and every metric."""
        columns = {name: np.array(getattr(self, name)) for name in COUNTS + RATIOS}
        return {"label": label_column(self._labels), **columns}

    def _position(self, label: object) -> int | None:
        if self._positions is None:
            self._positions = _labels.positions(self._labels)
        try:
            plain = _labels.plain(label)
        except _labels.NotALabelError:
            return None
        # The stored format lets a tuple hold None, which rows would call missing.
        is_partial = plain is None and isinstance(label, tuple)
        return self._positions.get(label if is_partial else _labels.key(plain))

    def __getitem__(self, label: Hashable) -> Counts:
        position = self._position(label)
        if position is None:
            known = _labels.listed(self._labels)
            raise KeyError(f"{_labels.shown(label)} is not among the {self._kind}: {known}")
        tn, fp, fn, tp = (cell[position].item() for cell in self._cells)
        return Counts._of((tn, fp, fn, tp))

    def __contains__(self, label: object) -> bool:
        return self._position(label) is not None

    def __iter__(self) -> Iterator[Any]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)

    def __add__(self, other: CountsTable) -> CountsTable:
        if not isinstance(other, CountsTable):
            return NotImplemented
        if self._kind != other._kind:
            raise ValueError(f"a table of {self._kind} and a table of {other._kind} do not add")
        if self._kind == "groups":
            _labels.check_groups(self._labels + other._labels)
        labels = _labels.joined(self._labels, other._labels)
        if self._kind != "groups" and not len(labels) == len(self) == len(other):
            way_out = {
                "classes": "TN would be wrong; add the Confusion objects, then take per_class",
                "columns": "count the same columns in every batch",
            }
            raise ValueError(
                f"tables of different {self._kind} ({_labels.listed(self._labels)} against "
                f"{_labels.listed(other._labels)}) do not add: {way_out[self._kind]}"
            )
        if self._kind == "classes":
            return (self._matrix() + other._matrix()).per_class
        check_total(self._largest_total() + other._largest_total())
        cells = spread(self._cells, _labels.places(self._labels, labels), len(labels))
        more = spread(other._cells, _labels.places(other._labels, labels), len(labels))
        tn, fp, fn, tp = map(np.add, cells, more)
        return CountsTable._of(self._kind, labels, (tn, fp, fn, tp))

    def _largest_total(self) -> float:
        largest: float = self.total.max(initial=0).item()
        return largest

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CountsTable):
            return NotImplemented
        same_rows = self._kind == other._kind and _labels.same(self._labels, other._labels)
        return same_rows and all(map(np.array_equal, self._cells, other._cells))

    def __repr__(self) -> str:
        return f"<CountsTable of {self._kind} [{_labels.listed(self._labels)}]>"

    def _describe(self, view: View) -> Iterator[Block]:
        from fourfold._results import describe

        key = {"classes": "class", "columns": "label", "groups": "group"}[self._kind]
        return describe.counts_table(self, [key], view)

    def _write(self) -> dict[str, Any]:
        if self._kind == "classes":
            return {"rows": self._kind} | self._matrix()._write()
        head = {"weighted": self.tp.dtype.kind == "f", "rows": self._kind, "labels": self._labels}
        return head | {cell: getattr(self, cell) for cell in CELLS}

    def _read(self, state: Reader) -> None:
        kind = state.choice("rows", get_args(Kind))
        if kind == "classes":
            from fourfold._confusion import Confusion

            matrix = object.__new__(Confusion)
            matrix._read(state)
            self._set(kind, matrix.labels, matrix.per_class._cells)
            self._pairs = matrix.per_class._pairs
            return
        labels = state.labels()
        tp, fp, fn, tn = (state.counts(cell, len(labels)) for cell in CELLS)
        totals = sum(cell.astype(object) for cell in (tp, fp, fn, tn))
        check_total(np.max(totals, initial=0))
        self._set(kind, labels, (tn, fp, fn, tp))


def spread(cells: FourArrays, places: Integers, rows: int) -> FourArrays:
    """The cells moved to `places` in a table of this many rows, whose others are zero."""
    table = np.zeros((4, rows), cells[0].dtype)
    table[:, places] = cells
    return table[0], table[1], table[2], table[3]
