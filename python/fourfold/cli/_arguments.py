"""Parses the command line, and refuses options that do not go together."""

import argparse
import io
import math
import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NoReturn

import fourfold as ff
from fourfold.cli._errors import BadInputError, quoted
from fourfold.cli._requirements import Requirement
from fourfold.cli._spelling import clean
from fourfold.cli._terminal import write

_EPILOG = """\
examples:
  fourfold report mail.csv --true label --pred guess --pos-label spam
  fourfold report loans.parquet --true repaid --score p --threshold 0.8 --by region
  fourfold report test.jsonl.gz --true y --scores 'p_*' --require 'macro.roc_auc>=0.9'
  fourfold report scored/ --true y --pred new --baseline old --by region \\
      --require-each 'f1.change.high>=0' --format markdown

exit status: 0, or 1 when a requirement fails, or 2 when there is no whole report"""

# In each row, the first flag needs one of the others beside it.
_NEEDS = (
    ("--baseline-threshold", "--baseline"),
    ("--baseline-threshold", "--threshold"),
    ("--logits", "--score", "--scores"),
    ("--other", "--pred"),
    ("--other", "--label"),
)
_EXCLUDES = {
    ("--threshold", "--pred"): "it goes with --score",
    ("--threshold", "--scores"): "it goes with --score",
    ("--weight", "--frequency"): "weights are not observations",
    ("--weight", "--cluster"): "weights are not observations",
    ("--pos-label", "--scores"): "the positive class's column alone goes in --score",
    ("--pos-label", "--other"): "that makes a third class",
}
_TAKES_ANY_VALUE = re.compile(r"--((baseline-)?threshold|(pos-|ignore-)?label|other|null)")


@dataclass(frozen=True)
class Options:
    """A column goes by its role, which is the option that chose it, such as "true" or "by0"."""

    #: These stay as typed, because a `Path` could not tell "./-" from "-", the standard input.
    files: list[str]
    true: str
    pred: str | None
    score: str | None
    scores: str | None
    logits: bool
    threshold: float | None
    baseline: str | None
    baseline_threshold: float | None
    pos_label: str | None
    label: list[str]
    other: str | None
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

    @cached_property
    def models(self) -> list[str]:
        """These are the roles of the model's column and of the baseline's, if there is one."""
        return [role for role in ("pred", "score", "scores", "baseline") if role in self.columns]

    def threshold_of(self, model: str) -> float | None:
        has_own = model == "baseline" and self.baseline_threshold is not None
        return self.baseline_threshold if has_own else self.threshold

    @property
    def keys(self) -> list[str]:
        """These are the roles of the columns in `by`."""
        return [f"by{at}" for at in range(len(self.by))]

    @cached_property
    def columns(self) -> dict[str, str]:
        """Gives the name of the column for each role that has one."""
        roles = "true", "pred", "score", "scores", "baseline", "cluster", "weight", "frequency"
        names = {role: getattr(self, role) for role in roles if getattr(self, role) is not None}
        return names | dict(zip(self.keys, self.by, strict=True))

    @property
    def scored(self) -> list[str]:
        """These roles hold scores."""
        return self.models if self.pred is None else []

    @property
    def matrices(self) -> list[str]:
        """These roles hold a score for each class."""
        return [] if self.scores is None else self.models

    @property
    def numbers(self) -> list[str]:
        return [*self.scored, *(role for role in ("weight", "frequency") if role in self.columns)]


def flag(role: str) -> str:
    return "--" + role.rstrip("0123456789").replace("_", "-")


class _Once(argparse.Action):
    """Stores an option's one value. By itself argparse would let the last of several win."""

    is_given = False

    def __call__(
        self, parser: argparse.ArgumentParser, given: object, value: object, option: object = None
    ) -> None:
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
    values = vars(parser.parse_args(_with_values_attached(arguments)))
    del values["command"]
    options = Options(**values)
    given = {flag(name) for name, x in values.items() if x not in (None, []) and x is not False}
    for (own, other), reason in _EXCLUDES.items():
        if {own, other} <= given:
            parser.error(f"{own} does not go with {other}, as {reason}")
    for own, *needed in _NEEDS:
        if own in given and given.isdisjoint(needed):
            parser.error(f"{own} needs {' or '.join(needed)}")
    if options.min_support and not options.by:
        parser.error("--min-support needs --by")
    for noun, names in ("column", options.by), ("class", [*options.label, options.other]):
        if twice := [name for name, times in Counter(names).items() if name and times > 1]:
            parser.error(f"the {noun} {quoted(twice[0])} is named twice")
    if len(options.label) not in (0, 2) and (binary := given & {"--score", "--pos-label"}):
        parser.error(f"{min(binary)} is for two classes, so give --label twice or not at all")
    for cut in options.threshold, options.baseline_threshold:
        if options.logits and cut is not None and not 0 < cut <= 1:
            parser.error(f"with --logits a threshold is a probability such as 0.5, not {cut:g}")
    for requirement in options.require:
        requirement.check_against(given)
    return options


def _with_values_attached(arguments: Sequence[str]) -> list[str]:
    """argparse would take the value in `--threshold -1e-05` or `--pos-label -ve` for an option."""
    attached: list[str] = []
    for argument in arguments:
        takes_any_value = attached and _TAKES_ANY_VALUE.fullmatch(attached[-1])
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
    model = report.add_mutually_exclusive_group(required=True).add_argument
    model("--pred", metavar="COLUMN", help="the predicted labels")
    model("--score", metavar="COLUMN", help="scores, higher for positive rows")
    model("--scores", metavar="'p_*'", help="a column for each class *, or one column of lists")
    add("--logits", action="store_true", help="the scores are logits")
    add("--threshold", metavar="T", type=_threshold, help="predict positive where score >= T")
    add("--pos-label", metavar="X", type=_label, help="the positive one of two labels")
    repeated("--label", metavar="X", type=_label, help="repeated: the classes, in their order")
    add("--other", metavar="X", type=_label, help="the class of any other prediction")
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
        type=Requirement,
        help="exit with status 1 unless this holds; may be repeated",
    )
    repeated(
        "--require-each",
        metavar="'recall>=0.8'",
        type=partial(Requirement, in_each=True),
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
