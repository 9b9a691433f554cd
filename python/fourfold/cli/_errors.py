"""The error that the command reports, and the wording that its messages share."""

from collections.abc import Sequence


class BadInputError(Exception):
    """The file or the options cannot give a report. The message says why, and what to do."""


def quoted(text: str) -> str:
    """Quotes a cell or a name, and keeps it short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Sequence[str], limit: int = 10) -> str:
    shown = ", ".join(map(quoted, texts[:limit]))
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
