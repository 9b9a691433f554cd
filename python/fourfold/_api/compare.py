"""Tells whether one model beats another on the same rows."""

from collections.abc import Hashable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal, TypedDict, Unpack, cast, overload

import numpy as np

from fourfold._api.columns import Columns
from fourfold._api.frames import source
from fourfold._api.paired import Named, Paired, paired
from fourfold._base.arguments import flag
from fourfold._base.arrays import distinct
from fourfold._base.labels import shown
from fourfold._base.public import public
from fourfold._base.types import Array, Keys, Missing, MissingKey, Rows
from fourfold._counted.stored import SUMS
from fourfold._inputs.column import Column
from fourfold._inputs.containers import labels_column, matrix_column
from fourfold._inputs.request import Request
from fourfold._inputs.spec import Spec
from fourfold._inputs.thresholds import by_position
from fourfold._results import checks
from fourfold._results.comparison import DELONG, MCNEMAR, Comparison, comparison_of
from fourfold._stats import bootstrap, class_areas, influence
from fourfold._stats.metrics import (
    AVERAGED,
    AVERAGES,
    COUNTS,
    MATRIX,
    MEASURES,
    ORDINAL,
    RATIOS,
    Measure,
)
from fourfold._stats.proportions import Disagreements

_AREAS = ("roc_auc", "average_precision")
COMPARED = (*COUNTS, *RATIOS, *AVERAGED, *ORDINAL, *_AREAS, "log_loss", "brier")
COMPARED += tuple(f"{kind}.{name}" for kind in AVERAGES for name in _AREAS)
_LABELS_OR_MASKS = (
    "pass axis=0 and an average if each column is a label, or ravel() the inputs if they are masks"
)
_SCORE_AS_CLASS = (
    ", which looks like a score and not a class; pass threshold=, and in 2-D input with an average "
    "also axis=0 if each column is a label, or ravel() the inputs if they are masks"
)
_MODELS = SimpleNamespace(columns=("a", "b"))
_Thresholds = float | tuple[float | None, float | None] | None


class _Options(TypedDict, total=False):
    pos_label: Hashable
    threshold: _Thresholds
    labels: Iterable[Hashable] | None
    other: Hashable
    class_axis: int | None
    logits: bool | None
    top_k: int | None
    axis: Literal[0] | None
    cluster: Keys | None
    frequency: Rows | None
    ignore_label: Hashable
    missing: Missing
    missing_key: MissingKey
    draws: int
    seed: int | None
    data: object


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
    labels: Iterable[Hashable] | None = None,
    other: Hashable = None,
    class_axis: int | None = None,
    logits: bool | None = None,
    top_k: int | None = None,
    axis: Literal[0] | None = None,
    by: Keys | None = None,
    cluster: Keys | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    missing_key: MissingKey = None,
    draws: int = 10_000,
    seed: int | None = 0,
    data: object = None,
) -> Comparison | dict[Any, Comparison]:
    """Compare two models on the same rows: A's metric minus B's, with its interval and p-value.

    Args:
        y_true: The true classes.
        a: A's predicted classes, its scores or its probabilities, as the metric needs them.
        b: The same for B.
        metric: A metric of `Counts` or of `Confusion`, "roc_auc", "average_precision", "log_loss",
            "brier", or an average over the classes, such as "macro.f1" or "macro.roc_auc".
        pos_label: The positive class, of two.
        threshold: Turns scores into classes. A pair has one for each model.
        labels: Fixes the classes and their order, as in `confusion`.
        other: The class of any prediction that is missing or outside `labels`: always a mistake.
        class_axis: The axis of `a` and `b` that holds a score for each class.
        logits: Whether the scores are logits, as in `sweep` and `calibration`.
        top_k: A row whose true class is among its k highest scores counts as predicted rightly.
        axis: 0 takes a column for each label, and compares an average over the labels.
        by: Gives a dict with a comparison for each group. Its p-values are not adjusted.
        cluster: The unit that is independent, such as a user, where the rows are not.
        frequency: How many rows each row stands for, a whole number.
        ignore_label: Skips the rows with this truth.
        missing: "drop" skips a row that is missing anywhere for both models.
        missing_key: "keep" makes a missing key of `by` the key `None`.
        draws: How often the bootstrap draws, for a metric of counts.
        seed: Fixes those draws; `None` gives new ones each time.
        data: A frame whose columns the inputs name, as in `count`. Those columns are gathered in
            this process, so they must fit its memory.

    >>> import fourfold as ff
    >>> r = ff.compare([1, 1, 1, 0] * 50, [1, 1, 1, 0] * 50, [1, 1, 0, 0] * 50, "recall")
    >>> round(r.difference, 3), r.interval()[0] > 0
    (0.333, True)
    """
    measure = checks.measure(metric, COMPARED)
    checks.drawing(draws, seed, None)
    if Spec("count", axis=axis).axis not in (None, (0,)):
        raise ValueError(f"axis={axis} is not supported here; pass 0, with a column for each label")
    options: dict[str, object] = {
        "pos_label": pos_label,
        "ignore_label": ignore_label,
        "missing": missing,
    }
    of_classes: dict[str, object] = {
        "labels": labels,
        "other": other,
        "class_axis": class_axis,
        "top_k": top_k,
    }
    of_classes |= {"logits": logits}
    options |= {name: value for name, value in of_classes.items() if value is not None}
    specs = _specs(measure, threshold, axis, options)
    specs[0] = specs[0].replaced(missing_key=missing_key)
    given = {"y_true": y_true, "a": a, "b": b, "frequency": frequency, "by": by, "cluster": cluster}
    reading: AbstractContextManager[dict[str, Any]] = nullcontext(given)
    if data is not None:
        columns = Columns(given, has_classes=class_axis is not None)
        reading = columns.read(source(data, columns).collected())
    try:
        with reading as inputs:
            return _compared(measure, *_requests(specs, **inputs), axis, draws=draws, seed=seed)
    except ValueError as error:
        fault = getattr(error, "fault", None)
        if fault and fault.kind == "score as label" and not fault.argument.startswith("y_true"):
            raise fault._replace(advice=_SCORE_AS_CLASS).error() from None
        is_of_classes = fault and fault.kind in ("not binary", "third label")
        if is_of_classes and measure.name in RATIOS:
            error.add_note(f'To compare on more than two classes, pass such as "macro.{metric}".')
        raise


