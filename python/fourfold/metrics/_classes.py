"""Inputs with one label a row, as the occupied cells of their confusion matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold import _core
from fourfold._base import labels as _labels
from fourfold._base.types import Array, FourCells, Integers
from fourfold._base.warnings import warn
from fourfold._inputs.column import Column
from fourfold._inputs.request import Request
from fourfold._inputs.spec import Spec
from fourfold.metrics._inputs import Weights, reworded, signed

Names = tuple[str, str]


class Classes(NamedTuple):
    """`truth` and `predicted` are positions in `labels`."""

    labels: Sequence[Any]
    truth: Integers
    predicted: Integers
    counts: Array

    @classmethod
    def of_zeros_and_ones(cls, cells: FourCells) -> Classes:
        tn, fp, fn, tp = cells
        if fp or fn or (tn and tp):
            return cls((0, 1), *np.array([[0, 0, 1, 1], [0, 1, 0, 1], cells], np.int64))
        first = np.zeros(1, np.int64)
        return cls((1,) if tp else (0,), first, first, np.array([tn + tp], np.int64))

    def places(self, wanted: Sequence[Any]) -> Integers:
        """Where each wanted label stands among those found; -1 if it does not occur."""
        found = self.labels
        if wanted and _labels.family(wanted[0]) != _labels.family(found[0]):
            found, wanted = list(map(str, found)), list(map(str, wanted))
        positions = {label: position for position, label in enumerate(found)}
        return np.array([positions.get(label, -1) for label in wanted], np.int64)

    def cells(self, wanted: Sequence[Any] | None = None) -> Array:
        """TN, FP, FN and TP in four rows, with a column for each label against all others."""

        def of(counts: Array) -> Array:
            # One more class, which no row has, stands for each label that does not occur.
            classes, positions = len(self.labels) + 1, (0 * self.truth, self.truth, self.predicted)
            return _core.Table((1, classes, classes), counts, positions).per_class().T

        counts = self.counts
        if counts.dtype.kind == "f" and counts.min(initial=0) < 0:
            cells = of(np.maximum(counts, 0)) - of(np.maximum(-counts, 0))
        else:
            cells = of(counts)
        return cells[:, :-1] if wanted is None else cells[:, self.places(wanted)]

    def among(self, wanted: Sequence[Any]) -> Classes:
        """Only the rows whose two labels are both wanted, with the labels in that order."""
        moved = np.full(len(self.labels) + 1, -1)
        moved[self.places(wanted)] = np.arange(len(wanted))
        truth, predicted = moved[self.truth], moved[self.predicted]
        kept = (truth >= 0) & (predicted >= 0)
        return Classes(wanted, truth[kept], predicted[kept], self.counts[kept])

    def matrix(self) -> Array:
        dense = np.zeros((len(self.labels), len(self.labels)), self.counts.dtype)
        np.add.at(dense, (self.truth, self.predicted), self.counts)
        return dense

    def right_and_wrong(self) -> tuple[float, float]:
        is_right = self.truth == self.predicted
        return float(self.counts[is_right].sum()), float(self.counts[~is_right].sum())

    def warn_if_alone(self) -> None:
        if len(self.labels) == 1:
            warn(
                f"the only label is {_labels.shown(self.labels[0])}, so the confusion matrix has "
                "one cell; where the function takes labels=, list every class there"
            )


CONFUSION = Spec("confusion")


def _count(truth: Column, prediction: Column, weights: Array | None, names: Names) -> _core.Counted:
    return Request(CONFUSION, truth, prediction, weights, names=names).count()


def count_classes(
    truth: Column, prediction: Column, weights: Weights | None, names: Names
) -> Classes:
    found = reworded(_count, truth, prediction, weights and weights.unsigned, names)
    if isinstance(found.classes[0], bytes) or "S" in (truth.dtype.kind, prediction.dtype.kind):
        raise TypeError(
            f"the labels {_labels.listed(found.classes)} include bytes, which scikit-learn's "
            "functions refuse; decode them to text, for instance with astype(str)"
        )
    _, rows, columns, counts = found.cells.occupied()
    if weights and weights.is_signed:
        counts = signed(lambda w: _count(truth, prediction, w, names).cells.occupied()[3], weights)
    return Classes(found.classes, rows, columns, counts)


def labels_of(truth: Column, name: str = "y_true") -> Sequence[Any]:
    """The sorted labels of one column."""
    return count_classes(truth, truth, None, (name, name)).labels
