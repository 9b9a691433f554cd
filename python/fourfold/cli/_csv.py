"""Reads CSV and TSV. DuckDB is left nothing to guess, as its sniffer may skip rows."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from fourfold.cli._arguments import Options
from fourfold.cli._errors import BadInputError
from fourfold.cli._files import partition
from fourfold.cli._source import Source, folded
from fourfold.cli._spelling import clean

if TYPE_CHECKING:
    from _csv import Reader

QUOTES_ADVICE = "If quotes are plain text in this file, pass --no-quotes"
_SEPARATORS = ",;\t| "
_HEADER_WITHIN_LINES = 100
_LONGEST_ROW = 2_000_000
_BUFFER_BYTES = 1 << 22


class Delimited(Source):
    separator: str

    def __init__(self, file: str, path: Path, options: Options, scratch: Path) -> None:
        csv.field_size_limit(_LONGEST_ROW)
        self._original, self._copy = path, scratch.with_suffix(".tidy")
        self._quote = self._escape = "" if options.no_quotes else '"'
        #: Each cell that looks like several rows has its first line, its last and their truths.
        self._suspects: list[tuple[int, int, list[str]]] = []
        head = list(islice(self._lines(0), _HEADER_WITHIN_LINES))
        wanted = {folded(name) for name in options.columns.values()}
        wanted -= {
            folded(options.columns[x]) for x in options.matrices if "*" in options.columns[x]
        }
        header = self._find_header(head, wanted, wanted - set(map(folded, partition(file))))
        if self._has_row_names(len(header), head):
            header.insert(0, "")
        super().__init__(file, path, header, options)
        self._columns = [f"c{at}" for at in range(len(header))]
        self.table = self._table(is_parallel=True)
        # In a file of one column, an empty line is a missing value.
        if len(header) > 1:
            # Most rows show by the first byte of one cell that they are not blank, which is quick.
            cell = f"c{min(self.positions.values(), default=0)}"
            self.blank_row = (
                f"if({cell} >= '!' AND {cell} < '~', false, "
                rf"regexp_full_match(concat({', '.join(self._columns)}), '[\s\pZ]*'))"
            )
        # A cell that hides a row holds that row's separators, so a shorter one needs no search.
        self._hides_rows = " OR ".join(
            f"(strlen({each}) >= {len(header)} AND contains({each}, chr(10)))"
            for each in self._columns
        )
        self.faults[self._hides_rows] = "a cell spans lines"
        with path.open("rb") as end:
            end.seek(max(path.stat().st_size - _LONGEST_ROW, 0))
            # DuckDB drops a last row that outgrows its buffer, and miscounts a title with quotes.
            if b"\n" not in end.read()[:-1] or '"' in "".join(head[: self._skipped - 1]):
                self.inspect()

    def _table(self, *, is_parallel: bool) -> str:
        types = ", ".join(f"{column}: 'VARCHAR'" for column in self._columns)
        return (
            f"read_csv(getvariable('paths'), columns = {{{types}}}, header = false, "
            f"delim = '{self.separator}', quote = '{self._quote}', escape = '{self._escape}', "
            f"skip = {self._skipped}, auto_detect = false, strict_mode = true, "
            f"compression = 'none', hive_partitioning = false, buffer_size = {_BUFFER_BYTES}, "
            f"max_line_size = {_LONGEST_ROW}, parallel = {is_parallel})"
        )

    def place(self, row: int) -> str:
        is_narrow = len(self._columns) == 1
        lines = (first for first, _, row in self._records() if is_narrow or "".join(row).strip())
        return f"line {next(islice(lines, row, None))}"

    def inspect(self) -> None:
        """DuckDB's strict mode refuses untidy lines, and its lax mode cuts long rows in silence."""
        super().inspect()
        has_quotes = has_backslashes = False
        is_parallel = True
        with self._copy.open("w", encoding="utf-8") as copy:
            copy.write("-\n" * self._skipped)
            for line in self._lines(self._skipped):
                copy.write("\n" if line.isspace() else line)
                is_parallel = is_parallel and len(line) < _LONGEST_ROW // 8
                if self._quote and self._quote in line:
                    has_quotes, has_backslashes = True, has_backslashes or '\\"' in line
        if has_backslashes and self._escape == '"':
            self._choose_escape(len(self._columns))
        # Each thread guesses where a row starts, which fails in a long row or inside a cell.
        for first, last, cells in self._records() if has_quotes else ():
            if first < last:
                is_parallel, lines = False, self.separator.join(cells).split("\n")
                if self._label_of(lines[0]) is not None:
                    labels = list(filter(None, map(self._label_of, lines)))
                    self._suspects.append((first, last, labels))
        self.path, self.table = self._copy, self._table(is_parallel=is_parallel)
        del self.faults[self._hides_rows]

    def verify(self, labels: set[str]) -> None:
        for number, line in enumerate(islice(self._lines(0), self._skipped - 1), start=1):
            if all(self._label_of(line, role) in labels for role in ("true", "pred")):
                raise BadInputError(
                    f"line {number} looks like a row of data, but the header is on line "
                    f"{self._skipped}. Move the header above it, or remove the line"
                )
        # Two stray quotes in one column are valid CSV: a cell that holds the rows between them.
        for first, last, truths in self._suspects:
            if sum(truth in labels for truth in truths) > 1:
                raise BadInputError(
                    f'a cell starts with " on line {first} and runs to the " on line {last}, '
                    f"but those lines look like rows of their own. {QUOTES_ADVICE}"
                )

    def _label_of(self, line: str, role: str = "true") -> str | None:
        """Gives the label that a line would have as a row, if it has the cells of one."""
        cells = line.replace('"', "").split(self.separator)
        if len(cells) != len(self._columns):
            return None
        at = self.positions.get(role, self.positions.get("true"))
        return clean(self.constants["true"] if at is None else cells[at])

    def _reader(self, lines: Iterable[str], separator: str, *, strict: bool = False) -> "Reader":
        return csv.reader(
            lines,
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if self._quote else csv.QUOTE_NONE,
            escapechar="\\" if self._escape == "\\" else None,
            skipinitialspace=True,
            strict=strict,
        )

    def _find_header(self, head: list[str], wanted: set[str], needed: set[str]) -> list[str]:
        """Takes the first row with the most wanted names, which also tells the separator."""
        if "\0" in "".join(head[:1]):
            raise UnicodeError
        headers: dict[tuple[int, ...], tuple[list[str], str, int]] = {}
        is_found = False
        for start in range(len(head)):
            for separator in _SEPARATORS:
                rows = self._reader(head[start:], separator)
                with suppress(csv.Error):
                    if names := set(map(folded, cells := next(rows))) - {""}:
                        # A title has one cell, or words between spaces. Pass over it even with no
                        # name found, so that the error lists the real columns.
                        last, is_spaced = start + rows.line_num, separator == " "
                        rank = len(names & wanted), len(names) > 1, not is_spaced, -last, len(names)
                        headers.setdefault(rank, (cells, separator, last))
                        is_found |= bool(needed) and needed <= names and not is_spaced
                if is_found and len(needed) > 1:
                    break
            if is_found:
                break
        if not headers:
            raise BadInputError("the file is empty")
        header, self.separator, self._skipped = headers[max(headers)]
        return header

    def _choose_escape(self, width: int) -> None:
        """Spark and R put a backslash before a quote in a cell, where the standard doubles it."""
        with suppress(csv.Error):
            rows = self._reader(self._lines(self._skipped), self.separator, strict=True)
            if all(len(row) <= width for row in rows):
                return
        self._escape = "\\"

    def _has_row_names(self, width: int, head: list[str]) -> bool:
        """R's `write.table` starts each row with a quoted name of its own, and no header for it."""
        body, rows = "".join(head[self._skipped :]), []
        if self._quote and '\\"' in body:
            self._choose_escape(width)
        with suppress(csv.Error):
            records = islice(self._reader(head[self._skipped :], self.separator), 10)
            rows = [cells for cells in records if "".join(cells).strip()]
        if {len(row) for row in rows} != {width + 1}:
            return False
        are_quoted = body.lstrip().startswith('"')
        if are_quoted and len({row[0] for row in rows}) == len(rows) and any(r[-1] for r in rows):
            return True
        raise BadInputError(
            f"the header on line {self._skipped} has {width} names, but the rows have one cell "
            "more. Add a name for it: first for row names, as R writes them, or last for a "
            "separator that ends each row. A decimal comma between commas needs quotes"
        )

    def _lines(self, skipped: int) -> Iterator[str]:
        with self._original.open(encoding="utf-8-sig") as file:
            lines = enumerate(iter(partial(file.readline, _LONGEST_ROW + 1), ""), start=1)
            for number, line in islice(lines, skipped, None):
                if len(line) > _LONGEST_ROW // 4 and len(line.encode()) > _LONGEST_ROW:
                    raise _too_long(number)
                yield line

    def _records(self) -> Iterator[tuple[int, int, list[str]]]:
        """Gives the first line, the last line and the cells of each row."""
        # The added line is a row of no cells, unless a quote is still open.
        rows = self._reader(chain(self._lines(self._skipped), ["\n"]), self.separator)
        last = self._skipped
        try:
            for cells in rows:
                first, last = last + 1, self._skipped + rows.line_num
                if first < last and len("".join(cells).encode()) > _LONGEST_ROW:
                    raise _too_long(first)
                yield first, last, cells
        except csv.Error:
            raise _too_long(last + 1) from None
        if cells:
            raise BadInputError(
                f'a cell of the row on line {first} starts with a " that is never closed. '
                + QUOTES_ADVICE
            )


def _too_long(line: int) -> BadInputError:
    return BadInputError(
        f"the row on line {line} is longer than {_LONGEST_ROW:,} bytes. Save the file without its "
        f"long columns, or look for a quote that is never closed. {QUOTES_ADVICE}"
    )
