"""What a report says to a reader, as sections of sentences and tables."""

import math
from collections.abc import Iterator, Sequence

import fourfold as ff
from fourfold._display import text
from fourfold._display.parts import Section, Table
from fourfold._display.words import count_text, label_text, rate_text
from fourfold._results.describe import why_averages_are_nan
from fourfold._stats.averages import AVERAGES
from fourfold._stats.metrics import CELLS, CURVE, MAIN, MATRIX, title
from fourfold.cli._errors import counted, quoted
from fourfold.cli._figures import TWO_CLASS_METRICS, Figures, figure
from fourfold.cli._report import Report

MATRIX_TITLE = "Confusion matrix"
CURVE_TITLE = "Over all thresholds"

_LARGEST_MATRIX = 20
_WIDEST_HEADING = 60
_MOST_MISTAKES = 5
_LONGEST_LABEL = 60
_NO_KEY = "(missing)"


def as_text(report: Report) -> str:
    return text.page(outline(report))


def outline(report: Report) -> Iterator[Section]:
    """The first section's title is the report's."""
    figures, results = report.figures, report.results
    rows = counted(figures["rows"], "row")
    yield Section(f"{report.options.file_name}: {rows}", list(_introduction(report)))
    if results.counts is not None:
        yield Section(MATRIX_TITLE, [_two_class_matrix(figures)])
        yield Section("Metrics", [_metrics(figures, TWO_CLASS_METRICS)])
        yield Section("In plain words", list(results.counts.explain().splitlines()))
    if results.confusion is not None:
        if len(results.confusion.labels) <= _LARGEST_MATRIX:
            yield Section(MATRIX_TITLE, [_matrix(results.confusion)])
        yield from _many_classes(figures, results.confusion)
    if results.sweep is not None:
        yield Section(CURVE_TITLE, [_metrics(figures, CURVE)])
        yield Section("Threshold with the best F1", list(_best_threshold(report, results.sweep)))
    if "groups" in figures:
        blocks: list[str | Table] = [_groups(figures["groups"]), *_brackets(figures)]
        yield Section(f"By {_label(report.columns['by'])}", blocks)
    if figures["requirements"]:
        yield Section("Requirements", [_requirements(figures["requirements"])])


def class_names(figures: Figures) -> tuple[str, str]:
    """The negative label and the positive one. The file may not hold the first."""
    return figures["neg_label"] or f"not {figures['pos_label']}", figures["pos_label"]


def _introduction(report: Report) -> Iterator[str]:
    figures = report.figures
    columns = {role: quoted(name) for role, name in report.columns.items()}
    if "pred" in columns:
        yield f"The truth is in column {columns['true']} and the prediction in {columns['pred']}."
    else:
        yield f"The truth is in column {columns['true']} and the score in {columns['score']}."
    if "pos_label" not in figures:
        yield f"There are {len(figures['classes']):,} classes."
    elif "threshold" in figures:
        yield (
            f"Positive is {quoted(figures['pos_label'])}, "
            f"predicted for a score of {figures['threshold']} or more."
        )
    else:
        yield f"Positive is {quoted(figures['pos_label'])}."
    if "weight" in columns:
        yield f"Rows are weighted by {columns['weight']}, so there are no intervals."
    if figures["dropped_rows"]:
        yield f"Left out: {counted(figures['dropped_rows'], 'more row')} with a missing value."


def _two_class_matrix(figures: Figures) -> Table:
    negative, positive = map(_label, class_names(figures))
    cell = {name: f"{count_text(figures[name])} {name.upper()}" for name in CELLS}
    return Table(
        ["", f"predicted {negative}", f"predicted {positive}"],
        [
            [f"truly {negative}", cell["tn"], cell["fp"]],
            [f"truly {positive}", cell["fn"], cell["tp"]],
        ],
    )


