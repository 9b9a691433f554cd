"""Whether one model beats another on the same rows."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from fourfold._api.paired import Paired, paired
from fourfold._base.labels import shown
from fourfold._base.public import public
from fourfold._base.types import Keys, Missing, MissingKey, Rows
from fourfold._inputs.request import Request
from fourfold._inputs.spec import Spec, checked
from fourfold._results import checks
from fourfold._results.bins import SUMS
from fourfold._results.clustered import COMPARED
from fourfold._results.comparison import DELONG, MCNEMAR, Comparison, comparison_of
from fourfold._stats import influence, units
from fourfold._stats.clusters import Census
from fourfold._stats.metrics import MATRIX, METRICS, PROBABILITY, RATIOS
from fourfold._stats.proportions import Disagreements

_Thresholds = float | tuple[float | None, float | None] | None


class _Options(TypedDict, total=False):
    pos_label: Hashable
    threshold: _Thresholds
    cluster: Keys | None
    frequency: Rows | None
    ignore_label: Hashable
    missing: Missing
    missing_key: MissingKey
    draws: int
    seed: int | None


@overload
def compare(
    y_true: Rows, a: Rows, b: Rows, metric: str, *, by: None = None, **options: Unpack[_Options]
) -> Comparison: ...
@overload
def compare(
    y_true: Rows, a: Rows, b: Rows, metric: str, *, by: Keys, **options: Unpack[_Options]
) -> dict[Any, Comparison]: ...
@public
def compare(
    y_true: Rows,
    a: Rows,
    b: Rows,
    metric: str,
    *,
    pos_label: Hashable = None,
    threshold: _Thresholds = None,
    by: Keys | None = None,
    cluster: Keys | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    missing_key: MissingKey = None,
    draws: int = 10_000,
    seed: int | None = 0,
) -> Comparison | dict[Any, Comparison]:
    """Model A's metric minus model B's on the same rows, with its interval and its p-value.

    Args:
        y_true: The true classes.
        a: A's predicted classes, its scores or its probabilities, as the metric needs them.
        b: The same for B.
        metric: Any of `Counts`, an average such as "macro.f1", "roc_auc", "average_precision",
            "log_loss" or "brier".
        pos_label: The positive class, of two.
        threshold: Turns scores into classes. A pair has one for each model.
        by: Gives a dict with a comparison for each group. Its p-values are not adjusted.
        cluster: The unit that is independent, such as a user, where the rows are not.
        frequency: How many rows each row stands for, a whole number.
        ignore_label: Skips the rows with this truth.
        missing: "drop" skips a row that is missing anywhere for both models.
        missing_key: "keep" makes a missing key of `by` the key `None`.
        draws: Of the bootstrap, for a metric of counts.
        seed: Of those draws; `None` gives new ones each time.

    >>> import fourfold as ff
    >>> r = ff.compare([1, 1, 1, 0] * 50, [1, 1, 1, 0] * 50, [1, 1, 0, 0] * 50, "recall")
    >>> round(r.difference, 3), r.interval()[0] > 0
    (0.333, True)
    """
    name = checks.name(metric, COMPARED)
    checks.draws(draws, seed, None)
    options = {"pos_label": pos_label, "ignore_label": ignore_label, "missing": missing}
    first, second = _specs(name, threshold, [options | {"missing_key": missing_key}, options])
    requests = (
        Request(first, y_true, a, None, frequency, by, names=("y_true", "a")),
        Request(
            second,
            y_true,
            b,
            None,
            frequency,
            cluster,
            names=("y_true", "b"),
            names_of_keys="cluster",
        ),
    )
    try:
        compared: Comparison | dict[Any, Comparison] = _compared(name, *requests, draws, seed)
    except ValueError as error:
        if name in RATIOS and getattr(error, "fault", [None])[0] in ("not binary", "third label"):
            error.add_note(f'To compare on more than two classes, pass such as "macro.{name}".')
        raise
    return compared


@public
def compare_accuracy(
    y_true: Rows, pred_a: Rows, pred_b: Rows, *, missing: Missing = "raise"
) -> Comparison:
    """`compare` for "accuracy": McNemar's exact test, for any number of classes.

    Args:
        y_true: The true classes.
        pred_a: A's predicted classes.
        pred_b: B's predicted classes.
        missing: "drop" skips a row that is missing anywhere for both models.

    >>> import fourfold as ff
    >>> ff.compare_accuracy([1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0])
    <Comparison: A minus B is 0.75, p = 0.25>
    """
    spec = checked("confusion", missing=missing)
    return _plainly("accuracy", spec, y_true, pred_a=pred_a, pred_b=pred_b)


@public
def compare_auc(
    y_true: Rows,
    score_a: Rows,
    score_b: Rows,
    *,
    pos_label: Hashable = None,
    missing: Missing = "raise",
) -> Comparison:
    """`compare` for "roc_auc": DeLong's test.

    Args:
        y_true: The true classes: booleans, 0 and 1, or any two labels with `pos_label`.
        score_a: A's scores.
        score_b: B's scores.
        pos_label: The positive class.
        missing: "drop" skips a row that is missing anywhere for both models.

    >>> import fourfold as ff
    >>> ff.compare_auc([1, 1, 0, 0], [0.9, 0.8, 0.3, 0.1], [0.9, 0.2, 0.3, 0.1])
    <Comparison: A minus B is 0.25, p = 0.4795>
    """
    spec = checked("sweep", pos_label=pos_label, missing=missing)
    return _plainly("roc_auc", spec, y_true, score_a=score_a, score_b=score_b)


def _plainly(name: str, spec: Spec, y_true: Rows, **models: Rows) -> Comparison:
    a, b = (Request(spec, y_true, rows, names=("y_true", each)) for each, rows in models.items())
    comparison: Comparison = _compared(name, a, b, 0, None)
    return comparison


def _specs(name: str, threshold: Any, options: list[dict[str, Any]]) -> list[Spec]:
    is_pair = isinstance(threshold, tuple | list) or getattr(threshold, "ndim", 0) > 0
    cuts = list(threshold) if is_pair else [threshold] * 2
    if len(cuts) != 2:
        raise ValueError(f"threshold={shown(threshold)} is not a pair; pass one for each model")
    has_cuts = any(cut is not None for cut in cuts)
    if name in influence.OF_SCORES:
        if has_cuts:
            raise ValueError(f"{name} takes the scores as they are; leave threshold out")
        if name in PROBABILITY:
            return [checked("calibration", bins=1, **each) for each in options]
        return [checked("sweep", **each) for each in options]
    if (name in MATRIX or "." in name) and not has_cuts and options[0]["pos_label"] is None:
        return [checked("confusion", **each) for each in options]
    return [
        checked("count", threshold=cut, **each) for cut, each in zip(cuts, options, strict=True)
    ]


def _compared(name: str, first: Request, second: Request, draws: int, seed: int | None) -> Any:
    rows, labels = paired(first, second, SUMS.index(name) if name in PROBABILITY else 0)
    census, is_of_classes = Census(), first.spec.verb == "confusion" or "." in name
    if name not in influence.OF_SCORES:
        rows = rows.joint_cells()

    def compared(rows: Paired) -> Comparison:
        if name in influence.OF_SCORES:
            return _of_scores(name, rows, census)
        return _of_cells(name, rows, is_of_classes, census, draws, seed)

    if rows.groups is None:
        comparison = compared(rows)
        census.warn()
        return comparison
    each = {labels[group]: compared(own) for group, own in rows.by_group()}
    census.warn(len(each))
    return each


def _limits(name: str) -> tuple[float, float]:
    """Of a difference."""
    low, high = METRICS[name.rpartition(".")[2]].limits
    return low - high, high - low


def _of_scores(name: str, rows: Paired, census: Census) -> Comparison:
    scored = influence.Scored(rows.truth, [rows.a, rows.b], rows.repeats, rows.clusters)
    if name == "roc_auc":
        method = DELONG if rows.clusters is None else "Obuchowski's test"
    else:
        method = "paired t-test" if name in PROBABILITY else "delta method"
        method += "" if rows.clusters is None else " with cluster-robust errors"
    return comparison_of(method, *influence.estimate(name, scored, _limits(name), census))


def _of_cells(
    name: str, cells: Paired, of_classes: bool, census: Census, draws: int, seed: int | None
) -> Comparison:
    truth, a, b, rows, _, clusters = cells
    assert rows is not None
    is_mcnemar = name == "accuracy" and clusters is None
    unit = "joint cells" if clusters is None else "clusters"
    method = MCNEMAR if is_mcnemar else f"paired bootstrap of {unit}"
    if not len(rows):
        return comparison_of(method, [math.nan] * 2, None)
    if is_mcnemar:
        first, second, every = truth == a, truth == b, int(rows.sum())
        wins, losses = int(rows @ (first > second)), int(rows @ (first < second))
        values = [int(rows @ right) / every for right in (first, second)]
        return comparison_of(method, values, Disagreements(wins, losses, every))
    owners = np.arange(len(rows)) if clusters is None else clusters
    models = [
        units.Model(name, owners, (truth, each, rows), of_classes=of_classes) for each in (a, b)
    ]
    evidence = units.resampled(
        models, rows if clusters is None else census, _limits(name), draws, seed
    )
    return comparison_of(method, [model.value for model in models], evidence)
