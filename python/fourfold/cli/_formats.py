"""How DuckDB is told to read each format, and which of its columns the options name."""

import csv
import glob
import gzip
import json
import os
import shutil
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import duckdb

from fourfold.cli._arguments import Options, flag
from fourfold.cli._errors import BadInputError, listed, quoted
from fourfold.cli._files import File
from fourfold.cli._lines import survey
from fourfold.cli._spelling import clean

_SEPARATORS = ",;\t| "
_HEADER_WITHIN_LINES = 100
_KEYS_WITHIN_RECORDS = 10_000
_JSON_LAYOUTS = (
    "Save one object for each row, each on a line or all in one array in a .json file, as pandas' "
    'to_json(orient="records") does; its default layout is one object of columns'
)
# In bytes. DuckDB may drop a last row that outgrows its buffer, and say nothing.
_LONGEST_ROW = 2_000_000
_BUFFER_BYTES = 1 << 22


class Source:
    """The columns that a report needs of one file, or of several that are alike.

    A column goes by its role, which is the option that chose it, such as "true" or "by0". Names
    from the user reach DuckDB only as `variables`, never as SQL text.
    """

    #: SQL for the rows, and for a row's position among the files, from 1.
    table: str
    _file_number = "1"
    #: SQL that is true for a row with nothing in any cell.
    blank_row = "false"
    separator: str | None = None

    def __init__(
        self, files: Sequence[File], path: Path, header: Sequence[str], wanted: Mapping[str, str]
    ) -> None:
        self.files, self.variables = files, dict[str, object](path=_literal_pattern(path))
        self.positions: dict[str, int] = {}
        self.names: dict[str, str] = {}
        #: SQL for each role's cell in a row. A subclass adds those at `positions`.
        self.cells: dict[str, str] = {}
        #: The roles whose cells are numbers, and their type.
        self.numbers: dict[str, str] = {}
        own = set(map(folded, header))
        every = [*header, *(key for key in files[0].partition if folded(key) not in own)]
        for role, name in wanted.items():
            at = _position(every, role, name)
            self.names[role] = every[at].strip()
            if at < len(header):
                self.positions[role] = at
            else:
                self.variables[role] = [file.partition[every[at]] for file in files]
                self.cells[role] = f"getvariable('{role}')[{self._file_number}]"

    def place(self, row: int) -> str:
        """Where the user finds a row, counted from 0 among those that are not blank."""
        return f"row {row} (counting from 0)"

    def locate(self, row: int) -> tuple[File, str]:
        return self.files[0], self.place(row)

    def verify(self, labels: set[str] | None) -> None:
        """Raise for a fault that DuckDB overlooks or, if it read no labels, words poorly."""


def readable(file: File, scratch: Path) -> Path:
    """The file itself, or a plain copy."""
    is_input, is_zipped = file.name == "-", file.name.lower().endswith(".gz")
    # DuckDB takes a relative name for a URL, and may drop "link/.." without following the link.
    path = Path(os.path.realpath(file.name))
    # It also wants names in UTF-8, and its patterns take a backslash for a separator.
    can_name = path.as_posix().isprintable() and "\\" not in path.as_posix() and path.is_file()
    if is_input or is_zipped or not (can_name and path.samefile(file.name)):
        with open(0 if is_input else file.name, "rb", closefd=not is_input) as given:
            # Python unzips because it reads the header too, and DuckDB may miss a cut-off archive.
            plain = gzip.GzipFile(fileobj=given) if is_zipped else given
            with (path := scratch.with_suffix(".plain")).open("wb") as copy:
                shutil.copyfileobj(plain, copy)
    return path


def open_text(
    file: File, path: Path, options: Options, database: duckdb.DuckDBPyConnection, scratch: Path
) -> Source:
    """The file's name tells its format. `scratch` is the stem of any copies."""
    is_json = file.suffix in (".jsonl", ".ndjson", ".json")
    with path.open("rb") as given:
        # DuckDB 1.4 refuses a byte-order mark before JSON Lines.
        is_marked = is_json and given.read(3) == "\ufeff".encode()
    if options.encoding is not None or is_marked:
        with (
            path.open(encoding="utf-8-sig" if is_marked else options.encoding) as text,
            (path := scratch.with_suffix(".decoded")).open("w", encoding="utf-8") as to,
        ):
            shutil.copyfileobj(text, to)
    if is_json:
        is_array = file.suffix == ".json" and _is_array(path)
        return Json(file, path, options.columns, database, is_array)
    return Delimited(file, path, options.columns, scratch.with_suffix(".tidy"))


