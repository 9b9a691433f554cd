"""Decides which class or group each cell stands for."""

from collections.abc import Container, Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from fourfold.cli._spelling import clean, identity, is_marker, padded_value_of, value_of


class TextColumn:
    """Holds the distinct cells of a column, and which of them each combination has."""

    def __init__(self, cells: list[str]) -> None:
        code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        self.cells = list(code_of)
        self.codes = np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))

    def among(self, kept: NDArray[np.bool_]) -> set[str]:
        return {self.cells[code] for code in np.flatnonzero(np.bincount(self.codes[kept]))}

    def indexes(self, index_of: Mapping[str, int], kept: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Gives the index of each kept combination's cell, and -1 where there is none."""
        by_code = np.array([index_of.get(cell, -1) for cell in self.cells], dtype=np.intp)
        return np.where(kept, by_code[self.codes], -1)

    def has(self, cells: Container[str]) -> NDArray[np.bool_]:
        return np.array([cell in cells for cell in self.cells], dtype=np.bool_)[self.codes]


@dataclass(frozen=True)
class Labels:
    """Holds the labels in order. Each column has the index of each combination's label, or -1."""

    names: list[str]
    indexes: list[NDArray[np.intp]]

    def occurring(self, column: int) -> set[str]:
        used = np.flatnonzero(np.bincount(self.indexes[column] + 1)[1:])
        return {self.names[index] for index in used}

    def rows_of(self, name: str) -> NDArray[np.bool_]:
        """Marks the combinations that have this label in any column."""
        found: NDArray[np.bool_] = np.any(np.equal(self.indexes, self.names.index(name)), axis=0)
        return found


def missing_cells(
    cells: Set[str], nulls: Sequence[str], positive: str | None = None
) -> tuple[set[str], set[str]]:
    """Gives the cells that mean a missing value, and those that may mean one or be a label.

    `NA` may be North America and `None` a severity, so such a word is surely missing only where
    it cannot be a label: among numbers, or beside a positive and a negative label.
    """
    label_of, declared = {cell: clean(cell) for cell in cells}, set(map(identity, ["", *nulls]))
    missing = {label for label in label_of.values() if identity(label) in declared}
    others = set(label_of.values()) - missing
    markers = set() if "" in nulls else set(filter(is_marker, others)) - {positive}
    others -= markers
    among_numbers = bool(others) and all(value_of(label) is not None for label in others)
    if among_numbers or (positive is not None and len(others) == 2):
        missing |= markers
    doubtful = set() if nulls else markers - missing
    return (
        {cell for cell, label in label_of.items() if label in missing},
        {cell for cell, label in label_of.items() if label in doubtful},
    )


def identities(columns: Sequence[Set[str]]) -> dict[str, Decimal | str]:
    """Gives each cell of these columns a value that is equal for the spellings of one label."""
    labels = {cell: clean(cell) for cell in set().union(*columns)}
    found = {cell: identity(label) for cell, label in labels.items()}
    # Beside 401.1 or V10, a column's 250 and 250.0 are two codes and not one number.
    is_repeated = any(
        len({found[x] for x in own}) < len({labels[x] for x in own}) for own in columns
    )
    has_codes = any(isinstance(x, str) and x and not is_marker(x) for x in found.values())
    return dict(labels) if is_repeated and has_codes else found


def find_labels(columns: Sequence[TextColumn], kept: NDArray[np.bool_]) -> Labels:
    """Finds the labels of the kept combinations. Each is shown in its shortest spelling."""
    spellings: dict[Decimal | str, set[str]] = {}
    for cell, label in identities([column.among(kept) for column in columns]).items():
        spellings.setdefault(label, set()).add(cell)
    named = {
        min(map(clean, cells), key=lambda label: (len(label), label)): cells
        for cells in spellings.values()
    }
    names = sorted(named, key=_numbers_first)
    index_of = {cell: index for index, name in enumerate(names) for cell in named[name]}
    return Labels(names, [column.indexes(index_of, kept) for column in columns])


def _numbers_first(label: str) -> tuple[bool, Decimal, str]:
    value = padded_value_of(label)
    return value is None, value or Decimal(0), label
