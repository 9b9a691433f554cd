"""CSV and TSV.

DuckDB reads them strictly and is left nothing to guess: its sniffer may skip rows, take `#` for
a comment and change labels into other types.
"""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from fourfold.cli._errors import BadInputError, counted
from fourfold.cli._source import Source, folded, literal_pattern

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 100
_LONGEST_CELL = 1 << 26
# In a TSV file: a quote that opens a cell and does not close it on the same line.
_OPEN_QUOTE = re.compile(r'"(?<![^\t\r\n]")(?:[^"\r\n]++|"")*+(?!" *(?:[\t\r\n]|\Z))')


@dataclass(frozen=True)
class _Header:
    cells: list[str]
    separator: str
    lines_above: int
    last_line: int


class Delimited(Source):
    separator: str

    def __init__(self, path: Path, wanted: Mapping[str, str], scratch: Path) -> None:
        csv.field_size_limit(_LONGEST_CELL)
        self._path = path
        with self._open() as file:
            head = list(islice(file, _HEADER_WITHIN_LINES))
        self._header = header = _find_header(head, {folded(name) for name in wanted.values()})
        super().__init__(path, header.cells, wanted)
        if skipped := sum(1 for line in head[: header.lines_above] if line.strip()):
            self.notes.append(f"skipped {counted(skipped, 'line')} above the header")
        self.separator = header.separator
        self._quoted = not (self.separator == "\t" and self._quotes_are_text())
        self._tidied = False
        self._lay_out(len(header.cells), self.separator, self._quoted, header.last_line)
        # DuckDB counts the lines to skip by rules of its own where they hold quotes.
        quotes_above = '"' in "".join(head[: header.lines_above])
        if quotes_above or header.last_line > header.lines_above + 1:
            self.tidy(scratch)

    def _lay_out(self, width: int, separator: str, quoted: bool, skip: int) -> None:
        columns = [f"c{at}" for at in range(width)]
        types = ", ".join(f"{column}: 'VARCHAR'" for column in columns)
        quote = '"' if quoted else ""
        self._table = (
            f"read_csv(getvariable('path'), columns = {{{types}}}, delim = '{separator}', "
            f"quote = '{quote}', escape = '{quote}', skip = {skip}, header = false, "
            "auto_detect = false, strict_mode = true, compression = 'none', "
            "hive_partitioning = false)"
        )
        self.blank_row = rf"regexp_full_match(concat({', '.join(columns)}), '[\s\pZ]*')"

    def table(self) -> str:
        return self._table

    def cell(self, role: str) -> str:
        return f"c{self.positions[role]}"

    def place(self, row: int) -> str:
        line, _ = next(islice(self._records(strict=False), row, None))
        return f"line {line}"

    def tidy(self, scratch: Path) -> bool:
        """Copy the wanted cells into a strict CSV file, row for row.

        DuckDB's strict mode refuses mixed line ends and lines of spaces, and its lax mode cuts
        long rows short in silence.
        """
        if self._tidied:
            return False
        header = self._header.cells
        named = max(at + 1 for at, name in enumerate(header) if name.strip())
        named = max(named, max(self.positions.values()) + 1)
        positions = list(self.positions.values())
        target = scratch / "tidy.csv"
        with target.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
            for line, cells in self._records(strict=True):
                if not "".join(cells).strip():
                    writer.writerow([""] * (len(positions) + 1))
                elif len(cells) < named or "".join(cells[len(header) :]).strip():
                    raise BadInputError(
                        f"line {line} has {counted(len(cells), 'cell')}, but the header has "
                        f"{len(header)}. Each row needs a cell for each column, and a cell that "
                        f"holds {self.separator!r} needs double quotes around it"
                    )
                else:
                    # The last cell keeps a row with only unwanted cells from looking blank.
                    writer.writerow([*(cells[at] for at in positions), "row"])
        self._tidied = True
        self.variables["path"] = literal_pattern(target)
        self.positions = {role: at for at, role in enumerate(self.positions)}
        self._lay_out(len(positions) + 1, ",", quoted=True, skip=0)
        return True

    def _open(self) -> TextIO:
        return self._path.open(encoding="utf-8-sig", newline="")

    def _records(self, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """The rows that DuckDB sees, each with the number of its first line."""
        above = self._header.last_line
        with self._open() as file:
            reader = csv.reader(
                islice(file, above, None),
                delimiter=self.separator,
                quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
                skipinitialspace=True,
                strict=strict,
            )
            line = above + 1
            try:
                for cells in reader:
                    if cells:
                        yield line, cells
                    line = above + reader.line_num + 1
            except csv.Error as error:
                raise BadInputError(
                    f"line {line} has a double quote that opens a cell and does not close it. "
                    'Inside a quoted cell, write a quote twice ("")'
                ) from error

    def _quotes_are_text(self) -> bool:
        """Many TSV writers never quote. Two stray quotes would hide the rows between them."""
        with self._open() as file:
            blocks = iter(lambda: file.read(1 << 20) + file.readline(), "")
            if not any('"' in block and _OPEN_QUOTE.search(block) for block in blocks):
                return False
        tabs = len(self._header.cells) - 1
        with self._open() as file:
            lines = islice(file, self._header.last_line, None)
            return all(line.count("\t") == tabs or not line.strip() for line in lines)


def _find_header(head: list[str], wanted: set[str]) -> _Header:
    """The first line that holds the most wanted names, under any separator."""
    if not "".join(head).strip():
        raise BadInputError("the file is empty")
    if "\0" in head[0]:
        raise UnicodeError("NUL bytes in the first line, as UTF-16 has")
    last_line = next(line for line in reversed(head) if line.strip())

    def likelihood(header: _Header) -> tuple[int, bool, int, int]:
        names = {folded(cell) for cell in header.cells} - {""}
        found = len(wanted & names)
        # With names missing, prefer a line as wide as the data, so the error lists the columns.
        width = len(next(csv.reader([last_line], delimiter=header.separator)))
        fits = found == len(wanted) or (len(names) > 1 and len(header.cells) == width)
        return found, fits, -header.lines_above, len(names)

    return max(_possible_headers(head), key=likelihood)


def _possible_headers(head: list[str]) -> Iterator[_Header]:
    for separator in _SEPARATORS:
        for start in range(len(head)):
            reader = csv.reader(head[start:], delimiter=separator, skipinitialspace=True)
            if cells := next(reader):
                yield _Header(cells, separator, start, start + reader.line_num)
