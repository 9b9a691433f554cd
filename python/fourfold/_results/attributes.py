"""Every metric of the cells as a typed attribute."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from fourfold._base.arguments import number
from fourfold._base.types import Floats
from fourfold._stats.metrics import METRICS, Metric, fbeta

Value = TypeVar("Value", float, Floats)


def _attribute(name: str, meaning: str) -> Any:
    metric = METRICS[name]
    return property(lambda result: result._evaluate(metric), doc=meaning)


class Metrics(Generic[Value]):
    """The metrics by name, as one number or as an array. 0/0 is `nan`, and x/0 is `inf`."""

    __slots__ = ()

    precision: Value = _attribute(
        "precision", "TP / (TP + FP): the share of the rows predicted positive that are."
    )
    recall: Value = _attribute(
        "recall", "TP / (TP + FN): the share of the positives that are found."
    )
    sensitivity: Value = _attribute("recall", "Another name for recall.")
    f1: Value = _attribute(
        "f1", "2TP / (2TP + FP + FN): the harmonic mean of precision and recall."
    )
    dice: Value = _attribute("f1", "Another name for F1.")
    specificity: Value = _attribute(
        "specificity", "TN / (TN + FP): the share of the negatives that are cleared."
    )
    npv: Value = _attribute(
        "npv", "TN / (TN + FN): the share of the rows predicted negative that are."
    )
    fpr: Value = _attribute("fpr", "FP / (TN + FP): the false positive rate, 1 - specificity.")
    fnr: Value = _attribute("fnr", "FN / (TP + FN): the false negative rate, 1 - recall.")
    fdr: Value = _attribute("fdr", "FP / (TP + FP): the false discovery rate, 1 - precision.")
    false_omission_rate: Value = _attribute(
        "false_omission_rate",
        "FN / (TN + FN): the share of the rows predicted negative that are positive.",
    )
    prevalence: Value = _attribute("prevalence", "The share of all rows that are positive.")
    accuracy: Value = _attribute("accuracy", "The share of all rows that are predicted rightly.")
    jaccard: Value = _attribute("jaccard", "TP / (TP + FP + FN): the intersection over the union.")
    iou: Value = _attribute("jaccard", "Another name for the Jaccard index.")
    balanced_accuracy: Value = _attribute(
        "balanced_accuracy", "The mean of recall and specificity."
    )
    mcc: Value = _attribute(
        "mcc", "The Matthews correlation of truth and prediction, from -1 to 1."
    )
    kappa: Value = _attribute("kappa", "Cohen's kappa: the agreement beyond chance, at most 1.")
    informedness: Value = _attribute("informedness", "Recall + specificity - 1: Youden's J.")
    markedness: Value = _attribute("markedness", "Precision + NPV - 1.")
    lr_plus: Value = _attribute(
        "lr_plus", "Recall / FPR: what a positive prediction multiplies the odds by."
    )
    lr_minus: Value = _attribute(
        "lr_minus", "FNR / specificity: what a negative prediction multiplies the odds by."
    )
    odds_ratio: Value = _attribute(
        "odds_ratio", "(TP * TN) / (FP * FN): the diagnostic odds ratio."
    )
    selection_rate: Value = _attribute(
        "selection_rate", "(TP + FP) / total: the share of all rows that are predicted positive."
    )
    lift: Value = _attribute(
        "lift", "Precision / prevalence: how much better than chance the flagged rows are."
    )

    def _evaluate(self, metric: Metric) -> Value:
        raise NotImplementedError

    def fbeta(self, beta: float) -> Value:
        """Like F1, with recall counting `beta` times as much as precision."""
        beta = float(number(beta, "beta", "pass 2 to favour recall, 0.5 precision"))
        if not beta >= 0:
            raise ValueError(f"beta={beta!r} must be 0 or more: how many times recall matters more")
        return self._evaluate(fbeta(beta))
