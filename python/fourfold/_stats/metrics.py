"""All that is known of each metric, in one record.

A formula takes Python numbers or NumPy arrays alike, and returns a numerator and a denominator.
With whole cells the one division is then the only rounding, and equal fractions tie exactly.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

Formula: TypeAlias = Callable[[Any, Any, Any, Any], tuple[Any, Any]]

SIGNED = -1.0, 1.0
UNBOUNDED = 0.0, math.inf


def _needs_scores(*_: Any) -> tuple[Any, Any]:
    raise TypeError("four cells do not give a summary of a curve")


class Metric(NamedTuple):
    name: str
    title: str
    meaning: str
    #: Of (tn, fp, fn, tp).
    formula: Formula = _needs_scores
    #: What makes it 0/0.
    undefined: str = ""
    kind: Literal["count", "ratio", "curve"] = "ratio"
    #: Wilson's is for one count out of another.
    interval: Literal["wilson", "bootstrap", "delong"] | None = "bootstrap"
    limits: tuple[float, float] = (0.0, 1.0)
    lower_is_better: bool = False
    #: The formula multiplies cells, which must first be made safe from overflow.
    multiplies: bool = False
    #: The formula gives the metric's square, with its sign.
    is_squared: bool = False
    #: For a whole matrix, from each class's cells along the last axis.
    of_classes: Formula | None = None


def _recall(tn: Any, fp: Any, fn: Any, tp: Any) -> tuple[Any, Any]:
    return tp, tp + fn


def _f1(tn: Any, fp: Any, fn: Any, tp: Any) -> tuple[Any, Any]:
    hits = tp + tp
    return hits, hits + fn + fp


def _covariance(tn: Any, fp: Any, fn: Any, tp: Any) -> Any:
    return tp * tn - fp * fn


def _squared_mcc(tn: Any, fp: Any, fn: Any, tp: Any, pool: Any = lambda x: x) -> tuple[Any, Any]:
    covariance = pool(_covariance(tn, fp, fn, tp))
    return covariance * abs(covariance), pool((tp + fp) * (tn + fn)) * pool((tp + fn) * (tn + fp))


def _kappa(tn: Any, fp: Any, fn: Any, tp: Any) -> tuple[Any, Any]:
    return 2 * _covariance(tn, fp, fn, tp), (tp + fp) * (tn + fp) + (tp + fn) * (tn + fn)


def _over_classes(values: Any) -> Any:
    return values.sum(axis=-1)


def _pooled(formula: Formula) -> Formula:
    def pooled(*cells: Any) -> tuple[Any, Any]:
        numerator, denominator = formula(*cells)
        return _over_classes(numerator), _over_classes(denominator)

    return pooled


def amount(name: str, title: str, meaning: str, formula: Formula, *, bad: bool = False) -> Metric:
    """A sum of cells. Its formula's denominator is 1."""
    return Metric(name, title, meaning, formula, "", "count", None, UNBOUNDED, bad)


_NO_POSITIVES, _NO_NEGATIVES = "no positive rows", "no negative rows"
_NEVER, _ALWAYS = "never predicted", "always predicted"
_ABSENT, _ONE_CLASS = "never true and never predicted", "only one true class"

