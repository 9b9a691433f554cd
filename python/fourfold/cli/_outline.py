"""Words a report for its reader, as sections of sentences and tables."""

import math
from collections.abc import Iterator, Sequence

import fourfold as ff
from fourfold._display import markdown, text
from fourfold._display.parts import Block, Section, Table
from fourfold._display.words import count_text, label_text, rate_text
from fourfold._results.describe import why_averages_are_nan
from fourfold._stats.metrics import AVERAGES, CELLS, CURVE, MAIN, MATRIX, MEASURES, title
from fourfold.cli._checks import Group
from fourfold.cli._errors import counted, listed, quoted
from fourfold.cli._figures import AREAS, LOSSES, TWO_CLASS_METRICS
from fourfold.cli._gate import failure, group_text, key_texts
from fourfold.cli._parts import Figures
from fourfold.cli._report import Report

MATRIX_TITLE = "Confusion matrix"
CURVE_TITLE = "Over all thresholds"
LOSS_TITLE = "As probabilities"
_CLASSES_TITLE = "By class"
_WORDS_TITLE = "In plain words"

_LARGEST_MATRIX = 20
_WIDEST_HEADING = 60
_MOST_MISTAKES = 5
_LONGEST_LABEL = 60
_MOST_WORSE = 15
_CHANGE_HEADINGS = ("baseline", "model", "change", "95% interval")
# A comment on GitHub holds 65,536 characters.
_MOST_ROWS_IN_A_COMMENT = 40


def as_text(report: Report) -> str:
    return text.page(outline(report))


def as_markdown(report: Report) -> str:
    """Leaves out what a pull request's comment has no room for."""
    first, *others = (each for each in outline(report) if each.title != _WORDS_TITLE)
    warnings = (f"Warning: {each}." for each in report.figures["warnings"])
    others = [each._replace(blocks=list(map(_short, each.blocks))) for each in others]
    return markdown.page([first._replace(blocks=[*first.blocks, *warnings]), *others])


def _short(block: Block) -> Block:
    if not isinstance(block, Table) or len(block.rows) <= _MOST_ROWS_IN_A_COMMENT:
        return block
    more = [f"and {len(block.rows) - _MOST_ROWS_IN_A_COMMENT:,} more"]
    return block._replace(rows=[*block.rows[:_MOST_ROWS_IN_A_COMMENT], more])


def outline(report: Report) -> Iterator[Section]:
    figures, cells = report.figures, report.whole.result("accuracy")
    if figures["requirements"]:
        yield _verdict(report)
    rows = counted(figures["rows"], "row")
    yield Section(f"{report.options.title}: {rows}", list(_introduction(report)))
    if "changes" in figures:
        yield Section(f"Change from {_label(report.columns['baseline'])}", [_changes(figures)])
    if "worse" in figures:
        yield Section("Groups that got worse", list(_worse(report)))
    if isinstance(cells, ff.Counts):
        yield Section(MATRIX_TITLE, [_two_class_matrix(figures)])
        yield Section("Metrics", [_metrics(figures, TWO_CLASS_METRICS)])
        yield Section(_WORDS_TITLE, list(cells.explain().splitlines()))
    if isinstance(cells, ff.Confusion):
        if len(cells.labels) <= _LARGEST_MATRIX:
            yield Section(MATRIX_TITLE, [_matrix(cells)])
        yield Section("Metrics", [_metrics(figures, (*MATRIX, "macro.f1"))])
        notes = why_averages_are_nan(cells.per_class)
        yield Section(_CLASSES_TITLE, [*_classes(figures, MAIN), *notes])
        yield Section(_WORDS_TITLE, list(_in_words(cells)))
    if report.options.scores is not None:
        yield Section(CURVE_TITLE, _classes(figures, CURVE))
    if report.options.score is not None:
        yield Section(CURVE_TITLE, [_metrics(figures, CURVE)])
        yield Section("Threshold with the best F1", list(_best_threshold(report)))
    if "brier" in figures:
        yield Section(LOSS_TITLE, [_metrics(figures, LOSSES)])
    if "groups" in figures:
        small = _too_small(figures["too_small"], report)
        yield Section(groups_title(report), [_groups(report), *_brackets(figures), *small])


def _verdict(report: Report) -> Section:
    outcomes, rows, notes = report.figures["requirements"], [], []
    for each in outcomes:
        name = each["requirement"] + (" in each group" if "failed" in each else "")
        rows.append([name, "met" if each["met"] else "FAILED", f"{each['value']:.10g}"])
        notes += [] if each["met"] else [f"Requirement failed: {failure(each)}."]
        notes += _too_small(each.get("too_small", []), report, f" by {each['requirement']}")
    failed = [at for at, each in enumerate(outcomes) if not each["met"]]
    heading = f"{'FAILED' if failed else 'PASSED'}: {len(rows) - len(failed):,} of "
    table = Table(["requirement", "result", "value"], rows, keys=2, failed=failed)
    return Section(f"{heading}{counted(len(rows), 'requirement')} met", [table, *notes])


def groups_title(report: Report) -> str:
    name = f"By {' and '.join(_key_names(report))}"
    return "By the column class" if name == _CLASSES_TITLE else name


def _key_names(report: Report) -> list[str]:
    return [_label(report.columns[role]) for role in report.options.keys]


def _changes(figures: Figures) -> Table:
    rows = [[title(name), *_change(each)] for name, each in figures["changes"].items()]
    return Table(["", *_CHANGE_HEADINGS], rows)


