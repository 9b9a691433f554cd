"""The settings of the whole process."""

import os
from numbers import Integral
from typing import TypedDict

from fourfold import _core
from fourfold._base.public import public

# More threads than this only cost memory.
_MOST_THREADS = 1024


class BuildInfo(TypedDict):
    version: str
    instruction_set: str
    threads: int


@public
def set_threads(n: int | None) -> None:
    """Cap the threads that one call may use.

    Args:
        n: `None` restores the default: `FOURFOLD_THREADS`, or else the CPUs this process may use.

    >>> import fourfold as ff
    >>> ff.set_threads(1)
    """
    if n is None:
        _core.set_threads(_from_environment())
    elif isinstance(n, bool) or not isinstance(n, Integral):
        raise TypeError(f"n={n!r} is not a number of threads; pass a whole number, or None")
    elif n < 1:
        raise ValueError(f"n={n!r} leaves no thread to count on; pass 1 or more, or None")
    else:
        _core.set_threads(min(int(n), _MOST_THREADS))


@public
def build_info() -> BuildInfo:
    """The version, the instruction set in use, and the most threads that a call may use.

    >>> import fourfold as ff
    >>> list(ff.build_info())
    ['version', 'instruction_set', 'threads']
    """
    return {
        "version": _core.VERSION,
        "instruction_set": _core.instruction_set(),
        "threads": _core.threads(),
    }


def _from_environment() -> int:
    """Zero stands for the CPUs this process may use."""
    text = os.environ.get("FOURFOLD_THREADS", "").strip()
    if not text:
        return 0
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(
            f"FOURFOLD_THREADS={text!r} is not a number of threads; set 1 or more, or unset it"
        )
    return min(int(text), _MOST_THREADS)


set_threads(None)
