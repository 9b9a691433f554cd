"""Finds the files that the arguments name, and the columns that their folders give them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote

from fourfold.cli._errors import BadInputError

_SEPARATOR = re.compile(f"[/{re.escape(os.sep)}]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# Tables of these kinds keep files that are no longer part of them.
_TABLE_LOGS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
    "metadata/*.metadata.json*": "an Iceberg table",
}
_HIVE_TRANSACTION = re.compile(r"(base|(delete_)?delta_\d{7,})_\d{7}(_\w+)?")
_BACKUP = r"~|\.~\d+~|\.(bak|backup|old|orig|save|tmp)"
_FORMAT = r"\.(csv|tsv|txt|jsonl?|ndjson|parquet|parq|pq|gz|gzip|snappy|zstd?)"
_COPY = r" ?\(\d+\)|( -)? copy( \d+)?"


def suffix(file: str) -> str:
    """Gives the ending that tells the format, which may stand before that of a codec."""
    return os.path.splitext(re.sub(r"\.(gz|gzip|zstd?)$", "", file.lower()))[1]


def partition(file: str) -> dict[str, str]:
    """Gives a column for each folder named key=value, as Hive and Spark escape them."""
    pairs = (folder.split("=", 1) for folder in _SEPARATOR.split(file)[:-1] if "=" in folder)
    return {unquote(key): "" if value == _NO_VALUE else unquote(value) for key, value in pairs}


def find(arguments: Sequence[str]) -> dict[str, str]:
    """Gives each file's real path, by its name as typed or below its folder as typed."""
    files: dict[str, str] = {}
    for argument in arguments:
        is_folder = argument != "-" and os.path.isdir(argument)
        if not (found := list(_within(argument)) if is_folder else [argument]):
            raise BadInputError(f"{argument}: the folder has no data files")
        for file in found:
            if (real := os.path.realpath(file)) in files:
                raise BadInputError(
                    f"{file}: this is {files[real]} again, whose rows would count twice"
                )
            files[real] = file
    _refuse_copies(list(files.values()), _BACKUP)
    _refuse_tables({os.path.dirname(real) for real, file in files.items() if file != "-"})
    return {file: real for real, file in files.items()}


def _within(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        folders[:] = sorted(filter(_is_data, folders))
        files = [os.path.join(parent, name) for name in sorted(filter(_is_data, names))]
        _refuse_copies(files, f"{_BACKUP}|{_FORMAT}|{_COPY}")
        yield from files


def _is_data(name: str) -> bool:
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


def _refuse_copies(files: list[str], endings: str) -> None:
    """Files whose names differ only by these endings most likely hold the same rows."""
    by_stem: dict[str, str] = {}
    for file in files:
        stem = re.sub(f"(?i)({endings})+$", "", file)
        if (first := by_stem.setdefault(stem, file)) != file:
            raise BadInputError(
                f"{file}: this looks like a copy of {first}, whose rows would count twice. "
                "Name only the files to read, or rename one of the two"
            )


def _refuse_tables(folders: set[str]) -> None:
    for folder in sorted({each for name in folders for each in (Path(name), *Path(name).parents)}):
        kinds = [kind for log, kind in _TABLE_LOGS.items() if any(folder.glob(log))]
        if _HIVE_TRANSACTION.fullmatch(folder.name):
            kinds.append("part of a transactional Hive table")
        if kinds:
            raise BadInputError(
                f"{folder}: this is {kinds[0]}, whose files may hold deleted or repeated rows. "
                "Export the table to another folder as plain Parquet"
            )


def _refuse(error: OSError) -> NoReturn:
    raise BadInputError(f"{error.filename}: {error.strerror}")