def _change(change: Figures) -> list[str]:
    ends = _known(change["interval"])
    moves = (change["change"], *ends)
    difference, *signed = (f"+{_value(x, ends)}" if x > 0 else _value(x, ends) for x in moves)
    values = (_value(change[model], ends) for model in ("baseline", "value"))
    return [*values, difference, " to ".join(signed)]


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


def _too_small(labels: list[Group], report: Report, what: str = "") -> Iterator[str]:
    if labels:
        yield (
            f"Too small to judge{what}, with a support below {report.options.min_support:,}: "
            f"{listed(list(map(group_text, labels)))}."
        )


def class_names(figures: Figures) -> tuple[str, str]:
    """Gives the negative label and the positive one. The file may not hold the first."""
    return figures["neg_label"] or f"not {figures['pos_label']}", figures["pos_label"]


def _introduction(report: Report) -> Iterator[str]:
    figures, options = report.figures, report.options
    columns = {role: quoted(name) for role, name in report.columns.items()}
    model = options.models[0]
    noun = "logits" if options.logits else "prediction" if model == "pred" else model
    yield f"The truth is in column {columns['true']} and the {noun} in {columns[model]}."
    score = "a probability" if options.logits else "a score"
    if "pos_label" in figures:
        cut = f", predicted for {score} of {options.threshold} or more"
        yield f"Positive is {quoted(figures['pos_label'])}{cut if 'threshold' in figures else ''}."
    elif options.other is None:
        yield f"There are {len(figures['classes']):,} classes."
    else:
        other = quoted(options.other)
        yield f"There are {len(options.label):,} classes, and any other prediction is {other}."
    if "baseline" in columns:
        own = options.baseline_threshold
        cut = "" if own is None else f", positive for {score} of {own} or more"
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


def _classes(figures: Figures, metrics: Sequence[str]) -> list[Block]:
    rows = [
        [_label(each["label"]), count_text(each["tp"] + each["fn"]), *_row(each, metrics)]
        for each in figures["classes"]
    ]
    rows += [[f"{kind} average", "", *_row(figures[kind], metrics)] for kind in AVERAGES]
    return [
        Table(["class", "cases", *map(title, metrics)], rows),
        *_brackets(figures["classes"][0]),
    ]


def _best_threshold(report: Report) -> Iterator[str]:
    best = report.figures["best_f1"]
    if best is None:
        yield "There is none, because no row is truly positive."
        return
    # In the scores' own type, this is the shortest text that gives the score back.
    threshold = str(report.whole.result("roc_auc").thresholds.dtype.type(best["threshold"]))
    values = {metric: _value(best[metric]) for metric in MAIN}
    yield (
        f"--threshold {threshold} gives F1 {values['f1']}, with precision {values['precision']} "
        f"and recall {values['recall']}."
    )
    yield "It was picked on these same rows, so expect a little less on new ones."


def _groups(report: Report) -> Table:
    groups, keys = report.figures["groups"], _key_names(report)
    areas = AREAS if report.options.scored else ()
    if "macro" in groups[0]:
        metrics = ["accuracy", "mcc", "macro.recall", "macro.f1", *(f"macro.{x}" for x in areas)]
    else:
        metrics = [*areas[::-1], *MAIN] if "tp" in groups[0] else list(CURVE)
    sizes, rows = ["rows"] if "macro" in groups[0] else ["rows", "positives"], []
    for each in groups:
        counts = each if "tp" in each else each.get("best_f1") or {"tp": 0, "fn": 0}
        own = [each["rows"], counts["tp"] + counts["fn"]][: len(sizes)]
        labels = map(_label, key_texts(each["label"]))
        rows.append([*labels, *map(count_text, own), *_row(each, metrics)])
    headings = [*(keys if len(keys) > 1 else ["group"]), *sizes, *map(title, metrics)]
    return Table(headings, rows, len(keys))


def _metrics(figures: Figures, metrics: Sequence[str]) -> Table:
    texts = ((title(metric), *_texts(figures, metric)) for metric in metrics)
    headings = ["", "value", "95% interval"][: 3 if "intervals" in figures else 2]
    rows = [[name, value, " to ".join(ends)][: len(headings)] for name, value, *ends in texts]
    return Table(headings, rows)


def _row(figures: Figures, metrics: Sequence[str]) -> list[str]:
    """Gives the values for a table that has many, each with its interval in brackets."""
    texts = (_texts(figures, metric) for metric in metrics)
    return [f"{value} ({'-'.join(ends)})" if ends else value for value, *ends in texts]


def _brackets(figures: Figures) -> list[str]:
    return ["In brackets: 95% intervals."] if "intervals" in figures else []


def _texts(figures: Figures, name: str) -> list[str]:
    """Gives a metric's value and then the ends of its interval, if it has one."""
    measure, ends = MEASURES[name], _known(figures.get("intervals", {}).get(name, ()))
    value = (figures[measure.average] if measure.average else figures)[measure.metric.name]
    return [_value(each, ends) for each in (value, *ends)]


def _known(ends: Sequence[float]) -> Sequence[float]:
    return () if any(map(math.isnan, ends)) else ends


def _value(value: float, ends: Sequence[float] = ()) -> str:
    """Shows three decimals, or two digits of a narrow interval's width or of a small value."""
    size = abs(ends[1] - ends[0] if ends else value)
    return rate_text(value, 1 - math.floor(math.log10(size)) if 1e-9 < size < 0.005 else 3)


def _label(label: object) -> str:
    return label_text(label, _LONGEST_LABEL)
