"""A quick look at the lines of a CSV file, which spares most files a slow pass in Python."""

import re
from pathlib import Path

import numpy as np

_BLOCK_BYTES = 1 << 17
_LINE_OF_SPACES = re.compile(rb"^[ \t]+\r?$", re.MULTILINE)
_NEITHER_QUOTE_NOR_LINE_END = bytes(set(range(256)) - set(b'"\r\n'))


def survey(path: Path, longest: int) -> tuple[bool, bool, bool]:
    """Whether the lines are untidy, a row may be long or span lines, and a quote may be escaped."""
    untidy = intricate = backslashes = False
    have_returns = set()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES) + file.readline(longest):
            have_returns.add(b"\r" in block)
            untidy = untidy or _is_untidy(block)
            intricate = intricate or len(block) > longest or _has_unpaired_quotes(block)
            backslashes = backslashes or (b"\\" in block and b'\\"' in block)
    return untidy or len(have_returns) > 1, intricate, backslashes


def _is_untidy(block: bytes) -> bool:
    """A line holds only spaces, or the line ends are neither all LF nor all CRLF."""
    codes = np.frombuffer(block, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in block and np.count_nonzero(codes == ord("\r")) != np.count_nonzero(ends):
        return True
    low = codes <= ord(" ")
    return bool((low[0] or (ends[:-1] & low[1:]).any()) and _LINE_OF_SPACES.search(block))


def _has_unpaired_quotes(block: bytes) -> bool:
    if b'"' not in block:
        return False
    return b'"' in block.translate(None, _NEITHER_QUOTE_NOR_LINE_END).replace(b'""', b"")
