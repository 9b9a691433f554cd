"""NumPy views and Arrow arrays over raw buffers are refused, or counted row for row."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from itertools import pairwise
from typing import Any, TypeAlias

import atheris  # type: ignore[import-untyped]
import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]

with atheris.instrument_imports(include=["fourfold"]):
    import fourfold as ff

# The value of each row: None where it is missing, and DAMAGED where it must be refused.
Rows: TypeAlias = list[Hashable]
Built: TypeAlias = tuple[Any, Rows]

DAMAGED = object()
# Each row weighs its own power of two, so a group's weight tells which rows it holds.
MOST_ROWS = 48
INTEGERS = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
NUMBERS = (*INTEGERS, "f2", "f4", "f8")


class Builder:
    """Builds one input from the fuzzer's bytes."""

    def __init__(self, data: bytes) -> None:
        self._data = atheris.FuzzedDataProvider(data)
        # Damage that no row shows, as under a null, may be refused or passed over.
        self.has_damage = False

    def between(self, low: int, high: int) -> int:
        return int(self._data.ConsumeIntInRange(low, high))

    def pick(self, *choices: Any) -> Any:
        return choices[self.between(0, len(choices) - 1)]

    def memory(self, size: int) -> bytearray:
        pattern = self._data.ConsumeBytes(self.between(1, 40)) or b"\0"
        return bytearray((pattern * size)[:size])

    def damaged(self) -> object:
        self.has_damage = True
        return DAMAGED

    def numpy(self) -> Built:
        dtype = np.dtype(self.pick("<", ">") + self.pick(*NUMBERS, "?", "S1", "S5", "S17"))
        shape = [self.between(0, 3) for _ in range(self.between(1, 3))]
        strides = [self.between(-3, 3) * self.pick(dtype.itemsize, 1, 7) for _ in shape]
        reaches = [max(size - 1, 0) * stride for size, stride in zip(shape, strides, strict=True)]
        skew = self.between(0, 1)
        memory = self.memory(skew + dtype.itemsize + sum(map(abs, reaches)))
        first = skew - sum(reach for reach in reaches if reach < 0)
        array = np.ndarray(shape, dtype, memory, first, strides)
        return array, array.ravel().tolist()

    def arrow(self) -> Built:
        size = self.between(0, MOST_ROWS // 3)
        layout = self.pick(self.numbers, self.bits, self.offsets, self.views, self.dictionary)
        bits = self.pick(None, self.memory(size // 8 + 1))
        array, rows = layout(size, bits and pa.py_buffer(bits))
        if bits:
            rows = [row if bits[at // 8] >> at % 8 & 1 else None for at, row in enumerate(rows)]
        start = self.between(0, size)
        end = size - self.between(0, size - start)
        return array[start:end], rows[start:end]

    def chunked(self) -> Built:
        array, rows = self.arrow()
        cut = self.between(0, len(rows))
        return pa.chunked_array([array[cut:], array[:0], array]), rows[cut:] + rows

    def numbers(self, size: int, validity: Any, types: tuple[str, ...] = NUMBERS) -> Built:
        dtype, skew = np.dtype(self.pick(*types)), self.between(0, 1)
        items = memoryview(self.memory(skew + size * dtype.itemsize))[skew:]
        buffers = [validity, pa.py_buffer(items)]
        array = pa.Array.from_buffers(pa.from_numpy_dtype(dtype), size, buffers)
        return array, np.frombuffer(items, dtype).tolist()

    def bits(self, size: int, validity: Any) -> Built:
        bits = self.memory(size // 8 + 1)
        array = pa.Array.from_buffers(pa.bool_(), size, [validity, pa.py_buffer(bits)])
        return array, [bits[at // 8] >> at % 8 & 1 for at in range(size)]

    def text(self, data: bytes | bytearray, start: int, end: int, binary: bool) -> Hashable:
        if not 0 <= start <= end <= len(data):
            return self.damaged()
        try:
            text = bytes(data[start:end])
            return text if binary else text.decode("utf-8", "surrogatepass")
        except UnicodeDecodeError:
            return self.damaged()

    def offsets(self, size: int, validity: Any) -> Built:
        large, binary = self.between(0, 1), self.pick(False, True)
        kind = [[pa.string(), pa.binary()], [pa.large_string(), pa.large_binary()]][large][binary]
        offsets = np.cumsum([self.between(0, 18) for _ in range(size + 1)], dtype=f"i{4 << large}")
        data = self.memory(int(offsets[-1]))
        array = pa.Array.from_buffers(kind, size, [validity, *map(pa.py_buffer, (offsets, data))])
        # PyArrow checks offsets as it builds. None goes past the data, whose length Arrow's C
        # interface takes from the last offset.
        for _ in range(self.pick(0, 0, 1, 2)):
            self.has_damage = True
            lowest = self.pick(0, -20, np.iinfo(offsets.dtype).min)
            offsets[self.between(0, size)] = self.between(lowest, min(lowest + 300, len(data)))
        return array, [self.text(data, start, end, binary) for start, end in pairwise(offsets)]

    def views(self, size: int, validity: Any) -> Built:
        binary, views = self.pick(False, True), np.zeros((size, 4), "u4")
        buffers = [self.memory(self.between(0, 60)) for _ in range(self.between(0, 2))]
        kind = pa.binary_view() if binary else pa.string_view()
        array = pa.Array.from_buffers(kind, size, [validity, *map(pa.py_buffer, (views, *buffers))])
        rows: Rows = []
        for view in views:
            view[:] = np.frombuffer(self.memory(16), "u4")
            if self.between(0, 7):
                view[0] = self.between(0, 20)
            if view[0] > 12 and self.between(0, 7):
                view[2:] = self.between(0, 1), self.between(0, 40)
            length, _, buffer, start = view.tolist()
            if length <= 12:
                rows.append(self.text(view.tobytes(), 4, 4 + length, binary))
            else:
                data = buffers[buffer] if buffer < len(buffers) else b""
                rows.append(self.text(data, start, start + length, binary))
        return array, rows

    def dictionary(self, size: int, validity: Any) -> Built:
        indices, positions = self.numbers(size, validity, INTEGERS)
        values, entries = self.arrow() if self.between(0, 7) else (pa.nulls(2), [None, None])
        ordered = self.pick(False, True)
        array = pa.DictionaryArray.from_arrays(indices, values, ordered=ordered, safe=False)

        def entry(at: Any) -> Hashable:
            return None if at < 0 else entries[at] if at < len(entries) else self.damaged()

        return array, list(map(entry, positions))


def check(data: bytes) -> None:
    builder = Builder(data)
    try:
        keys, rows = builder.pick(builder.numpy, builder.arrow, builder.chunked)()
    except pa.ArrowInvalid:
        # PyArrow saw the damage first.
        assert builder.has_damage
        return
    shape = keys.shape if isinstance(keys, np.ndarray) else len(rows)
    ones, weights = np.ones(shape, bool), (2.0 ** np.arange(len(rows))).reshape(shape)
    try:
        table = ff.count(ones, ones, by=keys, sample_weight=weights, missing="drop")
    except ValueError:
        if builder.has_damage:
            return
        raise
    expected: dict[Hashable, float] = {}
    for at, row in enumerate(rows):
        if row is not None and row == row:
            expected[row] = expected.get(row, 0) + 2**at
    assert dict(zip(table.labels, table.tp.tolist(), strict=True)) == expected


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
