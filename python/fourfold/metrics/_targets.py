"""Hands a truth and a prediction to the core, with one label a row or with several."""

from reprlib import repr as shown

import numpy as np

from fourfold import CountsTable, confusion, count
from fourfold._core import Counted
from fourfold._results.result import counted_of
from fourfold.metrics._inputs import (
    Side,
    Weights,
    are_flat,
    as_flags,
    check_pair,
    is_matrix,
    is_sparse,
    net,
    read,
    read_weights,
    reworded,
    unsigned,
)
from fourfold.metrics._options import Labels, label_list, warn


class Targets:
    """Checks the inputs of a metric of labels, and has the core count them when first asked."""

    truth: Side
    prediction: Side
    weights: Weights = None
    is_multilabel = False
    _matrices: list[Counted] | None = None

    def __init__(
        self,
        y_true: object,
        y_pred: object,
        sample_weight: object,
        *,
        may_be_matrices: bool = True,
        or_minus_one: bool = False,
    ) -> None:
        if sample_weight is None and are_flat(y_true, y_pred):
            self.truth, self.prediction = y_true, y_pred
            return
        truth = read(y_true, "y_true", or_sparse=may_be_matrices)
        prediction = read(y_pred, "y_pred", or_sparse=may_be_matrices)
        check_pair(truth, prediction, ("y_true", "y_pred"))
        self.weights = read_weights(sample_weight, truth.shape[0])
        self.is_multilabel = is_matrix(truth) or is_matrix(prediction)
        if self.is_multilabel:
            if truth.shape != prediction.shape or not may_be_matrices:
                raise ValueError(
                    f"y_true has the shape {truth.shape} and y_pred {prediction.shape}; give both "
                    "one label a row (take the argmax of scores or of one-hot rows)"
                    + (", or both a column a label" if may_be_matrices else "")
                )
            truth = as_flags(truth, "y_true", or_minus_one=or_minus_one)
            prediction = as_flags(prediction, "y_pred", or_minus_one=or_minus_one)
            if type(truth) is not type(prediction):
                sparse = type(truth if is_sparse(truth) else prediction)
                truth, prediction = sparse(truth, dtype=np.int8), sparse(prediction, dtype=np.int8)
        self.truth, self.prediction = truth, prediction

    def _counted(self) -> list[Counted]:
        if self._matrices is None:
            self._matrices = count_classes(self.truth, self.prediction, self.weights)
        return self._matrices

    @property
    def labels(self) -> Labels:
        return range(self.truth.shape[1]) if self.is_multilabel else self._counted()[0].classes

    def places(self, wanted: Labels) -> np.ndarray:
        """Gives the position of each wanted label among those found, or -1 for an absent class."""
        found = self.labels
        is_mixed = wanted and isinstance(wanted[0], str) != isinstance(found[0], str)
        if is_mixed and not self.is_multilabel:
            # scikit-learn compares numbers with text as text.
            found, wanted = list(map(str, found)), list(map(str, wanted))
        positions = {label: position for position, label in enumerate(found)}
        places = np.array([positions.get(label, -1) for label in wanted], np.int64)
        if self.is_multilabel and (places < 0).any():
            raise ValueError(
                f"labels is {shown(wanted)}, but for matrices it holds the positions of columns, "
                f"here from 0 to {len(found) - 1}"
            )
        return places

    def by_label(self, wanted: Labels | None = None, *, is_shown: bool = False) -> np.ndarray:
        """Gives TN, FP, FN and TP in four rows, with a column for each label against all others.

        `is_shown` is for cells that the user will see, whose type must be scikit-learn's.
        """
        if self.is_multilabel:
            sides = self.truth, self.prediction
            cells = net([_by_column(*sides, each) for each in unsigned(self.weights)])
        else:
            cells = net([each.cells.per_class().T for each in self._counted()])
            if is_shown and not cells[3].any():
                # scikit-learn's counts are floats where no row is right, and its report shows that.
                cells = cells.astype(np.float64)
        if wanted is None:
            return cells
        absent = cells[:, :1].sum() * np.eye(4, 1, dtype=cells.dtype)
        return np.hstack([cells, absent])[:, self.places(wanted)]

    def by_row(self, wanted: Labels | None) -> np.ndarray:
        """Gives TN, FP, FN and TP with a column for each row of two matrices, times its weight."""
        if not self.is_multilabel:
            raise ValueError(
                "a result for each sample needs matrices with a column a label, and the inputs "
                "have one label a row; use accuracy_score, or go by class"
            )
        kept = slice(None) if wanted is None else self.places(wanted)
        truth, prediction = self.truth[:, kept], self.prediction[:, kept]
        # A table with a group for each row would take several times as long as these three sums.
        both = truth.multiply(prediction) if is_sparse(truth) else truth & prediction
        true, predicted, tp = (np.ravel(each.sum(axis=1)) for each in (truth, prediction, both))
        tn = truth.shape[1] - true - predicted + tp
        cells = np.array([tn, predicted - tp, true - tp, tp], np.int64)
        return cells if self.weights is None else cells * self.weights

    def occupied(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Gives the row, the column and the count of each cell of the matrix that has any rows."""
        parts = [each.cells.occupied() for each in self._counted()]
        return parts[0][1], parts[0][2], net(part[3] for part in parts)

    def among(self, labels: object) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        """Gives the size of the matrix of these labels alone, and then its `occupied` cells."""
        wanted, (truth, predicted, counts) = label_list(labels), self.occupied()
        if wanted is not None:
            moved = np.full(len(self.labels) + 1, -1)
            moved[self.places(wanted)] = np.arange(len(wanted))
            truth, predicted = moved[truth], moved[predicted]
            if truth.max() < 0:
                raise ValueError(
                    f"none of labels={shown(wanted)} is in y_true; list one that is, or leave "
                    "labels out"
                )
            kept = (truth >= 0) & (predicted >= 0)
            truth, predicted, counts = truth[kept], predicted[kept], counts[kept]
        self.warn_if_alone(wanted)
        return len(wanted or self.labels), truth, predicted, counts

    def matrix(self, labels: object) -> np.ndarray:
        size, truth, predicted, counts = self.among(labels)
        matrix = np.zeros((size, size), counts.dtype)
        matrix[truth, predicted] = counts
        return matrix

    def warn_if_alone(self, wanted: Labels | None = None) -> None:
        if len(classes := wanted or self.labels) == 1:
            warn(
                f"the only label is {shown(classes[0])}, so the confusion matrix has one cell; "
                "where the function takes labels=, list every class there"
            )


def count_classes(truth: Side, prediction: Side, weights: Weights = None) -> list[Counted]:
    """Gives the confusion matrix for each set of `unsigned` weights."""
    matrices = []
    for each in unsigned(weights):
        matrices.append(counted_of(reworded(confusion, truth, prediction, sample_weight=each)))
    if type(matrices[0].classes[0]) is bytes or "S" in (truth.dtype.kind, prediction.dtype.kind):
        raise TypeError(
            f"the labels {shown(matrices[0].classes)} include bytes, which scikit-learn's "
            "functions refuse; decode them to text, for instance with astype(str)"
        )
    return matrices


def _four(table: CountsTable) -> np.ndarray:
    return np.array([table.tn, table.fp, table.fn, table.tp])


def _by_column(truth: Side, prediction: Side, weights: Weights) -> np.ndarray:
    if not is_sparse(truth):
        return _four(count(truth, prediction, sample_weight=weights, axis=0))
    both = 2 * truth + prediction
    entries = both.tocoo()
    each = None if weights is None else weights[entries.row]
    table = count(entries.data > 1, entries.data & 1, sample_weight=each, by=entries.col)
    cells = np.zeros((4, truth.shape[1]), table.tp.dtype)
    cells[:, list(table.labels)] = _four(table)
    # The entries that neither matrix stores are the true negatives.
    cells[0] = (truth.shape[0] if weights is None else weights.sum(dtype=float)) - cells.sum(axis=0)
    if weights is not None:
        # Rounding must not leave a trace of weight in a column that has no such entry.
        stored = both[weights > 0].astype(bool).sum(axis=0)
        cells[0, np.ravel(stored) == np.count_nonzero(weights)] = 0
    return cells
