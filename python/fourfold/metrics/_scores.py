"""Reads a truth and its scores into the core's sweep."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fourfold._api.verbs import sweep
from fourfold._base import labels as _labels
from fourfold._base.types import Array
from fourfold._core import Counted, Curves
from fourfold._inputs.containers import numbers_column
from fourfold._results.result import counted_of, view
from fourfold._results.sweep import Sweep
from fourfold.metrics._classes import labels_of
from fourfold.metrics._inputs import (
    Weights,
    as_numbers,
    check_column_order,
    check_same_rows,
    is_matrix,
    read_column,
    read_weights,
    refuse_first,
    reworded,
    signed,
    warn_if_shuffled,
)
from fourfold.metrics._options import InvalidParameterError


def swept(truth: Any, scores: Any, weights: Weights | None, pos_label: object = None) -> Sweep:
    """With negative weights only the cells of the result hold, and not its areas."""

    def with_weights(part: Array | None) -> Sweep:
        return reworded(sweep, truth, scores, pos_label=pos_label, sample_weight=part)

    result = with_weights(weights and weights.unsigned)
    if weights and weights.is_signed:
        cells = signed(lambda part: _cells(with_weights(part)), weights)
        own, points = counted_of(result), cells.T.copy()
        curves = Curves(
            points[-1:, 1::2].copy(), own.cells.starts(), own.cells.thresholds(), points
        )
        result = view(Counted(curves, own.options, score_type=own.score_type))
    if not is_finite(as_numbers(numbers_column(scores, "y_score"), "y_score")):
        raise ValueError("y_score has -inf; clip the scores to finite numbers")
    return result


def _cells(result: Sweep) -> Array:
    return np.array([result.tn, result.fp, result.fn, result.tp])


def is_finite(scores: Array) -> bool:
    """Whether there are scores, and none is -inf, which the core takes and scikit-learn refuses."""
    return bool(scores.size and scores.min() > -np.inf)


class Scored:
    """The three arguments that hold rows, with the same number of rows each."""

    def __init__(
        self, y_true: object, y_score: object, sample_weight: object, name: str = "y_score"
    ) -> None:
        self.truth, self.name = read_column(y_true, "y_true"), name
        self.scores = read_column(y_score, name, numbers_column)
        rows = self.truth.shape[0]
        check_same_rows("y_true", rows, name, self.scores.shape[0])
        check_column_order(self.truth, self.scores, ("y_true", name))
        warn_if_shuffled(self.truth, self.scores, ("y_true", name))
        self.weights = read_weights(sample_weight, rows, or_column=True)

    @property
    def has_matrix(self) -> bool:
        return is_matrix(self.truth.shape) or is_matrix(self.scores.shape)

    @property
    def is_signed(self) -> bool:
        return self.weights is not None and self.weights.is_signed

    @property
    def total(self) -> float:
        """The rows, or their weight."""
        weights = self.weights
        return self.truth.shape[0] if weights is None else float(weights.values.sum(dtype=float))

    @cached_property
    def labels(self) -> Sequence[Any]:
        return labels_of(self.truth)

    def check_one_score_a_row(self) -> None:
        if self.has_matrix:
            raise ValueError(
                f"y_true has the shape {self.truth.shape} and {self.name} {self.scores.shape}; "
                "give each one value a row, as in predict_proba(X)[:, 1]"
            )

    def against_the_rest(self, label: object) -> Sweep:
        self.check_one_score_a_row()
        label = _labels.plain(label)
        if len(self.labels) <= 2 and label in self.labels:
            return swept(self.truth, self.scores, self.weights, label)
        return swept(self.rows_of(label), self.scores, self.weights)

    def rows_of(self, label: object) -> Array:
        if label not in self.labels:
            return np.zeros(self.truth.shape[0], bool)
        values, entries = self._comparable
        flags: Array = values == entries[label]
        return flags

    def one_hot(self, labels: Sequence[Any]) -> Array:
        return np.array([self.rows_of(label) for label in labels]).T

    @cached_property
    def _comparable(self) -> tuple[Array, dict[Any, Any]]:
        """The truth as an array, and the entry that stands there for each label."""
        truth = self.truth
        values = np.asarray(
            truth.original, object if isinstance(truth.data, list) else None
        ).ravel()
        if _labels.family(self.labels[0]) != "an object":
            return values, {label: label for label in self.labels}
        # NumPy does not compare dates and other objects as the core does.
        codes = _labels.positions(self.labels)
        return np.array([codes[_labels.plain(value)] for value in values]), codes

    def score_matrix(self, columns: int) -> Array:
        if self.scores.shape[1:] != (columns,):
            raise ValueError(
                f"y_score has the shape {self.scores.shape}, and there are {columns} labels; give "
                "it one column for each, in their sorted order"
            )
        return self.finite_scores()

    def finite_scores(self) -> Array:
        scores = as_numbers(self.scores, self.name)
        if not (finite := np.isfinite(scores)).all():
            refuse_first(self.name, scores, ~finite, "; clip the scores to finite numbers")
        return scores


def classes_of_columns(found: Sequence[Any], wanted: Sequence[Any] | None) -> Sequence[Any]:
    if wanted is None:
        return found
    if tuple(wanted) != _labels.ordered(wanted) or not set(found) <= set(wanted):
        expected = f"sorted, with no repeats, and hold those of y_true ({_labels.listed(found)})"
        raise InvalidParameterError.of("labels", wanted, expected)
    return wanted
