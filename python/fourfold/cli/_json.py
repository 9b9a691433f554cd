"""Reads JSON Lines, or one array of objects. Values are read as text, so labels stay as typed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from fourfold.cli._arguments import Options
from fourfold.cli._errors import BadInputError, listed, quoted
from fourfold.cli._files import partition, suffix
from fourfold.cli._source import Database, Source, literal_pattern, matches, not_single

_KEYS_WITHIN_RECORDS = 10_000
_EDGE_BYTES = 1 << 16
_LAYOUTS = (
    "Save one object for each row, each on a line or all in one array in a .json file, as pandas' "
    'to_json(orient="records") does; its default layout is one object of columns'
)


class Json(Source):
    def __init__(self, file: str, path: Path, keys: Sequence[str], options: Options) -> None:
        self._keys, self._is_array, self._pointers = keys, _is_array(file, path), list[str]()
        super().__init__(file, path, keys, options)
        self.variables["pointers"] = tuple(self._pointers)
        rows = _objects("getvariable('paths')", self._is_array)
        cells = "json_extract_string(json, getvariable('pointers')) AS cells"
        self.table = f"(SELECT file_index, json, {cells} FROM {rows})"

    def _cell(self, role: str, at: int) -> str:
        self._pointers.append("/" + self._keys[at].replace("~", "~0").replace("/", "~1"))
        number = len(self._pointers)
        # Only a value that starts with a bracket is parsed again, to tell it from a string.
        is_nested = (
            f"if(ascii(cells[{number}]) IN (ascii('['), ascii('{{')), "
            f"json_type(json, getvariable('pointers')[{number}]) != 'VARCHAR', false)"
        )
        if role not in self._options.matrices:
            self.faults[is_nested] = not_single(self._keys[at], role, "a list or an object")
        return f"cells[{number}]"

    def place(self, row: int) -> str:
        if self._is_array:
            return super().place(row)
        return next(islice(_lines(self.path), row, None))[0]

    def inspect(self) -> None:
        """DuckDB miscounts the lines, so Python finds the one at fault."""
        super().inspect()
        for place, line in () if self._is_array else _lines(self.path):
            record = _object(place, line)
            for role, at in self.positions.items():
                is_nested = isinstance(record.get(key := self._keys[at]), list | dict)
                if is_nested and role not in self._options.matrices:
                    raise BadInputError(not_single(key, role, f"a list or an object on {place}"))


def keys_of(file: str, path: Path, options: Options, database: Database) -> list[str]:
    """Reads the keys of the first records, as far as it takes to find the chosen ones."""
    texts, keys = _lines(path), dict[str, object]()
    if _is_array(file, path):
        query = f"FROM {_objects('?', True)} LIMIT {_KEYS_WITHIN_RECORDS}"
        found = database.execute(query, [literal_pattern(path)]).fetchall()
        texts = ((f"row {row} (counting from 0)", x or "") for row, (x,) in enumerate(found))
    needed, records = set(options.columns.values()) - set(partition(file)), 0
    for place, text in islice(texts, _KEYS_WITHIN_RECORDS):
        keys, records = keys | _object(place, text), records + 1
        if records > 1 and needed <= keys.keys():
            break
    flat = [key for key, value in keys.items() if not isinstance(value, list | dict)]
    if records == 1 and len(flat) < len(keys) and not any(matches(flat, each) for each in needed):
        raise BadInputError(f"the file is one object with {listed(list(keys))}. {_LAYOUTS}")
    return list(keys)


def _objects(paths: str, is_array: bool) -> str:
    return (
        f"read_json_objects({paths}, format = '{'array' if is_array else 'nd'}', "
        "compression = 'uncompressed', hive_partitioning = false)"
    )


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    with path.open(encoding="utf-8", newline="\n") as file:
        for number, line in enumerate(file, start=1):
            if not line.isspace():
                yield f"line {number}", line


def _is_array(file: str, path: Path) -> bool:
    with path.open("rb") as given:
        if suffix(file) != ".json" or not given.read(_EDGE_BYTES).lstrip().startswith(b"["):
            return False
        given.seek(max(path.stat().st_size - _EDGE_BYTES, 0))
        # DuckDB takes an array that is cut off after a comma for a whole one.
        if not given.read().rstrip().endswith(b"]"):
            raise BadInputError("the JSON array does not end with ], so the file may be cut short")
    return True


def _object(place: str, text: str) -> dict[str, object]:
    with suppress(json.JSONDecodeError):
        if isinstance(record := json.loads(text), dict):
            return record
    raise BadInputError(f"{place} is not one whole JSON object: {quoted(text.strip())}. {_LAYOUTS}")
