"""Masked arrays, memory maps, and the protocols by which other libraries lend their buffers."""

import array
import collections
import ctypes
import sys

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import cell_rows, cells, refused
from columns import assert_column_works, needs
from fourfold._inputs.containers import labels_column


class WithArray:
    def __init__(self, values):
        self.values = np.array(values)

    def __array__(self, dtype=None, copy=None):
        return self.values


class WithArrayAndArrow(WithArray):
    """Its export needs a library that is not installed."""

    def __arrow_c_stream__(self, requested_schema=None):
        raise ImportError("pyarrow")


class WithInterface:
    def __init__(self, values):
        self.values = np.array(values)
        self.__array_interface__ = self.values.__array_interface__


class WithDLPack:
    def __init__(self, values):
        self.values = samples.strided(np.array(values))

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


class OnGpu:
    def __dlpack__(self, **options):
        raise BufferError("the buffer is on another device")

    def __dlpack_device__(self):
        return (2, 0)


class OnGpuWithArray(OnGpu):
    def __array__(self, dtype=None, copy=None):
        raise TypeError("no implicit conversion")


CONTAINERS = {
    "__array__": ("number", WithArray),
    "__array__ of text": ("text", WithArray),
    "__array__ and Arrow": ("number", WithArrayAndArrow),
    "__array_interface__": ("number", WithInterface),
    "DLPack": ("number", WithDLPack),
    "DLPack of bool": ("bool", WithDLPack),
    "array.array": ("number", lambda values: array.array("h", values)),
    "bytearray": ("number", bytearray),
    "memoryview": ("number", lambda values: memoryview(array.array("d", values[::-1]))[::-1]),
    "ctypes": ("number", lambda values: (ctypes.c_int32 * len(values))(*values)),
    "deque": ("text", collections.deque),
    "masked with no mask": ("number", np.ma.array),
}


@pytest.mark.parametrize(("kind", "make"), CONTAINERS.values(), ids=CONTAINERS)
def test_anything_numpy_can_view(kind, make):
    assert_column_works(make, kind, nullable=False)


@pytest.mark.parametrize(("kind", "hidden"), [("bool", True), ("number", -7), ("text", "hidden")])
def test_masked_arrays(kind, hidden, threads):
    def make(values):
        data = [hidden if value is None else value for value in values]
        return np.ma.array(data, mask=[value is None for value in values])

    assert_column_works(make, kind, nullable=True)


def test_a_mask_may_lie_in_memory_otherwise_than_its_data():
    truth, predicted = samples.labels((20, 20))
    mask = np.asfortranarray(np.tril(np.ones((20, 20), bool), -3))
    masked = np.ma.array(truth, mask=mask)
    with refused(ValueError, "y_true", row=(3, 0)):
        ff.count(masked, predicted)
    expected = reference.count_columns(masked.tolist(), predicted.tolist())
    assert cell_rows(ff.count(masked, predicted, axis=0, missing="drop")) == expected


def test_a_masked_row_is_missing_even_if_it_hides_the_ignored_label():
    with refused(ValueError, "y_true", row=1):
        ff.count(np.ma.array([1, 255], mask=[False, True]), [1, 1], ignore_label=255)


def test_a_masked_weight_drops_its_whole_index_of_the_first_axis():
    weights = np.ma.array([2.0, 5.0], mask=[False, True])
    c = ff.count([[1, 0], [1, 1]], [[1, 1], [1, 1]], sample_weight=weights, missing="drop")
    assert cells(c) == (2, 2, 0, 0)


def test_the_masked_constant_in_a_list_is_missing():
    with refused(ValueError, "y_true", row=1):
        ff.count(list(np.ma.array([1, 0], mask=[False, True])), [1, 1])


def test_nan_does_not_become_text_in_any_sequence():
    with refused(ValueError, "y_true", row=1):
        ff.confusion(collections.deque(["a", np.nan]), ["a", "a"])
    with refused(ValueError, "y_true", row=(0, 1)):
        ff.confusion([["a", np.nan]], [["a", "a"]])


def test_a_list_of_arrays_is_an_array():
    truth, predicted = samples.labels((4, 9))
    assert ff.count(list(truth), list(predicted), axis=0) == ff.count(truth, predicted, axis=0)


def test_a_range_is_a_sequence():
    assert ff.confusion(range(3), range(3), labels=range(4)).accuracy == 1


def test_memory_maps(tmp_path):
    paths = (tmp_path / f"{number}.npy" for number in range(99))

    def make(values):
        np.save(path := next(paths), np.array(values, "i2"))
        return np.load(path, mmap_mode="r")

    assert_column_works(make, "number", nullable=False)


@pytest.mark.parametrize("tensor", [OnGpu(), OnGpuWithArray()], ids=["DLPack", "__array__ too"])
def test_a_tensor_on_a_gpu_must_be_moved(tensor):
    with pytest.raises((TypeError, ValueError), match=r"(?is)y_pred.*(move|\.cpu\(\))"):
        ff.count([1, 0], tensor)


def test_xarray_is_read_in_place_and_without_pyarrow(monkeypatch):
    xarray = pytest.importorskip("xarray")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for kind in "bool", "number", "text":
        assert_column_works(lambda values: xarray.DataArray(np.array(values)), kind, nullable=False)
    truth, predicted = samples.labels((20, 3))
    wrapped = xarray.DataArray(predicted, dims=("row", "label"))
    assert ff.count(truth, wrapped, axis=0) == ff.count(truth, predicted, axis=0)
    assert np.shares_memory(labels_column(wrapped, "y_pred").data, predicted)


def test_xarray_may_wrap_an_array_of_pandas():
    xarray, pd = pytest.importorskip("xarray"), pytest.importorskip("pandas")
    needs(xarray, (2025, 7), "lasting support for pandas' arrays")
    heat = xarray.DataArray(pd.Categorical(["hot", None, "warm"], ["warm", "hot"], ordered=True))
    assert ff.confusion(heat, heat, missing="drop").labels == ("warm", "hot")
