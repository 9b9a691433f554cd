"""Hands a truth and its scores to the core's sweep."""

from contextlib import suppress
from reprlib import repr as shown

import numpy as np

from fourfold import Sweep, sweep
from fourfold._core import Counted, Curves
from fourfold._results.result import counted_of, view
from fourfold.metrics._inputs import (
    Side,
    Weights,
    as_numbers,
    check_pair,
    is_matrix,
    is_signed,
    net,
    read,
    read_weights,
    refuse_first,
    reworded,
    unsigned,
)
from fourfold.metrics._options import Labels, label_list
from fourfold.metrics._targets import count_classes

_PLAIN = bool, int, float, str


def swept(truth: Side, scores: np.ndarray, weights: Weights, pos_label: object = None) -> Sweep:
    """Gives the sweep of two classes, also for negative weights, which `sweep` refuses."""
    if not is_signed(weights):
        plain: Sweep = reworded(sweep, truth, scores, pos_label=pos_label, sample_weight=weights)
        return plain
    parts = [swept(truth, scores, each, pos_label) for each in unsigned(weights)]
    own = counted_of(parts[0])
    cells = net(np.column_stack([each.tn, each.fp, each.fn, each.tp]) for each in parts)
    thresholds = own.cells.thresholds()
    curves = Curves(cells[-1:, 1::2].copy(), own.cells.starts(), (thresholds, thresholds), cells)
    signed: Sweep = view(Counted(curves, own.options, score_type=own.score_type))
    return signed


class Scored:
    """Checks the inputs of a metric of scores."""

    _labels: Labels | None = None

    def __init__(
        self, y_true: object, y_score: object, sample_weight: object, name: str = "y_score"
    ) -> None:
        self._given, self.name = y_true, name
        self.truth, scores = read(y_true, "y_true"), read(y_score, name)
        check_pair(self.truth, scores, ("y_true", name))
        self.scores = scores = as_numbers(scores, name)
        # The core refuses +inf by itself, but it takes -inf, and scikit-learn does not.
        if not scores.min() > -np.inf:
            self.finite_scores()
        self.weights = read_weights(sample_weight, len(scores), or_column=True)
        self.is_multilabel = is_matrix(self.truth)

    @property
    def labels(self) -> Labels:
        """These are the sorted labels of a truth with one label a row."""
        if self._labels is None:
            self._labels = (
                () if self.is_multilabel else count_classes(self.truth, self.truth)[0].classes
            )
        return self._labels

    def finite_scores(self) -> np.ndarray:
        if not (finite := np.isfinite(self.scores)).all():
            refuse_first(self.name, self.scores, ~finite, "; clip the scores to finite numbers")
        return self.scores

    def check_one_score_a_row(self) -> None:
        if self.is_multilabel or is_matrix(self.scores):
            raise ValueError(
                f"y_true has the shape {self.truth.shape} and {self.name} {self.scores.shape}; "
                "give each one value a row, as in predict_proba(X)[:, 1]"
            )

    def check_columns(self, columns: int) -> None:
        if self.scores.shape[1:] != (columns,):
            raise ValueError(
                f"y_score has the shape {self.scores.shape}, and there are {columns} labels; give "
                "it one column for each, in their sorted order"
            )

    def positive(self, pos_label: object) -> object:
        """Gives the positive class, which may go unnamed among 0 and 1, or among -1 and 1."""
        self.check_one_score_a_row()
        if pos_label is None and not any(set(self.labels) <= {no, 1} for no in (0, -1)):
            raise ValueError(
                f"y_true has the labels {shown(self.labels)}, and not 0 and 1 or -1 and 1; name "
                "the positive class with pos_label="
            )
        return 1 if pos_label is None else pos_label

    def of_zeros_and_ones(self, pos_label: object = None) -> Sweep | None:
        """Gives the sweep of the usual truth, whose labels need no search, and None for others."""
        if pos_label in (None, 1) and not (self.is_multilabel or is_matrix(self.scores)):
            with suppress(ValueError):
                return swept(self.truth, self.scores, self.weights)
        return None

    def against_the_rest(self, label: object) -> Sweep:
        self.check_one_score_a_row()
        if len(self.labels) <= 2 and label in self.labels:
            return swept(self.truth, self.scores, self.weights, label)
        return swept(self.one_hot([label])[:, 0], self.scores, self.weights)

    def truths(self) -> np.ndarray:
        """Gives the truth as a flat array, once the core has checked its labels."""
        # NumPy would turn the members of some enums in a list into their names.
        keeps_objects = type(self.labels[0]) not in _PLAIN and isinstance(self._given, list | tuple)
        return np.asarray(self._given, object if keeps_objects else None).ravel()

    def one_hot(self, labels: Labels) -> np.ndarray:
        """Gives a column for each of these labels, which marks the rows of that label."""
        values, entries = self.truths(), {label: label for label in self.labels}
        if type(self.labels[0]) not in _PLAIN:
            # NumPy does not compare dates and other objects as the core does.
            entries = {label: code for code, label in enumerate(self.labels)}
            values = np.array([entries[label] for label in label_list(values) or ()])
        none = np.zeros(len(values), bool)
        return np.array([values == entries[each] if each in entries else none for each in labels]).T
