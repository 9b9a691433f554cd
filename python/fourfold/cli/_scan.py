"""Everything that the command asks of DuckDB.

One pass groups the rows into entries: rows with the same labels, group, score and form of number.
Python judges the combinations, which are the entries without their scores, and so are few.
"""

import enum
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from fourfold.cli._errors import BadInputError
from fourfold.cli._formats import Source
from fourfold.cli._labels import TextColumn
from fourfold.cli._spelling import MISSING_MARKERS, THOUSANDS

MOST_COMBINATIONS = 5_000_000
BATCH_ROWS = 1 << 24
_MEGABYTES_A_THREAD = 24
_SHARED_MEGABYTES = 8

# The numbers that each role refuses.
_OUT_OF_RANGE = {"score": "score = 'inf'::DOUBLE", "weight": "weight < 0 OR isinf(weight)"}
# A space or an apostrophe may set thousands apart under either decimal mark.
_GAP = r"[\pZ'']"

#: Flat columns of one length: one for each role, and "frequency", the rows in each entry.
Batch = dict[str, NDArray[Any]]


class Form(enum.IntEnum):
    """How a score or a weight is written."""

    PLAIN = enum.auto()
    DECIMAL_POINT = enum.auto()
    DECIMAL_COMMA = enum.auto()
    #: 1.250 and 1,250 are read as decimals until the rest of the column is known.
    POINT_OR_THOUSANDS = enum.auto()
    COMMA_OR_THOUSANDS = enum.auto()
    MISSING = enum.auto()
    NOT_A_NUMBER = enum.auto()
    OUT_OF_RANGE = enum.auto()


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
    """A file, read. `texts`, `forms` and `rows` have an element for each combination."""

    def __init__(self, database: duckdb.DuckDBPyConnection, source: Source) -> None:
        self.source, self._database = source, database
        self._numbers = [role for role in source.names if role in _OUT_OF_RANGE]
        self._keys = ", ".join(f"{role}_key" for role in source.names)
        self._group()
        if self._fetch("SELECT count(*) FROM combinations")[0] > MOST_COMBINATIONS:
            raise BadInputError(
                f"the file has more than {MOST_COMBINATIONS:,} different combinations of labels. "
                "Does one of the chosen columns hold ids or scores?"
            )
        found = database.execute("FROM combinations").fetchnumpy()
        keys = {role: np.asarray(found[f"{role}_key"]) for role in source.names}
        self.forms = {role: keys.pop(role) for role in self._numbers}
        self.texts = {role: TextColumn(cells.tolist()) for role, cells in keys.items()}
        self.rows = np.asarray(found["size"])

    def _group(self) -> None:
        run = self._database.execute
        for name, value in self.source.variables.items():
            run(f"SET VARIABLE {name} = ?", [value])
        threads, most = self._fetch(
            "SELECT current_setting('threads'), current_setting('max_memory')"
        )
        # In DuckDB 1.4, RESET leaves a limit in force.
        lift = f"SET memory_limit = '{most}'"
        if self.source.separator is not None:
            # DuckDB holds on to some of a CSV file's buffers until it meets its memory limit.
            run(f"SET memory_limit = '{_SHARED_MEGABYTES + _MEGABYTES_A_THREAD * threads}MB'")
        numbers = ["fsum(weight) AS weight" if role == "weight" else role for role in self._numbers]
        columns = ", ".join([self._keys, "count(*) AS frequency", *numbers])
        query = f"CREATE TEMP TABLE entries AS SELECT {columns} FROM {self._rows()} GROUP BY ALL"
        try:
            if "score" not in self._numbers:
                run(query)
            else:
                # Many distinct scores will need their memory anyway, and to spill them is slow.
                try:
                    run(f"SET max_temp_directory_size = '0MB'; {query}")
                except duckdb.OutOfMemoryException:
                    run(f"{lift}; {query}")
        except duckdb.InvalidInputException:
            self.source.verify(None)
            raise
        run(
            f"{lift}; CREATE TEMP TABLE combinations AS SELECT {self._keys}, "
            "sum(frequency)::BIGINT AS size FROM entries GROUP BY ALL"
        )
        # Later joins must hold the combinations in memory, never the rows. Set any earlier, this
        # would spoil DuckDB's estimate of its progress.
        run("SET disabled_optimizers = 'join_order,build_side_probe_side'")

    def take_for_thousands(self, role: str, form: Form) -> None:
        self._fetch(f"UPDATE entries SET {role} = round(1000 * {role}) WHERE {role}_key = {form}")

    def blank_rows(self) -> int:
        return int(self._fetch(f"SELECT count(*) FROM {self._rows()} WHERE blank")[0])

    def first_row(self, among: NDArray[np.bool_]) -> tuple[str, dict[str, str], int]:
        """The place, cells and combination of a row that has one of these and is not blank."""
        ids = ", ".join(map(str, np.flatnonzero(among)[:1000]))
        cells = ", ".join(f"coalesce({role}_cell::VARCHAR, '')" for role in self.source.names)
        row, combination, *found = self._fetch(
            f"SELECT position, combinations.rowid, {cells} FROM (SELECT row_number() OVER () - 1 "
            f"AS position, * FROM {self._rows()} WHERE NOT blank) JOIN combinations USING "
            f"({self._keys}) WHERE combinations.rowid IN ({ids}) ORDER BY position LIMIT 1"
        )
        return self.source.place(row), dict(zip(self.source.names, found, strict=True)), combination

    def batches(self, kept: NDArray[np.bool_], labels: Batch) -> Iterator[Batch]:
        """The entries of the kept combinations, each with the labels of its combination."""
        columns = ", ".join(["combinations.rowid::INTEGER AS id", "frequency", *self._numbers])
        for start in range(0, self._fetch("SELECT count(*) FROM entries")[0], BATCH_ROWS):
            found = self._database.execute(
                f"SELECT {columns} FROM (FROM entries LIMIT {BATCH_ROWS} OFFSET {start}) "
                f"JOIN combinations USING ({self._keys})"
            ).fetchnumpy()
            counts, types = kept[found["id"]], self.source.numbers
            batch = {
                name: np.asarray(found.pop(name), types.get(name))[counts] for name in [*found]
            }
            if len(ids := batch.pop("id")):
                yield batch | {role: column[ids] for role, column in labels.items()}

    def _fetch(self, query: str) -> tuple[Any, ...]:
        return self._database.execute(query).fetchall()[0]

    def _rows(self) -> str:
        """SQL for the rows: for each role its cell, its key and, if it is one, its number."""
        cells, numbers, keys = [f"{self.source.blank_row} AS blank"], ["*"], ["*"]
        for role, cell in self.source.cells.items():
            is_text = role not in self.source.numbers
            cell = f"{cell}::VARCHAR" if is_text else f"if(isnan({cell}), NULL, {cell})"
            cells.append(f"{cell} AS {role}_cell")
            if role in self._numbers:
                number, form = _number(role, is_text)
                numbers.append(f"{number} AS {role}")
                keys.append(f"({form})::UTINYINT AS {role}_key")
            else:
                keys.append(f"coalesce({role}_cell::VARCHAR, '') AS {role}_key")
        rows = self.source.table
        for columns in (cells, numbers, keys):
            rows = f"(SELECT {', '.join(columns)} FROM {rows})"
        return rows


