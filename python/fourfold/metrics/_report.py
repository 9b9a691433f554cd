"""The table of precision, recall and F1 for each class."""

from collections.abc import Iterable
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np

from fourfold.metrics import _averages
from fourfold.metrics._averages import Selection, ZeroDivision, rate
from fourfold.metrics._options import (
    Labels,
    check_count,
    check_flag,
    check_sequence,
    label_list,
    warn,
)
from fourfold.metrics._targets import Targets

_RATES = _averages.PRECISION, _averages.RECALL, _averages.F1
_COLUMNS = "precision", "recall", "f1-score", "support"

_Line = tuple[str, list[float]]


class _Options(TypedDict, total=False):
    labels: object
    target_names: Iterable[str] | None
    sample_weight: object
    digits: int
    zero_division: ZeroDivision


@overload
def classification_report(
    y_true: object,
    y_pred: object,
    *,
    output_dict: Literal[False] = ...,
    **options: Unpack[_Options],
) -> str: ...
@overload
def classification_report(
    y_true: object, y_pred: object, *, output_dict: Literal[True], **options: Unpack[_Options]
) -> dict[str, Any]: ...
@overload
def classification_report(
    y_true: object, y_pred: object, *, output_dict: bool, **options: Unpack[_Options]
) -> str | dict[str, Any]: ...
def classification_report(
    y_true: object,
    y_pred: object,
    *,
    labels: object = None,
    target_names: Iterable[str] | None = None,
    sample_weight: object = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> str | dict[str, Any]:
    """Precision, recall, F1 and true rows for each class, then their averages.

    `target_names` are shown in place of the labels. `output_dict=True` gives the values unrounded:
    a dict by column for each line, and a float for "accuracy". The other options are those of
    `precision_recall_fscore_support`.

    >>> print(classification_report(["ham", "ham", "ham", "spam"], ["ham", "ham", "spam", "spam"]))
                  precision    recall  f1-score   support
    <BLANKLINE>
             ham       1.00      0.67      0.80         3
            spam       0.50      1.00      0.67         1
    <BLANKLINE>
        accuracy                           0.75         4
       macro avg       0.75      0.83      0.73         4
    weighted avg       0.88      0.75      0.77         4
    <BLANKLINE>
    """
    check_count("digits", digits, 0)
    check_flag("output_dict", output_dict)
    _averages.check_zero_division(zero_division)
    wanted = label_list(labels)
    targets = Targets(y_true, y_pred, sample_weight)
    shown = targets.labels if wanted is None else wanted
    if wanted is target_names is None and not targets.is_multilabel:
        shown = _as_typed(targets, y_true, y_pred)
    names = _names(shown, target_names, wanted is not None)

    cells = targets.by_label(wanted, is_shown=True)
    per_class = [rate(each, Selection(cells, None), zero_division) for each in _RATES]
    true_rows = cells[2] + cells[3]
    columns = [np.asarray(column).tolist() for column in (*per_class, true_rows)]
    classes = [(name, values) for name, *values in zip(names, *columns, strict=False)]

    def line(name: str, chosen: Selection) -> _Line:
        # An average is undefined only where a class is, and that has had its warning.
        quiet = chosen.average != "samples"
        values = [float(rate(each, chosen, zero_division, quiet=quiet)) for each in _RATES]
        return name, [*values, true_rows.sum().item()]

    is_accuracy = not targets.is_multilabel and (
        wanted is None or set(targets.places(wanted).tolist()) >= set(range(len(targets.labels)))
    )
    averages = [
        line("accuracy" if is_accuracy else "micro avg", Selection(cells, "micro")),
        line("macro avg", Selection(cells, "macro")),
        line("weighted avg", Selection(cells, "weighted")),
    ]
    if targets.is_multilabel:
        averages.append(
            line("samples avg", Selection(targets.by_row(wanted), "samples", targets.weights))
        )

    if output_dict:
        report: dict[str, object] = {
            name: dict(zip(_COLUMNS, map(float, values), strict=True))
            for name, values in classes + averages
        }
        if is_accuracy:
            report["accuracy"] = averages[0][1][0]
        return report
    if not names:
        raise ValueError("labels is empty, so there is nothing to report; leave it out for all")
    width = max(digits, *(len(name) for name in [*names, "weighted avg"]))
    return _as_text(classes, averages, width, digits)


def _as_typed(targets: Targets, y_true: object, y_pred: object) -> Labels:
    """Numbers show as True, 1 or 1.0: in the truth's type, unless the prediction adds a class."""
    if not isinstance(targets.labels[0], int | float):
        return targets.labels
    has_all = len(np.unique(targets.occupied()[0])) == len(targets.labels)
    kinds = {np.asarray(side).dtype.kind for side in ([y_true] if has_all else [y_true, y_pred])}
    number = float if "f" in kinds else bool if kinds == {"b"} else int
    return [number(label) for label in targets.labels if isinstance(label, int | float)]


def _names(labels: Labels, target_names: Iterable[str] | None, chosen: bool) -> list[str]:
    if target_names is None:
        return [str(label) for label in labels]
    check_sequence("target_names", target_names)
    names = list(target_names)
    if len(names) != len(labels):
        mismatch = f"target_names has {len(names)} names for {len(labels)} labels"
        if not chosen:
            raise ValueError(f"{mismatch}; pass labels= to say which label each name stands for")
        warn(f"{mismatch}; the report stops at the shorter of the two")
    return names


def _as_text(classes: list[_Line], averages: list[_Line], width: int, digits: int) -> str:
    def row(name: str, entries: Iterable[object]) -> str:
        return f"{name:>{width}} " + "".join(f" {entry:>9}" for entry in entries) + "\n"

    def entries(values: list[float], blank: int = 0) -> list[object]:
        return [*[""] * blank, *(f"{value:z.{digits}f}" for value in values[blank:3]), values[3]]

    blocks = [
        [row("", _COLUMNS)],
        [row(name, entries(values)) for name, values in classes],
        [row(name, entries(values, 2 if name == "accuracy" else 0)) for name, values in averages],
    ]
    return "\n".join("".join(block) for block in blocks)
