"""Asks DuckDB all that the command needs to know of the rows.

One pass groups the rows into entries: rows with the same labels, group, cluster and score. Python
checks the combinations, which are the entries without their scores and clusters, and so are few.
"""

import enum
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold._core import SUM_TOLERANCE
from fourfold.cli._arguments import Options
from fourfold.cli._errors import BadInputError
from fourfold.cli._labels import TextColumn
from fourfold.cli._opening import blaming
from fourfold.cli._source import Database, Source, literal_pattern
from fourfold.cli._spelling import MISSING_MARKERS, THOUSANDS

_MOST_COMBINATIONS = 10_000_000
#: Numbers are read and summed as floats, which hold every whole number below this.
_EXACT_BELOW = 2**53
_SUMMED = ("weight", "frequency")
# A space or an apostrophe may set thousands apart under either decimal mark.
_GAP = r"[\pZ'']"
_MARKERS = ", ".join(f"'{marker}'" for marker in ("", *sorted(MISSING_MARKERS)))
# Python sees one stand-in for all cluster ids of a kind. None is a text that `--null` would name.
_WHOLE_ID, _WHOLE_ID_WITH_POINT, _TEXT_ID = "31415926535", "31415926535.0", "any id"
_CLUSTER = "nfc_normalize(trim(coalesce(cluster_cell::VARCHAR, '')))"

#: Each role has an array with a row for each entry, and "frequency" has the entries' rows.
Entries = dict[str, np.ndarray]


class Form(enum.IntEnum):
    """Says how a score, a weight or a frequency is written, or why it cannot be used."""

    PLAIN = enum.auto()
    DECIMAL_POINT = enum.auto()
    DECIMAL_COMMA = enum.auto()
    #: 1.250 and 1,250 are read as decimals until the rest of the column is known.
    POINT_OR_THOUSANDS = enum.auto()
    COMMA_OR_THOUSANDS = enum.auto()
    MISSING = enum.auto()
    NOT_A_NUMBER = enum.auto()
    OUT_OF_RANGE = enum.auto()
    #: The frequency is 0.
    NO_ROWS = enum.auto()


def connect(scratch: Path) -> Database:
    import duckdb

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
        "SET enable_progress_bar = true; SET TimeZone = 'UTC'; SET Calendar = 'gregorian'"
    )
    return database


