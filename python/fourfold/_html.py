"""Results as HTML tables, for notebooks. The size is bounded, whatever the result's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from fourfold import Confusion, Counts, CountsTable, Sweep
from fourfold._captions import auc_text, count_text, label_text

_MOST_ROWS = 30
_MOST_CLASSES = 20
_MOST_THRESHOLDS = 11
_MOST_MISTAKES = 10
_MOST_NAMED = 5
_LONGEST_LABEL = 60

_CELLS = {"tp": "TP", "fp": "FP", "fn": "FN", "tn": "TN"}
_MAIN = {"precision": "precision", "recall": "recall", "f1": "F1", "specificity": "specificity"}
_OVERALL = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "mcc": "MCC"}
_COLUMNS = [*_CELLS.values(), *_MAIN.values()]


def render(result: Counts | CountsTable | Confusion | Sweep) -> str:
    """An HTML fragment with no script and no outside resource."""
    if isinstance(result, Counts):
        body = _matrix(["negative", "positive"], result) + _summary(result, _MAIN | _OVERALL)
    elif isinstance(result, CountsTable):
        body = _counts_table(result, "label")
    elif isinstance(result, Confusion):
        body = _confusion(result)
    else:
        body = _sweep(result)
    # These classes stop Jupyter from typesetting what lies between two dollar signs.
    return f'<div class="fourfold tex2jax_ignore mathjax_ignore">{body}</div>'


def _confusion(result: Confusion) -> str:
    if not result.labels:
        return "<p>No rows.</p>"
    if len(result.labels) <= _MOST_CLASSES:
        top = _matrix(result.labels, result)
    else:
        mistakes = [
            _label(truth) + _label(predicted) + _count(count)
            for truth, predicted, count in result.most_confused(_MOST_MISTAKES)
        ]
        top = f"<p>{len(result.labels):,} classes, {count_text(result.total)} rows.</p>"
        if mistakes:
            top += _table(["truth", "prediction", "rows"], mistakes, "The commonest mistakes")
    return top + _counts_table(result.per_class, "class") + _summary(result, _OVERALL)


def _matrix(labels: Sequence[object], result: Counts | Confusion) -> str:
    counts = np.asarray(result.matrix).tolist()
    most = max(map(max, counts)) or 1
    rows = [
        _label(label) + "".join(_shaded(count, most) for count in row)
        for label, row in zip(labels, counts, strict=True)
    ]
    return _table(["truth \\ prediction", *labels], rows)


def _counts_table(table: CountsTable, heading: str) -> str:
    if not table.labels:
        return "<p>No rows.</p>"
    shown = table.labels[:_MOST_ROWS]
    rows = [_label(label) + _cells_and_metrics(table[label]) for label in shown]
    if hidden := len(table.labels) - len(shown):
        rows.append(f'<td colspan="{len(_COLUMNS) + 1}">and {hidden:,} more</td>')
    for average in ("macro", "weighted", "micro"):
        gap = f'<td colspan="{len(_CELLS)}"></td>'
        rows.append(_label(f"{average} average") + gap + _metrics(getattr(table, average), _MAIN))
    return _table([heading, *_COLUMNS], rows) + _why_averages_are_nan(table)


def _why_averages_are_nan(table: CountsTable) -> str:
    notes = ""
    has_true_rows = table.tp + table.fn > 0
    for metric, name in _MAIN.items():
        places = np.flatnonzero(np.isnan(getattr(table, metric)) & has_true_rows)
        if len(places):
            names = ", ".join(_text(table.labels[place]) for place in places[:_MOST_NAMED])
            more = f" and {len(places) - _MOST_NAMED:,} more" if len(places) > _MOST_NAMED else ""
            notes += f"<p>The average {name} is nan because it is 0/0 for {names}{more}.</p>"
    return notes


def _sweep(sweep: Sweep) -> str:
    thresholds = sweep.thresholds
    facts = {
        "positives": count_text(sweep._positives),
        "negatives": count_text(sweep._negatives),
        "ROC AUC": auc_text(sweep),
    }
    if sweep._exact:
        facts["average precision"] = f"{sweep.average_precision:.3f}"
    summary = _table(facts, ["".join(f"<td>{fact}</td>" for fact in facts.values())])
    if not len(thresholds):
        return summary
    places = np.linspace(0, len(thresholds) - 1, min(len(thresholds), _MOST_THRESHOLDS))
    rows = [
        _label(threshold) + _cells_and_metrics(sweep.at(threshold))
        for threshold in thresholds[places.round().astype(np.intp)]
    ]
    caption = f"{len(rows)} of {len(thresholds):,} thresholds"
    return summary + _table(["threshold", *_COLUMNS], rows, caption)


def _summary(result: Counts | Confusion, metrics: dict[str, str]) -> str:
    return _table(metrics.values(), [_metrics(result, metrics)])


def _table(headings: Iterable[object], rows: Iterable[str], caption: str = "") -> str:
    head = "".join(map(_label, headings))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    caption = f"<caption>{caption}</caption>" if caption else ""
    return (
        f'<table style="text-align:right;margin:0 0 1em">{caption}'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _cells_and_metrics(counts: Counts) -> str:
    return "".join(_count(getattr(counts, cell)) for cell in _CELLS) + _metrics(counts, _MAIN)


def _metrics(result: object, metrics: Iterable[str]) -> str:
    return "".join(f"<td>{getattr(result, metric):.3f}</td>" for metric in metrics)


def _shaded(count: float, most: float) -> str:
    # A translucent colour leaves the text readable on light and dark themes.
    opacity = 0.55 * (count / most) ** 0.5
    return f'<td style="background:rgba(49,130,189,{opacity:.2f})">{count_text(count)}</td>'


def _count(count: float) -> str:
    return f"<td>{count_text(count)}</td>"


def _label(label: object) -> str:
    return f"<th>{_text(label)}</th>"


def _text(label: object) -> str:
    return escape(label_text(label, _LONGEST_LABEL))
