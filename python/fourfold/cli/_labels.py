"""Decide which class or group each cell stands for."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.cli._spelling import clean, identity, is_marker, value_of


class TextColumn:
    """The distinct cells of a column, and which of them each combination has."""

    def __init__(self, cells: list[Any]) -> None:
        code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        self.cells = list(code_of)
        self.codes = np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))

    def has(self, cells: set[str]) -> NDArray[np.bool_]:
        return np.array([cell in cells for cell in self.cells], dtype=np.bool_)[self.codes]


@dataclass(frozen=True)
class Labels:
    """Sorted labels, and for each column the index of each combination's label, or -1."""

    names: list[str]
    indexes: list[NDArray[np.intp]]

    def occurring(self, column: int) -> set[str]:
        used = np.flatnonzero(np.bincount(self.indexes[column] + 1)[1:])
        return {self.names[index] for index in used}

    def rows_of(self, name: str) -> NDArray[np.bool_]:
        """The combinations that have this label in any column."""
        found: NDArray[np.bool_] = np.any(np.equal(self.indexes, self.names.index(name)), axis=0)
        return found


def missing_cells(
    columns: Sequence[TextColumn], positive: str | None = None, ignored: Set[str] = frozenset()
) -> set[str]:
    """The cells that mean a missing value.

    `NA` may be North America and `None` a severity, so such a word is missing only where it
    cannot be a label: among numbers, or beside a positive and a negative label.
    """
    label_of = {
        cell: clean(cell) for column in columns for cell in column.cells if cell not in ignored
    }
    markers = {label for label in label_of.values() if is_marker(label)} - {positive}
    others = set(label_of.values()) - markers - {""}
    among_numbers = bool(others) and all(value_of(label) is not None for label in others)
    third_label = positive is not None and len(others) == 2
    missing = {""} | (markers if among_numbers or third_label else set())
    return {cell for cell, label in label_of.items() if label in missing}


def find_labels(columns: Sequence[TextColumn], kept: NDArray[np.bool_]) -> Labels:
    """The labels of the kept combinations. Each is shown in its shortest spelling."""
    spellings: dict[Decimal | str, set[str]] = {}
    for column in columns:
        for code in np.flatnonzero(np.bincount(column.codes[kept])):
            cell = column.cells[code]
            spellings.setdefault(identity(clean(cell)), set()).add(cell)
    named = {
        min(map(clean, cells), key=lambda label: (len(label), label)): cells
        for cells in spellings.values()
    }
    names = sorted(named, key=_numbers_first)
    index_of = {cell: index for index, name in enumerate(names) for cell in named[name]}
    indexes = []
    for column in columns:
        by_code = np.array([index_of.get(cell, -1) for cell in column.cells], dtype=np.intp)
        indexes.append(np.where(kept, by_code[column.codes], -1))
    return Labels(names, indexes)


def _numbers_first(label: str) -> tuple[bool, Decimal, str]:
    value = value_of(label)
    return value is None, value or Decimal(0), label
