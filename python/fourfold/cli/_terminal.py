"""Writes the report, messages and progress, so that no label drives the terminal."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TextIO

from fourfold._display.text import inert

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.2


def write(stream: TextIO | None, text: str, *, is_document: bool = False) -> None:
    """Writes all of the text, or raises. A reader may leave early, as `head` does."""
    if stream is None:
        raise OSError("the output is closed")
    if all(stream is not own for own in (sys.__stdout__, sys.__stderr__)):
        stream.write(text)
        return
    encoding = "utf-8" if is_document and not stream.isatty() else stream.encoding
    # Python's own stream loses the rest of a short write when it is unbuffered. When it is
    # buffered, it tries a failed write again at exit, and changes the exit status.
    with (
        contextlib.suppress(BrokenPipeError),
        open(
            stream.fileno(), "w", encoding=encoding, errors="backslashreplace", closefd=False
        ) as own,
    ):
        stream.flush()
        own.write(text)


def tell(kind: str, message: str) -> None:
    _aside(f"fourfold: {kind}: {inert(message)}\n")


def _aside(text: str) -> None:
    """Whether anybody hears a message has no bearing on the exit status."""
    with contextlib.suppress(OSError):
        write(sys.stderr, text)


@contextlib.contextmanager
def progress(name: str, percent_done: Callable[[], float]) -> Iterator[None]:
    """Shows a line on the terminal while long work goes on. Its percentage never falls back."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    done = threading.Event()
    started = time.monotonic()

    def show() -> None:
        width, percent = 0, 0.0
        while not done.wait(_REFRESH_SECONDS if width else _QUIET_SECONDS):
            percent = max(percent, percent_done())
            state = f"{percent:.0f}%, " if 0 < percent < 100 else ""
            line = f"{inert(name)[:40]}: {state}{time.monotonic() - started:.0f} s"
            width = max(width, len(line))
            _aside(f"\r{' ' * width}\r{line}")
        if width:
            _aside(f"\r{' ' * width}\r")

    thread = threading.Thread(target=show)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
