"""From the options to a finished report: read, check, measure, judge."""

import tempfile
import warnings
import zlib
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import duckdb

from fourfold.cli._arguments import Options
from fourfold.cli._checks import Checker
from fourfold.cli._errors import BadInputError
from fourfold.cli._figures import Figures, figures
from fourfold.cli._formats import open_source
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


def build(options: Options) -> Report:
    with (
        tempfile.TemporaryDirectory(prefix="fourfold-") as scratch,
        connect(Path(scratch)) as database,
        progress(options.file_name, database.query_progress),
    ):
        try:
            return _build(options, database, Path(scratch))
        except (
            BadInputError,
            UnicodeError,
            OSError,
            EOFError,
            zlib.error,
            duckdb.Error,
        ) as error:
            raise BadInputError(f"{options.file}: {_cause(error, options)}") from error
        finally:
            # After Ctrl-C the query runs on, and closing the database would wait for it.
            database.interrupt()


def _build(options: Options, database: duckdb.DuckDBPyConnection, scratch: Path) -> Report:
    scan = Scan(database, open_source(options, database, scratch))
    checked = Checker(scan, options).run()
    with warnings.catch_warnings(record=True, action="always", category=RuntimeWarning) as doubts:
        results, groups = measure(checked, options.threshold)
    intervals = options.weight is None
    found: Figures = {"format": _JSON_FORMAT}
    if checked.positive is not None:
        negatives = [name for name in checked.classes if name != checked.positive]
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
    found["warnings"] = [*checked.warnings, *dict.fromkeys(str(each.message) for each in doubts)]
    return Report(options, scan.source.names, results, found)


def _cause(error: Exception, options: Options) -> str:
    is_duckdb = isinstance(error, duckdb.Error)
    if isinstance(error, UnicodeError) or (is_duckdb and "not utf-8 encoded" in str(error)):
        return (
            f"the file is not {options.encoding or 'UTF-8'} text. Name its encoding with "
            "--encoding, such as --encoding cp1252 or --encoding utf-16. If it is not text at "
            "all, it must be named *.parquet or *.gz"
        )
    if isinstance(error, EOFError | zlib.error):
        return f"the gzip data is damaged or cut short ({error})"
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, duckdb.OutOfMemoryException):
        return "there is not enough memory. Does one of the chosen columns hold ids or long texts?"
    if is_duckdb:
        # DuckDB goes on to advise options of its own, which the command does not have.
        lines = takewhile(lambda line: not line.startswith("Possible"), str(error).splitlines())
        facts = [line.removeprefix("Invalid Input Error: ")[:200] for line in lines if line]
        return "cannot read the file. " + "; ".join(dict.fromkeys(facts[:2] + facts[-1:]))
    return str(error)
