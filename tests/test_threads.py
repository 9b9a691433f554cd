"""How many threads count, and what `build_info` tells."""

import importlib.metadata
import os
from concurrent.futures import ThreadPoolExecutor

import fourfold as ff
import pytest
import reference
import samples
from checks import cells, refused
from child import linux_only, run_child
from fourfold import _core


def test_build_info():
    info = ff.build_info()
    assert set(info) == {"version", "instruction_set", "threads"}
    assert info["version"] == importlib.metadata.version("fourfold")
    widest = [name for name in ("avx512", "avx2", "baseline") if name in _core.instruction_sets()]
    assert info["instruction_set"] == widest[0]


def test_build_info_tells_the_instruction_set_in_use(instruction_set):
    assert ff.build_info()["instruction_set"] == instruction_set


def test_set_threads_and_back_to_the_default(on_threads):
    default = ff.build_info()["threads"]
    for count in (1, 3):
        with on_threads(count):
            assert ff.build_info()["threads"] == count
    assert ff.build_info()["threads"] == default


@pytest.mark.parametrize("bad", [0, -1, 1.5, "2"])
def test_a_bad_number_of_threads_changes_nothing(bad):
    before = ff.build_info()["threads"]
    with refused((TypeError, ValueError), bad):
        ff.set_threads(bad)
    assert ff.build_info()["threads"] == before


def test_the_environment_caps_the_threads():
    assert run_child("print(ff.build_info()['threads'])", FOURFOLD_THREADS="1") == "1"


@linux_only
def test_the_default_is_the_cpus_this_process_may_use():
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(before)})
    try:
        assert run_child("print(ff.build_info()['threads'])") == "1"
    finally:
        os.sched_setaffinity(0, before)


def test_many_callers_share_the_same_arrays(threads):
    truth, predicted = samples.labels(200_000)
    expected = reference.count(truth.tolist(), predicted.tolist())

    def counts(_):
        sweep, confusion = ff.sweep(truth, predicted), ff.confusion(truth, predicted)
        return {cells(ff.count(truth, predicted)), cells(confusion[1]), cells(sweep.at(1))}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(counts, range(8))) == [{expected}] * 8
