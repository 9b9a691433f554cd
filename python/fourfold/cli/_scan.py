"""Everything that the command asks of DuckDB.

One pass groups the rows into combinations: rows with the same labels, the same group and the same
form of number. Python judges and counts the combinations, which are few, and never the rows.
"""

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from fourfold.cli._errors import BadInputError
from fourfold.cli._formats import Source, literal_pattern
from fourfold.cli._spelling import MISSING_MARKERS, THOUSANDS

MOST_COMBINATIONS = 5_000_000
BATCH_ROWS = 1 << 24
_MEGABYTES_A_THREAD = 24
_SHARED_MEGABYTES = 8

# The numbers that each role refuses.
_OUT_OF_RANGE = {"score": "{0} = 'inf'::DOUBLE", "weight": "{0} < 0 OR isinf({0})"}


class Form(enum.IntEnum):
    """How a score or a weight is written."""

    PLAIN = enum.auto()
    DECIMAL_POINT = enum.auto()
    DECIMAL_COMMA = enum.auto()
    COMMA_OR_THOUSANDS = enum.auto()
    MISSING = enum.auto()
    NOT_A_NUMBER = enum.auto()
    OUT_OF_RANGE = enum.auto()


@dataclass(frozen=True)
class TextColumn:
    """The distinct cells of a column, and which of them each combination has."""

    cells: list[str]
    codes: NDArray[np.intp]

    def has(self, cells: set[str]) -> NDArray[np.bool_]:
        return np.array([cell in cells for cell in self.cells], dtype=np.bool_)[self.codes]


@dataclass(frozen=True)
class Combinations:
    """Arrays with one entry for each combination."""

    texts: dict[str, TextColumn]
    forms: dict[str, NDArray[np.integer[Any]]]
    rows: NDArray[np.int64]
    weights: NDArray[np.float64] | None


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    combination: int


@dataclass(frozen=True)
class ScoreBatch:
    """Arrays with one entry for each row."""

    combinations: NDArray[np.int64]
    scores: NDArray[np.floating[Any]]
    weights: NDArray[np.float64] | None


def connect(scratch: Path) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "temp_directory": str(scratch / "spill"),
        }
    )
    # DuckDB measures the progress but must not draw it: it would write into the report.
    database.execute(
        "SET enable_progress_bar_print = false; SET progress_bar_time = 0; "
        "SET enable_progress_bar = true"
    )
    return database


