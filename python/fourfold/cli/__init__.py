"""The `fourfold` command."""

import importlib.util
import sys
from collections.abc import Sequence

from fourfold.cli._arguments import parse
from fourfold.cli._errors import BadInputError
from fourfold.cli._terminal import tell, write

_REQUIREMENT_FAILED = 1
_BAD_INPUT = 2
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command on `arguments`, by default the program's own, and return its exit status."""
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except BadInputError as error:
        tell("error", str(error))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        # DuckDB turns Ctrl-C into an error of its own.
        if isinstance(error, RuntimeError) and str(error) == "Query interrupted":
            return _INTERRUPTED
        # Left to Python, this would be status 1, which means that a requirement failed.
        tell("error", f"the report could not be finished ({type(error).__name__}: {error})")
    return _BAD_INPUT


def _run(arguments: Sequence[str]) -> int:
    options = parse(arguments)
    _need("duckdb", "reading files needs DuckDB")
    if options.format == "html":
        _need("matplotlib", "--format html needs Matplotlib")
    from fourfold.cli._report import build

    report = build(options)
    if options.format == "html":
        from fourfold.cli._as_html import render
    elif options.format == "json":
        from fourfold.cli._as_json import render
    else:
        from fourfold.cli._outline import as_text as render
    write(sys.stdout, render(report))

    for warning in report.figures["warnings"]:
        tell("warning", warning)
    failed = [outcome for outcome in report.figures["requirements"] if not outcome["met"]]
    for outcome in failed:
        tell("requirement failed", f"{outcome['requirement']} (it is {outcome['value']})")
    return _REQUIREMENT_FAILED if failed else 0


def _need(module: str, reason: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise BadInputError(f'{reason}. In a clone of fourfold, run: pip install ".[cli]"')
