"""Whether one model beats another on the same rows."""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple, NoReturn, final

import numpy as np

from fourfold import _core
from fourfold._api.verbs import sweep
from fourfold._base import labels as _labels
from fourfold._base.public import public
from fourfold._base.types import Array, Missing, Rows
from fourfold._display.words import rate_text
from fourfold._inputs.request import Request
from fourfold._inputs.spec import Spec, checked
from fourfold._results import checks
from fourfold._stats import delong, proportions
from fourfold._stats.level import holding, normal_width
from fourfold._storage import state as _state

_LIMITS = -1.0, 1.0


class _Disagreements(NamedTuple):
    """The rows that only A gets right, that only B does, and all rows."""

    wins: int
    losses: int
    rows: int

    @property
    def value(self) -> float:
        return (self.wins - self.losses) / self.rows

    def p_value(self) -> float:
        return proportions.sign_test(self.wins, self.losses)

    def interval(self, level: float) -> tuple[float, float]:
        """Bonett and Price's: one more win and one more loss keep it from having no width."""
        rows = self.rows + 2
        lead, differing = self.wins - self.losses, self.wins + self.losses + 2
        reach = normal_width(level) * math.sqrt((differing * rows - lead * lead) / rows)
        return holding(self.value, ((lead - reach) / rows, (lead + reach) / rows), _LIMITS)


@final
@public
class Comparison:
    """Model A against model B, from `compare_accuracy` or `compare_auc`."""

    __slots__ = ("_evidence",)
    # None where the metric is undefined.
    _evidence: _Disagreements | delong.Estimate | None

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError("a Comparison comes from compare_accuracy() or compare_auc()")

    @classmethod
    def _of(cls, evidence: _Disagreements | delong.Estimate | None) -> Comparison:
        comparison = object.__new__(cls)
        comparison._evidence = evidence
        return comparison

    @property
    def difference(self) -> float:
        """A's metric minus B's."""
        return math.nan if self._evidence is None else self._evidence.value

    @property
    def p_value(self) -> float:
        """The chance of a difference this large, either way, between two equally good models."""
        return math.nan if self._evidence is None else self._evidence.p_value()

    def interval(self, *, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval of the difference."""
        level = checks.level(level)
        return (math.nan, math.nan) if self._evidence is None else self._evidence.interval(level)

    def __reduce__(self) -> tuple[Any, ...]:
        evidence = self._evidence
        fields: dict[str, Any] = {"test": None}
        if isinstance(evidence, _Disagreements):
            fields = {
                "test": "mcnemar",
                "evidence": (evidence.wins, evidence.losses, evidence.rows),
            }
        elif evidence is not None:
            fields = {
                "test": "delong",
                "evidence": (evidence.value, evidence.variance, evidence.rows),
            }
        return _state.reduced(type(self), fields)

    def __setstate__(self, state: dict[str, Any]) -> None:
        test = _state.Reader(state).choice("test", (None, "mcnemar", "delong"))
        self._evidence = None
        if test == "mcnemar":
            self._evidence = _Disagreements(*state["evidence"])
        elif test == "delong":
            value, variance, rows = state["evidence"]
            self._evidence = delong.Estimate(value, variance, rows, _LIMITS)

    def __repr__(self) -> str:
        difference, p = (rate_text(value, 4, "g") for value in (self.difference, self.p_value))
        return f"<Comparison: A minus B is {difference}, p = {p}>"


@public
def compare_accuracy(
    y_true: Rows, pred_a: Rows, pred_b: Rows, *, missing: Missing = "raise"
) -> Comparison:
    """McNemar's exact test of two models' accuracy on the same rows, for any number of classes.

    With `missing="drop"`, a row that is missing anywhere is skipped for both models.

    >>> import fourfold as ff
    >>> ff.compare_accuracy([1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0])
    <Comparison: A minus B is 0.75, p = 0.25>
    """
    spec = checked("confusion", missing=missing)
    first, second = _requests(y_true, spec, pred_a=pred_a, pred_b=pred_b)
    (kept_a, right_a), (kept_b, right_b) = _rightness(first), _rightness(second)
    kept = kept_a & kept_b
    wins, losses, rows = (
        int(np.count_nonzero(each))
        for each in (kept & (right_a > right_b), kept & (right_a < right_b), kept)
    )
    return Comparison._of(_Disagreements(wins, losses, rows) if rows else None)


def _requests(y_true: Rows, spec: Spec, **models: Rows) -> tuple[Request, Request]:
    first, second = (
        Request(spec, y_true, rows, names=("y_true", name)) for name, rows in models.items()
    )
    first.check_beside(second)
    return first, second


def _rightness(request: Request) -> tuple[Array, Array]:
    """Whether each row is kept, and whether it is right."""
    labels, truth, predicted = request.run(partial(_core.class_rows, request.spec.core))
    occurs = np.zeros(len(labels), bool)
    occurs[truth] = occurs[predicted] = True
    found = [labels[code] for code in np.flatnonzero(occurs).tolist() if code]
    request.check_classes(sorted(found, key=_labels.is_too_large))
    return request.in_order(truth != 0), request.in_order(truth == predicted)


@public
def compare_auc(
    y_true: Rows,
    score_a: Rows,
    score_b: Rows,
    *,
    pos_label: Hashable = None,
    missing: Missing = "raise",
) -> Comparison:
    """DeLong's test of two models' ROC AUC on the same rows.

    With `missing="drop"`, a row that is missing anywhere is skipped for both models.

    >>> import fourfold as ff
    >>> ff.compare_auc([1, 1, 0, 0], [0.9, 0.8, 0.3, 0.1], [0.9, 0.2, 0.3, 0.1])
    <Comparison: A minus B is 0.25, p = 0.4795>
    """
    spec = checked("sweep", pos_label=pos_label, missing=missing)
    first, second = _requests(y_true, spec, score_a=score_a, score_b=score_b)
    (positive, a), (_, b) = _scored(first), _scored(second)
    kept = ~(np.isnan(a) | np.isnan(b))
    positive = positive[kept]
    positives = int(np.count_nonzero(positive))
    sizes = len(positive) - positives, positives
    if not min(sizes):
        return Comparison._of(None)
    gaps = _placements(positive, a[kept]) - _placements(positive, b[kept])
    # A negative row's placement counts the pairs that are in the right order.
    difference = float(gaps[~positive].sum()) / (2 * sizes[0] * sizes[1])
    variance = delong.variance(((gaps[rows], None) for rows in (~positive, positive)), sizes)
    return Comparison._of(delong.Estimate(difference, variance, min(sizes), _LIMITS))


def _scored(request: Request) -> tuple[Array, Array]:
    positive, scores, negative = request.run(partial(_core.scored_rows, request.spec.core))
    request.check_negative(negative)
    request.warn_if_rounded(np.fmax.reduce(np.abs(scores), initial=0))
    return request.in_order(positive), request.in_order(scores)


def _placements(positive: Array, scores: Array) -> Array:
    # Looking each score up among the thresholds would miss the cache at every step.
    order = np.argsort(scores)[::-1]
    curve = sweep(positive, scores)
    tied = np.diff(curve.flagged, prepend=0)
    among = (np.repeat(delong.placements(cell), tied) for cell in (curve.fp, curve.tp))
    placements = np.empty(len(scores))
    placements[order] = np.where(positive[order], *among)
    return placements
