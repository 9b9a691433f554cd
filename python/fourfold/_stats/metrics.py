"""All that is known of each metric, in one record.

A formula takes Python numbers or NumPy arrays alike, and returns a numerator and a denominator.
With whole cells the one division is then the only rounding, and equal fractions tie exactly.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from itertools import starmap
from typing import Any, Literal, NamedTuple, TypeAlias

#: One formula serves a Python number and a NumPy array, which no narrower type would allow.
Numbers: TypeAlias = Any
Formula: TypeAlias = Callable[[Numbers, Numbers, Numbers, Numbers], tuple[Numbers, Numbers]]
#: A pool sums a value of each class into one value for each matrix.
Pool: TypeAlias = Callable[[Numbers], Numbers]
Kind: TypeAlias = Literal["macro", "weighted", "micro"]
Interval: TypeAlias = Literal["wilson", "bootstrap", "influence", "bins"]
Verb: TypeAlias = Literal["count", "confusion", "sweep", "calibration"]

AVERAGES: tuple[Kind, ...] = ("macro", "weighted", "micro")
SIGNED = -1.0, 1.0
UNBOUNDED = 0.0, math.inf
_EACH_CELL = (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)


def _needs_scores(*_: object) -> tuple[Numbers, Numbers]:
    raise TypeError("four cells do not give a metric of scores")


class Metric(NamedTuple):
    name: str
    title: str
    #: The formula takes tn, fp, fn and tp.
    formula: Formula = _needs_scores
    #: These words say what makes the metric 0/0.
    undefined: str = ""
    kind: Literal["count", "ratio", "ordinal", "curve", "probability", "bias"] = "ratio"
    #: This names the default method of its confidence interval.
    interval: Interval | None = "bootstrap"
    limits: tuple[float, float] = (0.0, 1.0)
    lower_is_better: bool = False
    #: The formula multiplies cells, which must first be made safe from overflow.
    multiplies: bool = False
    #: The formula gives the metric's square, with its sign.
    is_squared: bool = False
    #: One more true positive never makes it worse, nor one more false positive better.
    is_monotone: bool = False
    #: This is the formula for a whole matrix. It takes each class's cells and a `Pool`.
    of_classes: Callable[..., tuple[Numbers, Numbers]] | None = None
    #: In an ordinal metric, a mistake costs this power of the distance between the two classes.
    power: int = 0
    #: For one sum of cells over another, this is the formula's result for each cell alone.
    terms: tuple[tuple[float, float], ...] = ()


def _f1(tn: Numbers, fp: Numbers, fn: Numbers, tp: Numbers) -> tuple[Numbers, Numbers]:
    hits = tp + tp
    return hits, hits + fn + fp


def _covariance(tn: Numbers, fp: Numbers, fn: Numbers, tp: Numbers) -> Numbers:
    return tp * tn - fp * fn


def _squared_mcc(
    tn: Numbers, fp: Numbers, fn: Numbers, tp: Numbers, pool: Pool = lambda x: x
) -> tuple[Numbers, Numbers]:
    covariance = pool(_covariance(tn, fp, fn, tp))
    return covariance * abs(covariance), pool((tp + fp) * (tn + fn)) * pool((tp + fn) * (tn + fp))


def _kappa(tn: Numbers, fp: Numbers, fn: Numbers, tp: Numbers) -> tuple[Numbers, Numbers]:
    return 2 * _covariance(tn, fp, fn, tp), (tp + fp) * (tn + fp) + (tp + fn) * (tn + fn)


def _pooled_kappa(*cells: Numbers, pool: Pool) -> tuple[Numbers, Numbers]:
    numerator, denominator = _kappa(*cells)
    return pool(numerator), pool(denominator)


def amount(name: str, title: str, formula: Formula, **facts: Any) -> Metric:
    """Makes the record of a sum of cells, whose formula has the denominator 1."""
    return Metric(name, title, formula, kind="count", interval=None, limits=UNBOUNDED, **facts)


def _share(name: str, title: str, formula: Formula, undefined: str, **facts: Any) -> Metric:
    """Makes the record of one sum of cells over another."""
    terms = tuple((float(top), float(bottom)) for top, bottom in starmap(formula, _EACH_CELL))
    return Metric(name, title, formula, undefined, interval="wilson", terms=terms, **facts)


# These make the records of a fraction of products of cells, a summary of a curve, and a loss.
_product = partial(Metric, multiplies=True)
_curve = partial(Metric, kind="curve", interval=None)
# With two classes every mistake costs the same, so a weighted kappa is the plain one.
_ordinal = partial(_product, undefined="only one class", kind="ordinal", limits=SIGNED)
_loss = partial(Metric, undefined="no rows", kind="probability", lower_is_better=True)

_NO_POSITIVES, _NO_NEGATIVES, _NO_ROWS = "no positive rows", "no negative rows", "no rows"
_NEVER, _ALWAYS, _ABSENT = "never predicted", "always predicted", "never true and never predicted"
_ONE_TRUE, _ONE_PREDICTED = "only one true class", "only one predicted class"
_EITHER = "only one true or predicted class"

# A new ratio also needs its attribute in the class `Metrics`.
_ALL = (
    amount("tp", "TP", lambda tn, fp, fn, tp: (tp, 1)),
    amount("fp", "FP", lambda tn, fp, fn, tp: (fp, 1), lower_is_better=True),
    amount("fn", "FN", lambda tn, fp, fn, tp: (fn, 1), lower_is_better=True),
    amount("tn", "TN", lambda tn, fp, fn, tp: (tn, 1)),
    amount("flagged", "flagged", lambda tn, fp, fn, tp: (tp + fp, 1)),
    _share("precision", "precision", lambda tn, fp, fn, tp: (tp, tp + fp), _NEVER),
    _share("recall", "recall", lambda tn, fp, fn, tp: (tp, tp + fn), _NO_POSITIVES),
    _share("f1", "F1", _f1, _ABSENT, is_monotone=True),
    _share("specificity", "specificity", lambda tn, fp, fn, tp: (tn, tn + fp), _NO_NEGATIVES),
    _share("npv", "NPV", lambda tn, fp, fn, tp: (tn, tn + fn), _ALWAYS),
    _share("fpr", "FPR", lambda tn, fp, fn, tp: (fp, tn + fp), _NO_NEGATIVES, lower_is_better=True),
    _share("fnr", "FNR", lambda tn, fp, fn, tp: (fn, tp + fn), _NO_POSITIVES, lower_is_better=True),
    _share("fdr", "FDR", lambda tn, fp, fn, tp: (fp, tp + fp), _NEVER, lower_is_better=True),
    _share(
        "false_omission_rate",
        "false omission rate",
        lambda tn, fp, fn, tp: (fn, tn + fn),
        _ALWAYS,
        lower_is_better=True,
    ),
    _share(
        "prevalence",
        "prevalence",
        lambda tn, fp, fn, tp: (tp + fn, (tp + fn) + (tn + fp)),
        _NO_ROWS,
    ),
    _share(
        "accuracy",
        "accuracy",
        lambda tn, fp, fn, tp: (tp + tn, (tp + tn) + (fp + fn)),
        _NO_ROWS,
        is_monotone=True,
    ),
    _share(
        "jaccard",
        "Jaccard index",
        lambda tn, fp, fn, tp: (tp, tp + fp + fn),
        _ABSENT,
        is_monotone=True,
    ),
    _product(
        "balanced_accuracy",
        "balanced accuracy",
        lambda tn, fp, fn, tp: (tp * (tn + fp) + tn * (tp + fn), 2 * (tp + fn) * (tn + fp)),
        _ONE_TRUE,
        is_monotone=True,
    ),
    _product(
        "mcc",
        "MCC",
        _squared_mcc,
        _EITHER,
        limits=SIGNED,
        is_squared=True,
        is_monotone=True,
        of_classes=_squared_mcc,
    ),
    _product("kappa", "kappa", _kappa, "only one class", limits=SIGNED, of_classes=_pooled_kappa),
    _product(
        "informedness",
        "informedness",
        lambda tn, fp, fn, tp: (_covariance(tn, fp, fn, tp), (tp + fn) * (tn + fp)),
        _ONE_TRUE,
        limits=SIGNED,
        is_monotone=True,
    ),
    _product(
        "markedness",
        "markedness",
        lambda tn, fp, fn, tp: (_covariance(tn, fp, fn, tp), (tp + fp) * (tn + fn)),
        _ONE_PREDICTED,
        limits=SIGNED,
    ),
    _product(
        "lr_plus",
        "LR+",
        lambda tn, fp, fn, tp: (tp * (tn + fp), fp * (tp + fn)),
        f"{_ONE_TRUE}, or {_NEVER}",
        limits=UNBOUNDED,
    ),
    _product(
        "lr_minus",
        "LR-",
        lambda tn, fp, fn, tp: (fn * (tn + fp), tn * (tp + fn)),
        f"{_ONE_TRUE}, or {_ALWAYS}",
        limits=UNBOUNDED,
        lower_is_better=True,
    ),
    _product(
        "odds_ratio",
        "odds ratio",
        lambda tn, fp, fn, tp: (tp * tn, fp * fn),
        _EITHER,
        limits=UNBOUNDED,
    ),
    _share(
        "selection_rate",
        "selection rate",
        lambda tn, fp, fn, tp: (tp + fp, (tp + fp) + (tn + fn)),
        _NO_ROWS,
    ),
    _product(
        "lift",
        "lift",
        lambda tn, fp, fn, tp: (tp * ((tp + fn) + (tn + fp)), (tp + fp) * (tp + fn)),
        f"{_NO_POSITIVES}, or {_NEVER}",
        limits=UNBOUNDED,
    ),
    _ordinal("linear_kappa", "linear kappa", _kappa, power=1),
    _ordinal("quadratic_kappa", "quadratic kappa", _kappa, power=2),
    _curve("roc_auc", "ROC AUC", undefined=_ONE_TRUE, interval="influence"),
    _curve("average_precision", "average precision", undefined=_NO_POSITIVES, interval="influence"),
    _curve("ks", "KS", undefined=_ONE_TRUE),
    _loss("log_loss", "log loss", interval="influence", limits=UNBOUNDED),
    _loss("brier", "Brier score", interval="influence"),
    _loss("ece", "ECE", interval="bins"),
    _loss("mce", "MCE", interval="bins"),
    Metric(
        "predicted_over_observed",
        "predicted over observed",
        undefined=_NO_ROWS,
        kind="bias",
        interval=None,
        limits=UNBOUNDED,
    ),
)

METRICS = {metric.name: metric for metric in _ALL}
ALIASES = {"sensitivity": "recall", "dice": "f1", "iou": "jaccard"}

CELLS = ("tp", "fp", "fn", "tn")
COUNTS, RATIOS, ORDINAL, CURVE, PROBABILITY = (
    tuple(metric.name for metric in _ALL if metric.kind == kind)
    for kind in ("count", "ratio", "ordinal", "curve", "probability")
)
OF_CELLS = RATIOS + COUNTS
#: Each of these is one count out of another.
SHARES = tuple(each.name for each in _ALL if each.interval == "wilson" and each.name != "f1")
# These are the columns of `to_dict()`. A new one goes last, for those who read them by position.
COLUMNS = (*CELLS, *RATIOS, "flagged")
# A printed result shows these metrics of one class, of two classes, and of a whole matrix.
MAIN = ("precision", "recall", "f1", "specificity")
OVERALL = ("accuracy", "balanced_accuracy", "mcc")
MATRIX = (*OVERALL, "kappa")
#: Every row is a true row of one class, so these metrics of a matrix are averages of its recalls.
RECALLS: dict[str, Kind] = {"accuracy": "micro", "balanced_accuracy": "macro"}
AVERAGED = tuple(f"{kind}.{name}" for kind in AVERAGES for name in RATIOS)


class Measure(NamedTuple):
    """A metric and its average, as a name such as "dice" or "macro.f1" asks for them."""

    #: This is the usual spelling, such as "macro.f1" for "macro.dice".
    name: str
    average: Kind | None
    metric: Metric
    #: This verb gives it from rows. `confusion` also gives the metrics of `MATRIX`.
    verb: Verb
    interval: Interval | None


def _measure(average: Kind | None, metric: Metric) -> Measure:
    verbs: dict[str, Verb] = {
        "ordinal": "confusion",
        "curve": "sweep",
        "probability": "calibration",
        "bias": "calibration",
    }
    verb = verbs.get(metric.kind, "confusion" if average else "count")
    interval = "bootstrap" if average in ("macro", "weighted") else metric.interval
    name = f"{average}.{metric.name}" if average else metric.name
    return Measure(name, average, metric, verb, interval)


#: Every spelling has its record here, so no code needs to take a name apart.
MEASURES = {
    f"{average}.{spelling}" if average else spelling: _measure(average, METRICS[name])
    for spelling, name in ({name: name for name in METRICS} | ALIASES).items()
    for average in (None, *AVERAGES)
    if average is None or name in RATIOS + CURVE
}


def title(name: str) -> str:
    measure = MEASURES[name]
    return f"{measure.average or ''} {measure.metric.title}".lstrip()


@cache
def denominators(metric: Metric) -> tuple[tuple[int, ...], ...]:
    """Marks, among tn, fp, fn and tp, the cells of each set of rows that a metric divides by.

    The smallest of these sets decides how well the metric is known. A count is its own set.
    """
    if not metric.multiplies:
        side = 0 if metric.kind == "count" else 1
        return (tuple(int(metric.formula(*each)[side] > 0) for each in _EACH_CELL),)
    margins = (0, 0, 1, 1), (1, 1, 0, 0), (0, 1, 0, 1), (1, 0, 1, 0)
    needed = (each for each in margins if not metric.formula(*(1 - cell for cell in each))[1])
    return tuple(needed) or margins


def fbeta(beta: float) -> Metric:
    # The square of a large beta could overflow, so the fraction is then divided through by it.
    miss, false_alarm = (beta * beta, 1.0) if beta < 1e3 else (1.0, 1 / beta / beta)

    def formula(tn: Numbers, fp: Numbers, fn: Numbers, tp: Numbers) -> tuple[Numbers, Numbers]:
        hits = (miss + false_alarm) * tp
        return hits, hits + miss * fn + false_alarm * fp

    return Metric("fbeta", "F-beta", formula, _ABSENT)