# In the order of `to_dict()`. A new ratio also needs its line in the class `Metrics`.
_ALL = (
    amount("tp", "TP", "True positives.", lambda tn, fp, fn, tp: (tp, 1)),
    amount("fp", "FP", "False alarms.", lambda tn, fp, fn, tp: (fp, 1), bad=True),
    amount("fn", "FN", "Misses.", lambda tn, fp, fn, tp: (fn, 1), bad=True),
    amount("tn", "TN", "True negatives.", lambda tn, fp, fn, tp: (tn, 1)),
    Metric(
        "precision",
        "precision",
        "TP / (TP + FP): the share of the rows predicted positive that are.",
        lambda tn, fp, fn, tp: (tp, tp + fp),
        _NEVER,
        interval="wilson",
    ),
    Metric(
        "recall",
        "recall",
        "TP / (TP + FN): the share of the positives that are found.",
        _recall,
        _NO_POSITIVES,
        interval="wilson",
    ),
    Metric(
        "f1",
        "F1",
        "2TP / (2TP + FP + FN): the harmonic mean of precision and recall.",
        _f1,
        _ABSENT,
    ),
    Metric(
        "specificity",
        "specificity",
        "TN / (TN + FP): the share of the negatives that are cleared.",
        lambda tn, fp, fn, tp: (tn, tn + fp),
        _NO_NEGATIVES,
        interval="wilson",
    ),
    Metric(
        "npv",
        "NPV",
        "TN / (TN + FN): the share of the rows predicted negative that are.",
        lambda tn, fp, fn, tp: (tn, tn + fn),
        _ALWAYS,
        interval="wilson",
    ),
    Metric(
        "fpr",
        "FPR",
        "FP / (TN + FP): the false positive rate, 1 - specificity.",
        lambda tn, fp, fn, tp: (fp, tn + fp),
        _NO_NEGATIVES,
        interval="wilson",
        lower_is_better=True,
    ),
    Metric(
        "fnr",
        "FNR",
        "FN / (TP + FN): the false negative rate, 1 - recall.",
        lambda tn, fp, fn, tp: (fn, tp + fn),
        _NO_POSITIVES,
        interval="wilson",
        lower_is_better=True,
    ),
    Metric(
        "fdr",
        "FDR",
        "FP / (TP + FP): the false discovery rate, 1 - precision.",
        lambda tn, fp, fn, tp: (fp, tp + fp),
        _NEVER,
        interval="wilson",
        lower_is_better=True,
    ),
    Metric(
        "false_omission_rate",
        "false omission rate",
        "FN / (TN + FN): the share of the rows predicted negative that are positive.",
        lambda tn, fp, fn, tp: (fn, tn + fn),
        _ALWAYS,
        interval="wilson",
        lower_is_better=True,
    ),
    Metric(
        "prevalence",
        "prevalence",
        "The share of all rows that are positive.",
        lambda tn, fp, fn, tp: (tp + fn, (tp + fn) + (tn + fp)),
        "no rows",
        interval="wilson",
    ),
    Metric(
        "accuracy",
        "accuracy",
        "The share of all rows that are predicted rightly.",
        lambda tn, fp, fn, tp: (tp + tn, (tp + tn) + (fp + fn)),
        "no rows",
        interval="wilson",
        # Every row is a true row of one class.
        of_classes=_pooled(_recall),
    ),
    Metric(
        "jaccard",
        "Jaccard index",
        "TP / (TP + FP + FN): the intersection over the union.",
        lambda tn, fp, fn, tp: (tp, tp + fp + fn),
        _ABSENT,
        interval="wilson",
    ),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        "The mean of recall and specificity.",
        lambda tn, fp, fn, tp: (tp * (tn + fp) + tn * (tp + fn), 2 * (tp + fn) * (tn + fp)),
        _ONE_CLASS,
        multiplies=True,
    ),
    Metric(
        "mcc",
        "MCC",
        "The Matthews correlation of truth and prediction, from -1 to 1.",
        _squared_mcc,
        "only one true or predicted class",
        limits=SIGNED,
        multiplies=True,
        is_squared=True,
        of_classes=lambda tn, fp, fn, tp: _squared_mcc(tn, fp, fn, tp, _over_classes),
    ),
    Metric(
        "kappa",
        "kappa",
        "Cohen's kappa: the agreement beyond chance, at most 1.",
        _kappa,
        "only one class",
        limits=SIGNED,
        multiplies=True,
        of_classes=_pooled(_kappa),
    ),
    Metric(
        "informedness",
        "informedness",
        "Recall + specificity - 1: Youden's J.",
        lambda tn, fp, fn, tp: (_covariance(tn, fp, fn, tp), (tp + fn) * (tn + fp)),
        _ONE_CLASS,
        limits=SIGNED,
        multiplies=True,
    ),
    Metric(
        "markedness",
        "markedness",
        "Precision + NPV - 1.",
        lambda tn, fp, fn, tp: (_covariance(tn, fp, fn, tp), (tp + fp) * (tn + fn)),
        "only one predicted class",
        limits=SIGNED,
        multiplies=True,
    ),
    Metric(
        "lr_plus",
        "LR+",
        "Recall / FPR: what a positive prediction multiplies the odds by.",
        lambda tn, fp, fn, tp: (tp * (tn + fp), fp * (tp + fn)),
        f"{_ONE_CLASS}, or {_NEVER}",
        limits=UNBOUNDED,
        multiplies=True,
    ),
    Metric(
        "lr_minus",
        "LR-",
        "FNR / specificity: what a negative prediction multiplies the odds by.",
        lambda tn, fp, fn, tp: (fn * (tn + fp), tn * (tp + fn)),
        f"{_ONE_CLASS}, or {_ALWAYS}",
        limits=UNBOUNDED,
        lower_is_better=True,
        multiplies=True,
    ),
    Metric(
        "odds_ratio",
        "odds ratio",
        "(TP * TN) / (FP * FN): the diagnostic odds ratio.",
        lambda tn, fp, fn, tp: (tp * tn, fp * fn),
        "only one true or predicted class",
        limits=UNBOUNDED,
        multiplies=True,
    ),
    Metric(
        "roc_auc",
        "ROC AUC",
        "The chance that a positive row scores above a negative one.",
        undefined=_ONE_CLASS,
        kind="curve",
        interval="delong",
    ),
    Metric(
        "average_precision",
        "average precision",
        "The mean precision at which the positive rows are found.",
        undefined=_NO_POSITIVES,
        kind="curve",
        interval=None,
    ),
    Metric(
        "ks",
        "KS",
        "The Kolmogorov-Smirnov distance between the scores of the two classes.",
        undefined=_ONE_CLASS,
        kind="curve",
        interval=None,
    ),
)

METRICS = {metric.name: metric for metric in _ALL}
ALIASES = {"sensitivity": "recall"}

CELLS = ("tp", "fp", "fn", "tn")
COUNTS, RATIOS, CURVE = (
    tuple(metric.name for metric in _ALL if metric.kind == kind)
    for kind in ("count", "ratio", "curve")
)
# What summaries show: of one class, of two, and of a whole matrix.
MAIN = ("precision", "recall", "f1", "specificity")
OVERALL = ("accuracy", "balanced_accuracy", "mcc")
MATRIX = (*OVERALL, "kappa")


def title(name: str) -> str:
    """Of a metric, or of an average such as "macro.f1"."""
    *average, metric = name.split(".")
    return " ".join([*average, METRICS[metric].title])


def fbeta(beta: float) -> Metric:
    # Past this a square could overflow, so the fraction is divided through by it.
    miss, false_alarm = (beta * beta, 1.0) if beta < 1e3 else (1.0, 1 / beta / beta)

    def formula(tn: Any, fp: Any, fn: Any, tp: Any) -> tuple[Any, Any]:
        hits = (miss + false_alarm) * tp
        return hits, hits + miss * fn + false_alarm * fp

    return Metric("fbeta", "F-beta", "F1 with recall counting beta times.", formula, _ABSENT)
