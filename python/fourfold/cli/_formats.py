"""How DuckDB is told to read each format, and which of its columns the options name."""

import csv
import glob
import gzip
import json
import shutil
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import duckdb

from fourfold.cli._arguments import Options
from fourfold.cli._errors import BadInputError, listed, quoted
from fourfold.cli._lines import survey
from fourfold.cli._spelling import clean

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 100
_KEYS_WITHIN_LINES = 10_000
# In bytes. DuckDB may drop a last row that outgrows its buffer, and say nothing.
_LONGEST_ROW = 2_000_000
_BUFFER_BYTES = 1 << 22


class Source(ABC):
    """The columns of one file that a report needs.

    A column goes by its role, which is the option that chose it: "true", "pred", "score", "by"
    or "weight". Names from the user reach DuckDB only as `variables`, never as SQL text.
    """

    #: SQL for the file's rows, and for each role's cell in a row.
    table: str
    cells: dict[str, str]
    #: SQL that is true for a row with nothing in any cell.
    blank_row = "false"
    separator: str | None = None

    def __init__(self, path: Path, header: Sequence[str], wanted: Mapping[str, str]) -> None:
        self.path = path
        self.positions = {role: _position(header, role, name) for role, name in wanted.items()}
        self.names = {role: header[at].strip() for role, at in self.positions.items()}
        self.variables: dict[str, object] = {"path": literal_pattern(path)}
        #: The roles that the file holds as floats. The others are text.
        self.floats: set[str] = set()

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user finds a row, counted from 0 among those that are not blank."""

    def name_the_fault(self) -> None:  # noqa: B027
        """After DuckDB refused the file: raise a clearer error than its own, if there is one."""

    def refuse_hidden_rows(self, labels: set[str]) -> None:  # noqa: B027
        """Raise if rows with these labels were read as the text of a cell."""


def open_source(options: Options, database: duckdb.DuckDBPyConnection, scratch: Path) -> Source:
    """The file's name tells its format."""
    # No absolute path can be taken for a URL.
    path = options.file.absolute()
    name = path.name.lower()
    if name.endswith(".gz") or not path.is_file() or not _duckdb_can_name(path):
        # Python unzips because it reads the header too, and some DuckDBs miss a cut-off archive.
        opener = gzip.open if name.endswith(".gz") else open
        with opener(path, "rb") as stream, (path := scratch / "plain").open("wb") as copy:
            shutil.copyfileobj(stream, copy)
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in (".parquet", ".pq"):
        return Parquet(path, options.columns, database)
    if options.encoding is not None:
        decoded = scratch / "decoded"
        with (
            path.open(encoding=options.encoding) as text,
            decoded.open("w", encoding="utf-8") as to,
        ):
            shutil.copyfileobj(text, to)
        path = decoded
    if suffix in (".jsonl", ".ndjson", ".json"):
        return JsonLines(path, options.columns)
    return Delimited(path, options.columns, scratch)


