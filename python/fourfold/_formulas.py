"""Every metric, written once as a fraction of the four cells.

A formula takes Python numbers or NumPy arrays alike, and returns a numerator and a denominator.
With whole cells the one division is then the only rounding, and equal fractions tie exactly.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from fourfold._arguments import number
from fourfold._labels import shown
from fourfold._types import Array, Floats, FourArrays, FourCells

Formula: TypeAlias = Callable[[Any, Any, Any, Any], tuple[Any, Any]]
Value = TypeVar("Value", float, Floats)

CELLS = ("tp", "fp", "fn", "tn")

# The metrics that are one count out of another.
PROPORTIONS: dict[str, Formula] = {
    "precision": lambda tn, fp, fn, tp: (tp, tp + fp),
    "recall": lambda tn, fp, fn, tp: (tp, tp + fn),
    "specificity": lambda tn, fp, fn, tp: (tn, tn + fp),
    "npv": lambda tn, fp, fn, tp: (tn, tn + fn),
    "fpr": lambda tn, fp, fn, tp: (fp, tn + fp),
    "fnr": lambda tn, fp, fn, tp: (fn, tp + fn),
    "fdr": lambda tn, fp, fn, tp: (fp, tp + fp),
    "false_omission_rate": lambda tn, fp, fn, tp: (fn, tn + fn),
    "prevalence": lambda tn, fp, fn, tp: (tp + fn, (tp + fn) + (tn + fp)),
    "accuracy": lambda tn, fp, fn, tp: (tp + tn, (tp + tn) + (fp + fn)),
    "jaccard": lambda tn, fp, fn, tp: (tp, tp + fp + fn),
}


def _f_score(miss: float, false_alarm: float) -> Formula:
    def formula(tn: Any, fp: Any, fn: Any, tp: Any) -> tuple[Any, Any]:
        hits = (miss + false_alarm) * tp
        return hits, hits + miss * fn + false_alarm * fp

    return formula


def fbeta(beta: float) -> Formula:
    beta = float(number(beta, "beta", "pass 2 to favour recall, 0.5 precision"))
    if not beta >= 0:
        raise ValueError(f"beta={beta!r} must be 0 or more: how many times recall matters more")
    # Past this a square could overflow, so the fraction is divided through by it.
    return _f_score(beta * beta, 1) if beta < 1e3 else _f_score(1, 1 / beta / beta)


def _covariance(tn: Any, fp: Any, fn: Any, tp: Any) -> Any:
    return tp * tn - fp * fn


def _squared_mcc(tn: Any, fp: Any, fn: Any, tp: Any, pool: Any = lambda x: x) -> tuple[Any, Any]:
    """The square of MCC, with its sign. `pool` sums over the classes, where there are many."""
    covariance = pool(_covariance(tn, fp, fn, tp))
    return covariance * abs(covariance), pool((tp + fp) * (tn + fn)) * pool((tp + fn) * (tn + fp))


def _kappa(tn: Any, fp: Any, fn: Any, tp: Any) -> tuple[Any, Any]:
    return 2 * _covariance(tn, fp, fn, tp), (tp + fp) * (tn + fp) + (tp + fn) * (tn + fn)


# These multiply cells, so their cells are first made safe from overflow.
_PRODUCTS: dict[str, Formula] = {
    "balanced_accuracy": lambda tn, fp, fn, tp: (
        tp * (tn + fp) + tn * (tp + fn),
        2 * (tp + fn) * (tn + fp),
    ),
    "mcc": _squared_mcc,
    "kappa": _kappa,
    "informedness": lambda tn, fp, fn, tp: (_covariance(tn, fp, fn, tp), (tp + fn) * (tn + fp)),
    "markedness": lambda tn, fp, fn, tp: (_covariance(tn, fp, fn, tp), (tp + fp) * (tn + fn)),
    "lr_plus": lambda tn, fp, fn, tp: (tp * (tn + fp), fp * (tp + fn)),
    "lr_minus": lambda tn, fp, fn, tp: (fn * (tn + fp), tn * (tp + fn)),
    "odds_ratio": lambda tn, fp, fn, tp: (tp * tn, fp * fn),
}
_MULTIPLYING = frozenset(_PRODUCTS.values())

MAIN = ("precision", "recall", "f1", "specificity")
FORMULAS = PROPORTIONS | {"f1": _f_score(1, 1)} | _PRODUCTS
METRICS = (*MAIN, *(name for name in FORMULAS if name not in MAIN))
ALIASES = {"sensitivity": "recall"}
LOWER_IS_BETTER = frozenset({"fpr", "fnr", "fdr", "false_omission_rate", "lr_minus", "fp", "fn"})


def of_numbers(formula: Formula, cells: FourCells) -> float:
    if formula in _MULTIPLYING and type(cells[0]) is float:
        cells = _as_whole_numbers(cells)
    numerator, denominator = formula(*cells)
    try:
        value: float = numerator / denominator
    except (ZeroDivisionError, OverflowError):
        return math.inf if numerator else math.nan
    return math.copysign(math.sqrt(abs(value)), value) if formula is _squared_mcc else value


def _as_whole_numbers(cells: FourCells) -> FourCells:
    """The same proportions in Python's ints, whose products are exact."""
    fractions = [cell.as_integer_ratio() for cell in cells]
    scale = max(denominator for _, denominator in fractions)
    tn, fp, fn, tp = (numerator * (scale // denominator) for numerator, denominator in fractions)
    return tn, fp, fn, tp


def of_arrays(formula: Formula, cells: FourArrays) -> Floats:
    if formula in _MULTIPLYING:
        cells = _rescaled(cells)
    with np.errstate(all="ignore"):
        # Floats, because twice an int64 cell can overflow.
        quotient: Floats = np.divide(*formula(*(np.asarray(cell, np.float64) for cell in cells)))
    return _signed_root(quotient) if formula is _squared_mcc else quotient


def _rescaled(cells: FourArrays, *, together: bool = False) -> FourArrays:
    """Scales float cells by a power of two, which is exact. int64 cells are small enough."""
    if np.asarray(cells[0]).dtype.kind != "f":
        return cells
    total = np.abs(cells[0] + cells[1] + cells[2] + cells[3])
    if together:
        total = total.max(axis=-1, keepdims=True, initial=0)
    # Tiny cells keep the most room when the total's fourth power is just short of overflow.
    with np.errstate(under="ignore"):
        tn, fp, fn, tp = (np.ldexp(cell, 200 - np.frexp(total)[1]) for cell in cells)
    return tn, fp, fn, tp


def _signed_root(squares: Array) -> Floats:
    root: Floats = np.copysign(np.sqrt(np.minimum(np.abs(squares), 1)), squares)
    return root


def of_all_classes(metric: str, cells: FourArrays) -> Floats:
    """Accuracy, MCC or kappa of a whole matrix, from each class's cells along the last axis."""
    tn, fp, fn, tp = (np.asarray(cell, np.float64) for cell in _rescaled(cells, together=True))

    def pool(values: Array) -> Any:
        return values.sum(axis=-1)

    with np.errstate(all="ignore"):
        if metric == "mcc":
            return _signed_root(np.divide(*_squared_mcc(tn, fp, fn, tp, pool)))
        # Every row is a true row of one class, so accuracy is the pooled recall.
        formula = {"accuracy": PROPORTIONS["recall"], "kappa": _kappa}[metric]
        quotient: Floats = np.divide(*map(pool, formula(tn, fp, fn, tp)))
    return quotient


class Metrics(Generic[Value]):
    """The metrics by name, as one number or as an array. 0/0 is `nan`, and x/0 is `inf`."""

    __slots__ = ()

    def _evaluate(self, formula: Formula) -> Value:
        raise NotImplementedError

    @property
    def precision(self) -> Value:
        """TP / (TP + FP): the share of the rows predicted positive that are."""
        return self._evaluate(FORMULAS["precision"])

    @property
    def recall(self) -> Value:
        """TP / (TP + FN): the share of the positives that are found."""
        return self._evaluate(FORMULAS["recall"])

    @property
    def sensitivity(self) -> Value:
        """Another name for recall."""
        return self.recall

    @property
    def f1(self) -> Value:
        """2TP / (2TP + FP + FN): the harmonic mean of precision and recall."""
        return self._evaluate(FORMULAS["f1"])

    @property
    def specificity(self) -> Value:
        """TN / (TN + FP): the share of the negatives that are cleared."""
        return self._evaluate(FORMULAS["specificity"])

    @property
    def npv(self) -> Value:
        """TN / (TN + FN): the share of the rows predicted negative that are."""
        return self._evaluate(FORMULAS["npv"])

    @property
    def fpr(self) -> Value:
        """FP / (TN + FP): the false positive rate, 1 - specificity."""
        return self._evaluate(FORMULAS["fpr"])

    @property
    def fnr(self) -> Value:
        """FN / (TP + FN): the false negative rate, 1 - recall."""
        return self._evaluate(FORMULAS["fnr"])

    @property
    def fdr(self) -> Value:
        """FP / (TP + FP): the false discovery rate, 1 - precision."""
        return self._evaluate(FORMULAS["fdr"])

    @property
    def false_omission_rate(self) -> Value:
        """FN / (TN + FN): the share of the rows predicted negative that are positive."""
        return self._evaluate(FORMULAS["false_omission_rate"])

    @property
    def prevalence(self) -> Value:
        """The share of all rows that are positive."""
        return self._evaluate(FORMULAS["prevalence"])

    @property
    def accuracy(self) -> Value:
        """The share of all rows that are predicted rightly."""
        return self._evaluate(FORMULAS["accuracy"])

    @property
    def balanced_accuracy(self) -> Value:
        """The mean of recall and specificity."""
        return self._evaluate(FORMULAS["balanced_accuracy"])

    @property
    def mcc(self) -> Value:
        """The Matthews correlation of truth and prediction, from -1 to 1."""
        return self._evaluate(FORMULAS["mcc"])

    @property
    def kappa(self) -> Value:
        """Cohen's kappa: the agreement beyond chance, at most 1."""
        return self._evaluate(FORMULAS["kappa"])

    @property
    def jaccard(self) -> Value:
        """TP / (TP + FP + FN): the intersection over the union."""
        return self._evaluate(FORMULAS["jaccard"])

    @property
    def informedness(self) -> Value:
        """Recall + specificity - 1: Youden's J."""
        return self._evaluate(FORMULAS["informedness"])

    @property
    def markedness(self) -> Value:
        """Precision + NPV - 1."""
        return self._evaluate(FORMULAS["markedness"])

    @property
    def lr_plus(self) -> Value:
        """Recall / FPR: what a positive prediction multiplies the odds by."""
        return self._evaluate(FORMULAS["lr_plus"])

    @property
    def lr_minus(self) -> Value:
        """FNR / specificity: what a negative prediction multiplies the odds by."""
        return self._evaluate(FORMULAS["lr_minus"])

    @property
    def odds_ratio(self) -> Value:
        """(TP * TN) / (FP * FN): the diagnostic odds ratio."""
        return self._evaluate(FORMULAS["odds_ratio"])

    def fbeta(self, beta: float) -> Value:
        """Like F1, with recall counting `beta` times as much as precision."""
        return self._evaluate(fbeta(beta))


class Cells(Metrics[Floats]):
    """Bare arrays of cells, of any one shape, with every metric."""

    __slots__ = ("_cells",)

    def __init__(self, tp: Array, fp: Array, fn: Array, tn: Array) -> None:
        self._cells = (tn, fp, fn, tp)

    def _evaluate(self, formula: Formula) -> Floats:
        return of_arrays(formula, self._cells)


def known(name: object, argument: str, choices: tuple[str, ...]) -> str:
    """The metric that a name or an alias stands for."""
    if not isinstance(name, str) or ALIASES.get(name, name) not in choices:
        raise (ValueError if isinstance(name, str) else TypeError)(
            f"{argument} names {shown(name)}, which is not a metric that it takes; choose from "
            f"{', '.join(choices)}"
        )
    return ALIASES.get(name, name)
