"""JSON Lines: one object a line. Values are read as text, so that labels stay as typed."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from fourfold.cli._errors import BadInputError
from fourfold.cli._source import Source, folded, literal_pattern

_KEYS_WITHIN_LINES = 10_000


class JsonLines(Source):
    def __init__(self, path: Path, wanted: Mapping[str, str]) -> None:
        self._path = path
        self._tidied = False
        keys = self._keys({folded(name) for name in wanted.values()})
        super().__init__(path, keys, wanted)
        for role, at in self.positions.items():
            pointer = "/" + keys[at].replace("~", "~0").replace("/", "~1")
            self.variables[f"{role}_pointer"] = pointer

    def table(self) -> str:
        pointers = ", ".join(f"getvariable('{role}_pointer')" for role in self.positions)
        return (
            f"(SELECT json_extract_string(json, [{pointers}]) AS cells FROM read_ndjson_objects("
            "getvariable('path'), compression = 'uncompressed', hive_partitioning = false))"
        )

    def cell(self, role: str) -> str:
        return f"cells[{list(self.positions).index(role) + 1}]"

    def place(self, row: int) -> str:
        number, _ = next(islice(self._lines(), row, None))
        return f"line {number}"

    def tidy(self, scratch: Path) -> bool:
        """Name the line that is not JSON, or copy the file without its byte-order mark."""
        if self._tidied:
            return False
        target = scratch / "tidy.jsonl"
        with target.open("w", encoding="utf-8", newline="") as file:
            for number, line in self._lines():
                _parse(number, line)
                file.write(line + "\n")
        self._tidied = True
        self.variables["path"] = literal_pattern(target)
        return True

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self._path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                if text := line.strip():
                    yield number, text

    def _keys(self, wanted: set[str]) -> list[str]:
        keys: dict[str, Any] = {}
        for number, line in islice(self._lines(), _KEYS_WITHIN_LINES):
            keys |= _parse(number, line)
            if wanted <= set(map(folded, keys)):
                break
        if not keys:
            raise BadInputError("the file is empty")
        return list(keys)


def _parse(number: int, line: str) -> dict[str, Any]:
    advice = "A JSON Lines file holds one whole object, {...}, on each line"
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise BadInputError(f"line {number} is not valid JSON ({error.msg}). {advice}") from error
    if not isinstance(record, dict):
        raise BadInputError(f"line {number} is not a JSON object. {advice}")
    return record
