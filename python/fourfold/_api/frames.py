"""Reads the frame of `data=`: in place, a batch at a time, or on its workers."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from fourfold._api.columns import Columns, Frame
from fourfold._api.parts import Blank, Job, Place, Subtotal
from fourfold._base import floats as _floats
from fourfold._inputs.run import run
from fourfold._inputs.spec import Spec, kept_axis
from fourfold._inputs.thresholds import by_position
from fourfold._results.result import view

# Small batches are joined up to this size, since each costs some time for each of its groups.
_BATCH_BYTES = 16 << 20


class _InMemory:
    """A frame that is read in place. Each subclass reads the named columns of another kind."""

    def __init__(self, data: Frame, columns: Columns) -> None:
        self.data, self.names = data, columns.names
        present = self.present()
        columns.check_among(present)
        # Libraries take some names for patterns, paths or other letter cases, but no position.
        self.positions = list(map(present.index, self.names))

    def present(self) -> list[Hashable]:
        """Gives the names of all its columns."""
        return list(self.data.columns)

    def collected(self) -> Frame:
        """Gives the columns in this process's memory."""
        return self.data

    def result(self, job: Job) -> object:
        with job.read(self.data) as inputs:
            return view(run(job.spec, *inputs))


class _Mapping(_InMemory):
    def present(self) -> list[Hashable]:
        return list(self.data)


class _Arrow(_InMemory):
    def present(self) -> list[Hashable]:
        return list(self.data.schema.names)


class _Polars(_InMemory):
    def present(self) -> list[Hashable]:
        return list(self.data.collect_schema())

    def _selected(self) -> Frame:
        return self.data.select(sys.modules["polars"].nth(self.positions))

    def collected(self) -> Frame:
        return self._selected().collect(engine="streaming")

    def result(self, job: Job) -> object:
        rows, concat = self._selected(), sys.modules["polars"].concat
        joined = _joined(rows.collect_batches(), "estimated_size")
        frames = (concat(each) if each else rows.clear().collect() for each in joined)
        return job.finish(_total(job, self.names, frames))


class _Stream(_Arrow):
    """An Arrow `RecordBatchReader`, which can be read only once."""

    def reader(self) -> Frame:
        return self.data

    def chosen(self, rows: Frame) -> Frame:
        """Gives the named columns of some rows that the reader gave."""
        return rows.select(self.names)

    def _table(self, batches: list[Frame], reader: Frame) -> Frame:
        return _table(batches) if batches else self.chosen(reader.schema.empty_table())

    def collected(self) -> Frame:
        with self.reader() as reader:
            return self._table(list(map(self.chosen, reader)), reader)

    def result(self, job: Job) -> object:
        # A reader that an error left open would keep DuckDB's connection from any other query.
        with self.reader() as reader:
            tables = (self._table(each, reader) for each in _joined(map(self.chosen, reader)))
            return job.finish(_total(job, self.names, tables))


class _Dataset(_Stream):
    def reader(self) -> Frame:
        # As plain text, a name with a dot would stand for a field of a struct.
        fields = {name: sys.modules["pyarrow.dataset"].field(name) for name in self.names}
        return self.data.scanner(columns=fields).to_reader()


class _DuckDB(_Stream):
    present = _InMemory.present

    def reader(self) -> Frame:
        selected = self.data.project(", ".join(f"#{at + 1}" for at in self.positions))
        return import_module("pyarrow").RecordBatchReader.from_stream(selected)

    def chosen(self, rows: Frame) -> Frame:
        # An ENUM has an order, but DuckDB exports it as a dictionary without one.
        arrow = sys.modules["pyarrow"]
        types = [
            arrow.dictionary(each.index_type, each.value_type, ordered=True)
            if arrow.types.is_dictionary(each)
            else each
            for each in rows.schema.types
        ]
        schema = arrow.schema(zip(self.names, types, strict=True))
        return rows.rename_columns(self.names).cast(schema)


class _Dask(_InMemory):
    def collected(self) -> Frame:
        return self.data[self.names].compute()

    def delayed(self, job: Job) -> Frame:
        parts = self.data[self.names].to_delayed()
        key, tasks = job.graph((Place(partition=at), part.key) for at, part in enumerate(parts))
        graphs = import_module("dask.highlevelgraph").HighLevelGraph
        return import_module("dask.delayed").Delayed(
            key, graphs.from_collections(key, tasks, parts[:1])
        )

    def result(self, job: Job) -> object:
        return self.delayed(job).compute()


class _Spark(_InMemory):
    def _selected(self) -> Frame:
        numbered = self.data.toDF(*(f"column_{at}" for at in range(len(self.data.columns))))
        columns = []
        for name, kind in map(numbered.dtypes.__getitem__, self.positions):
            column = numbered[name]
            if kind == "vector":
                scores = import_module("pyspark.ml.functions").vector_to_array(column)
                column = import_module("pyspark.sql.functions").when(column.isNotNull(), scores)
            columns.append(column.alias(name))
        return numbered.select(columns)

    def collected(self) -> Frame:
        return self._selected().toArrow().rename_columns(self.names)

    def result(self, job: Job) -> object:
        names, total = self.names, _total(job, self.names, ())

        def counted(batches: Iterable[Frame]) -> Iterator[Frame]:
            partition = import_module("pyspark").TaskContext.get().partitionId()
            outcome: object
            try:
                tables = (_table(each).rename_columns(names) for each in _joined(batches) if each)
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
    ("pyarrow", "Table", _Arrow),
    ("pyarrow", "RecordBatch", _Arrow),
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


def delayed_on(data: object, spec: Spec, *arguments: object) -> Frame:
    """Gives the result of `run_on` as Dask's `Delayed`."""
    frame, job = _opened(data, spec, arguments)
    if not isinstance(frame, _Dask):
        raise TypeError(f"data is no Dask data frame; count it with fourfold.{spec.verb}")
    return frame.delayed(job)


def in_column_order(threshold: object, *sides: object, axis: object, data: object) -> Any:
    """Thresholds for each column may name the columns of the prediction or of the truth."""
    frames = sides if data is None else [SimpleNamespace(columns=names) for names in sides]
    return by_position(threshold, *reversed(frames), axis=kept_axis(axis))


def _total(
    job: Job, names: list[Hashable], batches: Iterable[Frame], partition: int | None = None
) -> Subtotal | Blank:
    total: Subtotal | Blank = Blank({name: [] for name in names})
    rows = 0
    for batch in batches:
        total = job.add(total, job.count(Place((rows,), partition), batch))
        rows += len(batch)
    return total


def _joined(batches: Iterable[Frame], size: str = "get_total_buffer_size") -> Iterator[list[Frame]]:
    """Gives lists of batches, or one empty list. `size` names the method that tells the bytes."""
    pending, held, is_first = [], 0, True
    for batch in batches:
        pending.append(batch)
        if (held := held + getattr(batch, size)()) >= _BATCH_BYTES:
            yield pending
            pending, held, is_first = [], 0, False
    if pending or is_first:
        yield pending


def _table(batches: list[Frame]) -> Frame:
    return import_module("pyarrow").Table.from_batches(batches)
