"""What the formats share: which columns of a file the options name."""

import glob
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from fourfold.cli._arguments import Options, flag
from fourfold.cli._errors import BadInputError, listed, quoted
from fourfold.cli._files import partition

if TYPE_CHECKING:
    import duckdb

Database: TypeAlias = "duckdb.DuckDBPyConnection"


class Source:
    """One file, and the SQL that reads the columns which a report needs.

    A column goes by its role, which is the option that chose it, such as "true" or "by0". Text
    from the user reaches DuckDB only in variables, never as SQL.
    """

    #: SQL for the rows of the files in the variable "paths", each row with its `file_index`.
    table: str
    #: SQL that is true for a row with nothing in any cell.
    blank_row = "false"
    separator: str | None = None
    is_inspected = False

    def __init__(self, file: str, path: Path, header: Sequence[str], options: Options) -> None:
        self.file, self.path = file, path
        #: For each role: its column's name, the SQL for its cell, and its place in the header.
        self.names: dict[str, str] = {}
        self.cells: dict[str, str] = {}
        self.positions: dict[str, int] = {}
        #: The value of each role that a folder named key=value fills.
        self.constants: dict[str, str] = {}
        #: The type of each role whose cells are numbers already.
        self.numbers: dict[str, str] = {}
        #: SQL that is true for a row which must stop the reading, and the reason.
        self.faults: dict[str, str] = {}
        self.variables: dict[str, tuple[str, ...]] = {}
        keys = partition(file)
        for role, name in options.columns.items():
            if found := matches(header, name):
                self.names[role], self.positions[role] = header[found[0]].strip(), found[0]
                self.cells[role], *twins = (self._cell(role, at) for at in found)
                for twin in twins:
                    self.faults[f"{twin}::VARCHAR IS DISTINCT FROM {self.cells[role]}::VARCHAR"] = (
                        f"{flag(role)} {quoted(name)} matches {len(found)} columns that differ"
                    )
            elif found := matches(list(keys), name):
                self.names[role], self.constants[role] = list(keys.items())[found[0]]
                self.cells[role] = f"getvariable('{role}_of_file')[file_index::BIGINT + 1]"
            else:
                columns = listed([column.strip() for column in (*header, *keys)], limit=100)
                raise BadInputError(
                    f"there is no column {quoted(name)} ({flag(role)}). The columns are {columns}"
                )

    def _cell(self, role: str, at: int) -> str:
        return f"c{at}"

    def layout(self) -> object:
        """Files with equal layouts are read by one query."""
        parts = self.cells, self.numbers, self.faults, self.variables
        return self.table, *(tuple(part.items()) for part in parts)

    def place(self, row: int) -> str:
        """Where the user finds a row, counted from 0 among those that are not blank."""
        return f"row {row} (counting from 0)"

    def inspect(self) -> None:
        """After DuckDB has refused the file, name the cause or prepare another reading."""
        self.is_inspected = True

    def verify(self, labels: set[str]) -> None:
        """Raise for a fault that shows only once the labels are known."""


def literal_pattern(path: Path) -> str:
    """DuckDB takes every file name for a pattern. This one matches `path` alone."""
    return glob.escape(str(path))


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def matches(header: Sequence[str], name: str) -> list[int]:
    """The columns with this name or, if there are none, with this name in another letter case."""
    exact = [at for at, column in enumerate(header) if column.strip() == name.strip()]
    return exact or [at for at, column in enumerate(header) if folded(column) == folded(name)]


def not_single(name: str, role: str, holds: str) -> str:
    return f"column {quoted(name)} holds {holds}, and {flag(role)} needs single values"
