"""Results as plain text, and the wording that the notebook view shares."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Container, Sequence
from fractions import Fraction
from itertools import starmap

import numpy as np

from fourfold import Confusion, Counts, CountsTable, Sweep
from fourfold._captions import bounds_text, count_text, label_text, rate_text, threshold_text
from fourfold._stats.averages import AVERAGES
from fourfold._stats.metrics import CELLS, MAIN, MATRIX, METRICS, OVERALL

_MOST_ROWS = 100
_MOST_THRESHOLDS = 11
_MOST_NAMED = 10
_LONGEST_LABEL = 40

# What a table calls one of its rows.
ROW_NAMES = {"classes": "class", "columns": "label", "groups": "group"}


def title(name: str) -> str:
    return METRICS[name].title


def unit(cells: object) -> str:
    """What these cells measure."""
    return "weight" if np.asarray(cells).dtype.kind == "f" else "rows"


def render(result: object) -> str:
    if isinstance(result, Counts):
        parts = [_four_cells(result), _values(result, MAIN + OVERALL)]
    elif isinstance(result, CountsTable):
        parts = [_rows(result, CELLS), *why_averages_are_nan(result)]
    elif isinstance(result, Confusion):
        table = result.per_class
        overall = _values(result, MATRIX)
        parts = [_rows(table, ()), overall, *why_averages_are_nan(table)]
    else:
        assert isinstance(result, Sweep)
        parts = _sweep(result)
    return "\n\n".join(parts)


def aligned(rows: Sequence[Sequence[str]], left: Container[int] = (0,), gap: str = "  ") -> str:
    """Columns of text: those in `left` flush left, the others flush right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, text: str) -> str:
        spaces = " " * (widths[column] - _width(text))
        return text + spaces if column in left else spaces + text

    return "\n".join(gap.join(starmap(padded, enumerate(row))).rstrip() for row in rows)


def _width(text: str) -> int:
    """The columns that a terminal gives it."""
    spacing = [character for character in text if not unicodedata.combining(character)]
    return len(spacing) + sum(unicodedata.east_asian_width(each) in "WF" for each in spacing)


def _numbers(result: object, metrics: Sequence[str]) -> list[str]:
    return [rate_text(getattr(result, metric), 4) for metric in metrics]


def _cells(counts: Counts, cells: Sequence[str]) -> list[str]:
    return [count_text(getattr(counts, cell)) for cell in cells]


def _values(result: object, metrics: Sequence[str]) -> str:
    return aligned(list(zip(map(title, metrics), _numbers(result, metrics), strict=True)))


def _four_cells(counts: Counts) -> str:
    width = max(map(len, _cells(counts, CELLS)))
    tp, fp, fn, tn = (
        f"{title(cell)} {text:>{width}}"
        for cell, text in zip(CELLS, _cells(counts, CELLS), strict=True)
    )
    return aligned(
        [
            ["", "predicted negative", "predicted positive"],
            ["truly negative", tn, fp],
            ["truly positive", fn, tp],
        ]
    )


def _rows(table: CountsTable, cells: Sequence[str]) -> str:
    """Without `cells`, each row shows its number of true rows, or their weight."""
    counted = [*map(title, cells)] or [f"true {unit(table.tp)}"]
    blank = [""] * len(counted)
    rows = [[ROW_NAMES[table._kind], *map(title, MAIN), *counted]]
    for label in table.labels[:_MOST_ROWS]:
        counts = table[label]
        shown = _cells(counts, cells) or [count_text(counts.tp + counts.fn)]
        rows.append([label_text(label, _LONGEST_LABEL), *_numbers(counts, MAIN), *shown])
    if len(table) > _MOST_ROWS:
        rows.append([f"and {len(table) - _MOST_ROWS:,} more", *[""] * len(MAIN), *blank])
    rows.append([""] * len(rows[0]))
    for kind in AVERAGES:
        rows.append([f"{kind} average", *_numbers(getattr(table, kind), MAIN), *blank])
    return aligned(rows)


def why_averages_are_nan(table: CountsTable) -> list[str]:
    """A sentence for each main metric whose average is undefined, naming the rows at fault."""
    notes = []
    for metric in MAIN:
        rows = np.flatnonzero(np.isnan(getattr(table, metric)) & (table.tp + table.fn > 0))
        if len(rows):
            names = (label_text(table.labels[row], _LONGEST_LABEL) for row in rows[:_MOST_NAMED])
            more = f" and {len(rows) - _MOST_NAMED:,} more" if len(rows) > _MOST_NAMED else ""
            cause = METRICS[metric].undefined
            notes.append(
                f"Macro {title(metric)} is nan because {title(metric)} is 0/0 for "
                f"{', '.join(names)}{more} ({cause})."
            )
    return notes


def sweep_facts(sweep: Sweep) -> dict[str, str]:
    facts = {
        "positives": count_text(sweep._positives),
        "negatives": count_text(sweep._negatives),
        "ROC AUC": bounds_text(sweep.roc_auc_bounds),
    }
    if sweep._exact:
        facts["average precision"] = rate_text(sweep.average_precision, 3)
    return facts


def sample_thresholds(sweep: Sweep) -> tuple[str, dict[str, Counts]]:
    """A caption, and the counts at a few thresholds spread evenly over the sweep's own."""
    count = len(sweep.thresholds)
    places = np.linspace(0, count - 1, min(count, _MOST_THRESHOLDS)).round().astype(np.intp)
    sample = {threshold_text(sweep, at): sweep.at(at) for at in sweep.thresholds[places].tolist()}
    return f"{len(sample)} of {count:,} thresholds", sample


def _sweep(sweep: Sweep) -> list[str]:
    facts = aligned(list(sweep_facts(sweep).items()))
    caption, sample = sample_thresholds(sweep)
    rows = [["threshold", *map(title, MAIN + CELLS)]]
    for threshold, counts in sample.items():
        rows.append([threshold, *_numbers(counts, MAIN), *_cells(counts, CELLS)])
    return [facts, f"{caption}:\n{aligned(rows)}"] if sample else [facts]


def explain(counts: Counts) -> str:
    everything, none, empty = (
        ("in all", "Nothing", "There is no weight")
        if counts._weighted
        else ("rows", "No row", "There are no rows")
    )
    sentences = (
        (counts.precision, "predicted positive", "", f"{none} is predicted positive"),
        (counts.recall, "positives", " found", "There are no positives"),
        (counts.specificity, "negatives", " cleared", "There are no negatives"),
        (counts.npv, "predicted negative", "", f"{none} is predicted negative"),
        (counts.prevalence, everything, " positive", empty),
    )
    return "\n".join(
        f"{undefined}." if math.isnan(share) else f"{_of_every(Fraction(share), whole)}{outcome}."
        for share, whole, outcome, undefined in sentences
    )


def _of_every(share: Fraction, whole: str) -> str:
    """Out of 100, or out of as many more as it takes for the rarer side to come to about one."""
    scale = 100
    while 0 < min(share, 1 - share) * scale < 0.95:
        scale *= 10
    part = round(float(share * scale))
    many = f"{scale:,}" if scale < 10**21 else f"10^{len(str(scale)) - 1}"
    return f"Of every {many} {whole}, {part:,} {'is' if part == 1 else 'are'}"
