"""Results as HTML tables, for notebooks. The size is bounded, whatever the result's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from fourfold import Confusion, Counts, CountsTable, Sweep
from fourfold._captions import count_text, label_text, rate_text
from fourfold._stats.averages import AVERAGES
from fourfold._stats.metrics import CELLS, MAIN, MATRIX, OVERALL
from fourfold._text import (
    ROW_NAMES,
    sample_thresholds,
    sweep_facts,
    title,
    unit,
    why_averages_are_nan,
)

_MOST_ROWS = 30
_MOST_CLASSES = 20
_MOST_MISTAKES = 10
_LONGEST_LABEL = 60
# Past this many characters in all, the names above a matrix stand upright.
_WIDEST_HEADING = 80

_COLUMNS = [*map(title, CELLS + MAIN)]


def render(result: Counts | CountsTable | Confusion | Sweep) -> str:
    """An HTML fragment with no script and no outside resource."""
    if isinstance(result, Counts):
        body = _matrix(["negative", "positive"], result) + _summary(result, MAIN + OVERALL)
    elif isinstance(result, CountsTable):
        body = _counts_table(result)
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
        measure, total = unit(result.per_class.tp), count_text(result.total)
        size = f"{total} rows" if measure == "rows" else f"a weight of {total}"
        top = f"<p>{len(result.labels):,} classes, {size}.</p>"
        if mistakes:
            top += _table(["truth", "prediction", measure], mistakes, "The commonest mistakes")
    return top + _counts_table(result.per_class) + _summary(result, MATRIX)


def _matrix(labels: Sequence[object], result: Counts | Confusion) -> str:
    counts = np.asarray(result.matrix).tolist()
    most = max(map(max, counts)) or 1
    rows = [
        _label(label) + "".join(_shaded(count, most) for count in row)
        for label, row in zip(labels, counts, strict=True)
    ]
    names = [_text(label) for label in labels]
    if sum(map(len, names)) > _WIDEST_HEADING:
        names = [f'<span style="writing-mode:vertical-rl">{name}</span>' for name in names]
    return _table(["truth \\ prediction", *names], rows)


def _counts_table(table: CountsTable) -> str:
    if not table.labels:
        return "<p>No rows.</p>"
    shown = table.labels[:_MOST_ROWS]
    rows = [_label(label) + _cells_and_metrics(table[label]) for label in shown]
    if hidden := len(table.labels) - len(shown):
        rows.append(f'<td colspan="{len(_COLUMNS) + 1}">and {hidden:,} more</td>')
    for average in AVERAGES:
        gap = f'<td colspan="{len(CELLS)}"></td>'
        rows.append(_label(f"{average} average") + gap + _metrics(getattr(table, average), MAIN))
    notes = "".join(f"<p>{escape(note)}</p>" for note in why_averages_are_nan(table))
    return _table([ROW_NAMES[table._kind], *_COLUMNS], rows) + notes


def _sweep(sweep: Sweep) -> str:
    facts = sweep_facts(sweep)
    summary = _table(facts, ["".join(f"<td>{fact}</td>" for fact in facts.values())])
    caption, sample = sample_thresholds(sweep)
    rows = [_label(threshold) + _cells_and_metrics(counts) for threshold, counts in sample.items()]
    return summary + _table(["threshold", *_COLUMNS], rows, caption) if rows else summary


def _summary(result: Counts | Confusion, metrics: Sequence[str]) -> str:
    return _table(map(title, metrics), [_metrics(result, metrics)])


def _table(headings: Iterable[str], rows: Iterable[str], caption: str = "") -> str:
    """Every argument is HTML already."""
    head = "".join(f'<th style="vertical-align:bottom">{heading}</th>' for heading in headings)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    caption = f"<caption>{caption}</caption>" if caption else ""
    return (
        f'<table style="text-align:right;margin:0 0 1em">{caption}'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _cells_and_metrics(counts: Counts) -> str:
    return "".join(_count(getattr(counts, cell)) for cell in CELLS) + _metrics(counts, MAIN)


def _metrics(result: object, metrics: Iterable[str]) -> str:
    return "".join(f"<td>{rate_text(getattr(result, metric), 3)}</td>" for metric in metrics)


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
