"""Opens every file, and words what goes wrong in one with its name."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import duckdb

from fourfold.cli._arguments import Options
from fourfold.cli._errors import BadInputError, quoted
from fourfold.cli._files import File, find
from fourfold.cli._formats import Parquet, Source, open_text, readable, schemas


class _Named(BadInputError):
    """Its message starts with a file."""


@contextmanager
def blaming(name: str, options: Options) -> Iterator[None]:
    try:
        yield
    except _Named:
        raise
    except (BadInputError, UnicodeError, OSError, EOFError, zlib.error, duckdb.Error) as error:
        raise _Named(f"{name}: {_cause(error, options)}") from error


def name_of(source: Source, options: Options) -> str:
    """DuckDB's own errors say which of several files they are about."""
    return source.files[0].name if len(source.files) == 1 else options.title


def open_sources(
    options: Options, database: duckdb.DuckDBPyConnection, scratch: Path
) -> list[Source]:
    sources: list[Source] = []
    parquet: dict[File, Path] = {}
    for number, file in enumerate(find(options.files)):
        with blaming(file.name, options):
            path = readable(file, scratch / str(number))
            if file.is_parquet:
                parquet[file] = path
            else:
                sources.append(open_text(file, path, options, database, scratch / str(number)))
    alike: dict[Any, dict[File, Path]] = {}
    with blaming(next(iter(parquet)).name if len(parquet) == 1 else options.title, options):
        found = schemas(list(parquet.values()), database) if parquet else []
    for (file, path), schema in zip(parquet.items(), found, strict=True):
        alike.setdefault((schema, tuple(file.partition)), {})[file] = path
    for (schema, _), paths in alike.items():
        with blaming(next(iter(paths)).name, options):
            sources.append(Parquet(paths, schema, options, database))
    for role in options.scores:
        _check_one_type(role, sources)
    return sources


def _check_one_type(role: str, sources: list[Source]) -> None:
    """A threshold is rounded to the scores' type, so they must have one."""
    widths = {"half": "float16", "float": "float32"}
    kinds = {widths.get(each.numbers.get(role, ""), "float64"): each for each in reversed(sources)}
    if len(kinds) > 1:
        (kind, source), (other, first), *_ = kinds.items()
        raise _Named(
            f"{source.files[0].name}: column {quoted(source.names[role])} holds {kind}, but in "
            f"{first.files[0].name} it holds {other}. Save the scores of all files in one type"
        )


def _cause(error: Exception, options: Options) -> str:
    is_duckdb = isinstance(error, duckdb.Error)
    if isinstance(error, UnicodeError) or (is_duckdb and "not utf-8 encoded" in str(error)):
        return (
            f"the file is not {options.encoding or 'UTF-8'} text. Name its encoding with "
            "--encoding, such as --encoding cp1252 or --encoding utf-16. If it is not text at "
            "all, it must be named *.parquet or *.gz"
        )
    if isinstance(error, EOFError | zlib.error):
        return f"the gzip data is damaged or cut short ({error})"
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, duckdb.OutOfMemoryException):
        return "there is not enough memory. Does one of the chosen columns hold ids or long texts?"
    if is_duckdb:
        # DuckDB goes on to advise options of its own, which the command does not have.
        lines = takewhile(lambda line: not line.startswith("Possible"), str(error).splitlines())
        facts = [line.removeprefix("Invalid Input Error: ")[:200] for line in lines if line]
        return "cannot read the file. " + "; ".join(dict.fromkeys(facts[:2] + facts[-1:]))
    return str(error)
