"""The command line."""

import argparse
import io
import math
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NoReturn

import fourfold as ff
from fourfold.cli._errors import BadInputError, quoted
from fourfold.cli._requirements import Requirement
from fourfold.cli._spelling import clean
from fourfold.cli._terminal import write

_EPILOG = """\
examples:
  fourfold report mail.csv --true label --pred guess --pos-label spam
  fourfold report loans.parquet --true repaid --score p --threshold 0.8 --by region
  fourfold report test.jsonl.gz --true y --pred y_hat --require 'recall>=0.9'
  fourfold report scored/ --true y --pred new --baseline old --by region \\
      --require-each 'f1.change.high>=0' --format markdown

exit status: 0, or 1 when a requirement fails, or 2 when there is no whole report"""

_NEEDS = ("--baseline-threshold", "--baseline"), ("--baseline-threshold", "--threshold")
_TAKE_ANY_VALUE = "--threshold", "--baseline-threshold", "--pos-label", "--ignore-label", "--null"


@dataclass(frozen=True)
class Options:
    #: As typed: a `Path` could not tell "./-" from "-", the standard input.
    files: list[str]
    true: str
    pred: str | None
    score: str | None
    threshold: float | None
    baseline: str | None
    baseline_threshold: float | None
    pos_label: str | None
    ignore_label: str | None
    by: list[str]
    cluster: str | None
    weight: str | None
    frequency: str | None
    missing: str
    null: list[str]
    no_quotes: bool
    encoding: str | None
    format: str
    require: list[Requirement]
    min_support: int

    @property
    def title(self) -> str:
        first, more = self.files[0], len(self.files) - 1
        name = "standard input" if first == "-" else os.path.basename(first.rstrip("/") or first)
        return f"{name} and {more:,} more" if more else name

    @property
    def model(self) -> str:
        """The role of the model's column."""
        return "pred" if self.score is None else "score"

    def threshold_of(self, model: str) -> float | None:
        has_own = model == "baseline" and self.baseline_threshold is not None
        return self.baseline_threshold if has_own else self.threshold

    @property
    def keys(self) -> list[str]:
        """The roles of the columns in `by`."""
        return [f"by{at}" for at in range(len(self.by))]

    @cached_property
    def columns(self) -> dict[str, str]:
        """The name of the column for each role that has one."""
        names = {role: getattr(self, role) for role in ("true", "pred", "score", "baseline")}
        names |= dict(zip(self.keys, self.by, strict=True))
        names |= {role: getattr(self, role) for role in ("cluster", "weight", "frequency")}
        return {role: name for role, name in names.items() if name is not None}

    @property
    def scores(self) -> list[str]:
        """The roles that hold scores."""
        roles = () if self.score is None else ("score", "baseline")
        return [role for role in roles if role in self.columns]

    @property
    def numbers(self) -> list[str]:
        return [*self.scores, *(role for role in ("weight", "frequency") if role in self.columns)]

    @property
    def given(self) -> set[str]:
        """The flags that have a value."""
        return {flag(name) for name, value in vars(self).items() if value not in (None, [])}


def flag(role: str) -> str:
    return "--" + role.rstrip("0123456789").replace("_", "-")


