"""Everything that the command asks of DuckDB.

One pass groups the rows into entries: rows with the same labels, group, score and form of number.
Python judges the combinations, which are the entries without their scores, and so are few.
"""

import enum
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from fourfold.cli._arguments import Options
from fourfold.cli._errors import BadInputError
from fourfold.cli._formats import Source
from fourfold.cli._labels import TextColumn
from fourfold.cli._sources import blaming, name_of
from fourfold.cli._spelling import MISSING_MARKERS, THOUSANDS

MOST_COMBINATIONS = 5_000_000
#: Frequencies are summed as floats, which are exact below this.
MOST_ROWS = 2**53
_MEGABYTES_A_THREAD = 24
_SHARED_MEGABYTES = 8

# The numbers that each role refuses.
_OUT_OF_RANGE = {
    "score": "score = 'inf'::DOUBLE",
    "baseline": "baseline = 'inf'::DOUBLE",
    "weight": "weight < 0 OR isinf(weight)",
    "frequency": f"frequency < 0 OR frequency >= {MOST_ROWS} OR frequency != trunc(frequency)",
}
_SUMMED = ("weight", "frequency")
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
    #: A frequency of 0.
    NO_ROWS = enum.auto()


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
    """The files, read. `texts`, `forms` and `rows` have an element for each combination."""

    def __init__(
        self, database: duckdb.DuckDBPyConnection, sources: list[Source], options: Options
    ) -> None:
        self.sources, self._database, self._options = sources, database, options
        self.names, self._numbers = sources[0].names, options.numbers
        self._keys = ", ".join(f"{role}_key" for role in self.names)
        for source in sources:
            with self._reading(source):
                self._group(source)
        database.execute(
            f"CREATE TEMP TABLE combinations AS SELECT {self._keys}, sum(size)::BIGINT AS size "
            "FROM entries GROUP BY ALL"
        )
        # Later joins must hold the combinations in memory, never the rows. Set any earlier, this
        # would spoil DuckDB's estimate of its progress.
        database.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        if self._fetch("SELECT count(*) FROM combinations")[0] > MOST_COMBINATIONS:
            raise BadInputError(
                f"the file has more than {MOST_COMBINATIONS:,} different combinations of labels. "
                "Does one of the chosen columns hold ids or scores?"
            )
        found = database.execute("FROM combinations").fetchnumpy()
        keys = {role: np.asarray(found[f"{role}_key"]) for role in self.names}
        self.forms = {role: keys.pop(role) for role in self._numbers}
        self.texts = {role: TextColumn(cells.tolist()) for role, cells in keys.items()}
        self.rows = np.asarray(found["size"])

    @contextmanager
    def _reading(self, source: Source) -> Iterator[None]:
        with blaming(name_of(source, self._options), self._options):
            for name, value in source.variables.items():
                self._database.execute(f"SET VARIABLE {name} = ?", [value])
            yield

    def _group(self, source: Source) -> None:
        run = self._database.execute
        threads, most = self._fetch(
            "SELECT current_setting('threads'), current_setting('max_memory')"
        )
        # In DuckDB 1.4, RESET leaves a limit in force.
        lift = f"SET memory_limit = '{most}'"
        is_first = source is self.sources[0]
        if source.separator is not None and len(self.sources) == 1:
            # DuckDB holds on to some of a CSV file's buffers until it meets its memory limit.
            run(f"SET memory_limit = '{_SHARED_MEGABYTES + _MEGABYTES_A_THREAD * threads}MB'")
        numbers = [f"fsum({role}) AS {role}" if role in _SUMMED else role for role in self._numbers]
        # Labels are grouped in their own type, so that only the entries' are turned into text.
        grouped = [f"{role}_{'key' if role in self._numbers else 'cell'}" for role in self.names]
        keys = (f"{role}_key" if role in self._numbers else _text_key(role) for role in self.names)
        query = (
            f"{'CREATE TEMP TABLE entries AS' if is_first else 'INSERT INTO entries'} SELECT "
            f"{', '.join([*keys, 'count(*) AS size', *numbers])} FROM {self._rows(source)} "
            f"GROUP BY {', '.join([*grouped, *self._options.scores])}"
        )
        try:
            if source.separator is None or not (self._options.scores or self._options.cluster):
                run(query)
            else:
                # Many distinct values will need their memory anyway, and to spill them is slow.
                try:
                    run(f"SET max_temp_directory_size = '0MB'; {query}")
                except duckdb.OutOfMemoryException:
                    run(f"{lift}; {query}")
        except duckdb.InvalidInputException:
            source.verify(None)
            raise
        run(lift)

    def verify(self, labels: set[str]) -> None:
        for source in self.sources:
            with blaming(name_of(source, self._options), self._options):
                source.verify(labels)

    def take_for_thousands(self, role: str, form: Form) -> None:
        self._fetch(f"UPDATE entries SET {role} = round(1000 * {role}) WHERE {role}_key = {form}")

    def blank_rows(self) -> int:
        blank = 0
        for source in self.sources:
            with self._reading(source):
                blank += self._fetch(f"SELECT count(*) FROM {self._rows(source)} WHERE blank")[0]
        return blank

    def first_row(self, among: NDArray[np.bool_]) -> tuple[str, dict[str, str], int]:
        """The place, cells and combination of a row that has one of these and is not blank."""
        ids = ", ".join(map(str, np.flatnonzero(among)[:1000]))
        cells = ", ".join(f"coalesce({role}_cell::VARCHAR, '')" for role in self.names)
        keys = "".join(f", {_text_key(role)}" for role in self.texts)
        for source in self.sources:
            with self._reading(source):
                found = self._database.execute(
                    f"SELECT position, combinations.rowid, {cells} FROM (SELECT row_number() OVER "
                    f"() - 1 AS position, * {keys} FROM {self._rows(source)} WHERE NOT blank) JOIN "
                    f"combinations USING ({self._keys}) WHERE combinations.rowid IN ({ids}) ORDER "
                    "BY position LIMIT 1"
                ).fetchall()
            for row, combination, *texts in found:
                file, place = source.locate(row)
                place += "" if [file.name] == self._options.files else f" of {file.name}"
                return place, dict(zip(self.names, texts, strict=True)), combination
        raise BadInputError("the file changed while it was being read")

    def entries(self, kept: NDArray[np.bool_], labels: Batch) -> Batch:
        """The entries of the kept combinations, each with the labels of its combination."""
        columns = ", ".join(["combinations.rowid::INTEGER AS id", "entries.size", *self._numbers])
        query = f"SELECT {columns} FROM entries JOIN combinations USING ({self._keys})"
        if "baseline" in self._numbers:
            # The last bits of a comparison of scores follow the order, which DuckDB leaves open.
            query += f" ORDER BY {', '.join(self._numbers)}, {self._keys}"
        found = self._database.execute(query).fetchnumpy()
        counts, types = kept[found["id"]], self.sources[0].numbers
        batch: Batch = {}
        for name in [*found]:
            column = np.asarray(found.pop(name), np.float16 if types.get(name) == "half" else None)
            batch[name] = column if counts.all() else column[counts]
        sizes, ids = batch.pop("size"), batch.pop("id")
        batch["frequency"] = batch.get("frequency", sizes).astype(np.int64, copy=False)
        if batch["frequency"].sum(dtype=np.float64) >= MOST_ROWS:
            raise BadInputError(f"the frequencies add up to {MOST_ROWS:,} or more")
        return batch | {role: column[ids] for role, column in labels.items()}

    def _fetch(self, query: str) -> tuple[Any, ...]:
        return self._database.execute(query).fetchall()[0]

    def _rows(self, source: Source) -> str:
        """SQL for the rows: for each role its cell and, if it is a number, that and its key."""
        cells, numbers, keys = [f"{source.blank_row} AS blank"], ["*"], ["*"]
        for role, cell in source.cells.items():
            is_text = role not in source.numbers
            if not is_text:
                cell = f"if(isnan({cell}), NULL, {cell})"
            cells.append(
                f"{cell}{'::VARCHAR' * (is_text and role in self._numbers)} AS {role}_cell"
            )
            if role in self._numbers:
                number, form = _number(role, is_text)
                is_mixed = len({each.numbers.get(role) for each in self.sources}) > 1
                numbers.append(f"{number}{'::DOUBLE' * is_mixed} AS {role}")
                keys.append(f"({form})::UTINYINT AS {role}_key")
        rows = source.table
        for columns in (cells, numbers, keys):
            rows = f"(SELECT {', '.join(columns)} FROM {rows})"
        return rows


def _text_key(role: str) -> str:
    return f"coalesce({role}_cell::VARCHAR, '') AS {role}_key"


def _number(role: str, is_text: bool) -> tuple[str, str]:
    """SQL for a cell's value, and for its `Form`. A number keeps its type.

    DuckDB's own `thousands` option drops the mark wherever it stands, and would read 0,5 as 5.
    """
    cell, out_of_range = f"{role}_cell", f"WHEN {_OUT_OF_RANGE[role]} THEN {Form.OUT_OF_RANGE}"
    if role == "frequency":
        out_of_range += f" WHEN frequency = 0 THEN {Form.NO_ROWS}"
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
