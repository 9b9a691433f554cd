"""Reads a confusion matrix that is already counted."""

from collections.abc import Hashable, Sequence

import numpy as np

from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.types import Array, Integers
from fourfold._inputs import dense as _dense
from fourfold._inputs import spellings as _spellings
from fourfold._inputs.column import Column
from fourfold._inputs.containers import counts_column
from fourfold._inputs.pairing import is_default
from fourfold._inputs.spec import classes as checked_classes

_Names = tuple[Hashable, ...]


def known_cells(
    matrix: object, labels: object
) -> tuple[tuple[Hashable, ...], Integers, Integers, Array]:
    """The classes, and the truth, the prediction and the count of each occupied cell."""
    column = counts_column(matrix, "matrix")
    names = _names(column) if len(column.shape) == 2 else None
    if len(column.shape) != 2 or (
        column.shape != (tuple(map(len, names)) if names else column.shape[::-1])
    ):
        raise ValueError(
            f"matrix has the shape {column.shape}; pass a row and a column for each class"
        )
    cells, mask = _dense.numbers(column, "matrix")
    cells = _floats.converted(cells, np.promote_types(_floats.holder(cells.dtype), np.uint8))
    is_bad = ~((cells >= 0) & (cells < (np.inf if cells.dtype.kind == "f" else 2**63)))
    for at in np.argwhere(is_bad if mask is None else is_bad | mask)[:1].tolist():
        value = cells[tuple(at)].item() if is_bad[tuple(at)] else "a missing value"
        raise ValueError(f"matrix has {value} at {tuple(at)}; a cell must be finite, and 0 or more")
    if names is not None:
        _check_no_margins(*names, cells)
    classes, rows, columns = _classes(names, len(cells), labels)
    truth, predicted = np.nonzero(cells)
    counts, truth, predicted = cells[truth, predicted], rows[truth], columns[predicted]
    are_whole = counts.dtype.kind != "f" or np.all((counts % 1 == 0) & (counts <= 2.0**53))
    return classes, truth, predicted, counts.astype(np.int64 if are_whole else np.float64)


def _names(matrix: Column) -> tuple[_Names, _Names] | None:
    """The classes of the rows and of the columns. A side without names takes the other's."""
    rows, columns = matrix.names_along(0), matrix.names_along(1)
    if rows is None or columns is None:
        names = rows or columns
        return None if names is None or is_default(names) else (names, names)
    if all(_is_made_up(keys, []) for keys in matrix.keys):
        return None
    in_rows, in_columns = _spellings.places(columns, rows), _spellings.places(rows, columns)
    if _is_made_up(matrix.keys[0], in_rows):
        return columns, columns
    if _is_made_up(matrix.keys[1], in_columns):
        return rows, rows
    if rows and columns and not _labels.can_match(rows[0], columns[0]) and None not in in_rows:
        # A file gives the columns' names back as text.
        columns = tuple(rows[at] for at in in_rows if at is not None)
    if _labels.positions(rows).keys().isdisjoint(_labels.positions(columns)):
        raise ValueError(
            f"matrix has the rows {_labels.listed(rows)} and the columns {_labels.listed(columns)}"
            "; give a class the same name on both sides, or pass to_numpy() and labels="
        )
    return rows, columns


def _is_made_up(keys: object, others: Sequence[int | None]) -> bool:
    """Whether pandas numbered this side itself, given where the other side's names stand in it."""
    if not is_default(keys) or getattr(keys, "name", None) is not None:
        return False
    if others and None not in others:
        return not _spellings.disagree(others)
    return type(keys).__name__ == "RangeIndex" or others.count(None) == len(others)


def _check_no_margins(rows: _Names, columns: _Names, cells: Array) -> None:
    """pandas calls the totals "All", unless it is given another name for them."""
    is_all = [side[-1:] == ("All",) for side in (rows, columns)]
    may_be_totals = any(is_all) or (len(cells) > 2 and isinstance(rows[-1], str) and cells.any())
    if is_all[0] != is_all[1] or (
        may_be_totals
        and np.allclose(cells[:-1].sum(axis=0), cells[-1], atol=0)
        and np.allclose(cells[:, :-1].sum(axis=1), cells[:, -1], atol=0)
    ):
        raise ValueError(
            f"matrix ends in {_labels.shown(columns[-1] if is_all[1] else rows[-1])}, which looks "
            "like the totals; leave the margins out, or for a class pass to_numpy() and labels="
        )


def _classes(
    names: tuple[_Names, _Names] | None, size: int, labels: object
) -> tuple[_Names, Integers, Integers]:
    """The classes, and the position among them of each row and of each column."""
    rows, columns = map(checked_classes, names or [range(size)] * 2)
    own = checked_classes(_labels.joined([rows, columns], None)[0])
    sides = _labels.places(rows, own), _labels.places(columns, own)
    if labels is None:
        return own, *sides
    classes = checked_classes(labels)
    places = _spellings.places(own, classes) if names else [None] * size
    if names and None not in places and len(set(places)) == len(own):
        moves = np.array(places, np.int64)
        return classes, moves[sides[0]], moves[sides[1]]
    if len(classes) != len(own):
        raise ValueError(
            f"labels names {len(classes)} classes, and matrix has {len(own)}; give one a row"
        )
    if _spellings.disagree(places) or rows != columns:
        raise ValueError(
            f"matrix has the classes {_labels.listed(own)}, and labels {_labels.listed(classes)}; "
            "give both the same names, or pass to_numpy() to rename them by position"
        )
    return classes, *sides
