"""What every file format gives the rest of the command, and how columns are found by name."""

import glob
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from fourfold.cli._errors import BadInputError, listed, quoted


class Source(ABC):
    """The columns of one file that a report needs.

    A column goes by its role, which is the option that chose it: "true", "pred", "score", "by"
    or "weight". Names from the user reach DuckDB only as `variables`, never as SQL text.
    """

    #: SQL that is true for a row with nothing in any cell, where the format has such rows.
    blank_row: str | None = None
    #: What stands between the cells, in a format that has a header line.
    separator: str | None = None

    def __init__(self, path: Path, header: Sequence[str], wanted: Mapping[str, str]) -> None:
        self.positions = {role: _position(header, role, name) for role, name in wanted.items()}
        self.names = {role: header[at].strip() for role, at in self.positions.items()}
        self.variables = {"path": literal_pattern(path)}
        #: The SQL type of each role that the file holds as floats. The others are text.
        self.float_types: dict[str, str] = {}
        self.notes: list[str] = []

    @abstractmethod
    def table(self) -> str:
        """SQL for the file's rows."""

    @abstractmethod
    def cell(self, role: str) -> str:
        """SQL for one cell in a row of `table()`."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user finds a row of `table()`, counted from 0."""

    def tidy(self, scratch: Path) -> bool:
        """After DuckDB refused the file: name the fault, or say if a new try is worth making."""
        return False


def literal_pattern(path: Path) -> str:
    """DuckDB takes every file name for a pattern. This one matches `path` alone."""
    return glob.escape(str(path))


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _position(header: Sequence[str], role: str, name: str) -> int:
    matches = [at for at, column in enumerate(header) if column.strip() == name.strip()]
    matches = matches or [at for at, column in enumerate(header) if folded(column) == folded(name)]
    if len(matches) == 1:
        return matches[0]
    columns = listed([column.strip() for column in header], limit=100) or "none"
    if matches:
        raise BadInputError(
            f"--{role} {quoted(name)} matches {len(matches)} columns; rename one of them. "
            f"The columns are {columns}"
        )
    raise BadInputError(f"there is no column {quoted(name)} (--{role}). The columns are {columns}")
