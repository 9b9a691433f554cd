"""From the options to a finished report: read, check, measure, judge."""

import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

from fourfold.cli._arguments import Options
from fourfold.cli._checks import Checked, Checker
from fourfold.cli._figures import Figures, figures
from fourfold.cli._gate import Gate, label_of
from fourfold.cli._measure import Evaluation, Results
from fourfold.cli._scan import Scan, connect
from fourfold.cli._sources import blaming, open_sources
from fourfold.cli._terminal import progress

_JSON_FORMAT = 1
_MOST_DOUBTS = 10


@dataclass(frozen=True)
class Report:
    options: Options
    #: The name that the file gives to the column of each role.
    columns: dict[str, str]
    results: Results
    figures: Figures


def build(options: Options) -> Report:
    with (
        tempfile.TemporaryDirectory(prefix="fourfold-") as scratch,
        connect(Path(scratch)) as database,
        progress(options.title, database.query_progress),
    ):
        try:
            sources = open_sources(options, database, Path(scratch))
            with blaming(options.files[0] if len(options.files) == 1 else options.title, options):
                scan = Scan(database, sources, options)
                checked = Checker(scan, options).run()
        finally:
            # After Ctrl-C the query runs on, and closing the database would wait for it.
            database.interrupt()
    with warnings.catch_warnings(record=True, action="always", category=RuntimeWarning) as doubts:
        evaluation = Evaluation(checked, options)
        found = _figures(evaluation, checked, options)
    found["warnings"] += list(dict.fromkeys(str(each.message) for each in doubts))[:_MOST_DOUBTS]
    return Report(options, scan.names, evaluation.whole.results, found)


def _figures(evaluation: Evaluation, checked: Checked, options: Options) -> Figures:
    gate, intervals = Gate(evaluation, checked, options), evaluation.has_intervals
    found: Figures = {"format": _JSON_FORMAT}
    if checked.positive is not None:
        negatives = [name for name in checked.all_classes if name != checked.positive]
        found |= {"pos_label": checked.positive, "neg_label": negatives[0] if negatives else None}
    if options.threshold is not None:
        found["threshold"] = options.threshold
    found["dropped_rows"] = checked.dropped_rows
    found |= figures(evaluation.whole, intervals=intervals)
    groups = [
        {"label": label_of(group), **figures(part, intervals=intervals, is_group=True)}
        for group, part in zip(checked.groups, evaluation.groups, strict=True)
    ]
    if groups:
        found |= {"groups": groups, "too_small": gate.too_small}
    if evaluation.baseline is not None:
        for each, part in zip(
            [found, *groups], [evaluation.whole, *evaluation.groups], strict=True
        ):
            each["changes"] = gate.changes(part)
        found |= {"worse": gate.worse(groups)} if groups else {}
    return found | {"requirements": gate.outcomes(), "warnings": checked.warnings + gate.warnings}
