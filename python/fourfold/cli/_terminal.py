"""Writing to the terminal: safe text, messages and progress."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TextIO

from fourfold._display.words import printable

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.2


def write(stream: TextIO, text: str) -> None:
    """Write what the stream's encoding can hold. A reader may leave early, as `head` does."""
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        # Python flushes the stream again at exit, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


def tell(kind: str, message: str) -> None:
    write(sys.stderr, f"fourfold: {kind}: {printable(message)}\n")


@contextlib.contextmanager
def progress(name: str, percent_done: Callable[[], float]) -> Iterator[None]:
    """Show a line on the terminal while long work goes on. Its percentage never falls back."""
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()
    started = time.monotonic()

    def show() -> None:
        width, percent = 0, 0.0
        while not done.wait(_REFRESH_SECONDS if width else _QUIET_SECONDS):
            percent = max(percent, percent_done())
            state = f"{percent:.0f}%, " if 0 < percent < 100 else ""
            line = f"{printable(name)[:40]}: {state}{time.monotonic() - started:.0f} s"
            width = max(width, len(line))
            write(sys.stderr, f"\r{' ' * width}\r{line}")
        if width:
            write(sys.stderr, f"\r{' ' * width}\r")

    thread = threading.Thread(target=show)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
