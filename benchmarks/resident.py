"""Memory as Linux counts it, so that allocations by Rust count too."""

import ctypes
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from .harness import Call

Result = TypeVar("Result")


def peak() -> int:
    """The most bytes that this process has had resident since `reset_peak`."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def reset_peak() -> int:
    """Lower the peak to what is resident now, and return that."""
    # Freed pages that glibc still holds would serve new allocations unseen.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return peak()


def extra_peak(call: Call) -> int:
    before = reset_peak()
    call()
    return max(0, peak() - before)


def in_new_process(function: Callable[..., Result], *args: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()
