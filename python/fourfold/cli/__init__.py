"""The `fourfold` command."""

import contextlib
import importlib.util
import signal
import sys
from collections.abc import Iterator, Sequence

from fourfold.cli._arguments import parse
from fourfold.cli._errors import BadInputError
from fourfold.cli._gate import failure
from fourfold.cli._outline import as_markdown, as_text
from fourfold.cli._report import as_json, build
from fourfold.cli._terminal import tell, write

_REQUIREMENT_FAILED = 1
_NO_REPORT = 2
_STOPPED = 128
_STOP_SIGNALS = [
    each for each in signal.Signals if each.name[3:] in ("INT", "TERM", "HUP", "QUIT", "XCPU")
]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command on `arguments`, by default the program's own, and return its exit status."""
    with _stops_as_exceptions() as stops:
        try:
            return _run(sys.argv[1:] if arguments is None else arguments)
        except SystemExit:
            raise
        # Left to Python, any error would be status 1, which means that a requirement failed.
        except BaseException as error:
            # DuckDB turns a signal into an error of its own, so only `stops` shows there was one.
            if not stops:
                unforeseen = f"the report could not be finished ({type(error).__name__}: {error})"
                tell("error", str(error) if isinstance(error, BadInputError) else unforeseen)
    return _STOPPED + stops[0] if stops else _NO_REPORT


@contextlib.contextmanager
def _stops_as_exceptions() -> Iterator[list[int]]:
    """Lets each signal to stop unwind as Ctrl-C does, so that the temporary files are removed."""
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        # A second signal must not cut the removal short.
        if len(stops) == 1:
            raise KeyboardInterrupt

    with contextlib.ExitStack() as handlers:
        for number in _STOP_SIGNALS:
            before = signal.getsignal(number)
            # A signal that is ignored, as under nohup, stays so. Only the main thread has signals.
            with contextlib.suppress(ValueError):
                if before in (signal.SIG_DFL, signal.default_int_handler):
                    handlers.callback(signal.signal, number, signal.signal(number, stop))
        yield stops


def _run(arguments: Sequence[str]) -> int:
    options = parse(arguments)
    _need("duckdb", "reading files needs DuckDB")
    if options.format == "html":
        _need("matplotlib", "--format html needs Matplotlib")
        # Only this format imports Matplotlib, which is optional and slow to load.
        from fourfold.cli._as_html import as_html as render
    else:
        render = {"text": as_text, "markdown": as_markdown, "json": as_json}[options.format]
    report = build(options)
    write(sys.stdout, render(report), is_document=options.format == "markdown")

    for warning in report.figures["warnings"]:
        tell("warning", warning)
    failed = [outcome for outcome in report.figures["requirements"] if not outcome["met"]]
    for outcome in failed:
        tell("requirement failed", failure(outcome))
    return _REQUIREMENT_FAILED if failed else 0


def _need(module: str, reason: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise BadInputError(f'{reason}. In a clone of fourfold, run: pip install ".[cli]"')