class Scan:
    """Reads the files. `texts`, `forms` and `rows` have an element for each combination."""

    def __init__(self, database: Database, sources: list[Source], options: Options) -> None:
        self.sources, self._database, self._options = sources, database, options
        self.names, self._numbers = sources[0].names, options.numbers
        self._keys = ", ".join(f"{role}_key" for role in self.names)
        self._batches: list[list[Source]] = []
        self._read(sources)
        database.execute(
            f"CREATE TEMP TABLE combinations AS SELECT {self._keys}, sum(size)::BIGINT AS size "
            "FROM entries GROUP BY ALL"
        )
        # Later joins must hold the combinations in memory, never the rows. Set any earlier, this
        # would spoil DuckDB's estimate of its progress.
        database.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        if self._fetch("SELECT count(*) FROM combinations")[0][0] > _MOST_COMBINATIONS:
            raise BadInputError(
                f"the file has more than {_MOST_COMBINATIONS:,} different combinations of labels. "
                "Does one of the chosen columns hold ids or scores?"
            )
        found = database.execute("FROM combinations").fetchnumpy()
        keys = {role: np.asarray(found[f"{role}_key"]) for role in self.names}
        self.forms = {role: keys.pop(role) for role in self._numbers}
        self.texts = {role: TextColumn(cells.tolist()) for role, cells in keys.items()}
        self.rows = np.asarray(found["size"])

    def _read(self, sources: list[Source]) -> None:
        import duckdb

        alike: dict[object, list[Source]] = {}
        for source in sources:
            alike.setdefault(source.layout(), []).append(source)
        for batch in alike.values():
            with self._reading(batch):
                try:
                    self._group(batch)
                except (duckdb.InvalidInputException, duckdb.NotImplementedException):
                    fresh = [source for source in batch if not source.is_inspected]
                    if not fresh and len(batch) == 1:
                        raise
                    for source in fresh:
                        with blaming(source.file, self._options):
                            source.inspect()
                    # Halving the batch leads to the file that DuckDB still refuses.
                    self._read(batch[: len(batch) // 2])
                    self._read(batch[len(batch) // 2 :])

    @contextmanager
    def _reading(self, batch: list[Source]) -> Iterator[None]:
        first = batch[0]
        variables = {name: list(texts) for name, texts in first.variables.items()}
        variables["paths"] = [literal_pattern(source.path) for source in batch]
        variables |= {"faults": list(first.faults.values()), "nulls": self._options.null}
        for role in first.constants:
            variables[f"{role}_of_file"] = [source.constants[role] for source in batch]
        with blaming(first.file if len(batch) == 1 else self._options.title, self._options):
            for name, texts in variables.items():
                self._database.execute(f"SET VARIABLE {name} = ?::VARCHAR[]", [texts])
            yield

    def _group(self, batch: list[Source]) -> None:
        # Labels are grouped in their own type, so that only the entries' are turned into text.
        grouped = [f"{role}_{'key' if role in self._numbers else 'cell'}" for role in self.names]
        columns = [f"{_CLUSTER} AS cluster"] if "cluster" in self.names else []
        columns += [f"{role}_key" if role in self._numbers else _key(role) for role in self.names]
        columns += [f"fsum({x}) AS {x}" if x in _SUMMED else x for x in self._numbers]
        self._database.execute(
            f"{'INSERT INTO entries' if self._batches else 'CREATE TEMP TABLE entries AS'} "
            f"SELECT {', '.join(columns)}, count(*) AS size FROM {self._rows(batch[0])} "
            f"GROUP BY {', '.join([*grouped, *self._options.scored])}"
        )
        self._batches.append(batch)

    def has_fractions(self, role: str) -> bool:
        return bool(self._fetch(f"SELECT bool_or({role} % 1 != 0) FROM entries")[0][0])

    def widths(self, role: str) -> set[int]:
        """Gives the lengths of a role's lists of scores."""
        query = f"SELECT DISTINCT len({role}) FROM entries WHERE {role}_key = {Form.PLAIN}"
        return {width for (width,) in self._fetch(query)}

    def take_for_thousands(self, role: str, form: Form) -> None:
        self._fetch(f"UPDATE entries SET {role} = round(1000 * {role}) WHERE {role}_key = {form}")

    def first_row(self, among: NDArray[np.bool_]) -> tuple[str, dict[str, str], int]:
        """Gives the place, the cells and the combination of a row that has one of these."""
        ids = ", ".join(map(str, np.flatnonzero(among)[:1000]))
        cells = ", ".join(f"coalesce({role}_cell::VARCHAR, '')" for role in self.names)
        keys = f", {_CLUSTER} AS cluster" if "cluster" in self.names else ""
        keys += "".join(f", {_key(role)}" for role in self.texts)
        for batch in self._batches:
            rows = self._rows(batch[0])
            with self._reading(batch):
                for row, file, combination, *texts in self._fetch(
                    f"SELECT position, file, combinations.rowid, {cells} FROM (SELECT row_number() "
                    f"OVER () - 1 AS position, * {keys} FROM {rows}) JOIN combinations USING "
                    f"({self._keys}) WHERE combinations.rowid IN ({ids}) ORDER BY position LIMIT 1"
                ):
                    row -= self._fetch(f"SELECT count_if(file < {file}) FROM {rows}")[0][0]
                    name, place = batch[file].file, batch[file].place(row)
                    place += "" if [name] == self._options.files else f" of {name}"
                    return place, dict(zip(self.names, texts, strict=True)), combination
        raise BadInputError("the file changed while it was being read")

    def entries(self, kept: NDArray[np.bool_], labels: Entries, classes: int) -> Entries:
        """Fetches the entries of the kept combinations, with the labels of their combinations."""
        matrices, order = self._options.matrices, ""
        columns = ["combinations.rowid::INTEGER AS id", "entries.size"]
        columns += [role for role in self._numbers if role not in matrices]
        columns += [f"{role}[{at + 1}] AS {role}{at}" for role in matrices for at in range(classes)]
        if clusters := self.texts.get("cluster"):
            # As with labels, 7 and 7.0 are one id unless other ids are not whole numbers.
            kinds = clusters.among(kept)
            are_numbers = _WHOLE_ID_WITH_POINT in kinds and _TEXT_ID not in kinds
            cluster = "split_part(cluster, '.', 1)" if are_numbers else "cluster"
            columns.append(f"dense_rank() OVER (ORDER BY {cluster}) AS cluster")
        if "baseline" in self._numbers:
            # The last bits of a comparison of scores follow the order, which DuckDB leaves open.
            order = f"ORDER BY {', '.join(self._numbers)}, {self._keys}"
        found = self._database.execute(
            f"SELECT {', '.join(columns)} FROM entries JOIN combinations USING ({self._keys}) "
            + order
        ).fetchnumpy()
        is_kept, entries = kept[found["id"]], Entries()
        for role in matrices:
            found[role] = np.column_stack([found.pop(f"{role}{at}") for at in range(classes)])
        halves = [x for x in self._options.scored if self.sources[0].numbers.get(x) == "float16"]
        for name in [*found]:
            column = np.asarray(found.pop(name), np.float16 if name in halves else None)
            entries[name] = column if is_kept.all() else column[is_kept]
        sizes, ids = entries.pop("size"), entries.pop("id")
        entries["frequency"] = entries.get("frequency", sizes).astype(np.int64, copy=False)
        if entries["frequency"].sum(dtype=np.float64) >= _EXACT_BELOW:
            raise BadInputError(f"the frequencies add up to {_EXACT_BELOW:,} or more")
        return entries | {role: column[ids] for role, column in labels.items()}

    def _fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self._database.execute(query).fetchall()

    def _rows(self, source: Source) -> str:
        """Gives SQL for the rows. Each role has its cell, and a number its value and its form."""
        cells, numbers, keys, options = ["file_index AS file"], ["*"], ["*"], self._options
        for role, cell in source.cells.items():
            if role in source.numbers:
                cell = f"if(isnan({cell}), NULL, {cell})"
            elif role in self._numbers and role not in options.matrices:
                cell = f"{cell}::VARCHAR"
            cells.append(f"{cell} AS {role}_cell")
            if role in self._numbers:
                number, form = (_list if role in options.matrices else _number)(
                    role, source, options
                )
                numbers.append(f"{number} AS {role}")
                keys.append(f"(CASE {form} END)::UTINYINT AS {role}_key")
        is_row = f"NOT {source.blank_row}"
        for at, fault in enumerate(source.faults, start=1):
            is_row = f"if({fault}, error(getvariable('faults')[{at}]), {is_row})"
        rows = f"{source.table} WHERE {is_row}"
        for columns in (cells, numbers, keys):
            rows = f"(SELECT {', '.join(columns)} FROM {rows})"
        return rows


def _key(role: str) -> str:
    """Gives SQL for a label as text. Clusters may be millions, so one id stands for its kind."""
    if role != "cluster":
        return f"coalesce({role}_cell::VARCHAR, '') AS {role}_key"
    return rf"""CASE WHEN lower(cluster) IN ({_MARKERS}) OR cluster IN getvariable('nulls')
        OR split_part(cluster, '.0', 1) IN getvariable('nulls') THEN cluster
        WHEN NOT regexp_full_match(cluster, '-?(0|[1-9]\d*)(\.0*)?') THEN '{_TEXT_ID}'
        WHEN contains(cluster, '.') THEN '{_WHOLE_ID_WITH_POINT}'
        ELSE '{_WHOLE_ID}' END AS cluster_key"""


def _list(role: str, source: Source, options: Options) -> tuple[str, str]:
    """Gives SQL for a row's scores, and the cases of their `Form`. To DuckDB nan is the highest."""
    cell, highest = f"{role}_cell", f"list_max({role})"
    texts = f"coalesce(TRY_CAST({cell} AS VARCHAR[]), [{cell}::VARCHAR])"
    is_marker = f"lower(trim(coalesce(x, ''))) IN ({_MARKERS}) OR trim(x) IN getvariable('nulls')"
    is_refused = f"isinf({highest})"
    if not options.logits:
        is_one = f"abs(list_sum({role}) - 1) <= {SUM_TOLERANCE}"
        is_refused = f"list_min({role}) < 0 OR {highest} > 1 OR NOT {is_one}"
    form = f"""WHEN coalesce(isnan({highest}), true) THEN if(
            list_bool_or([{is_marker} FOR x IN {texts}]), {Form.MISSING}, {Form.NOT_A_NUMBER})
        WHEN list_has_any({role}, TRY_CAST(getvariable('nulls') AS DOUBLE[])) THEN {Form.MISSING}
        WHEN {is_refused} THEN {Form.OUT_OF_RANGE} ELSE {Form.PLAIN}"""
    return f"[coalesce(x, 'nan') FOR x IN TRY_CAST({cell} AS DOUBLE[])]", form


def _number(role: str, source: Source, options: Options) -> tuple[str, str]:
    """Gives SQL for a cell's value, and the cases of its `Form`. A float score keeps its type.

    DuckDB's own `thousands` option drops the mark wherever it stands, and would read 0,5 as 5.
    """
    cell, kind = f"{role}_cell", source.numbers.get(role)
    # DuckDB leaves the quotes on a cell that starts with several spaces.
    bare = f"trim(trim({cell}::VARCHAR), '\"')"
    is_whole = f"NOT regexp_matches({bare}, '[eEiI]')" if kind is None else kind == "whole"
    is_refused = {
        "weight": "weight < 0 OR isinf(weight)",
        "frequency": f"frequency < 0 OR frequency >= {_EXACT_BELOW} OR frequency % 1 != 0",
    }.get(role, f"if(abs({role}) >= {_EXACT_BELOW}, {role} = 'inf'::DOUBLE OR {is_whole}, false)")
    special = f"WHEN {is_refused} THEN {Form.OUT_OF_RANGE}"
    if role == "frequency":
        special += f" WHEN frequency = 0 THEN {Form.NO_ROWS}"
    null = f"WHEN {cell} IS NULL THEN {Form.MISSING}"
    if any(options.null):
        null += f""" WHEN list_contains(getvariable('nulls'), {bare}) OR list_contains(
            TRY_CAST(getvariable('nulls') AS DOUBLE[]), nullif({role}, 'nan'))
            THEN {Form.MISSING}"""
    if kind is not None:
        number = f"coalesce({cell}, 0){'::DOUBLE' if role in _SUMMED else ''}"
        return number, f"{null} {special} ELSE {Form.PLAIN}"
    pointed, commaed = (
        rf"regexp_full_match({bare}, '[-+]?[1-9]\d{{0,2}}({_groups(mark)}|{_groups(_GAP)}){rest}')"
        for mark, rest in ((",", r"(\.\d*)?"), (r"\.", r"(,\d*)?"))
    )
    ungrouped = f"""CASE WHEN regexp_full_match({bare}, '[-+0-9]*[.,]?[0-9]*') THEN {bare}
        WHEN {pointed} THEN regexp_replace({bare}, '[^-0-9.]', '', 'g')
        WHEN {commaed} THEN regexp_replace({bare}, '[^-0-9,]', '', 'g') ELSE {bare} END"""
    # A cast that fails is slow, so a decimal comma is replaced before the first one.
    casts = (f"TRY_CAST(replace({text}, ',', '.') AS DOUBLE)" for text in (cell, ungrouped))
    if role == "frequency":
        # A frequency is whole, so 1,639 has no decimals, unless semicolons go with such commas.
        mark, in_doubt = ",", Form.COMMA_OR_THOUSANDS
        if source.separator == ";":
            mark, in_doubt = "[.]", Form.POINT_OR_THOUSANDS
        pattern = rf"[1-9]\d{{0,2}}{mark}\d{{3}}"
        special = f"WHEN regexp_full_match({bare}, '{pattern}') THEN {in_doubt} {special}"
    # Patterns are slow, so they are tried only on numbers large enough to have thousands.
    form = f"""{null}
        WHEN isnan({role}) THEN if(lower({bare}) IN ({_MARKERS}),
            {Form.MISSING}, {Form.NOT_A_NUMBER})
        {special}
        WHEN NOT contains({cell}, '.') AND NOT contains({cell}, ',') THEN {Form.PLAIN}
        WHEN abs({role}) >= 1 AND regexp_full_match(replace({bare}, '.', ','), '{THOUSANDS}')
            THEN if(contains({cell}, '.'), {Form.POINT_OR_THOUSANDS}, {Form.COMMA_OR_THOUSANDS})
        WHEN abs({role}) >= 1000 AND {pointed} THEN {Form.DECIMAL_POINT}
        WHEN abs({role}) >= 1000 AND {commaed} THEN {Form.DECIMAL_COMMA}
        ELSE if(contains({cell}, '.'), {Form.DECIMAL_POINT}, {Form.DECIMAL_COMMA})"""
    return f"coalesce({', '.join(casts)}, 'nan'::DOUBLE)", form


def _groups(mark: str) -> str:
    """Gives a pattern for digits in threes or, as in India, in twos before the last three."""
    return rf"(({mark}\d{{3}})*|({mark}\d{{2}})*){mark}\d{{3}}"
