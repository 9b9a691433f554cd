"""Whether one model beats another on the same rows."""

from collections.abc import Hashable
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal, TypedDict, Unpack, cast, overload

import numpy as np

from fourfold._api.paired import Paired, paired
from fourfold._base.labels import shown
from fourfold._base.public import public
from fourfold._base.types import Keys, Missing, MissingKey, Rows
from fourfold._counted.stored import SUMS
from fourfold._inputs.containers import labels_column
from fourfold._inputs.request import Request
from fourfold._inputs.spec import Spec
from fourfold._inputs.thresholds import by_position
from fourfold._results import checks
from fourfold._results.comparison import DELONG, MCNEMAR, Comparison, comparison_of
from fourfold._stats import bootstrap, influence
from fourfold._stats.metrics import AVERAGED, COUNTS, MATRIX, MEASURES, RATIOS, Measure
from fourfold._stats.proportions import Disagreements

COMPARED = (*COUNTS, *RATIOS, *AVERAGED, "roc_auc", "average_precision", "log_loss", "brier")
_MODELS = SimpleNamespace(columns=("a", "b"))
_Thresholds = float | tuple[float | None, float | None] | None


class _Options(TypedDict, total=False):
    pos_label: Hashable
    threshold: _Thresholds
    axis: Literal[0] | None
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
    axis: Literal[0] | None = None,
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
        axis: 0 takes a column for each label, and compares an average over the labels.
        by: Gives a dict with a comparison for each group. Its p-values are not adjusted.
        cluster: The unit that is independent, such as a user, where the rows are not.
        frequency: How many rows each row stands for, a whole number.
        ignore_label: Skips the rows with this truth.
        missing: "drop" skips a row that is missing anywhere for both models.
        missing_key: "keep" makes a missing key of `by` the key `None`.
        draws: How often the bootstrap draws, for a metric of counts.
        seed: Fixes those draws; `None` gives new ones each time.

    >>> import fourfold as ff
    >>> r = ff.compare([1, 1, 1, 0] * 50, [1, 1, 1, 0] * 50, [1, 1, 0, 0] * 50, "recall")
    >>> round(r.difference, 3), r.interval()[0] > 0
    (0.333, True)
    """
    measure = checks.measure(metric, COMPARED)
    checks.drawing(draws, seed, None)
    Spec("count", axis=axis)
    options = {"pos_label": pos_label, "ignore_label": ignore_label, "missing": missing}
    specs = _specs(measure, threshold, axis, [options | {"missing_key": missing_key}, options])
    truth, a, b, frequency = _read_once(y_true=y_true, a=a, b=b, frequency=frequency)
    by, cluster = (truth if key is y_true else key for key in (by, cluster))
    request = partial(Request, y_true=truth, frequency=frequency)
    first = request(specs[0], y_pred=a, by=by, names=("y_true", "a"))
    second = request(specs[1], y_pred=b, by=cluster, names=("y_true", "b"), names_of_keys="cluster")
    if axis is not None and (measure.average is None or len(first.shape) != 2):
        raise ValueError(
            f'axis=0 takes 2-D input and an average over its columns, such as "micro.f1", not '
            f"{metric!r} of the shape {first.shape}; otherwise leave axis out"
        )
    try:
        return _compared(measure, first, second, axis, draws=draws, seed=seed)
    except ValueError as error:
        is_of_classes = getattr(error, "fault", [None])[0] in ("not binary", "third label")
        if is_of_classes and measure.verb == "count" and measure.metric.kind == "ratio":
            error.add_note(f'To compare on more than two classes, pass such as "macro.{metric}".')
        raise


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
    spec = Spec("confusion", missing=missing)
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
    spec = Spec("sweep", pos_label=pos_label, missing=missing)
    return _plainly("roc_auc", spec, y_true, score_a=score_a, score_b=score_b)


def _read_once(**inputs: Rows | None) -> list[Any]:
    """A stream can be read only once, and the two models may share any of these inputs."""
    columns: dict[int, Any] = {}
    for name, rows in inputs.items():
        if id(rows) not in columns and (rows is not None or name != "frequency"):
            columns[id(rows)] = labels_column(rows, name)
    return [columns.get(id(rows)) for rows in inputs.values()]


def _plainly(name: str, spec: Spec, y_true: Rows, **models: Rows) -> Comparison:
    truth, *columns = _read_once(y_true=y_true, **models)
    named = zip(models, columns, strict=True)
    a, b = (Request(spec, truth, rows, names=("y_true", each)) for each, rows in named)
    return cast(Comparison, _compared(MEASURES[name], a, b, None, draws=0, seed=None))


def _specs(
    measure: Measure, threshold: Any, axis: int | None, options: list[dict[str, Any]]
) -> list[Spec]:
    threshold = by_position(threshold, _MODELS)
    is_pair = isinstance(threshold, tuple | list) or getattr(threshold, "ndim", 0) > 0
    cuts = list(threshold) if is_pair else [threshold] * 2
    if len(cuts) != 2:
        raise ValueError(f"threshold={shown(threshold)} is not a pair; pass one for each model")
    has_cuts = any(cut is not None for cut in cuts)
    if measure.interval == "influence":
        if has_cuts:
            raise ValueError(f"{measure.name} takes the scores as they are; leave threshold out")
        return [Spec(measure.verb, bins=1, **each) for each in options]
    is_binary = has_cuts or axis is not None or options[0]["pos_label"] is not None
    if (measure.average or measure.name in MATRIX) and not is_binary:
        return [Spec("confusion", **each) for each in options]
    return [Spec("count", threshold=cut, **each) for cut, each in zip(cuts, options, strict=True)]


def _compared(
    measure: Measure, first: Request, second: Request, axis: int | None, **drawing: Any
) -> Comparison | dict[Any, Comparison]:
    has_labels, term = axis is not None, SUMS.index(measure.name) if measure.name in SUMS else 0
    rows, groups = paired(first, second, term, has_labels=has_labels)
    if measure.interval == "influence":
        compared = partial(_of_scores, measure)
    else:
        rows = rows if has_labels else rows.joint_cells()
        is_table = len(first.shape) == 2 and first.shape[1] > 1 and not has_labels
        if measure.average and is_table and len(np.unique([rows.truth, rows.a, rows.b])) <= 2:
            raise ValueError(
                f"{measure.name} is ambiguous for two classes in the shape {first.shape}; pass "
                "axis=0 if each column is a label, or ravel() the inputs if they are masks"
            )
        of_classes = not has_labels and (first.spec.verb == "confusion" or bool(measure.average))
        compared = partial(_of_cells, measure, of_classes=of_classes, **drawing)
    if rows.groups is None:
        return compared(rows)
    return {groups[group]: compared(own) for group, own in rows.by_group()}


def _of_scores(measure: Measure, rows: Paired) -> Comparison:
    scored = influence.Scored(rows.truth, [rows.a, rows.b], rows.repeats, rows.clusters)
    if measure.name == "roc_auc":
        method = DELONG if rows.clusters is None else "a cautious variant of Obuchowski's test"
    else:
        method = "paired t-test" if measure.verb == "calibration" else "delta method"
        method += "" if rows.clusters is None else " with cluster-robust errors"
    return comparison_of(method, *influence.estimate(measure.metric, scored))


def _of_cells(
    measure: Measure, cells: Paired, *, of_classes: bool, draws: int, seed: int | None
) -> Comparison:
    truth, a, b, repeats, _, clusters, positions = cells
    rows = np.ones(len(truth), np.int64) if repeats is None else repeats
    is_mcnemar = measure.name == "accuracy" and clusters is None
    unit = "clusters" if clusters is not None else "joint cells" if positions is None else "rows"
    method = MCNEMAR if is_mcnemar else f"paired bootstrap of {unit}"
    if is_mcnemar and len(rows):
        first, second, every = truth == a, truth == b, int(rows.sum())
        wins, losses = int(rows @ (first > second)), int(rows @ (first < second))
        values = [int(rows @ right) / every for right in (first, second)]
        return comparison_of(method, values, Disagreements(wins, losses, every))
    if of_classes:
        # A micro average depends on the number of classes, so both models get the same.
        classes = len(np.unique([truth, a, b]))
        samples = [bootstrap.of_classes((truth, each, rows), clusters, classes) for each in (a, b)]
    else:
        row, label = (np.arange(len(rows)), 0 * rows) if positions is None else positions.T
        units, copies = (row, rows) if clusters is None else (clusters, None)
        codes = (2 * truth + each for each in (a, b))
        samples = [bootstrap.Sample(units, label, each, rows, copies) for each in codes]
    return comparison_of(method, *bootstrap.resampled(measure, samples, draws, seed))
