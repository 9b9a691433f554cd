"""Reads the frame of `data=`: in place, a batch at a time, or on its workers."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence, Sized
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from fourfold._api.columns import Columns
from fourfold._api.parts import Blank, Job, Place, Subtotal
from fourfold._base import floats as _floats
from fourfold._inputs.run import run
from fourfold._inputs.spec import Spec
from fourfold._inputs.thresholds import by_position
from fourfold._results.result import view

# Small batches are joined up to this size, since each costs some time for each of its groups.
_BATCH_BYTES = 16 << 20


class _InMemory:
    """A frame that is read in place. Each subclass reads the named columns of another kind."""

    def __init__(self, data: Any, columns: Columns) -> None:
        self.data, self.columns, self.names = data, columns, columns.names
        columns.check_among(self.present())

    def present(self) -> list[Hashable]:
        """Gives the names of all its columns."""
        return list(getattr(self.data, "column_names", None) or self.data.columns)

    def collected(self) -> object:
        """Gives the columns in this process's memory."""
        return self.data

    def result(self, job: Job) -> object:
        with job.read(self.data) as inputs:
            return view(run(job.spec, *inputs))


class _Mapping(_InMemory):
    def present(self) -> list[Hashable]:
        return list(self.data)


class _Polars(_InMemory):
    def present(self) -> list[Hashable]:
        return list(self.data.collect_schema())

    def _selected(self) -> Any:
        # Polars would take the name "*" or "^a$" for a pattern.
        return self.data.select(sys.modules["polars"].nth(*map(self.present().index, self.names)))

    def collected(self) -> object:
        return self._selected().collect(engine="streaming")

    def result(self, job: Job) -> object:
        joined = _joined(self._selected().collect_batches(), "estimated_size")
        return job.finish(_total(job, self.names, map(sys.modules["polars"].concat, joined)))


class _Stream(_InMemory):
    """An Arrow `RecordBatchReader`, which can be read only once."""

    def present(self) -> list[Hashable]:
        return list(self.data.schema.names)

    def reader(self) -> Any:
        return self.data

    def collected(self) -> object:
        reader = self.reader()
        batches = [batch.select(self.names) for batch in reader]
        return _table(batches) if batches else reader.schema.empty_table()

    def result(self, job: Job) -> object:
        tables = map(_table, _joined(batch.select(self.names) for batch in self.reader()))
        return job.finish(_total(job, self.names, tables))


class _Dataset(_Stream):
    def reader(self) -> Any:
        # As plain text, a name with a dot would stand for a field of a struct.
        fields = {name: sys.modules["pyarrow.dataset"].field(name) for name in self.names}
        return self.data.scanner(columns=fields).to_reader()


class _DuckDB(_Stream):
    present = _InMemory.present

    def reader(self) -> Any:
        selected = self.data.project(", ".join(_quoted(name, '"') for name in self.names))
        arrow = import_module("pyarrow")
        reader = arrow.RecordBatchReader.from_stream(selected)
        # An ENUM has an order, but DuckDB exports it as a dictionary without one.
        fields = [
            field.with_type(arrow.dictionary(field.type.index_type, field.type.value_type, True))
            if arrow.types.is_dictionary(field.type)
            else field
            for field in reader.schema
        ]
        return reader.cast(arrow.schema(fields))


class _Dask(_InMemory):
    def collected(self) -> object:
        return self.data[self.names].compute()

    def delayed(self, job: Job) -> Any:
        parts = self.data[self.names].to_delayed()
        key, tasks = job.graph((Place(partition=at), part.key) for at, part in enumerate(parts))
        graphs = import_module("dask.highlevelgraph").HighLevelGraph
        return import_module("dask.delayed").Delayed(
            key, graphs.from_collections(key, tasks, parts[:1])
        )

    def result(self, job: Job) -> object:
        return self.delayed(job).compute()