def _number(role: str, is_text: bool) -> tuple[str, str]:
    """SQL for a cell's value, and for its `Form`. A number keeps its type.

    DuckDB's own `thousands` option drops the mark wherever it stands, and would read 0,5 as 5.
    """
    cell, out_of_range = f"{role}_cell", f"WHEN {_OUT_OF_RANGE[role]} THEN {Form.OUT_OF_RANGE}"
    if not is_text:
        form = f"CASE WHEN {cell} IS NULL THEN {Form.MISSING} {out_of_range} ELSE {Form.PLAIN} END"
        return f"coalesce({cell}, 0)", form
    # DuckDB leaves the quotes on a cell that starts with several spaces.
    bare = f"trim(trim({cell}), '\"')"
    pointed, commaed = (
        rf"regexp_full_match({bare}, '[-+]?[1-9]\d{{0,2}}({_groups(mark)}|{_groups(_GAP)}){rest}')"
        for mark, rest in ((",", r"(\.\d*)?"), (r"\.", r"(,\d*)?"))
    )
    ungrouped = f"""CASE WHEN regexp_full_match({bare}, '[-+0-9]*[.,]?[0-9]*') THEN {bare}
        WHEN {pointed} THEN regexp_replace({bare}, '[^-0-9.]', '', 'g')
        WHEN {commaed} THEN regexp_replace({bare}, '[^-0-9,]', '', 'g') ELSE {bare} END"""
    # A cast that fails is slow, so a decimal comma is replaced before the first one.
    casts = (f"TRY_CAST(replace({text}, ',', '.') AS DOUBLE)" for text in (cell, ungrouped))
    markers = ", ".join(f"'{marker}'" for marker in ("", *sorted(MISSING_MARKERS)))
    # The size of a number spares most cells the patterns.
    form = f"""CASE
        WHEN isnan({role}) THEN if(lower(coalesce({bare}, '')) IN ({markers}),
            {Form.MISSING}, {Form.NOT_A_NUMBER})
        {out_of_range}
        WHEN NOT contains({cell}, '.') AND NOT contains({cell}, ',') THEN {Form.PLAIN}
        WHEN abs({role}) >= 1 AND regexp_full_match(replace({bare}, '.', ','), '{THOUSANDS}')
            THEN if(contains({cell}, '.'), {Form.POINT_OR_THOUSANDS}, {Form.COMMA_OR_THOUSANDS})
        WHEN abs({role}) >= 1000 AND {pointed} THEN {Form.DECIMAL_POINT}
        WHEN abs({role}) >= 1000 AND {commaed} THEN {Form.DECIMAL_COMMA}
        ELSE if(contains({cell}, '.'), {Form.DECIMAL_POINT}, {Form.DECIMAL_COMMA}) END"""
    return f"coalesce({', '.join(casts)}, 'nan'::DOUBLE)", form


def _groups(mark: str) -> str:
    """A pattern for digits in threes or, as in India, in twos before the last three."""
    return rf"(({mark}\d{{3}})*|({mark}\d{{2}})*){mark}\d{{3}}"