class Delimited(Source):
    """DuckDB is left nothing to guess: its sniffer may skip rows and change labels' types."""

    separator: str

    def __init__(self, file: File, path: Path, wanted: Mapping[str, str], tidy: Path) -> None:
        csv.field_size_limit(_LONGEST_ROW)
        self._path = path
        head = list(islice(self._lines(0), _HEADER_WITHIN_LINES))
        header, self.separator, self._skipped = _find_header(head, wanted)
        untidy, intricate, backslashes = survey(path, _LONGEST_ROW)
        # Spark and R put a backslash before a quote in a cell, where the standard doubles it.
        self._escape = "\\" if backslashes and not self._is_standard(len(header)) else None
        self._is_intricate = intricate or self._escape is not None
        if self._has_row_names(len(header), head):
            header.insert(0, "")
        super().__init__([file], path, header, wanted)
        self._width = len(header)
        self.variables |= {"separator": self.separator, "escape": self._escape or '"'}
        # Where lines hold quotes, DuckDB counts those to skip by rules of its own. Its strict mode
        # refuses untidy lines, and its lax mode cuts long rows short in silence.
        if copied := untidy or '"' in "".join(head[: self._skipped - 1]):
            with tidy.open("w", encoding="utf-8") as to:
                to.write("\n" * self._skipped)
                to.writelines("\n" if x.isspace() else x for x in self._lines(self._skipped))
            self.variables["path"] = _literal_pattern(tidy)
        columns = [f"c{at}" for at in range(self._width)]
        types = ", ".join(f"{column}: 'VARCHAR'" for column in columns)
        self.table = (
            f"read_csv(getvariable('path'), columns = {{{types}}}, header = false, "
            "delim = getvariable('separator'), quote = '\"', escape = getvariable('escape'), "
            f"skip = {0 if copied else self._skipped}, auto_detect = false, strict_mode = true, "
            f"compression = 'none', hive_partitioning = false, buffer_size = {_BUFFER_BYTES}, "
            # Each thread guesses where a row starts, and may take a line inside a cell for one.
            f"parallel = {not self._is_intricate})"
        )
        self.cells |= {role: columns[at] for role, at in self.positions.items()}
        self.blank_row = rf"regexp_full_match(concat({', '.join(columns)}), '[\s\pZ]*')"

    def place(self, row: int) -> str:
        lines = (first for first, _, cells in self._records() if "".join(cells).strip())
        return f"line {next(islice(lines, row, None))}"

    def verify(self, labels: set[str] | None) -> None:
        self._refuse_rows_in_title(labels or set())
        # Two stray quotes in one column are valid CSV: a cell that holds the rows between them.
        for first, last, cells in self._records() if self._is_intricate else ():
            if first == last or not labels or "true" not in self.positions:
                continue
            rows = [line.split(self.separator) for line in self.separator.join(cells).split("\n")]
            truths = [row[self.positions["true"]] for row in rows if len(row) == self._width]
            if len(rows[0]) == self._width and sum(clean(cell) in labels for cell in truths) > 1:
                raise BadInputError(
                    f'a cell starts with " on line {first} and runs to the " on line {last}, '
                    "but those lines look like rows of their own. Remove the stray quotes, or "
                    "double each and put its cell in quotes"
                )

    def _refuse_rows_in_title(self, labels: set[str]) -> None:
        roles = [role for role in ("true", "pred") if role in self.positions]
        for number, line in enumerate(islice(self._lines(0), self._skipped - 1), start=1):
            cells = line.replace('"', "").split(self.separator)
            is_row = len(cells) == self._width and roles
            if is_row and all(clean(cells[self.positions[role]]) in labels for role in roles):
                raise BadInputError(
                    f"line {number} looks like a row of data, but the header is on line "
                    f"{self._skipped}. Move the header above it, or remove the line"
                )

    def _is_standard(self, width: int) -> bool:
        lines = self._lines(self._skipped)
        with suppress(csv.Error):
            rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
            return all(len(row) <= width for row in rows)
        return False

    def _has_row_names(self, width: int, head: list[str]) -> bool:
        """R's `write.table` starts each row with a quoted name of its own, and no header for it."""
        rows = [cells for *_, cells in islice(self._records(), 10) if "".join(cells).strip()]
        if {len(row) for row in rows} != {width + 1}:
            return False
        are_quoted = "".join(head[self._skipped :]).lstrip().startswith('"')
        if are_quoted and len({row[0] for row in rows}) == len(rows) and any(r[-1] for r in rows):
            return True
        raise BadInputError(
            f"the header on line {self._skipped} has {width} names, but the rows have one cell "
            "more. Add a name for it: first for row names, as R writes them, or last for a "
            "separator that ends each row. A decimal comma between commas needs quotes"
        )

    def _lines(self, skipped: int) -> Iterator[str]:
        with self._path.open(encoding="utf-8-sig") as file:
            lines = enumerate(iter(lambda: file.readline(_LONGEST_ROW + 1), ""), start=1)
            for number, line in islice(lines, skipped, None):
                if len(line.encode()) > _LONGEST_ROW:
                    raise _too_long(number)
                yield line

    def _records(self) -> Iterator[tuple[int, int, list[str]]]:
        """The first line, the last line and the cells of each row."""
        # The added line is a row of no cells, unless a quote is still open.
        body, last = chain(self._lines(self._skipped), ["\n"]), self._skipped
        rows = csv.reader(
            body, delimiter=self.separator, escapechar=self._escape, skipinitialspace=True
        )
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
                f'a cell of the row on line {first} starts with a " that is never closed. Remove '
                "the stray quote, or double it and put its cell in quotes"
            )


