"""Opens every file, and words what goes wrong in one with its name."""

import gzip
import os
import re
import shutil
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from fourfold.cli._arguments import Options
from fourfold.cli._csv import QUOTES_ADVICE, Delimited
from fourfold.cli._errors import BadInputError, quoted
from fourfold.cli._files import find, suffix
from fourfold.cli._json import Json, keys_of
from fourfold.cli._parquet import Parquet, schemas
from fourfold.cli._source import Database, Source, literal_pattern, matches

# A header of text may start with the same letters as these files do, but goes on with text.
_PARQUET = re.compile(rb"PAR1[\0-\x08\x0e-\x1f]")
_FOREIGN = re.compile(
    rb"(?P<ORC>ORC[^\t -~])|(?P<Avro>Obj\x01)|(?P<Arrow>ARROW1\0)"
    rb"|(?P<bzip2>BZh\d1AY)|(?P<xz>\xfd7zXZ)|(?P<zip>PK\x03\x04)"
)
# These codecs are known by name, as Hadoop writes them without first bytes of their own.
_FOREIGN_SUFFIXES = (".br", ".deflate", ".lz4", ".lzo", ".snappy")
# This zstd frame holds the line as it is. Added to a file, it comes out only if that is whole.
_LAST_LINE = b"end of data\n"
_LAST_FRAME = b"\x28\xb5\x2f\xfd\x20\x0c\x61\x00\x00" + _LAST_LINE


class _BlamedError(BadInputError):
    """The message of this error starts with the file at fault."""


@contextmanager
def blaming(name: str, options: Options) -> Iterator[None]:
    import duckdb

    try:
        yield
    except _BlamedError:
        raise
    except duckdb.OutOfMemoryException as error:
        raise _BlamedError(f"{name}: there is not enough memory") from error
    except (BadInputError, UnicodeError, OSError, EOFError, zlib.error, duckdb.Error) as error:
        raise _BlamedError(f"{name}: {_cause(error, options)}") from error


def open_sources(options: Options, database: Database, scratch: Path) -> list[Source]:
    files, sources = find(options.files), list[Source]()
    parquet: dict[str, Path] = {}
    json: dict[str, tuple[Path, list[str]]] = {}
    for number, (file, real) in enumerate(files.items()):
        with blaming(file, options):
            path = _uncompressed(file, Path(real), database, stem := scratch / str(number))
            start, ending = _start(path), suffix(file)
            if _PARQUET.match(start) or ending in (".parquet", ".pq"):
                parquet[file] = path
            elif (foreign := _FOREIGN.match(start)) or ending in _FOREIGN_SUFFIXES:
                raise BadInputError(
                    f"the file is {foreign.lastgroup if foreign else ending[1:]} data, not text at "
                    "all. Save it as Parquet, or as CSV or JSON, plain or with gzip or zstd"
                )
            elif not start and len(files) > 1 and _may_be_empty(file):
                continue
            elif ending in (".jsonl", ".ndjson", ".json"):
                # DuckDB 1.4 refuses a byte-order mark before JSON Lines.
                encoding = "utf-8-sig" if start.startswith(BOM_UTF8) else options.encoding
                path = _decoded(path, encoding, stem)
                json[file] = path, keys_of(file, path, options, database)
            else:
                path = _decoded(path, options.encoding, stem)
                sources.append(Delimited(file, path, options, stem))
    every_key = list({key: None for _, keys in json.values() for key in keys})
    for file, (path, keys) in json.items():
        with blaming(file, options):
            if not every_key:
                raise BadInputError("the file is empty")
            # Spark leaves out a null, so a part may lack a key that the other parts have.
            keys += [key for key in every_key if not matches(keys, key)]
            sources.append(Json(file, path, keys, options))
    with blaming(next(iter(parquet)) if len(parquet) == 1 else options.title, options):
        found = schemas(list(parquet.values()), database) if parquet else []
    for (file, path), schema in zip(parquet.items(), found, strict=True):
        with blaming(file, options):
            sources.append(Parquet(file, path, schema, options))
    if not sources:
        raise BadInputError(f"{options.title}: every file is empty")
    for role in options.scored if options.scores is None else ():
        _check_one_type(role, sources)
    classes = classes_of(sources, options)
    for source in sources:
        with blaming(source.file, options):
            for role in source.class_cells:
                source.line_up(role, classes)
    return sources


def classes_of(sources: list[Source], options: Options) -> list[str]:
    """Gives the classes that --label names or, failing that, the first pattern of scores."""
    patterns = (cells for source in sources for cells in source.class_cells.values())
    return options.label or list(next(patterns, ()))


