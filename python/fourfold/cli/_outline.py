"""What a report says to a reader, as sections of sentences and tables."""

import math
from collections.abc import Iterator, Sequence

import fourfold as ff
from fourfold._display import markdown, text
from fourfold._display.parts import Block, Section, Table
from fourfold._display.words import count_text, label_text, rate_text
from fourfold._results.describe import why_averages_are_nan
from fourfold._stats.averages import AVERAGES
from fourfold._stats.metrics import CELLS, CURVE, MAIN, MATRIX, title
from fourfold.cli._errors import counted, listed, quoted
from fourfold.cli._figures import LOSSES, MACRO_INTERVALS, TWO_CLASS_METRICS, Figures, figure
from fourfold.cli._gate import group_text, key_texts
from fourfold.cli._report import Report

MATRIX_TITLE = "Confusion matrix"
CURVE_TITLE = "Over all thresholds"
LOSS_TITLE = "As probabilities"
_CLASSES_TITLE = "By class"

_LARGEST_MATRIX = 20
_WIDEST_HEADING = 60
_MOST_MISTAKES = 5
_LONGEST_LABEL = 60
_MOST_WORSE = 15
_CHANGE_HEADINGS = ("baseline", "model", "change", "95% interval")
# A comment on GitHub holds 65,536 characters.
_MOST_IN_A_COMMENT = 40


def as_text(report: Report) -> str:
    return text.page(outline(report))


def as_markdown(report: Report) -> str:
    """The verdict first, and no table longer than a comment has room for."""
    first, *others = outline(report)
    first = first._replace(
        blocks=[*first.blocks, *(f"Warning: {each}." for each in report.figures["warnings"])]
    )
    others.sort(key=lambda section: section.title != "Requirements")
    wanted = (each for each in others if each.title != "In plain words")
    return markdown.page(
        each._replace(blocks=list(map(_short, each.blocks))) for each in (first, *wanted)
    )


def _short(block: Block) -> Block:
    if not isinstance(block, Table) or block.failed or len(block.rows) <= _MOST_IN_A_COMMENT:
        return block
    more = [f"and {len(block.rows) - _MOST_IN_A_COMMENT:,} more"]
    return block._replace(rows=[*block.rows[:_MOST_IN_A_COMMENT], more])


def outline(report: Report) -> Iterator[Section]:
    """The first section's title is the report's."""
    figures, cells = report.figures, report.whole.result("accuracy")
    rows = counted(figures["rows"], "row")
    yield Section(f"{report.options.title}: {rows}", list(_introduction(report)))
    if "changes" in figures:
        yield Section(f"Change from {_label(report.columns['baseline'])}", [_changes(figures)])
    if "worse" in figures:
        yield Section("Groups that got worse", list(_worse(report)))
    if isinstance(cells, ff.Counts):
        yield Section(MATRIX_TITLE, [_two_class_matrix(figures)])
        yield Section("Metrics", [_metrics(figures, TWO_CLASS_METRICS)])
        yield Section("In plain words", list(cells.explain().splitlines()))
    if isinstance(cells, ff.Confusion):
        if len(cells.labels) <= _LARGEST_MATRIX:
            yield Section(MATRIX_TITLE, [_matrix(cells)])
        yield from _many_classes(report, cells)
    if (sweep := report.whole.result("roc_auc")) is not None:
        yield Section(CURVE_TITLE, [_metrics(figures, CURVE)])
        yield Section("Threshold with the best F1", list(_best_threshold(report, sweep)))
    if "brier" in figures:
        yield Section(LOSS_TITLE, [_metrics(figures, LOSSES)])
    if "groups" in figures:
        small = _too_small(figures["too_small"], report)
        yield Section(groups_title(report), [_groups(report), *_brackets(figures), *small])
    if figures["requirements"]:
        yield Section("Requirements", list(_requirements(report)))


def groups_title(report: Report) -> str:
    name = f"By {' and '.join(_key_names(report))}"
    return "By the column class" if name == _CLASSES_TITLE else name


def _key_names(report: Report) -> list[str]:
    return [_label(report.columns[role]) for role in report.options.keys]