class _Once(argparse.Action):
    """Stores an option's one value. By itself argparse would let the last of several win."""

    is_given = False

    def __call__(self, parser: Any, given: Any, value: Any, option: str | None = None) -> None:
        if self.is_given:
            parser.error(f"{option} takes one value, and is given twice")
        self.is_given = True
        setattr(given, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInputError(f"{message}. See fourfold report --help")

    def _print_message(self, message: str, file: object = None) -> None:
        write(sys.stdout, message)


def parse(arguments: Sequence[str]) -> Options:
    parser = _parser()
    given = vars(parser.parse_args(_with_values_attached(arguments)))
    del given["command"]
    options = Options(**given)
    if options.threshold is not None and options.score is None:
        parser.error("--threshold goes with --score, not with --pred")
    for own, needed in _NEEDS:
        if own in options.given and needed not in options.given:
            parser.error(f"{own} needs {needed}")
    if options.weight is not None and (others := {"--frequency", "--cluster"} & options.given):
        parser.error(f"--weight does not go with {min(others)}, as weights are not observations")
    if options.min_support and not options.by:
        parser.error("--min-support needs --by")
    if len(set(options.by)) < len(options.by):
        parser.error("--by names one column twice")
    for requirement in options.require:
        requirement.check_against(options.given)
    return options


def _with_values_attached(arguments: Sequence[str]) -> list[str]:
    """argparse would take the value in `--threshold -1e-05` or `--pos-label -ve` for an option."""
    attached: list[str] = []
    for argument in arguments:
        takes_any_value = attached and attached[-1] in _TAKE_ANY_VALUE
        if takes_any_value and not argument.startswith("--"):
            attached[-1] += f"={argument}"
        else:
            attached.append(argument)
    return attached


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="fourfold", description="Classification metrics.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=ff.build_info()["version"])
    report = parser.add_subparsers(dest="command", metavar="report", required=True).add_parser(
        "report",
        help="report on a file of predictions",
        description="Report the confusion matrix and the metrics for a file of predictions.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    report.register("action", None, _Once)
    add = report.add_argument
    repeated = partial(add, action="append", default=[])
    add(
        "files",
        metavar="FILE",
        nargs="+",
        help="CSV, TSV, JSON or Parquet, also .gz or .zst, or a folder of them; - for a pipe",
    )
    add("--true", metavar="COLUMN", required=True, help="the true labels")
    prediction = report.add_mutually_exclusive_group(required=True)
    prediction.add_argument("--pred", metavar="COLUMN", help="the predicted labels")
    prediction.add_argument("--score", metavar="COLUMN", help="scores, higher for positive rows")
    add("--threshold", metavar="T", type=_threshold, help="predict positive where score >= T")
    add(
        "--pos-label",
        metavar="X",
        type=_label,
        help="the positive one of two labels; not needed for 0 and 1, or true and false",
    )
    add("--ignore-label", metavar="X", type=_label, help="leave out the rows with this truth")
    add("--baseline", metavar="COLUMN", help="another model's labels or scores, to compare with")
    add("--baseline-threshold", metavar="T", type=_threshold, help="--threshold by default")
    repeated("--by", metavar="COLUMN", help="also report on each group; may be repeated")
    add("--cluster", metavar="COLUMN", help="the unit that is independent, such as the user")
    add("--weight", metavar="COLUMN", help="the weight of each row; leaves the intervals out")
    add("--frequency", metavar="COLUMN", help="how many rows each row stands for")
    add(
        "--missing",
        choices=["raise", "drop"],
        default="raise",
        help="stop at a row with a missing value (the default), or leave such rows out",
    )
    repeated(
        "--null", metavar="TEXT", type=clean, help="marks a missing value; '' makes NA a label"
    )
    add("--no-quotes", action="store_true", help="a quote in CSV or TSV is plain text")
    add("--encoding", metavar="NAME", type=_encoding, help="of a text file that is not UTF-8")
    add(
        "--format",
        choices=["text", "markdown", "json", "html"],
        default="text",
        help="text by default",
    )
    repeated(
        "--require",
        metavar="'recall>=0.9'",
        type=Requirement.parse,
        help="exit with status 1 unless this holds; may be repeated",
    )
    repeated(
        "--require-each",
        metavar="'recall>=0.8'",
        type=partial(Requirement.parse, in_each=True),
        dest="require",
        help="the same, in every group",
    )
    add(
        "--min-support",
        metavar="N",
        type=_support,
        default=0,
        help="judge no group with fewer rows in the metric's denominator",
    )
    return parser


def _support(text: str) -> int:
    if not (text.isascii() and text.isdecimal()):
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a number of rows such as 30")
    return int(text)


def _threshold(text: str) -> float:
    try:
        threshold = float(text)
    except ValueError:
        threshold = math.nan
    if math.isnan(threshold):
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a number such as 0.5")
    return threshold


def _label(text: str) -> str:
    if not clean(text):
        raise argparse.ArgumentTypeError("an empty cell is a missing value, not a label")
    return clean(text)


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name)
    except LookupError:
        raise argparse.ArgumentTypeError(
            f"{quoted(name)} is not a text encoding such as cp1252, latin-1 or utf-16"
        ) from None
    return name
