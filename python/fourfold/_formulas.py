"""Every metric of the cells as a typed attribute."""

from __future__ import annotations

from typing import Generic, TypeVar

from fourfold._arguments import number
from fourfold._stats.metrics import ALIASES, METRICS, RATIOS, Metric, fbeta
from fourfold._types import Floats

Value = TypeVar("Value", float, Floats)


class Metrics(Generic[Value]):
    """The metrics by name, as one number or as an array. 0/0 is `nan`, and x/0 is `inf`."""

    __slots__ = ()

    # Each becomes a read-only property below.
    precision: Value
    recall: Value
    sensitivity: Value
    f1: Value
    specificity: Value
    npv: Value
    fpr: Value
    fnr: Value
    fdr: Value
    false_omission_rate: Value
    prevalence: Value
    accuracy: Value
    jaccard: Value
    balanced_accuracy: Value
    mcc: Value
    kappa: Value
    informedness: Value
    markedness: Value
    lr_plus: Value
    lr_minus: Value
    odds_ratio: Value

    def _evaluate(self, metric: Metric) -> Value:
        raise NotImplementedError

    def fbeta(self, beta: float) -> Value:
        """Like F1, with recall counting `beta` times as much as precision."""
        beta = float(number(beta, "beta", "pass 2 to favour recall, 0.5 precision"))
        if not beta >= 0:
            raise ValueError(f"beta={beta!r} must be 0 or more: how many times recall matters more")
        return self._evaluate(fbeta(beta))


def _attribute(metric: Metric) -> property:
    return property(lambda result: result._evaluate(metric), doc=metric.meaning)


for _name in (*RATIOS, *ALIASES):
    setattr(Metrics, _name, _attribute(METRICS[ALIASES.get(_name, _name)]))