def _too_long(line: int) -> BadInputError:
    return BadInputError(
        f"the row on line {line} is longer than {_LONGEST_ROW:,} bytes. Look for a quote that is "
        "never closed, or save the file without its long columns"
    )


def _find_header(head: list[str], wanted: Mapping[str, str]) -> tuple[list[str], str, int]:
    """The cells, the separator and the last line of the first row with the most wanted names."""
    if "\0" in "".join(head[:1]):
        raise UnicodeError
    headers: dict[tuple[int, ...], tuple[list[str], str, int]] = {}
    for separator in _SEPARATORS:
        for start in range(len(head)):
            rows = csv.reader(head[start:], delimiter=separator, skipinitialspace=True)
            with suppress(csv.Error):
                if names := set(map(folded, cells := next(rows))) - {""}:
                    found, last = names & set(map(folded, wanted.values())), start + rows.line_num
                    # A title has one cell, or words between spaces. Pass over it even with no
                    # name found, so that the error lists the real columns.
                    rank = len(found), len(names) > 1, separator != " ", -last, len(names)
                    headers.setdefault(rank, (cells, separator, last))
    if not headers:
        raise BadInputError("the file is empty")
    return headers[max(headers)]


class Json(Source):
    """JSON Lines, or one array of objects. Values are read as text, so labels stay as typed."""

    def __init__(
        self,
        file: File,
        path: Path,
        wanted: Mapping[str, str],
        database: duckdb.DuckDBPyConnection,
        is_array: bool,
    ) -> None:
        self._path, self._is_array = path, is_array
        read = (
            f"read_json_objects({{}}, format = '{'array' if is_array else 'nd'}', "
            "compression = 'uncompressed', hive_partitioning = false)"
        )
        if is_array:
            query = f"FROM {read.format('?')} LIMIT {_KEYS_WITHIN_RECORDS}"
            texts = database.execute(query, [_literal_pattern(path)]).fetchall()
            head = [_object(self.place(row), text or "") for row, (text,) in enumerate(texts)]
        else:
            head = [_object(*line) for line in islice(self._lines(), _KEYS_WITHIN_RECORDS)]
        keys = list({key: None for record in head for key in record})
        if not keys:
            raise BadInputError("the file is empty")
        flat = [folded(key) for key, value in head[0].items() if not isinstance(value, list | dict)]
        if len(head) == 1 and len(flat) < len(keys) and folded(wanted["true"]) not in flat:
            raise BadInputError(f"the file is one object with {listed(keys)}. {_JSON_LAYOUTS}")
        super().__init__([file], path, keys, wanted)
        self.variables["pointers"] = [
            "/" + keys[at].replace("~", "~0").replace("/", "~1") for at in self.positions.values()
        ]
        cells = "json_extract_string(json, getvariable('pointers')) AS cells"
        self.table = f"(SELECT {cells} FROM " + read.format("getvariable('path')") + ")"
        self.cells |= {role: f"cells[{at}]" for at, role in enumerate(self.positions, start=1)}

    def place(self, row: int) -> str:
        return super().place(row) if self._is_array else next(islice(self._lines(), row, None))[0]

    def verify(self, labels: set[str] | None) -> None:
        """DuckDB miscounts the lines."""
        for line in self._lines() if labels is None and not self._is_array else ():
            _object(*line)

    def _lines(self) -> Iterator[tuple[str, str]]:
        with self._path.open(encoding="utf-8-sig", newline="\n") as file:
            for number, line in enumerate(file, start=1):
                if not line.isspace():
                    yield f"line {number}", line


