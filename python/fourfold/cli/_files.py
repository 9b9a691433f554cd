"""Which files the arguments name, and the columns that their folders give them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple, NoReturn
from urllib.parse import unquote

from fourfold.cli._errors import BadInputError

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# These tables keep files that are no longer part of them.
_LOGS = ("_delta_log", ".hoodie")


class File(NamedTuple):
    #: As typed, or below a folder as typed.
    name: str

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def is_parquet(self) -> bool:
        return self.suffix in (".parquet", ".pq")

    @property
    def partition(self) -> dict[str, str]:
        """From each folder named key=value, as Hive and Spark escape them."""
        pairs = (
            folder.split("=", 1) for folder in PurePath(self.name).parent.parts if "=" in folder
        )
        return {unquote(key): "" if value == _NO_VALUE else unquote(value) for key, value in pairs}


def find(arguments: Sequence[str]) -> list[File]:
    files: dict[str, File] = {}
    for argument in arguments:
        is_folder = argument != "-" and os.path.isdir(argument)
        if not (found := list(_within(argument)) if is_folder else [File(argument)]):
            raise BadInputError(f"{argument}: the folder has no data files")
        for file in found:
            if (first := files.setdefault(os.path.realpath(file.name), file)) is not file:
                raise BadInputError(
                    f"{file.name}: this is {first.name} again, whose rows would count twice"
                )
    return list(files.values())


def _within(folder: str) -> Iterator[File]:
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        for log in set(_LOGS) & set(folders):
            raise BadInputError(
                f"{parent}: with {log}, this is a table whose files may hold deleted rows; export "
                "it as plain Parquet"
            )
        folders[:] = sorted(filter(_is_data, folders))
        for file in (File(os.path.join(parent, name)) for name in sorted(filter(_is_data, names))):
            # Spark writes a text file of no bytes for a partition of no rows.
            is_idle = os.path.basename(file.name).startswith("part-") and not file.is_parquet
            if not (is_idle and os.path.isfile(file.name) and os.path.getsize(file.name) == 0):
                yield file


def _is_data(name: str) -> bool:
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


def _refuse(error: OSError) -> NoReturn:
    raise BadInputError(f"{error.filename}: {error.strerror}")
