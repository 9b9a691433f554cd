"""Reads a confusion matrix that is already counted."""

from collections.abc import Hashable

import numpy as np

from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.types import Array, Integers
from fourfold._inputs import dense as _dense
from fourfold._inputs.containers import counts_column
from fourfold._inputs.spec import classes as checked_classes


def known_cells(
    matrix: object, labels: object
) -> tuple[tuple[Hashable, ...], Integers, Integers, Array]:
    """The classes, and the truth, the prediction and the count of each occupied cell."""
    column = counts_column(matrix, "matrix")
    if len(column.shape) != 2 or column.shape[0] != column.shape[1]:
        raise ValueError(
            f"matrix has the shape {column.shape}; pass a row and a column for each class"
        )
    names = column.names or range(column.shape[0])
    classes = checked_classes(names if labels is None else labels)
    if len(classes) != len(names):
        raise ValueError(
            f"labels names {len(classes)} classes, and matrix has {len(names)}; give one a row"
        )
    rows = () if column.index is None else tuple(map(_labels.plain, column.index))
    if rows not in ((), column.names, tuple(range(len(names)))):
        raise ValueError(
            f"matrix has the rows {_labels.listed(rows)} and the columns {_labels.listed(names)}; "
            "give both the same classes in the same order"
        )
    cells, mask = _dense.numbers(column, "matrix")
    cells = _floats.converted(cells, _floats.holder(cells.dtype))
    is_bad = ~((cells >= 0) & (cells < (np.inf if cells.dtype.kind == "f" else 2**63)))
    for at in np.argwhere(is_bad if mask is None else is_bad | mask)[:1].tolist():
        value = cells[tuple(at)].item() if is_bad[tuple(at)] else "a missing value"
        raise ValueError(f"matrix has {value} at {tuple(at)}; a cell must be finite, and 0 or more")
    truth, predicted = (np.ascontiguousarray(side, np.int64) for side in np.nonzero(cells))
    counts = cells[truth, predicted]
    are_whole = counts.dtype.kind != "f" or np.all((counts % 1 == 0) & (counts <= 2.0**53))
    return classes, truth, predicted, counts.astype(np.int64 if are_whole else np.float64)