def _is_array(path: Path) -> bool:
    with path.open("rb") as file:
        if not file.read(_BUFFER_BYTES).decode("utf-8-sig", "ignore").lstrip().startswith("["):
            return False
        file.seek(max(path.stat().st_size - _BUFFER_BYTES, 0))
        # DuckDB takes an array that is cut off after a comma for a whole one.
        if not file.read().rstrip().endswith(b"]"):
            raise BadInputError("the JSON array does not end with ], so the file may be cut short")
    return True


def _object(place: str, text: str) -> dict[str, object]:
    with suppress(json.JSONDecodeError):
        if isinstance(record := json.loads(text), dict):
            return record
    raise BadInputError(
        f"{place} is not one whole JSON object: {quoted(text.strip())}. {_JSON_LAYOUTS}"
    )


def schemas(paths: Sequence[Path], database: duckdb.DuckDBPyConnection) -> list[tuple[Any, ...]]:
    """Of Parquet files. The names come from here, as DuckDB renames those that differ in case."""
    fields = "name, num_children, logical_type, type, converted_type, scale"
    query = f"SELECT file_name, {fields} FROM parquet_schema(?)"
    found: dict[str, list[Any]] = {}
    for file, *field in database.execute(query, [list(map(_literal_pattern, paths))]).fetchall():
        found.setdefault(file, []).append(tuple(field))
    return [tuple(found[str(path)][1:]) for path in paths]


class Parquet(Source):
    """Files of one schema, in folders with the same keys."""

    _file_number = "file_index::BIGINT + 1"

    def __init__(
        self,
        paths: Mapping[File, Path],
        schema: Sequence[Any],
        options: Options,
        database: duckdb.DuckDBPyConnection,
    ) -> None:
        header, is_half, nested = [], [], 0
        for name, children, logical_type, *_ in schema:
            if not nested:
                header.append(name)
                is_half.append(logical_type == "Float16Type()")
            nested = max(nested - 1, 0) + (children or 0)
        patterns = list(map(_literal_pattern, paths.values()))
        super().__init__(list(paths), next(iter(paths.values())), header, options.columns)
        self.variables["path"], self._database = patterns, database
        read = "read_parquet({}, binary_as_string = true, hive_partitioning = false)"
        columns = ", ".join(f"c{at}" for at in range(len(header)))
        self.table = read.format("getvariable('path')") + f" AS file({columns})"
        types = database.execute(f"FROM {read.format('?')} LIMIT 0", patterns[:1]).description
        for role, at in self.positions.items():
            kind, is_score = types[at][1].id, role in options.scores
            if kind in ("list", "array", "struct", "map"):
                raise BadInputError(
                    f"column {quoted(header[at])} holds a {kind} in each row, "
                    f"and {flag(role)} needs single values"
                )
            # Other types go through text, from which a double is the nearest one.
            is_whole = (
                kind in ("bigint", "ubigint") and role in options.numbers and role != "weight"
            )
            if kind in ("float", "double") or is_whole:
                self.numbers[role] = "half" if is_score and is_half[at] else kind
            is_flag = kind == "boolean" and role in options.numbers
            self.cells[role] = f"c{at}::INTEGER" if is_flag else f"c{at}"

    def locate(self, row: int) -> tuple[File, str]:
        query = "SELECT num_rows FROM parquet_file_metadata(?)"
        for file, pattern in zip(self.files, cast(list[str], self.variables["path"]), strict=True):
            ((rows,),) = self._database.execute(query, [pattern]).fetchall()
            if row < rows:
                return file, self.place(row)
            row -= rows
        return super().locate(row)


def _literal_pattern(path: Path) -> str:
    """DuckDB takes every file name for a pattern. This one matches `path` alone."""
    return glob.escape(str(path))


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _position(header: Sequence[str], role: str, name: str) -> int:
    matches = [at for at, column in enumerate(header) if column.strip() == name.strip()]
    matches = matches or [at for at, column in enumerate(header) if folded(column) == folded(name)]
    if len(matches) == 1:
        return matches[0]
    columns = f"The columns are {listed([column.strip() for column in header], limit=100)}"
    if matches:
        raise BadInputError(
            f"{flag(role)} {quoted(name)} matches {len(matches)} columns; rename one of them. "
            + columns
        )
    raise BadInputError(f"there is no column {quoted(name)} ({flag(role)}). {columns}")