class Delimited(Source):
    """DuckDB is left nothing to guess: its sniffer may skip rows and change labels' types."""

    separator: str

    def __init__(self, path: Path, wanted: Mapping[str, str], scratch: Path) -> None:
        csv.field_size_limit(_LONGEST_ROW)
        lines = survey(path, _LONGEST_ROW)
        if lines.may_be_too_long:
            _refuse_long_lines(path)
        self._rows_may_span_lines = lines.have_unpaired_quotes
        with path.open(encoding="utf-8-sig") as file:
            head = list(islice(file, _HEADER_WITHIN_LINES))
        header = _find_header(head, {folded(name) for name in wanted.values()})
        super().__init__(path, header.cells, wanted)
        self.separator, self._skipped = header.separator, header.last_line
        self.variables |= {"separator": self.separator, "skip": self._skipped}
        self._width = len(header.cells)
        columns = [f"c{at}" for at in range(self._width)]
        types = ", ".join(f"{column}: 'VARCHAR'" for column in columns)
        self.table = (
            f"read_csv(getvariable('path'), columns = {{{types}}}, skip = getvariable('skip'), "
            "delim = getvariable('separator'), quote = '\"', escape = '\"', header = false, "
            "auto_detect = false, strict_mode = true, compression = 'none', "
            f"hive_partitioning = false, buffer_size = {_BUFFER_BYTES}, "
            # Each thread guesses where a row starts, and may take a line inside a cell for one.
            f"parallel = {not self._rows_may_span_lines})"
        )
        self.cells = {role: columns[at] for role, at in self.positions.items()}
        self.blank_row = rf"regexp_full_match(concat({', '.join(columns)}), '[\s\pZ]*')"
        # Where lines hold quotes, DuckDB counts those to skip by rules of its own.
        if '"' in "".join(head[: self._skipped - 1]) or lines.are_untidy:
            self._tidy(scratch / "tidy")

    def _tidy(self, copy: Path) -> None:
        """Empty the title and the lines of spaces, and even out the line ends, in a copy.

        DuckDB's strict mode refuses the last two, and its lax mode cuts long rows short in silence.
        """
        with self.path.open(encoding="utf-8") as file, copy.open("w", encoding="utf-8") as to:
            to.write("\n" * self._skipped)
            lines = islice(file, self._skipped, None)
            to.writelines("\n" if line.isspace() else line for line in lines)
        self.variables |= {"path": literal_pattern(copy), "skip": 0}

    def place(self, row: int) -> str:
        lines = (first for first, _, cells in self._records() if "".join(cells).strip())
        return f"line {next(islice(lines, row, None))}"

    def _records(self) -> Iterator[tuple[int, int, list[str]]]:
        """The first line, the last line and the cells of each row."""
        with self.path.open(encoding="utf-8", errors="replace") as file:
            # The added line is a row of no cells, unless a quote is still open.
            body = chain(islice(file, self._skipped, None), ["\n"])
            reader = csv.reader(body, delimiter=self.separator, skipinitialspace=True)
            last = self._skipped
            try:
                for cells in reader:
                    first, last = last + 1, self._skipped + reader.line_num
                    if first < last and len("".join(cells).encode()) > _LONGEST_ROW:
                        raise _too_long(first)
                    yield first, last, cells
            except csv.Error:
                raise _too_long(last + 1) from None
        if cells:
            raise BadInputError(
                f'a cell of the row on line {first} starts with a " that is never closed. Remove '
                "the stray quote, or double it and put its cell in quotes"
            )

    def name_the_fault(self) -> None:
        if self._rows_may_span_lines:
            for _ in self._records():
                pass

    def refuse_hidden_rows(self, labels: set[str]) -> None:
        """Two stray quotes in one column are valid CSV: a cell that holds the rows between them."""
        if not self._rows_may_span_lines:
            return
        for first, last, cells in self._records():
            if first == last:
                continue
            rows = [line.split(self.separator) for line in self.separator.join(cells).split("\n")]
            truths = [row[self.positions["true"]] for row in rows if len(row) == self._width]
            if len(rows[0]) == self._width and sum(clean(cell) in labels for cell in truths) > 1:
                raise BadInputError(
                    f'a cell starts with " on line {first} and runs to the " on line {last}, '
                    "but those lines look like rows of their own. Remove the stray quotes, or "
                    "double each and put its cell in quotes"
                )


def _refuse_long_lines(path: Path) -> None:
    # Latin-1 has one character for each byte.
    with path.open(encoding="latin-1") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_ROW + 1), ""), start=1):
            if len(line) > _LONGEST_ROW:
                raise _too_long(number)


def _too_long(line: int) -> BadInputError:
    return BadInputError(
        f"the row on line {line} is longer than {_LONGEST_ROW:,} bytes. Look for a quote that is "
        "never closed, or save the file without its long columns"
    )


class _Header(NamedTuple):
    cells: list[str]
    separator: str
    last_line: int


def _find_header(head: list[str], wanted: set[str]) -> _Header:
    """The first line that holds the most wanted names, under any separator."""
    if "\0" in "".join(head[:1]):
        raise UnicodeError
    headers = []
    for separator in _SEPARATORS:
        for start in range(len(head)):
            reader = csv.reader(head[start:], delimiter=separator, skipinitialspace=True)
            if "".join(cells := next(reader)).strip():
                headers.append(_Header(cells, separator, start + reader.line_num))
    if not headers:
        raise BadInputError("the file is empty")

    def likelihood(header: _Header) -> tuple[int, bool, int, int]:
        names = set(map(folded, header.cells)) - {""}
        # With no name found, pass over a title, so that the error lists the real columns.
        return len(wanted & names), len(names) > 1, -header.last_line, len(names)

    return max(headers, key=likelihood)


