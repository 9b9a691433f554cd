"""What a description is made of. Every string is plain text, which each renderer keeps as text."""

from collections.abc import Container, Sequence
from typing import Literal, NamedTuple, TypeAlias


class Table(NamedTuple):
    """Key columns, then columns of figures. A row may end early, and an empty one is a gap."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    keys: int = 1
    title: str = ""
    #: The rows that tell of a failure.
    failed: Container[int] = ()
    #: For a matrix: each figure's share of the largest.
    shades: Sequence[Sequence[float]] = ()

    def filled(self, row: Sequence[str]) -> list[str]:
        return [*row, *[""] * (len(self.headings) - len(row))]

    def flush_left(self) -> list[bool]:
        """The keys, and figures of which some have an interval after them."""
        columns = zip(self.headings, *map(self.filled, self.rows), strict=True)
        return [
            at < self.keys or any(cell.endswith(")") for cell in cells[1:])
            for at, cells in enumerate(columns)
        ]


class Alert(NamedTuple):
    text: str
    kind: Literal["warning", "failed"]


class Picture(NamedTuple):
    description: str
    svg: bytes


#: A few values by name.
Facts: TypeAlias = dict[str, str]
Block: TypeAlias = str | Facts | Table


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]
    #: What only a page shows, after the blocks.
    extras: Sequence[Alert | Picture] = ()
