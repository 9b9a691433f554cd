"""Reads Parquet, whose columns have types of their own."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fourfold.cli._arguments import Options, flag
from fourfold.cli._errors import BadInputError, quoted
from fourfold.cli._source import Database, Source, literal_pattern, not_single

_MOST_DECIMAL_DIGITS = 38


class Field(NamedTuple):
    """This is a row of DuckDB's `parquet_schema`, which keeps names apart by their case."""

    name: str
    num_children: int | None
    duckdb_type: str | None
    logical_type: str | None
    converted_type: str | None
    precision: int | None
    scale: int | None


def schemas(paths: Sequence[Path], database: Database) -> list[list[Field]]:
    query = f"SELECT file_name, {', '.join(Field._fields)} FROM parquet_schema(?)"
    found: dict[str, list[Field]] = {}
    for file, *field in database.execute(query, [list(map(literal_pattern, paths))]).fetchall():
        found.setdefault(file, []).append(Field(*field))
    return [found[str(path)][1:] for path in paths]


class Parquet(Source):
    def __init__(self, file: str, path: Path, schema: Sequence[Field], options: Options) -> None:
        self._schema, self._fields, nested = tuple(schema), [], 0
        for field in schema:
            if not nested:
                self._fields.append(field)
            nested = max(nested - 1, 0) + (field.num_children or 0)
        super().__init__(file, path, [field.name for field in self._fields], options)
        columns = ", ".join(f"c{at}" for at in range(len(self._fields)))
        self.table = f"read_parquet(getvariable('paths'), hive_partitioning = false) f({columns})"

    def layout(self) -> object:
        return super().layout(), self._schema

    def _cell(self, role: str, at: int) -> str:
        field, cell, is_number = self._fields[at], f"c{at}", role in self._options.numbers
        kind = field.duckdb_type or ""
        if role in self._options.matrices:
            return cell
        if field.num_children:
            holds = f"a {(field.converted_type or 'struct').lower()} in each row"
            raise BadInputError(not_single(field.name, role, holds))
        if (field.precision or 0) > _MOST_DECIMAL_DIGITS:
            if not (is_number and field.scale):
                raise BadInputError(
                    f"column {quoted(field.name)} holds decimals of {field.precision} digits, "
                    f"which DuckDB rounds. Save it as text for {flag(role)}"
                )
        elif kind in ("FLOAT", "DOUBLE"):
            self.numbers[role] = "float32" if kind == "FLOAT" else "float64"
            if field.logical_type == "Float16Type()":
                self.numbers[role] = "float16"
        elif is_number and (kind == "BOOLEAN" or kind.endswith(("INT", "INTEGER"))):
            self.numbers[role] = "whole"
            return f"{cell}::DOUBLE"
        elif kind == "BLOB":
            # Old writers store text as plain bytes. Other bytes are shown in hexadecimal.
            text, allowed = f"try(decode({cell}))", "[!-~]*" if role == "cluster" else r"\PC*"
            return f"if(regexp_full_match({text}, '{allowed}'), {text}, '0x' || hex({cell}))"
        # Other types go through text, from which a double is the nearest one.
        return cell
