"""From the options to a finished report: read, check, measure, judge."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb

from fourfold.cli._arguments import Options
from fourfold.cli._checks import check
from fourfold.cli._errors import BadInputError
from fourfold.cli._figures import Figures, figures
from fourfold.cli._measure import Results, measure
from fourfold.cli._scan import Scan, connect
from fourfold.cli._terminal import progress

_JSON_FORMAT = 1


@dataclass(frozen=True)
class Report:
    options: Options
    #: The name that the file gives to the column of each role.
    columns: dict[str, str]
    results: Results
    figures: Figures
    #: What was skipped in the file's layout. It changes no figure.
    notes: list[str]


def build(options: Options) -> Report:
    with (
        tempfile.TemporaryDirectory(prefix="fourfold-") as scratch,
        connect(Path(scratch)) as database,
        progress(options.file.name, database.query_progress),
    ):
        try:
            return _build(options, database, Path(scratch))
        except (BadInputError, UnicodeError, OSError, duckdb.Error) as error:
            raise BadInputError(f"{options.file}: {_cause(error, options)}") from error


def _build(options: Options, database: duckdb.DuckDBPyConnection, scratch: Path) -> Report:
    scan = Scan(database, options.file, options.columns, options.encoding, scratch)
    checked = check(scan, options)
    results, groups = measure(scan, checked, options.threshold)
    intervals = options.weight is None
    found: Figures = {"format": _JSON_FORMAT}
    if checked.positive is not None:
        negatives = [name for name in checked.classes.names if name != checked.positive]
        found |= {"pos_label": checked.positive, "neg_label": negatives[0] if negatives else None}
    if options.threshold is not None:
        found["threshold"] = options.threshold
    found["dropped_rows"] = checked.dropped_rows
    found |= figures(results, intervals=intervals)
    if options.by is not None:
        found["groups"] = [
            {"label": name, **figures(group, intervals=intervals, is_group=True)}
            for name, group in groups.items()
        ]
    found["requirements"] = [requirement.judge(found) for requirement in options.require]
    found["warnings"] = checked.warnings
    return Report(options, scan.source.names, results, found, scan.source.notes)


def _cause(error: Exception, options: Options) -> str:
    if isinstance(error, UnicodeError):
        return (
            f"the file is not {options.encoding or 'UTF-8'} text. Name its encoding with "
            "--encoding, such as --encoding cp1252 or --encoding utf-16"
        )
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, duckdb.Error):
        return f"cannot read the file. {str(error).splitlines()[0]}"
    return str(error)