class _Spark(_InMemory):
    def _selected(self) -> Any:
        """The columns get plain names, since `mapInArrow` fails on one with a dot or a backtick."""
        columns, types = [], dict(self.data.dtypes)
        for position, name in enumerate(self.names):
            column = self.data[_quoted(name, "`")]
            if types[name] == "vector":
                scores = import_module("pyspark.ml.functions").vector_to_array(column)
                column = import_module("pyspark.sql.functions").when(column.isNotNull(), scores)
            columns.append(column.alias(f"column_{position}"))
        return self.data.select(columns)

    def collected(self) -> object:
        return self._selected().toArrow().rename_columns(self.names)

    def result(self, job: Job) -> object:
        names, total = self.names, _total(job, self.names, ())

        def counted(batches: Iterable[object]) -> Iterator[object]:
            partition = import_module("pyspark").TaskContext.get().partitionId()
            outcome: object
            try:
                tables = (_table(each).rename_columns(names) for each in _joined(batches))
                outcome = _total(job, names, tables, partition)
            except (TypeError, ValueError) as error:
                # Spark would retry the task, and then wrap the error in one of its own.
                outcome = error
            yield import_module("pyarrow").record_batch([[pickle.dumps(outcome)]], ["outcome"])

        for (stored,) in self._selected().mapInArrow(counted, "outcome binary").collect():
            if isinstance(outcome := pickle.loads(stored), Exception):
                raise outcome
            total = job.add(total, outcome)
        return job.finish(total)


_SOURCES = (
    ("pandas", "DataFrame", _InMemory),
    ("polars", "DataFrame", _InMemory),
    ("pyarrow", "Table", _InMemory),
    ("pyarrow", "RecordBatch", _InMemory),
    ("collections.abc", "Mapping", _Mapping),
    ("polars", "LazyFrame", _Polars),
    ("duckdb", "DuckDBPyRelation", _DuckDB),
    ("pyarrow", "RecordBatchReader", _Stream),
    ("pyarrow.dataset", "Dataset", _Dataset),
    ("dask.dataframe", "DataFrame", _Dask),
    ("pyspark.sql", "DataFrame", _Spark),
)


def source(data: object, columns: Columns) -> _InMemory:
    """Checks that the frame has the columns, and reads no row."""
    for library, name, kind in _SOURCES:
        # A library's frames exist only once it is imported.
        if isinstance(data, getattr(sys.modules.get(library), name, ())):
            return kind(data, columns)
    # A single column exports a stream too, but unlike a frame it has one type.
    if hasattr(data, "__arrow_c_stream__") and _floats.declared(data) is None:
        return _Stream(import_module("pyarrow").RecordBatchReader.from_stream(data), columns)
    raise TypeError(
        f"data is a {type(data).__name__}; pass a frame of pandas, Polars, Dask or Spark, a DuckDB "
        "relation, an Arrow table, dataset or stream, or a mapping from names to columns"
    )


def _opened(data: object, spec: Spec, arguments: Sequence[object]) -> tuple[_InMemory, Job]:
    names = (*spec.names, "sample_weight", "frequency", "by")
    named = dict(zip(names, arguments, strict=True))
    columns = Columns(named, has_classes=spec.class_axis is not None)
    return source(data, columns), Job(spec, columns.read_for_verb)


def run_on(data: object, spec: Spec, *arguments: object) -> Any:
    """Gives a verb's result. The `arguments` are those of `run`, and name columns of `data`."""
    frame, job = _opened(data, spec, arguments)
    return frame.result(job)


def delayed_on(data: object, spec: Spec, *arguments: object) -> Any:
    """Gives the result of `run_on` as Dask's `Delayed`."""
    frame, job = _opened(data, spec, arguments)
    if not isinstance(frame, _Dask):
        raise TypeError(f"data is no Dask data frame; count it with fourfold.{spec.verb}")
    return frame.delayed(job)


def in_column_order(threshold: object, *sides: object, data: object) -> Any:
    """Thresholds for each column may name the columns of the prediction or of the truth."""
    frames = sides if data is None else [SimpleNamespace(columns=names) for names in sides]
    return by_position(threshold, *reversed(frames))


def _total(
    job: Job, names: list[Hashable], batches: Iterable[Sized], partition: int | None = None
) -> Subtotal | Blank:
    total: Subtotal | Blank = Blank({name: [] for name in names})
    rows = 0
    for batch in batches:
        total = job.add(total, job.count(Place((rows,), partition), batch))
        rows += len(batch)
    return total


def _joined(batches: Iterable[Any], size: str = "get_total_buffer_size") -> Iterator[list[Any]]:
    """Gives lists of batches. `size` names the method that tells a batch's bytes."""
    pending, held = [], 0
    for batch in batches:
        pending.append(batch)
        if (held := held + getattr(batch, size)()) >= _BATCH_BYTES:
            yield pending
            pending, held = [], 0
    if pending:
        yield pending


def _table(batches: list[Any]) -> Any:
    return import_module("pyarrow").Table.from_batches(batches)


def _quoted(name: Hashable, mark: str) -> str:
    return mark + str(name).replace(mark, 2 * mark) + mark
