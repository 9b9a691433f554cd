"""Quick looks at the lines of a CSV file, which spare most files a slow pass in Python."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_BLOCK_BYTES = 1 << 17
_LINE_OF_SPACES = re.compile(rb"^[ \t]+\r?$", re.MULTILINE)
_NEITHER_QUOTE_NOR_LINE_END = bytes(set(range(256)) - set(b'"\r\n'))


def has_untidy_lines(path: Path) -> bool:
    """Whether a line holds only spaces, or the line ends are neither all LF nor all CRLF."""
    kinds = set()
    for block in _blocks(path):
        codes = np.frombuffer(block, np.uint8)
        ends = codes == ord("\n")
        kinds.add(has_returns := b"\r" in block)
        if has_returns and np.count_nonzero(codes == ord("\r")) != np.count_nonzero(ends):
            return True
        low = codes <= ord(" ")
        if (low[0] or (ends[:-1] & low[1:]).any()) and _LINE_OF_SPACES.search(block):
            return True
    return len(kinds) > 1


def has_unpaired_quotes(path: Path) -> bool:
    """Whether a line has an odd number of quotes, as one on which a cell does not end has."""
    return any(
        b'"' in block.translate(None, _NEITHER_QUOTE_NOR_LINE_END).replace(b'""', b"")
        for block in _blocks(path)
        if b'"' in block
    )


def _blocks(path: Path) -> Iterator[bytes]:
    """The file in pieces of whole lines."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            yield block + file.readline(64 * _BLOCK_BYTES)
