"""The body of a table of counts: four cells for each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fourfold import _core
from fourfold._base.types import Array
from fourfold._results.body import Body, Places
from fourfold._results.matrices import Matrices


class Cells(Body):
    """`array` has a row of tn, fp, fn and tp for each group.

    A table of classes keeps the matrix that it came from, which its bootstrap needs.
    """

    __slots__ = ("array", "matrix")

    def __init__(self, array: Array, matrix: Matrices | None = None) -> None:
        self.array, self.matrix = array, matrix

    def size(self) -> int:
        return self.array.size if self.matrix is None else self.matrix.size()

    def total(self) -> float:
        """That of the largest row, since classes and columns each count every row."""
        largest: float = self.array.sum(axis=1).max(initial=0).item()
        return largest

    @classmethod
    def summed(cls, parts: Sequence[tuple[Self, Places]], groups: int) -> Self:
        matrices = [(part.matrix, None) for part, _ in parts if part.matrix is not None]
        if len(matrices) == len(parts) > 1:
            matrix = Matrices.summed(matrices, 1)
            return cls(matrix.per_class(), matrix)
        arrays = [(part.array[:, np.newaxis], places) for part, places in parts]
        return cls(summed_arrays(arrays, groups)[:, 0])

    def group(self, position: int) -> Cells:
        return Cells(self.array[position : position + 1])

    def counted(self) -> _core.Table:
        return _core.Table((len(self.array), 2, 2), np.ascontiguousarray(self.array), None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cells) and np.array_equal(self.array, other.array)


def summed_arrays(parts: Sequence[tuple[Array, Places]], groups: int) -> Array:
    """`Body.summed` for dense arrays of three axes."""
    tables: list[Any] = [
        (_core.Table(array.shape, np.ascontiguousarray(array), None), places, None)
        for array, places in parts
    ]
    return _core.Table.sum((groups, *parts[0][0].shape[1:]), tables).dense()