def _many_classes(figures: Figures, confusion: ff.Confusion) -> Iterator[Section]:
    yield Section("Metrics", [_metrics(figures, (*MATRIX, "macro.f1"))])
    yield Section(
        "By class",
        [_classes(figures), *_brackets(figures), *why_averages_are_nan(confusion.per_class)],
    )
    yield Section("In plain words", list(_in_words(confusion)))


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


def _in_words(confusion: ff.Confusion) -> Iterator[str]:
    right = confusion.per_class.tp.sum().item()
    yield f"The class is right in {count_text(right)} of {count_text(confusion.total)} cases."
    for truth, predicted, count in confusion.most_confused(_MOST_MISTAKES):
        counts = confusion[truth]
        yield (
            f"{quoted(truth)} is taken for {quoted(predicted)} in {count_text(count)} "
            f"of {count_text(counts.tp + counts.fn)} cases."
        )


def _classes(figures: Figures) -> Table:
    rows = [
        [_label(each["label"]), count_text(each["tp"] + each["fn"]), *_row(each, MAIN)]
        for each in figures["classes"]
    ]
    averages = [[f"{name} average", "", *_row(figures[name], MAIN)] for name in AVERAGES]
    return Table(["class", "cases", *map(title, MAIN)], rows + averages)


def _best_threshold(report: Report, sweep: ff.Sweep) -> Iterator[str]:
    best = report.figures["best_f1"]
    if best is None:
        yield "There is none, because no row is truly positive."
        return
    # The shortest text that gives back this score in the scores' own type.
    threshold = str(sweep.thresholds.dtype.type(best["threshold"]))
    values = {metric: _value(best[metric]) for metric in MAIN}
    yield (
        f"--threshold {threshold} gives F1 {values['f1']}, with precision {values['precision']} "
        f"and recall {values['recall']}."
    )
    yield "It was picked on these same rows, so expect a little less on new ones."


def _groups(groups: list[Figures]) -> Table:
    if "macro" in groups[0]:
        metrics = ["accuracy", "mcc", "macro.recall", "macro.f1"]
    else:
        wanted = (*MAIN, "roc_auc") if "tp" in groups[0] else CURVE
        metrics = [metric for metric in wanted if metric in groups[0]]
    rows = [
        [_label(each["label"] or _NO_KEY), count_text(each["rows"]), *_row(each, metrics)]
        for each in groups
    ]
    return Table(["group", "rows", *map(title, metrics)], rows)


def _requirements(outcomes: list[Figures]) -> Table:
    rows = [
        [each["requirement"], "met" if each["met"] else "FAILED", f"{each['value']:.10g}"]
        for each in outcomes
    ]
    failed = [at for at, each in enumerate(outcomes) if not each["met"]]
    return Table(["requirement", "result", "value"], rows, keys=2, failed=failed)


def _metrics(figures: Figures, metrics: Sequence[str]) -> Table:
    rows = [[title(metric), _value(figure(figures, metric))] for metric in metrics]
    if "intervals" not in figures:
        return Table(["", "value"], rows)
    for row, metric in zip(rows, metrics, strict=True):
        row.append(" to ".join(map(_value, _interval(figures, metric))))
    return Table(["", "value", "95% interval"], rows)


def _row(figures: Figures, metrics: Sequence[str]) -> list[str]:
    """Values for a table with many, each with its interval in brackets."""
    cells = []
    for metric in metrics:
        interval = "-".join(map(_value, _interval(figures, metric)))
        cells.append(_value(figure(figures, metric)) + (f" ({interval})" if interval else ""))
    return cells


def _brackets(figures: Figures) -> list[str]:
    return ["In brackets: 95% intervals."] if "intervals" in figures else []


def _interval(figures: Figures, metric: str) -> Sequence[float]:
    bounds: Sequence[float] = figures.get("intervals", {}).get(metric, ())
    return () if any(map(math.isnan, bounds)) else bounds


def _value(value: float) -> str:
    return rate_text(value, 3)


def _label(label: object) -> str:
    return label_text(label, _LONGEST_LABEL)
