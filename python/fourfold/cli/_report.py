"""Makes a report: reads the files, checks them, measures, and tests the requirements."""

import json
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

from fourfold.cli._arguments import Options
from fourfold.cli._checks import Checked, Checker
from fourfold.cli._figures import figures
from fourfold.cli._gate import Gate
from fourfold.cli._opening import blaming, open_sources
from fourfold.cli._parts import Figures, Part
from fourfold.cli._scan import Scan, connect
from fourfold.cli._terminal import progress

_JSON_FORMAT = 1


@dataclass(frozen=True)
class Report:
    options: Options
    #: Each role has the name that the file gives to its column.
    columns: dict[str, str]
    whole: Part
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
    gate = Gate(checked, options)
    return Report(options, scan.names, gate.whole, _figures(gate, checked, options))


def as_json(report: Report) -> str:
    text = json.dumps(_finite(report.figures), indent=2, allow_nan=False)
    # A CI service takes ##[ anywhere in a log for a command.
    return text.replace("##", "#\\u0023") + "\n"


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _figures(gate: Gate, checked: Checked, options: Options) -> Figures:
    found: Figures = {"format": _JSON_FORMAT}
    if checked.positive is not None:
        found |= {"pos_label": checked.positive, "neg_label": checked.negative}
    if options.threshold is not None:
        found["threshold"] = options.threshold
    found |= {"dropped_rows": checked.dropped_rows, **figures(gate.whole, options)}
    groups = [
        {"label": group, **figures(part, options, is_group=True)}
        for group, part in gate.groups.items()
    ]
    if groups:
        found |= {"groups": groups, "too_small": gate.too_small()}
    if options.baseline is not None:
        for each, part in zip([found, *groups], [gate.whole, *gate.groups.values()], strict=True):
            each["changes"] = gate.changes(part)
        found |= {"worse": gate.worse(groups)} if groups else {}
    found["requirements"] = list(map(gate.outcome, options.require))
    return found | {"warnings": checked.warnings}
