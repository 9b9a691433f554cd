"""Finds the columns of a file that the options name, for every format."""

import glob
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from fourfold.cli._arguments import Options, flag
from fourfold.cli._errors import BadInputError, listed, quoted
from fourfold.cli._files import partition
from fourfold.cli._spelling import among, clean

if TYPE_CHECKING:
    import duckdb

Database: TypeAlias = "duckdb.DuckDBPyConnection"


class Source:
    """Holds the SQL that reads the chosen columns of one file.

    Text from the user reaches DuckDB only in variables, never as SQL.
    """

    #: This SQL gives the rows of the files in the variable "paths", each with its `file_index`.
    table: str
    #: This SQL is true for a row with nothing in any cell.
    blank_row = "false"
    separator: str | None = None
    is_inspected = False

    def __init__(self, file: str, path: Path, header: Sequence[str], options: Options) -> None:
        self.file, self.path, self._options = file, path, options
        #: Each role has its column's name, the SQL for its cell, and its place in the header.
        self.names: dict[str, str] = {}
        self.cells: dict[str, str] = {}
        self.positions: dict[str, int] = {}
        #: A role that is a pattern, such as "p_*", has the SQL for each class's cell.
        self.class_cells: dict[str, dict[str, str]] = {}
        #: A role that a folder named key=value fills has that value.
        self.constants: dict[str, str] = {}
        #: A role whose cells are numbers already has their type.
        self.numbers: dict[str, str] = {}
        #: Each key is SQL that is true for a row which must stop the reading, for this reason.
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
            elif role in options.matrices and (cells := self._class_cells(role, header)):
                self.names[role], self.class_cells[role] = name, cells
            else:
                columns = listed([column.strip() for column in (*header, *keys)], limit=100)
                raise BadInputError(
                    f"there is no column {quoted(name)} ({flag(role)}). The columns are {columns}"
                )

    def _class_cells(self, role: str, header: Sequence[str]) -> dict[str, str]:
        """Matches a pattern to the columns that no other option has chosen."""
        options, cells = self._options, dict[str, str]()
        own, names = options.columns[role], options.columns.values()
        taken = {at for name in names for at in matches(header, name)}
        # Of the patterns p_* and p_old_*, the longer one has the columns that both match.
        taken.update(*(_starred(header, name) for name in names if len(name) > len(own)))
        for at, label in _starred(header, own).items():
            # A star alone would match every column, so --label says which ones hold scores.
            if at not in taken and (own != "*" or label in (options.label or [label])):
                if label in cells:
                    raise BadInputError(f"two columns hold the scores of {quoted(label)}")
                cells[label] = self._cell(role, at)
        return cells

    def line_up(self, role: str, classes: Sequence[str]) -> None:
        """Makes one list of a pattern's cells, in the order of the classes."""
        cells = self.class_cells[role]
        named = among(classes, cells)
        # Columns such as p0, p1 and p2 only number classes that have other names.
        if not named and set(cells) == set(map(str, range(len(classes)))):
            named = {number: classes[int(number)] for number in cells}
        if not len(set(named.values())) == len(cells) == len(classes):
            raise BadInputError(
                f"{flag(role)} {quoted(self.names[role])} matches columns for {listed([*cells])}, "
                f"but the classes are {listed(classes)}. It must match one column for each class"
            )
        by_class = {named[label]: cell for label, cell in cells.items()}
        ordered = (by_class[name] for name in classes)
        if self.separator:
            ordered = (f"replace({cell}, ',', '.')" for cell in ordered)
        self.cells[role] = f"[{', '.join(ordered)}]"

    def _cell(self, role: str, at: int) -> str:
        return f"c{at}"

    def layout(self) -> object:
        """Files with equal layouts are read by one query."""
        parts = self.cells, self.numbers, self.faults, self.variables
        return self.table, *(tuple(part.items()) for part in parts)

    def place(self, row: int) -> str:
        """Says where the user finds a row, which is counted from 0 among those not blank."""
        return f"row {row} (counting from 0)"

    def inspect(self) -> None:
        """Names the cause after DuckDB has refused the file, or prepares another reading."""
        self.is_inspected = True

    def verify(self, labels: set[str]) -> None:
        """Raises for a fault that shows only once the labels are known."""


def literal_pattern(path: Path) -> str:
    """DuckDB takes every file name for a pattern. This one matches `path` alone."""
    return glob.escape(str(path))


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def matches(header: Sequence[str], name: str) -> list[int]:
    """Finds the columns with this name or, if there are none, with it in another letter case."""
    exact = [at for at, column in enumerate(header) if column.strip() == name.strip()]
    return exact or [at for at, column in enumerate(header) if folded(column) == folded(name)]


def _starred(header: Sequence[str], pattern: str) -> dict[int, str]:
    """Gives the text that the star stands for in each column that matches a pattern."""
    start, star, end = map(re.escape, pattern.partition("*"))
    found = (re.fullmatch(f"{start}(.+){end}", name.strip(), re.IGNORECASE) for name in header)
    return {at: clean(match[1]) for at, match in enumerate(found) if match and star}


def not_single(name: str, role: str, holds: str) -> str:
    return f"column {quoted(name)} holds {holds}, and {flag(role)} needs single values"
