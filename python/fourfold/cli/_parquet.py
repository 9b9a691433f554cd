"""Parquet. Columns are read by position, because DuckDB renames those that differ only in case."""

from collections.abc import Mapping
from pathlib import Path

import duckdb

from fourfold.cli._errors import BadInputError, quoted
from fourfold.cli._source import Source, literal_pattern

_OPTIONS = "binary_as_string = true, hive_partitioning = false"


class Parquet(Source):
    def __init__(
        self, path: Path, wanted: Mapping[str, str], database: duckdb.DuckDBPyConnection
    ) -> None:
        pattern = [literal_pattern(path)]
        schema = database.execute("SELECT name, num_children FROM parquet_schema(?)", pattern)
        header = _top_level_names(schema.fetchall())
        super().__init__(path, header, wanted)
        self._width = len(header)
        columns = database.execute(f"FROM read_parquet(?, {_OPTIONS}) LIMIT 0", pattern).description
        for role, at in self.positions.items():
            column_type = columns[at][1]
            if column_type.id in ("list", "array", "struct", "map", "union"):
                raise BadInputError(
                    f"column {quoted(header[at])} holds a {column_type.id} in each row, "
                    f"and --{role} needs single values"
                )
            if column_type.id in ("float", "double"):
                self.float_types[role] = column_type.id.upper()

    def table(self) -> str:
        columns = ", ".join(f"c{at}" for at in range(self._width))
        return f"read_parquet(getvariable('path'), {_OPTIONS}) AS file({columns})"

    def cell(self, role: str) -> str:
        column = f"c{self.positions[role]}"
        return column if role in self.float_types else f"CAST({column} AS VARCHAR)"

    def place(self, row: int) -> str:
        return f"row {row} (counting from 0)"


def _top_level_names(schema: list[tuple[str, int | None]]) -> list[str]:
    """The schema lists its tree depth first, starting with the root."""
    names = []
    nested = 0
    for name, children in schema[1:]:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children or 0
    return names
