"""Turn whatever the user names into a plain file that can be read more than once."""

import gzip
import os
import shutil
import zlib
from pathlib import Path

from fourfold.cli._errors import BadInputError

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_UNREADABLE = {
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"ARROW1": "an Arrow file",
}


def plain_file(path: Path, encoding: str | None, scratch: Path) -> Path:
    """`path` as uncompressed Parquet or UTF-8: the file itself, or else a copy in `scratch`."""
    if path.is_dir():
        raise BadInputError("this is a directory; name one file in it")
    path = path.absolute()
    if not path.is_file() or not _duckdb_can_name(path):
        with path.open("rb") as stream:
            path = scratch / "copy"
            with path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
    if _first_bytes(path).startswith(_GZIP):
        path = _unzipped(path, scratch / "unzipped")
    for magic, what in _UNREADABLE.items():
        if _first_bytes(path).startswith(magic):
            raise BadInputError(
                f"this is {what}; save it as CSV, TSV, JSON Lines or Parquet, plain or gzipped"
            )
    if encoding is not None and not is_parquet(path):
        path = _decoded(path, encoding, scratch / "decoded")
    return path


def is_parquet(path: Path) -> bool:
    # The byte after the magic tells Parquet from a table whose first column is named PAR1.
    start = _first_bytes(path)
    return start.startswith(_PARQUET) and start[4:5] not in (b",", b";", b"\t", b"|")


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _duckdb_can_name(path: Path) -> bool:
    """DuckDB wants names in UTF-8, and its patterns take a backslash for a separator."""
    name = str(path)
    return name.isprintable() and (os.sep == "\\" or "\\" not in name)


def _unzipped(path: Path, target: Path) -> Path:
    # Not left to DuckDB, which in some versions reads a cut-off archive without a word.
    try:
        with gzip.open(path) as archive, target.open("wb") as copy:
            shutil.copyfileobj(archive, copy)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadInputError(f"the gzip data is damaged or cut short ({error})") from error
    return target


def _decoded(path: Path, encoding: str, target: Path) -> Path:
    with (
        path.open(encoding=encoding, newline="") as text,
        target.open("w", encoding="utf-8", newline="") as copy,
    ):
        shutil.copyfileobj(text, copy)
    return target
