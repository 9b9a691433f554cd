"""Tells which class the name of a column or of a row stands for."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from itertools import product, takewhile

from fourfold._base import labels as _labels

_LONGEST_AFFIX = 32
# The first of such names as "p0, p1", or as those that Polars makes up.
_ONLY_NUMBERED = r".*[a-z]0|(column|field)_0"


def places(names: Sequence[Hashable], labels: Sequence[Hashable]) -> list[int | None]:
    """For each name, the position of the label that it spells, if any.

    A file turns 1 into "1", and a person "cat" into "Cat" or "p_cat". Numbered names such as "p0"
    say only where a column stands.
    """
    exact = _labels.positions(labels)
    if all(_labels.key(name) in exact for name in names):
        return [exact[_labels.key(name)] for name in names]
    spelled = {each: at for at, label in enumerate(labels) for each in _spellings(label)}
    found = [exact.get(_labels.key(name), spelled.get(_spellings(name)[0])) for name in names]
    if found.count(None) == len(found):
        for stems in _stems([str(_labels.key(name)).casefold() for name in names]):
            if all(_spellings(stem)[0] in spelled for stem in stems):
                return [spelled[_spellings(stem)[0]] for stem in stems]
    return found


def _stems(names: list[str]) -> Iterator[list[str]]:
    """The names without some of the start and the end that they share, the longest first."""
    for start, end in product(_shared(names), _shared([name[::-1] for name in names])):
        stems = [name[start : len(name) - end] for name in names]
        is_numbered = stems[0] == "0" and stems == list(map(str, range(len(names))))
        if is_numbered and re.fullmatch(_ONLY_NUMBERED, names[0]):
            return
        yield stems


def _shared(names: list[str]) -> list[int]:
    """The lengths of the starts that all names have."""
    lengths = range(min(_LONGEST_AFFIX, *map(len, names)) + 1)
    return list(takewhile(lambda length: len({name[:length] for name in names}) == 1, lengths))


def _spellings(label: Hashable) -> list[Hashable]:
    """A number is spelled as a number, and so never equals a word."""
    if isinstance(label, Enum):
        return [*_spellings(label.name), *_spellings(label.value)]
    text = str(_labels.key(label)).strip().casefold()
    for number in int, float:
        with suppress(ValueError):
            return [number({"false": "0", "true": "1"}.get(text, text))]
    return [re.sub(r"[\s_.-]+", " ", text)]


def disagree(found: Sequence[int | None]) -> bool:
    """Whether a name spells another label than the one in its own place."""
    return any(place not in (at, None) for at, place in enumerate(found))
