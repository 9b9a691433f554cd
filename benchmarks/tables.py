"""Judge measurements against their targets, and print them as Markdown."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from .harness import Race, absence, run

MET, MISSED, NOT_JUDGED = "met", "missed", "not judged"

Case = TypeVar("Case")
Line = list[str]
"""The cells after a row's name. The last is the verdict, which is empty without a target."""


@dataclass(frozen=True)
class Table(Generic[Case]):
    title: str
    columns: Sequence[str]
    rows: Mapping[str, Callable[[], Case]]
    """Each row builds its data only when its turn comes."""
    lines: Callable[[Case, bool], list[Line]]
    """Takes a row's case, and whether to skip slow peers."""

    def only(self, text: str) -> "Table[Case]":
        if text.lower() in self.title.lower():
            return self
        kept = {name: row for name, row in self.rows.items() if text.lower() in name.lower()}
        return replace(self, rows=kept)


@dataclass(frozen=True)
class Reading:
    """A figure, and the most and the least that it may be."""

    what: str
    value: float
    show: Callable[[float], str]
    limit: float | None = None
    least: float = 0


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds / 1e-9)} ns"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.1f} MB"


def compare(ours: float, theirs: float | str, target: float | None) -> Line:
    """The peer's time, the ratio, the target and the verdict."""
    if isinstance(theirs, str):
        cells, verdict = [theirs, ""], NOT_JUDGED
    else:
        ratio = theirs / ours
        cells = [duration(theirs), f"{figure(ratio)}x"]
        verdict = MET if ratio >= (target or 0) else MISSED
    return [*cells, "", ""] if target is None else [*cells, f"{round(target, 2):,g}x", verdict]


def _race_lines(race: Race, skip_slow: bool) -> list[Line]:
    times = run(race, skip_slow=skip_slow)
    return [
        ["" if i else duration(times.ours), peer.name, *compare(times.ours, theirs, peer.target)]
        for i, (peer, theirs) in enumerate(zip(race.peers, times.peers, strict=True))
    ]


def _reading_line(reading: Reading) -> Line:
    cells = [reading.what, reading.show(reading.value)]
    if reading.limit is None:
        return [*cells, "", ""]
    limits = f"{reading.show(reading.least)} to " * (reading.least > 0) + reading.show(
        reading.limit
    )
    return [*cells, limits, MET if reading.least <= reading.value <= reading.limit else MISSED]


def speed_table(title: str, rows: Mapping[str, Callable[[], Race]]) -> Table[Race]:
    return Table(title, ("fourfold", "peer", "peer's time", "ratio", "target"), rows, _race_lines)


def limit_table(
    title: str, rows: Mapping[str, Callable[[], list[Reading]]]
) -> Table[list[Reading]]:
    return Table(
        title,
        ("what", "measured", "limit"),
        rows,
        lambda readings, _: [_reading_line(reading) for reading in readings],
    )


def _print_line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_tables(tables: Iterable[Table[Any]], *, skip_slow: bool = False) -> Counter[str]:
    """Measure and print each row in turn, and count the verdicts."""
    verdicts: Counter[str] = Counter()
    for table in tables:
        if table.rows:
            print(f"\n### {table.title}\n")
            _print_line("row", *table.columns, "result")
            _print_line(*["---"] * (len(table.columns) + 2))
        for name, build in table.rows.items():
            try:
                lines = table.lines(build(), skip_slow)
            except ModuleNotFoundError as error:
                lines = [[absence(error), *[""] * (len(table.columns) - 1), NOT_JUDGED]]
            for i, line in enumerate(lines):
                _print_line("" if i else name, *line)
            verdicts.update(line[-1] for line in lines if line[-1])
    return verdicts