@public
def compare_accuracy(
    y_true: Rows, pred_a: Rows, pred_b: Rows, *, missing: Missing = "raise"
) -> Comparison:
    """Compare two models' accuracy by McNemar's exact test, as `compare` does for "accuracy".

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
    models = _requests([spec, spec], y_true, pred_a, pred_b, names=("pred_a", "pred_b"))
    return cast(Comparison, _compared(MEASURES["accuracy"], *models))


@public
def compare_auc(
    y_true: Rows,
    score_a: Rows,
    score_b: Rows,
    *,
    pos_label: Hashable = None,
    missing: Missing = "raise",
) -> Comparison:
    """Compare two models' ROC AUC by DeLong's test, as `compare` does for "roc_auc".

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
    models = _requests([spec, spec], y_true, score_a, score_b, names=("score_a", "score_b"))
    return cast(Comparison, _compared(MEASURES["roc_auc"], *models))


def _requests(
    specs: list[Spec],
    y_true: object,
    a: object,
    b: object,
    frequency: object = None,
    by: object = None,
    cluster: object = None,
    names: tuple[str, str] = ("a", "b"),
) -> tuple[Request, Request]:
    """The first request has the groups as its keys, and the second has the clusters."""
    # A stream can be read only once, and several arguments may be the same stream.
    read: dict[int, Column] = {}
    of_model = labels_column if specs[0].class_axis is None else matrix_column
    inputs = [(y_true, "y_true", labels_column), (a, names[0], of_model), (b, names[1], of_model)]
    inputs += [] if frequency is None else [(frequency, "frequency", labels_column)]
    for rows, name, reader in inputs:
        if id(rows) not in read:
            read[id(rows)] = reader(rows, name)
    given = y_true, a, b, frequency, by, cluster
    y_true, a, b, frequency, by, cluster = (read.get(id(each), each) for each in given)
    request = partial(Request, y_true=y_true, frequency=frequency)
    first = request(specs[0], y_pred=a, by=by, names=("y_true", names[0]))
    request = partial(request, names_of_keys="cluster")
    return first, request(specs[1], y_pred=b, by=cluster, names=("y_true", names[1]))


def _specs(
    measure: Measure, threshold: object, axis: int | None, options: dict[str, Any]
) -> list[Spec]:
    """Gives each model's Spec, which is that of the verb that has the metric."""
    given = by_position(threshold, _MODELS)
    is_pair = isinstance(given, tuple | list) or getattr(given, "ndim", 0) > 0
    cuts = list(given) if is_pair else [given] * 2
    if len(cuts) != 2:
        raise ValueError(f"threshold={shown(given)} is not a pair; pass one for each model")
    has_cuts, name = any(cut is not None for cut in cuts), measure.name
    of_scores, has_classes = measure.verb in ("sweep", "calibration"), "class_axis" in options
    if of_scores and (unfit := ["threshold"] if has_cuts else options.keys() & {"top_k", "other"}):
        raise ValueError(f"{name} takes the scores as they are; leave {min(unfit)} out")
    if measure.verb == "sweep" and bool(measure.average) != has_classes:
        raise ValueError(
            f'{name} is of one class; with class_axis, pass an average such as "macro.{name}"'
            if has_classes
            else f"{name} needs one true class a row and a score for each class; pass their axis "
            f'as class_axis, or compare each label\'s column by "{measure.metric.name}"'
        )
    if of_scores:
        return [Spec(measure.verb, bins=1, **options)] * 2
    # Logits have their highest score where their probabilities have it.
    if flag(options.pop("logits", False), "logits") and not has_classes:
        raise ValueError(
            f"logits=True has no bearing on {name} of one score a row; leave it out, and pass a "
            "threshold on the scale of the logits, such as 0 for a probability of 0.5"
        )
    is_binary = has_cuts or axis is not None or options["pos_label"] is not None
    if (measure.verb == "confusion" or name in MATRIX) and not is_binary:
        return [Spec("confusion", **options)] * 2
    if unfit := options.keys() & {"class_axis", "labels", "top_k", "other"}:
        way = f'pass an average such as "macro.{name if name in RATIOS else "f1"}"'
        raise ValueError(
            f"{min(unfit)} is for many classes, and {name} is here of two; "
            + ("leave out threshold, pos_label and axis" if is_binary else way)
        )
    return [Spec("count", threshold=cut, **options) for cut in cuts]