def where(outcome: Figures) -> str:
    """The groups that make a requirement on groups fail."""
    if outcome["met"] or "too_small" not in outcome:
        return ""
    if groups := list(map(group_text, outcome.get("failed") or outcome.get("undefined", ()))):
        return f"{'in' if 'failed' in outcome else 'as the metric is nan in'} {listed(groups)}"
    return "as too few groups are large enough to judge" if math.isnan(outcome["value"]) else ""


def _changes(figures: Figures) -> Table:
    rows = [[title(name), *_change(each)] for name, each in figures["changes"].items()]
    return Table(["", *_CHANGE_HEADINGS], rows)


def _change(change: Figures) -> list[str]:
    def signed(value: float) -> str:
        return f"+{_value(value)}" if value > 0 else _value(value)

    ends = "" if math.isnan(change["interval"][0]) else " to ".join(map(signed, change["interval"]))
    return [_value(change["baseline"]), _value(change["value"]), signed(change["change"]), ends]


def _worse(report: Report) -> Iterator[Block]:
    worse, keys = report.figures["worse"], _key_names(report)
    if not worse:
        names = ", ".join(map(title, report.figures["groups"][0]["changes"]))
        judged = " of those large enough to judge" if report.options.min_support else ""
        yield f"None{judged}, by {names}."
        return
    rows = [
        [
            *map(_label, key_texts(each["label"])),
            title(each["metric"]),
            *_change(each),
            "clearly" if each["clear"] else "",
        ]
        for each in worse[:_MOST_WORSE]
    ]
    rows += [[f"and {len(worse) - len(rows):,} more"]] * (len(worse) > len(rows))
    failed = [at for at, each in enumerate(worse[:_MOST_WORSE]) if each["clear"]]
    yield Table([*keys, "metric", *_CHANGE_HEADINGS, "worse"], rows, len(keys) + 1, failed=failed)
    if "intervals" in report.figures:
        yield "Clearly: the whole interval is worse. Chance does that to 1 in 40 equal groups."


def _too_small(labels: list[object], report: Report, what: str = "") -> Iterator[str]:
    if labels:
        yield (
            f"Too small to judge{what}, with a support below {report.options.min_support:,}: "
            f"{listed(list(map(group_text, labels)))}."
        )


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
    if "baseline" in columns:
        own = report.options.baseline_threshold
        cut = "" if own is None else f", positive for a score of {own} or more"
        yield f"The baseline is in {columns['baseline']}{cut}."
    if "cluster" in columns:
        yield f"The intervals take rows with the same {columns['cluster']} as one unit."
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


def _many_classes(report: Report, confusion: ff.Confusion) -> Iterator[Section]:
    figures, refusals = report.figures, report.whole.refusals
    notes = [
        f"No interval for {title(x)}: {refusals[x]}." for x in MACRO_INTERVALS if x in refusals
    ]
    yield Section("Metrics", [_metrics(figures, (*MATRIX, "macro.f1")), *notes])
    yield Section(
        _CLASSES_TITLE,
        [
            _classes(figures),
            *_brackets(figures["classes"][0]),
            *why_averages_are_nan(confusion.per_class),
        ],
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


def _groups(report: Report) -> Table:
    groups, keys = report.figures["groups"], _key_names(report)
    if "macro" in groups[0]:
        metrics = ["accuracy", "mcc", "macro.recall", "macro.f1"]
    else:
        wanted = (*MAIN, "roc_auc") if "tp" in groups[0] else CURVE
        metrics = [metric for metric in wanted if metric in groups[0]]
    rows = [
        [*map(_label, key_texts(each["label"])), count_text(each["rows"]), *_row(each, metrics)]
        for each in groups
    ]
    return Table(
        [*(keys if len(keys) > 1 else ["group"]), "rows", *map(title, metrics)], rows, len(keys)
    )


def _requirements(report: Report) -> Iterator[Block]:
    outcomes = report.figures["requirements"]
    rows = [
        [
            each["requirement"] + (" in each group" if "failed" in each else ""),
            "met" if each["met"] else "FAILED",
            f"{each['value']:.10g}",
        ]
        for each in outcomes
    ]
    failed = [at for at, each in enumerate(outcomes) if not each["met"]]
    yield Table(["requirement", "result", "value"], rows, keys=2, failed=failed)
    for each in outcomes:
        if where(each):
            yield f"{each['requirement']} fails {where(each)}."
        yield from _too_small(each.get("too_small", []), report, f" by {each['requirement']}")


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