class Scan:
    def __init__(self, database: duckdb.DuckDBPyConnection, source: Source, scratch: Path) -> None:
        self.source = source
        self._database = database
        self._scratch = scratch
        self._text_roles = [role for role in source.names if role not in _OUT_OF_RANGE]
        self._number_roles = [role for role in source.names if role in _OUT_OF_RANGE]
        self._keys = ", ".join(f"{role}_key" for role in source.names)
        self._same_keys = " AND ".join(
            f"rows.{role}_key = combinations.{role}_key" for role in source.names
        )
        for name, value in source.variables.items():
            database.execute(f"SET VARIABLE {name} = ?", [value])

    def combinations(self) -> Combinations:
        weighted = "weight" in self._number_roles
        totals = "count(*) AS size" + (", fsum(weight) AS weight" if weighted else "")
        if self.source.separator is not None and "score" not in self._number_roles:
            # DuckDB holds on to some of a CSV file's buffers until it meets its memory limit.
            # Combinations that do not fit go to disk.
            (threads,) = self._fetch("SELECT current_setting('threads')")
            megabytes = _SHARED_MEGABYTES + _MEGABYTES_A_THREAD * threads
            self._database.execute(f"SET memory_limit = '{megabytes}MB'")
        try:
            rows = self._spool() if "score" in self._number_roles else self._rows()
            self._database.execute(
                f"CREATE TEMP TABLE combinations AS SELECT {self._keys}, {totals} FROM {rows} "
                f"GROUP BY {self._keys}"
            )
        except duckdb.InvalidInputException:
            self.source.name_the_fault()
            raise
        self._database.execute("RESET memory_limit")
        # Later joins must hold the combinations in memory, never the rows. Set any earlier, this
        # would spoil DuckDB's estimate of its progress.
        self._database.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        if self._fetch("SELECT count(*) FROM combinations")[0] > MOST_COMBINATIONS:
            raise BadInputError(
                f"the file has more than {MOST_COMBINATIONS:,} different combinations of labels. "
                "Does one of the chosen columns hold ids or scores?"
            )
        found = self._database.execute("FROM combinations").fetchnumpy()
        return Combinations(
            texts={role: _text_column(found[f"{role}_key"].tolist()) for role in self._text_roles},
            forms={role: np.asarray(found[f"{role}_key"]) for role in self._number_roles},
            rows=np.asarray(found["size"]),
            weights=np.asarray(found["weight"]) if weighted else None,
        )

    def blank_rows(self) -> int:
        return int(self._fetch(f"SELECT count(*) FROM {self._rows()} WHERE blank")[0])

    def first_row(self, among: NDArray[np.bool_]) -> Row:
        """A row that has one of these combinations and is not blank."""
        ids = ", ".join(map(str, np.flatnonzero(among)[:1000]))
        roles = list(self.source.names)
        cells = ", ".join(f"coalesce(CAST({role}_cell AS VARCHAR), '')" for role in roles)
        position, combination, *found = self._fetch(
            f"SELECT position, combinations.rowid, {cells} "
            f"FROM (SELECT row_number() OVER () - 1 AS position, * "
            f"FROM {self._rows()} WHERE NOT blank) AS rows JOIN combinations ON {self._same_keys} "
            f"WHERE combinations.rowid IN ({ids}) ORDER BY position LIMIT 1"
        )
        return Row(self.source.place(position), dict(zip(roles, found, strict=True)), combination)

    def score_batches(self, total_rows: int) -> Iterator[ScoreBatch]:
        weighted = "weight" in self._number_roles
        for start in range(0, total_rows, BATCH_ROWS):
            batch = self._database.execute(
                "SELECT combinations.rowid AS combination, score"
                f"{', rows.weight' if weighted else ''} "
                "FROM read_parquet(getvariable('spool'), file_row_number = true, "
                f"hive_partitioning = false) AS rows JOIN combinations ON {self._same_keys} "
                f"WHERE file_row_number >= {start} AND file_row_number < {start + BATCH_ROWS}"
            ).fetchnumpy()
            yield ScoreBatch(
                np.asarray(batch["combination"]),
                np.asarray(batch["score"]),
                np.asarray(batch["weight"]) if weighted else None,
            )

    def _spool(self) -> str:
        """Keep the parsed rows on disk: which label is positive is known only at the end."""
        path = self._scratch / "rows.parquet"
        numbers = ", ".join(self._number_roles)
        rows = self._database.sql(f"SELECT {self._keys}, {numbers} FROM {self._rows()}")
        rows.write_parquet(str(path))
        self._database.execute("SET VARIABLE spool = ?", [literal_pattern(path)])
        return "read_parquet(getvariable('spool'), hive_partitioning = false)"

    def _fetch(self, query: str) -> tuple[Any, ...]:
        return self._database.execute(query).fetchall()[0]

    def _rows(self) -> str:
        """SQL for the rows: for each role its cell, its key and, if it is one, its number."""
        source = self.source
        cells = [f"{cell} AS {role}_cell" for role, cell in source.cells.items()]
        cells.append(f"{source.blank_row} AS blank")
        numbers, keys = ["*"], ["*"]
        for role in self._text_roles:
            text = f"{role}_cell"
            if role in source.floats:
                text = f"CASE WHEN NOT isnan({text}) THEN CAST({text} AS VARCHAR) END"
            keys.append(f"coalesce({text}, '') AS {role}_key")
        for role in self._number_roles:
            is_float = role in source.floats
            numbers.append(f"{_number(role, is_float)} AS {role}")
            keys.append(f"{_form(role, is_float)} AS {role}_key")
        rows = source.table
        for columns in (cells, numbers, keys):
            rows = f"(SELECT {', '.join(columns)} FROM {rows})"
        return rows


def _trimmed(cell: str) -> str:
    """DuckDB leaves the quotes on a cell that starts with several spaces."""
    return f"trim(trim({cell}), '\"')"


def _number(role: str, is_float: bool) -> str:
    """SQL for a cell's value, NaN where it has none. Float32 scores stay float32."""
    cell = f"{role}_cell"
    if is_float:
        return f"coalesce({cell}, 'nan'::{'FLOAT' if role == 'score' else 'DOUBLE'})"
    # A cast that fails is slow, so a decimal comma is replaced before the first one.
    pointed = f"replace({cell}, ',', '.')"
    return (
        f"coalesce(TRY_CAST({pointed} AS DOUBLE), TRY_CAST({_trimmed(pointed)} AS DOUBLE), "
        "'nan'::DOUBLE)"
    )


def _form(role: str, is_float: bool) -> str:
    """SQL for a cell's `Form`."""
    cell = f"{role}_cell"
    out_of_range = f"WHEN {_OUT_OF_RANGE[role].format(role)} THEN {Form.OUT_OF_RANGE}"
    if is_float:
        return f"CASE WHEN isnan({role}) THEN {Form.MISSING} {out_of_range} ELSE {Form.PLAIN} END"
    markers = ", ".join(f"'{marker}'" for marker in ("", *sorted(MISSING_MARKERS)))
    return f"""CASE
        WHEN isnan({role}) THEN CASE WHEN lower(coalesce({_trimmed(cell)}, '')) IN ({markers})
            THEN {Form.MISSING} ELSE {Form.NOT_A_NUMBER} END
        {out_of_range}
        WHEN contains({cell}, '.') THEN {Form.DECIMAL_POINT}
        WHEN NOT contains({cell}, ',') THEN {Form.PLAIN}
        WHEN regexp_full_match({_trimmed(cell)}, '{THOUSANDS}') THEN {Form.COMMA_OR_THOUSANDS}
        ELSE {Form.DECIMAL_COMMA} END"""


def _text_column(cells: list[str]) -> TextColumn:
    code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))
    return TextColumn(list(code_of), codes)