def _compared(
    measure: Measure,
    first: Request,
    second: Request,
    axis: int | None = None,
    *,
    draws: int = 0,
    seed: int | None = None,
) -> Comparison | dict[Hashable, Comparison]:
    spec, shape, has_labels = first.spec, first.shape, axis is not None
    if has_labels and (measure.name not in AVERAGED or len(shape) != 2):
        raise ValueError(
            f'axis=0 takes 2-D input and an average over its columns, such as "micro.f1", not '
            f"{measure.name!r} of the shape {shape}; otherwise leave axis out"
        )
    for request in first, second:
        if request.is_one_hot:
            raise ValueError(
                f"y_true and {request.names[1]} are both one-hot, and {measure.name} would count "
                f"their zeros and ones as two classes; pass their argmax, {_LABELS_OR_MASKS}"
            )
    term = SUMS.index(measure.name) if measure.name in SUMS else 0
    rows, named = paired(first, second, term, has_labels=has_labels)
    if spec.verb in ("sweep", "calibration"):
        compared = partial(_of_scores, measure, named)
    else:
        rows = rows if has_labels else rows.joint_cells()
        may_be_labels = len(shape) == 2 and shape[1] > 1 and axis is spec.class_axis is None
        if measure.average and may_be_labels and len(distinct(np.array(rows[:3]))) <= 2:
            raise ValueError(
                f"{measure.name} is ambiguous for two classes in the shape {shape}; "
                + _LABELS_OR_MASKS
            )
        of_classes = not has_labels and "confusion" in (spec.verb, measure.verb)
        listed = named if spec.labels else None
        compared = partial(_of_cells, measure, of_classes, listed, draws, seed)
    if rows.groups is None:
        return compared(rows)
    return {named.groups[group]: compared(own) for group, own in rows.by_group()}


def _of_scores(measure: Measure, named: Named, rows: Paired) -> Comparison:
    metric, scored = (
        measure.metric,
        influence.Scored(rows.truth, [rows.a, rows.b], rows.repeats, rows.clusters),
    )
    method = "paired t-test" if measure.verb == "calibration" else "delta method"
    method += "" if rows.clusters is None else " with cluster-robust errors"
    if measure.average:
        kept = np.delete(np.arange(len(named.classes)), named.left_out)
        models = [each.T[kept] if named.left_out else each.T for each in scored.models]
        scored = scored._replace(positive=kept[:, np.newaxis] == rows.truth, models=models)
        return comparison_of(method, *class_areas.estimate(measure, scored))
    if measure.name == "roc_auc":
        method = DELONG if rows.clusters is None else "a cautious variant of Obuchowski's test"
    if named.classes:
        # With a probability for each class, the Brier score sums over them and reaches 2.
        metric = metric._replace(limits=(0.0, 2 * metric.limits[1]))
        scored = scored._replace(positive=_in_small_classes(rows))
    return comparison_of(method, *influence.estimate(metric, scored))


def _in_small_classes(rows: Paired) -> Array:
    """Marks the rows outside the largest classes, which hold half of all rows or more.

    They stand in for the positives of two classes, which make a loss less certain if they are few.
    """
    sizes = np.bincount(rows.truth, rows.repeats)
    falling = np.argsort(-sizes, kind="stable")
    is_small = 2 * (sizes[falling].cumsum() - sizes[falling]) >= sizes.sum()
    return np.take(is_small[np.argsort(falling)], rows.truth)


def _of_cells(
    measure: Measure,
    of_classes: bool,
    listed: Named | None,
    draws: int,
    seed: int | None,
    cells: Paired,
) -> Comparison:
    """Unless they are `listed`, the classes are those that occur in these cells."""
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
        found, codes = np.unique([truth, a, b], return_inverse=True)
        truth, a, b = (truth, a, b) if listed else codes.reshape(3, -1)
        classes = len(listed.classes if listed else found)
        left_out = listed.left_out if listed and measure.average else ()
        sample = partial(
            bootstrap.of_classes, clusters=clusters, classes=classes, left_out=left_out
        )
        samples = [sample((truth, each, rows)) for each in (a, b)]
    else:
        row, label = (np.arange(len(rows)), 0 * rows) if positions is None else positions.T
        units, copies = (row, rows) if clusters is None else (clusters, None)
        samples = [
            bootstrap.Sample(units, label, 2 * truth + each, rows, copies) for each in (a, b)
        ]
    return comparison_of(method, *bootstrap.resampled(measure, samples, draws, seed))
