"""What a report says to a reader, as sections of sentences and tables. Text and HTML share it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import fourfold as ff
from fourfold._captions import count_text, label_text
from fourfold.cli._errors import counted, listed, quoted
from fourfold.cli._figures import MAIN_METRICS, TWO_CLASS_METRICS, Figures
from fourfold.cli._report import Report
from fourfold.cli._requirements import AVERAGES, CURVE_METRICS, MATRIX_METRICS

CURVE = "Over all thresholds"

_LARGEST_MATRIX = 20
_WIDEST_HEADING = 60
_MOST_MISTAKES = 5
_LONGEST_LABEL = 60
_NAMES = {
    "f1": "F1",
    "npv": "NPV",
    "mcc": "MCC",
    "roc_auc": "ROC AUC",
    "ks": "KS",
    "balanced_accuracy": "balanced accuracy",
    "average_precision": "average precision",
}


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]
    #: How many columns, from the left, hold words rather than figures.
    word_columns: int = 1
    #: The rows that tell of a failure.
    failed: Sequence[int] = ()

    def is_aligned_left(self, column: int) -> bool:
        """Values line up on the left where some have an interval after them and some do not."""
        return column < self.word_columns or any(row[column].endswith(")") for row in self.rows)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[str | Table]


def outline(report: Report, *, with_matrix: bool) -> Iterator[Section]:
    """The first section's title is the report's."""
    figures, results = report.figures, report.results
    rows = counted(figures["rows"], "row")
    yield Section(f"{report.options.file}: {rows}", list(_introduction(report)))
    if results.counts is not None:
        if with_matrix:
            yield Section("Confusion matrix", [_two_class_matrix(figures)])
        yield Section("Metrics", [_metrics(figures, TWO_CLASS_METRICS)])
        yield Section("In plain words", list(results.counts.explain().splitlines()))
    if results.confusion is not None:
        if with_matrix and len(results.confusion.labels) <= _LARGEST_MATRIX:
            yield Section("Confusion matrix", [_matrix(results.confusion)])
        yield from _many_classes(figures, results.confusion)
    if results.sweep is not None:
        yield Section(CURVE, [_metrics(figures, CURVE_METRICS)])
        yield Section("Threshold with the best F1", list(_best_threshold(report, results.sweep)))
    if "groups" in figures:
        yield Section(f"By {_label(report.columns['by'])}", [_groups(figures["groups"])])
    if figures["requirements"]:
        yield Section("Requirements", [_requirements(figures["requirements"])])


def class_names(figures: Figures) -> tuple[str, str]:
    """The negative label and the positive one. The file may not hold the first."""
    return figures["neg_label"] or f"not {figures['pos_label']}", figures["pos_label"]


def _introduction(report: Report) -> Iterator[str]:
    figures = report.figures
    columns = {role: quoted(name) for role, name in report.columns.items()}
    prediction = columns.get("pred") or columns["score"]
    if "threshold" in figures:
        prediction += f" >= {figures['threshold']}"
    if "pos_label" in figures:
        classes = f"Positive is {quoted(figures['pos_label'])}."
    else:
        classes = f"There are {len(figures['classes']):,} classes."
    yield f"{prediction} against {columns['true']}. {classes}"
    if "weight" in columns:
        yield f"Rows are weighted by {columns['weight']}, so there are no intervals."
    if figures["dropped_rows"]:
        yield f"Left out: {counted(figures['dropped_rows'], 'more row')} with a missing value."


def _two_class_matrix(figures: Figures) -> Table:
    negative, positive = map(_label, class_names(figures))
    cell = {
        name: f"{count_text(figures[name])} {name.upper()}" for name in ("tp", "fp", "fn", "tn")
    }
    return Table(
        ["", f"predicted {negative}", f"predicted {positive}"],
        [
            [f"truly {negative}", cell["tn"], cell["fp"]],
            [f"truly {positive}", cell["fn"], cell["tp"]],
        ],
    )


def _many_classes(figures: Figures, confusion: ff.Confusion) -> Iterator[Section]:
    yield Section("Metrics", [_metrics(figures, MATRIX_METRICS)])
    yield Section("In plain words", list(_many_classes_in_words(figures, confusion)))
    yield Section("By class", [_classes(figures), *_why_averages_are_nan(figures)])


def _matrix(confusion: ff.Confusion) -> Table:
    headings = labels = [_label(label) for label in confusion.labels]
    if sum(map(len, labels)) > _WIDEST_HEADING:
        headings = [f"#{number}" for number in range(1, len(labels) + 1)]
        labels = [f"{number:<3} {label}" for number, label in zip(headings, labels, strict=True)]
    rows = [
        [label, *(count_text(count) if count else "." for count in counts)]
        for label, counts in zip(labels, confusion.matrix.tolist(), strict=True)
    ]
    return Table(["truth \\ predicted", *headings], rows)


def _many_classes_in_words(figures: Figures, confusion: ff.Confusion) -> Iterator[str]:
    if not math.isnan(figures["accuracy"]):
        yield f"Of every 100 rows, {_percent(figures['accuracy'])} get the right class."
    for truth, predicted, count in confusion.most_confused(_MOST_MISTAKES):
        counts = confusion[truth]
        yield (
            f"{quoted(truth)} is taken for {quoted(predicted)} in {count_text(count)} "
            f"of {count_text(counts.tp + counts.fn)} cases."
        )


def _percent(share: float) -> str:
    """Never rounded to all or none."""
    digits = 0
    while 0 < share < 1 and round(100 * share, digits) in (0, 100) and digits < 12:
        digits += 1
    return f"{100 * share:.{digits}f}"


def _classes(figures: Figures) -> Table:
    rows = [
        [_label(each["label"]), count_text(each["tp"] + each["fn"]), *_row(each, MAIN_METRICS)]
        for each in figures["classes"]
    ]
    averages = [[f"{name} average", "", *_row(figures[name], MAIN_METRICS)] for name in AVERAGES]
    return Table(["class", "cases", *map(_name, MAIN_METRICS)], rows + averages)


def _why_averages_are_nan(figures: Figures) -> Iterator[str]:
    for metric in MAIN_METRICS:
        undefined = [
            each["label"]
            for each in figures["classes"]
            if math.isnan(each[metric]) and each["tp"] + each["fn"] > 0
        ]
        if undefined:
            yield f"The average {_name(metric)} is nan because it is 0/0 for {listed(undefined)}."


def _best_threshold(report: Report, sweep: ff.Sweep) -> Iterator[str]:
    best = report.figures["best_f1"]
    if best is None:
        yield "There is none, because no row is truly positive."
        return
    # The shortest text that gives back this score in the scores' own type.
    threshold = str(sweep.thresholds.dtype.type(best["threshold"]))
    values = {metric: _value(best[metric]) for metric in MAIN_METRICS}
    yield (
        f"--threshold {threshold} gives F1 {values['f1']}, with precision {values['precision']} "
        f"and recall {values['recall']}."
    )
    yield "It was picked on these same rows, so expect a little less on new ones."


def _groups(groups: list[Figures]) -> Table:
    if "macro" in groups[0]:
        headings = ["accuracy", "MCC", "macro recall", "macro F1"]
        cells = [
            _row(each, ("accuracy", "mcc")) + _row(each["macro"], ("recall", "f1"))
            for each in groups
        ]
    else:
        metrics = (*MAIN_METRICS, "roc_auc") if "tp" in groups[0] else CURVE_METRICS
        metrics = tuple(metric for metric in metrics if metric in groups[0])
        headings = [_name(metric) for metric in metrics]
        cells = [_row(each, metrics) for each in groups]
    rows = [
        [_label(each["label"]), count_text(each["rows"]), *row]
        for each, row in zip(groups, cells, strict=True)
    ]
    return Table(["group", "rows", *headings], rows)


def _requirements(outcomes: list[Figures]) -> Table:
    rows = [
        [each["requirement"], "met" if each["met"] else "FAILED", f"{each['value']:.10g}"]
        for each in outcomes
    ]
    failed = [at for at, each in enumerate(outcomes) if not each["met"]]
    return Table(["", "", "value"], rows, word_columns=2, failed=failed)


def _metrics(figures: Figures, metrics: Sequence[str]) -> Table:
    rows = [[_name(metric), _value(figures[metric])] for metric in metrics]
    if "intervals" not in figures:
        return Table(["", "value"], rows)
    for row, metric in zip(rows, metrics, strict=True):
        row.append(" to ".join(map(_value, _interval(figures, metric))))
    return Table(["", "value", "95% interval"], rows)


def _row(figures: Figures, metrics: Sequence[str]) -> list[str]:
    """Values for a table with many, each with its interval in brackets."""
    cells = []
    for metric in metrics:
        interval = "-".join(f"{bound:.2f}" for bound in _interval(figures, metric))
        cells.append(_value(figures[metric]) + (f" ({interval})" if interval else ""))
    return cells


def _interval(figures: Figures, metric: str) -> Sequence[float]:
    bounds: Sequence[float] = figures.get("intervals", {}).get(metric, ())
    return () if np.isnan(bounds).any() else bounds


def _value(value: float) -> str:
    return f"{value:.3f}"


def _name(metric: str) -> str:
    return _NAMES.get(metric, metric)


def _label(label: object) -> str:
    return label_text(label, _LONGEST_LABEL)
