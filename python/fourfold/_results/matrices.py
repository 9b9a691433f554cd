"""The body of a confusion: a matrix for each group, kept as its occupied cells."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np

from fourfold import _core
from fourfold._base import labels as _labels
from fourfold._base.types import Array, Integers
from fourfold._results.body import Body, Places
from fourfold._storage.state import Reader, damaged

# This many cells take 800 MB.
_MOST_DENSE_CLASSES = 10_000


class Matrices(Body):
    """With `is_listed` each group has every class, and otherwise those that occur in it."""

    __slots__ = ("_per_class", "classes", "is_listed", "table")

    def __init__(
        self, classes: tuple[Hashable, ...], table: _core.Table, is_listed: bool = True
    ) -> None:
        self.classes, self.table, self.is_listed = classes, table, is_listed
        self._per_class: Array | None = None

    def per_class(self) -> Array:
        """Each class against the rest: a row of four cells for every class of every group."""
        if self._per_class is None:
            self._per_class = self.table.per_class()
        return self._per_class

    def occupied(self) -> tuple[Integers, Integers, Integers, Array]:
        """The group, the truth, the prediction and the count of each cell that is not zero."""
        groups, truth, predicted, counts = self.table.occupied()
        kept = counts != 0
        return groups[kept], truth[kept], predicted[kept], counts[kept]

    def dense(self) -> Array:
        groups, classes, _ = self.table.shape
        if groups * classes**2 > _MOST_DENSE_CLASSES**2:
            many = "a dense matrix" if groups == 1 else f"{groups:,} dense matrices"
            gigabytes = 8 * groups * classes**2 / 1e9
            raise ValueError(
                f"{many} of {classes:,} classes would take {gigabytes:,.1f} GB, "
                f"and the limit is one of {_MOST_DENSE_CLASSES:,} classes; use per_class or "
                "most_confused(), which need no matrix"
            )
        return self.table.dense()

    def reordered(self, classes: tuple[Hashable, ...], places: Integers) -> Matrices:
        shape = self.table.shape[0], len(classes), len(classes)
        return Matrices(
            classes, _core.Table.sum(shape, [(self.table, None, places)]), self.is_listed
        )

    def size(self) -> int:
        return len(self.table) + len(self.classes)

    def total(self) -> float:
        return self.table.total()

    def terms(self) -> Any:
        return self.classes[:1]

    @classmethod
    def agreed(cls, first: Any, second: Any) -> Any:
        _labels.check_one_family(first + second, "the two matrices' labels")
        return first or second

    @classmethod
    def summed(cls, parts: Sequence[tuple[Self, Places]], groups: int) -> Self:
        classes, moves = _labels.joined([part.classes for part, _ in parts])
        tables = [(part.table, at, to) for (part, at), to in zip(parts, moves, strict=True)]
        table = _core.Table.sum((groups, len(classes), len(classes)), tables)
        total = cls(classes, table, any(part.is_listed for part, _ in parts))
        has_dropped = any(at is not None and at.min(initial=0) < 0 for _, at in parts)
        return total._of_occurring() if has_dropped else total

    def group(self, position: int) -> Matrices:
        one = Matrices(self.classes, self.table.group(position), self.is_listed)._of_occurring()
        one.is_listed = True
        return one

    def _of_occurring(self) -> Self:
        """Without the classes that no group has, unless they are listed."""
        if self.is_listed:
            return self
        groups, truth, predicted, counts = self.table.occupied()
        occurring, places = np.unique(np.append(truth, predicted), return_inverse=True)
        classes = tuple(self.classes[at] for at in occurring.tolist())
        truth, predicted = np.split(places.astype(np.int64), 2)
        shape = self.table.shape[0], len(classes), len(classes)
        return type(self)(classes, _core.Table(shape, counts, (groups, truth, predicted)), False)

    def counted(self) -> _core.Table:
        return self.table

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, Matrices) and _labels.same(self.classes, other.classes)):
            return False
        return all(map(np.array_equal, self.occupied(), other.occupied()))

    def write(self, *, grouped: bool = False) -> dict[str, Any]:
        # A class whose rows weigh nothing still occurs in its group.
        groups, truth, predicted, counts = self.table.occupied() if grouped else self.occupied()
        head = {"classes": self.classes, "listed": self.is_listed, "group": groups}
        return {
            "weighted": counts.dtype.kind == "f",
            **(head if grouped else {"labels": self.classes}),
            "truth": truth,
            "predicted": predicted,
            "counts": counts,
        }

    @staticmethod
    def read(state: Reader, groups: int | None = None) -> Matrices:
        classes, counts = (
            state.labels("labels" if groups is None else "classes"),
            state.counts("counts"),
        )
        truth, predicted = state.positions("truth"), state.positions("predicted")
        group = np.zeros_like(truth) if groups is None else state.positions("group")
        shape = 1 if groups is None else groups, len(classes), len(classes)
        try:
            table = _core.Table(shape, counts, (group, truth, predicted))
        except ValueError as error:
            raise damaged(str(error).rpartition(": ")[2]) from None
        table.total()
        return Matrices(classes, table, groups is None or state.flag("listed"))


def of_cells(
    classes: tuple[Hashable, ...], truth: Integers, predicted: Integers, counts: Array
) -> Matrices:
    """One matrix, from distinct cells in any order."""
    shape = 1, len(classes), len(classes)
    return Matrices(classes, _core.Table(shape, counts, (np.zeros_like(truth), truth, predicted)))