def _may_be_empty(file: str) -> bool:
    """Spark and Hive write an empty text file for a partition of no rows."""
    is_packed = file.endswith((".gz", ".zst")) and os.path.getsize(file) > 0
    return is_packed or bool(re.match(r"part-|\d+_\d+", os.path.basename(file)))


def _decoded(path: Path, encoding: str | None, stem: Path) -> Path:
    if encoding is not None:
        with (
            path.open(encoding=encoding) as text,
            (path := stem.with_suffix(".decoded")).open("w", encoding="utf-8") as copy,
        ):
            shutil.copyfileobj(text, copy)
    return path


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _uncompressed(file: str, path: Path, database: Database, stem: Path) -> Path:
    """Gives the file itself if DuckDB can read that, and else a plain copy with this stem."""
    # The `path` is the real one, as DuckDB takes a relative name for a URL and may drop "link/..".
    # DuckDB also wants names in UTF-8, and its patterns take a backslash for a separator.
    can_name = path.as_posix().isprintable() and "\\" not in path.as_posix() and path.is_file()
    if file == "-" or not (can_name and path.samefile(file)):
        with (
            open(0 if file == "-" else file, "rb", closefd=file != "-") as given,
            (path := stem.with_suffix(".plain")).open("wb") as copy,
        ):
            shutil.copyfileobj(given, copy)
    # A codec in the name of a Parquet file may be that of its pages.
    if not file.lower().endswith((".gz", ".gzip", ".zst", ".zstd")) or _PARQUET.match(_start(path)):
        return path
    if file.lower().endswith((".zst", ".zstd")):
        return _from_zstd(path, database, stem)
    # Python unzips because it reads the header too, and DuckDB may miss a cut-off archive.
    with gzip.open(path) as packed, (path := stem.with_suffix(".unzipped")).open("wb") as copy:
        shutil.copyfileobj(packed, copy)
    return path


def _from_zstd(path: Path, database: Database, stem: Path) -> Path:
    """Python has no zstd before 3.14, so DuckDB copies the lines. It overlooks a cut-off end."""
    packed, plain = shutil.copyfile(path, stem.with_suffix(".zst")), stem.with_suffix(".unzipped")
    with packed.open("ab") as file:
        file.write(_LAST_FRAME)
    dialect = "header = false, delim = '\x01', quote = '', escape = ''"
    database.sql(
        f"FROM read_csv(?, columns = {{line: 'VARCHAR'}}, auto_detect = false, {dialect}, "
        "compression = 'zstd', hive_partitioning = false, strict_mode = true)",
        params=[literal_pattern(packed)],
    ).write_csv(str(plain), header=False, sep="\x01", quotechar="", escapechar="")
    with plain.open("r+b") as file:
        end = file.seek(max(plain.stat().st_size - len(_LAST_LINE), 0))
        if file.read() != _LAST_LINE:
            raise EOFError("its end is missing")
        file.truncate(end)
    return plain


def _check_one_type(role: str, sources: list[Source]) -> None:
    """A threshold is rounded to the scores' type, so they must have one."""
    kinds = {each.numbers.get(role, "whole").replace("whole", "float64"): each for each in sources}
    if len(kinds) > 1:
        (kind, source), (other, second), *_ = kinds.items()
        raise BadInputError(
            f"{source.file}: column {quoted(source.names[role])} holds {kind}, but in "
            f"{second.file} it holds {other}. Save the scores of all files in one type"
        )


def _cause(error: Exception, options: Options) -> str:
    if isinstance(error, BadInputError):
        return str(error)
    if isinstance(error, UnicodeError) or "not utf-8 encoded" in str(error):
        return (
            f"the file is not {options.encoding or 'UTF-8'} text. Name its encoding with "
            "--encoding, such as --encoding cp1252 or --encoding utf-16. If it is not text at "
            "all, it must be named *.parquet or *.gz or *.zst"
        )
    if isinstance(error, EOFError | zlib.error):
        return f"the compressed data is damaged or cut short ({error})"
    if isinstance(error, OSError):
        return error.strerror or str(error)
    # DuckDB goes on to advise options of its own, which the command does not have.
    text = str(error).rpartition("Invalid Input Error: ")[2]
    facts = [x[:200] for x in takewhile(lambda x: x[:8] != "Possible", text.splitlines()) if x]
    advice = f" {QUOTES_ADVICE}" if "CSV" in text and '"' in "".join(facts) else ""
    return "cannot read the file. " + "; ".join(dict.fromkeys(facts[:2] + facts[-1:])) + advice
