"""Inputs with several labels a row: dense or sparse matrices, with a column a label."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold._api.verbs import count
from fourfold._base import labels as _labels
from fourfold._base.types import Array
from fourfold.metrics._inputs import Weights, is_sparse, refuse_first, signed

_TWO_VALUES = (
    "; a matrix has a column a label and holds 0 and 1, so compare scores, or -1 and 1, with a "
    "threshold, and give many classes as one label a row"
)


def read_flags(values: Array, name: str, *, or_minus_one: bool) -> Array:
    """Where the matrix says yes: it holds 0 and one whole number above, or perhaps -1 and 1."""
    if values.dtype.kind == "b":
        return values
    lowest, highest = float(values.min(initial=0)), float(values.max(initial=0))
    yes = highest if highest.is_integer() else 1
    no, yes = (-1, 1) if lowest < 0 and or_minus_one else (0, yes)
    if (lowest, highest) != (0, 1) or values.dtype.kind == "f":
        is_bad = (values != no) & (values != yes)
        if is_bad.any():
            refuse_first(name, values, is_bad, _TWO_VALUES)
    return values > 0


def read_sparse_flags(matrix: Any, name: str) -> Any:
    rows = matrix.tocsr()
    if not (rows.has_canonical_format and rows.data.all()):
        # A copy, because SciPy tidies a matrix in place.
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    value = rows.data[0].item() if rows.nnz else 1
    is_flag = isinstance(value, int | float) and value > 0 and float(value).is_integer()
    if not is_flag or (rows.data != value).any():
        raise ValueError(f"{name} has {_labels.listed(np.unique(rows.data).tolist())}{_TWO_VALUES}")
    return type(rows)((np.ones(rows.nnz, np.int8), rows.indices, rows.indptr), shape=rows.shape)


class Indicators(NamedTuple):
    """Two boolean arrays, or two sparse matrices of ones, of one shape."""

    truth: Any
    prediction: Any
    weights: Weights | None

    @property
    def labels(self) -> Sequence[Any]:
        return range(self.truth.shape[1])

    def _places(self, wanted: Sequence[Any]) -> list[int]:
        columns = self.truth.shape[1]
        for label in wanted:
            if isinstance(label, str) or not (0 <= label < columns and label == int(label)):
                raise ValueError(
                    f"labels has {_labels.shown(label)}, but for matrices it holds the positions "
                    f"of columns, here from 0 to {columns - 1}"
                )
        return list(map(int, wanted))

    def cells(self, wanted: Sequence[Any] | None = None) -> Array:
        """TN, FP, FN and TP in four rows, with a column for each label."""
        cells = signed(self._by_column, self.weights)
        return cells if wanted is None else cells[:, self._places(wanted)]

    def _by_column(self, weights: Array | None) -> Array:
        if not is_sparse(self.truth):
            table = count(self.truth, self.prediction, sample_weight=weights, axis=0)
            return np.array([table.tn, table.fp, table.fn, table.tp])
        rows, columns = self.truth.shape
        entries = 2 * self.truth + self.prediction
        places = entries.data * np.int64(columns) + entries.indices

        def tallied(weights: Array | None) -> Array:
            each = None if weights is None else np.repeat(weights, np.diff(entries.indptr))
            cells = np.bincount(places, each, 4 * columns).reshape(4, columns)
            # The entries that neither matrix stores are the true negatives.
            total = rows if weights is None else weights.sum(dtype=np.float64)
            return np.vstack([total - cells.sum(axis=0), cells[1:]])

        cells = tallied(weights)
        if weights is not None and (cells[0] < 1e-6 * cells.sum(axis=0)).any():
            # Rounding must not leave a trace of weight where no row is.
            cells[0, tallied(weights > 0)[0] == 0] = 0
        return cells

    def cells_by_row(self, wanted: Sequence[Any] | None = None) -> Array:
        """TN, FP, FN and TP in four rows, with a column for each row of input. Not weighted."""
        truth, prediction = self.truth, self.prediction
        if wanted is not None:
            places = self._places(wanted)
            truth, prediction = truth[:, places], prediction[:, places]
        if is_sparse(truth):
            sums = [
                np.diff(each.indptr) for each in (truth, prediction, truth.multiply(prediction))
            ]
        else:
            sums = [np.count_nonzero(each, 1) for each in (truth, prediction, truth & prediction)]
        true, predicted, tp = sums
        tn = truth.shape[1] - true - (predicted - tp)
        return np.array([tn, predicted - tp, true - tp, tp], np.int64)

    def mistakes_by_row(self) -> Array:
        differs = self.truth != self.prediction
        mistakes: Array = np.diff(differs.indptr) if is_sparse(differs) else differs.sum(axis=1)
        return mistakes
