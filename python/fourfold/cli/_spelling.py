"""Tells when two cells are one label, and when they only look like one."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

#: This is what R, pandas, SQL, Weka and spreadsheets write for a missing value, in lower case.
MISSING_MARKERS = {"na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", r"\n", "?"}
#: The comma in such a number may be a decimal comma or a thousands separator.
THOUSANDS = r"[-+]?[1-9][0-9]{0,2},[0-9]{3}"

_NUMBER = re.compile(
    rf"(?!{THOUSANDS}\Z)[-+]?(?:(?:0|[1-9][0-9]*)(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+][0-9]{{1,3}})?"
)
_BOOLEANS = {"false": Decimal(0), "true": Decimal(1)}


def clean(cell: str) -> str:
    """Removes the spaces around a cell, and puts its accents in one form."""
    text = cell.strip()
    if cell.startswith("  ") and len(text) > 1 and text[0] == text[-1] == '"':
        # DuckDB does not see quotes that come after more than one space.
        text = text[1:-1].replace('""', '"').strip()
    return unicodedata.normalize("NFC", text)


def is_marker(label: str) -> bool:
    return label.lower() in MISSING_MARKERS


def value_of(label: str) -> Decimal | None:
    """Gives the number that a label stands for, if any. `007` and `1E3` are codes, not numbers."""
    if _NUMBER.fullmatch(label):
        return Decimal(label.replace(",", "."))
    return _BOOLEANS.get(label.lower())


def is_fraction(label: str) -> bool:
    value = value_of(label)
    return value is not None and value != value.to_integral_value()


def identity(label: str) -> Decimal | str:
    """Gives one value for the spellings `1`, `1.0` and `true`, but two for `1.1` and `1.10`."""
    value = value_of(label)
    return label if value is None or is_fraction(label) else value


def among(classes: Iterable[str], cells: Iterable[str]) -> dict[str, str]:
    """Gives the class that each cell spells, and leaves out the cells that spell none."""
    known = {key: name for name in classes for key in (identity(name), name)}
    found = {cell: known.get(clean(cell)) or known.get(identity(clean(cell))) for cell in cells}
    return {cell: name for cell, name in found.items() if name}


def look_alikes(labels: Iterable[str]) -> list[list[str]]:
    """Finds the sets of different labels that a reader would take for one."""
    by_look: dict[Decimal | str, list[str]] = {}
    for label in labels:
        by_look.setdefault(_look(label), []).append(label)
    return [alike for alike in by_look.values() if len(alike) > 1]


def _look(label: str) -> Decimal | str:
    text = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    text = "".join(filter(str.isprintable, text)).strip("'\"").rstrip(".") or label
    value = padded_value_of(text)
    return text if value is None else value


def padded_value_of(label: str) -> Decimal | None:
    """Gives the number that a reader sees in a label, also in a code such as `07`."""
    return value_of(re.sub(r"\A0+(?=[0-9])", "", label))
