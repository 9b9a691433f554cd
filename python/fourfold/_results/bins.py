"""The body of a calibration: the rows of each occupied bin, and their sums."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats
from fourfold._results.body import Body, Places
from fourfold._results.result import frozen
from fourfold._storage.state import Reader, damaged

_TERMS = ("predicted", "observed", "log_loss", "brier")
#: A remainder is what rounding took, and makes a sum of results that of their rows. The rows whose
#: log loss is infinite are "impossible", and left out of its sums.
SUMS = (
    *_TERMS,
    *(f"{term}_remainder" for term in _TERMS),
    *("log_loss_squared", "brier_squared", "impossible"),
)


class Bins(Body):
    """`owners`, `places` and `rows` have an entry for each bin of each group that has rows."""

    __slots__ = ("_sums", "_table", "edges", "is_multiclass", "owners", "places", "rows")

    def __init__(self, edges: Floats, is_multiclass: bool, table: _core.Table) -> None:
        self.edges, self.is_multiclass, self._table = frozen(edges), is_multiclass, table
        self.owners, _, self.places, self.rows = table.occupied()
        self._sums = table.extras()

    @property
    def weighted(self) -> bool:
        return self.rows.dtype.kind == "f"

    def sums(self, name: str) -> Floats:
        return self._sums[:, SUMS.index(name)]

    def losses(self, name: str) -> Floats:
        """As `sums`, with the infinite ones."""
        is_infinite = (self.sums("impossible") > 0) & (name == "log_loss")
        return np.where(is_infinite, np.inf, self.sums(name))

    def pooled(self, values: Array, how: np.ufunc = np.add, start: float = 0) -> Array:
        """From a value for each cell, one for each group."""
        pooled = np.full(self._table.shape[0], start, values.dtype)
        how.at(pooled, self.owners, values)
        return pooled

    def dense(self, values: Array, empty: float) -> Array:
        """From a value for each cell, an array of (groups, bins)."""
        dense = np.full(self._table.shape[::2], empty, values.dtype)
        dense[self.owners, self.places] = values
        return dense

    def size(self) -> int:
        return self._sums.size

    def total(self) -> float:
        return self._table.total()

    def terms(self) -> Any:
        return self.edges, self.is_multiclass

    def counted(self) -> _core.Table:
        return self._table

    @classmethod
    def agreed(cls, first: Any, second: Any) -> Any:
        if first[1] != second[1]:
            raise ValueError(
                "a calibration with class_axis and one without measure different things, and do "
                "not add; give both a class_axis, or neither"
            )
        if not np.array_equal(first[0], second[0]):
            raise ValueError("calibrations of different bins do not add; give both the same bins=")
        return first

    @classmethod
    def summed(cls, parts: Sequence[tuple[Self, Places]], groups: int) -> Self:
        first, tables = parts[0][0], [(part._table, places, None) for part, places in parts]
        table = _core.Table.sum((groups, 1, len(first.edges) - 1), tables)
        return cls(first.edges, first.is_multiclass, table)

    def group(self, position: int) -> Bins:
        return Bins(self.edges, self.is_multiclass, self._table.group(position))

    def _facts(self) -> list[Any]:
        arrays = self.owners, self.places, self.rows, *map(self.losses, _TERMS)
        return [*self.terms(), *(array[self.rows > 0] for array in arrays)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bins) and all(map(np.array_equal, self._facts(), other._facts()))

    def write(self) -> dict[str, Any]:
        facts = {"format": 2, "weighted": self.weighted, "multiclass": self.is_multiclass}
        cells = {"edges": self.edges, "group": self.owners, "bin": self.places, "counts": self.rows}
        return facts | cells | {name: self.sums(name) for name in SUMS}

    @staticmethod
    def read(state: Reader, groups: int = 1) -> Bins:
        edges, *columns = (state.array(key, np.dtype(np.float64)) for key in ("edges", *SUMS))
        owners, places = state.positions("group"), state.positions("bin")
        rows = state.counts("counts", len(owners))
        is_ascending = len(edges) > 1 and np.all(np.diff(edges) > 0)
        state.require(is_ascending and (edges[0], edges[-1]) == (0, 1), "its edges are no bins")
        state.require({len(rows)} == set(map(len, columns)), "its arrays differ in length")
        sums = np.column_stack(columns)
        terms, remainders, others = np.split(sums, (len(_TERMS), 2 * len(_TERMS)), axis=1)
        # No row's probability or outcome is above 1, nor its squared error much above 2.
        most = np.outer(rows, (1, 1, 1, 2.1)) * (1 + 1e-9)
        most[rows > 0, SUMS.index("log_loss")] = np.inf
        is_sound = np.all((terms <= most) & (np.abs(remainders) <= terms * 1e-15))
        is_sound &= np.isfinite(remainders).all() and np.all(others >= 0)
        is_sound &= np.all(others[:, -1] <= most[:, 0])
        state.require(is_sound, "its sums and counts contradict each other")
        positions = owners, np.zeros_like(owners), places
        try:
            table = _core.Table((groups, 1, len(edges) - 1), rows, positions, sums)
        except ValueError as error:
            raise damaged(str(error).rpartition(": ")[2]) from None
        table.total()
        return Bins(edges, state.flag("multiclass"), table)