class JsonLines(Source):
    """Values are read as text, so that labels stay as typed."""

    def __init__(self, path: Path, wanted: Mapping[str, str]) -> None:
        first = islice(_objects(path), _KEYS_WITHIN_LINES)
        keys = list({key: None for _, record in first for key in record})
        if not keys:
            raise BadInputError("the file is empty")
        super().__init__(path, keys, wanted)
        self.variables["pointers"] = [
            "/" + keys[at].replace("~", "~0").replace("/", "~1") for at in self.positions.values()
        ]
        self.table = (
            "(SELECT json_extract_string(json, getvariable('pointers')) AS cells "
            "FROM read_ndjson_objects(getvariable('path'), compression = 'uncompressed', "
            "hive_partitioning = false))"
        )
        self.cells = {role: f"cells[{at}]" for at, role in enumerate(wanted, start=1)}

    def place(self, row: int) -> str:
        return f"line {next(islice(_objects(self.path), row, None))[0]}"

    def name_the_fault(self) -> None:
        """DuckDB miscounts the lines."""
        for _ in _objects(self.path):
            pass


def _objects(path: Path) -> Iterator[tuple[int, dict[str, object]]]:
    with path.open(encoding="utf-8-sig", newline="\n") as file:
        for number, line in enumerate(file, start=1):
            if line.isspace():
                continue
            try:
                record = json.loads(line)
            except json.JSONDecodeError:
                record = None
            if not isinstance(record, dict):
                raise BadInputError(
                    f"line {number} is not one whole JSON object, as each line of JSON Lines "
                    f"must be: {quoted(line.strip())}"
                )
            yield number, record


class Parquet(Source):
    def __init__(
        self, path: Path, wanted: Mapping[str, str], database: duckdb.DuckDBPyConnection
    ) -> None:
        pattern = [literal_pattern(path)]
        # The names come from the schema, because DuckDB renames those that differ only in case.
        schema = database.execute("SELECT name, num_children FROM parquet_schema(?)", pattern)
        header, nested = [], 0
        for name, children in schema.fetchall()[1:]:
            if not nested:
                header.append(name)
            nested = max(nested - 1, 0) + (children or 0)
        super().__init__(path, header, wanted)
        read = "read_parquet({}, binary_as_string = true, hive_partitioning = false)"
        columns = ", ".join(f"c{at}" for at in range(len(header)))
        self.table = read.format("getvariable('path')") + f" AS file({columns})"
        types = database.execute(f"FROM {read.format('?')} LIMIT 0", pattern).description
        for role, at in self.positions.items():
            if types[at][1].id in ("list", "array", "struct", "map"):
                raise BadInputError(
                    f"column {quoted(header[at])} holds a {types[at][1].id} in each row, "
                    f"and --{role} needs single values"
                )
        self.floats = {
            role for role, at in self.positions.items() if types[at][1].id in ("float", "double")
        }
        self.cells = {
            role: f"c{at}" if role in self.floats else f"c{at}::VARCHAR"
            for role, at in self.positions.items()
        }

    def place(self, row: int) -> str:
        return f"row {row} (counting from 0)"


def literal_pattern(path: Path) -> str:
    """DuckDB takes every file name for a pattern. This one matches `path` alone."""
    return glob.escape(str(path))


def _duckdb_can_name(path: Path) -> bool:
    """DuckDB wants names in UTF-8, and its patterns take a backslash for a separator."""
    return path.as_posix().isprintable() and "\\" not in path.as_posix()


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _position(header: Sequence[str], role: str, name: str) -> int:
    matches = [at for at, column in enumerate(header) if column.strip() == name.strip()]
    matches = matches or [at for at, column in enumerate(header) if folded(column) == folded(name)]
    if len(matches) == 1:
        return matches[0]
    columns = listed([column.strip() for column in header], limit=100)
    if matches:
        raise BadInputError(
            f"--{role} {quoted(name)} matches {len(matches)} columns; rename one of them. "
            f"The columns are {columns}"
        )
    raise BadInputError(f"there is no column {quoted(name)} (--{role}). The columns are {columns}")
