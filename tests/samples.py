"""Seeded inputs, and ways to hold the same values in other types and layouts."""

import numpy as np

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
FLOATS = ["f2", "f4", "f8"]
NUMBERS = ["?", *INTEGERS, *FLOATS]

# Every length up to two of the widest vectors, then both sides of each likely block size.
SHORT_LENGTHS = [*range(131), 255, 256, 257]
LONG_LENGTHS = [edge + step for edge in (4096, 16384, 65536) for step in (-1, 0, 1)]
LENGTHS = SHORT_LENGTHS + LONG_LENGTHS
EDGE_ROWS = [0, 1, 7, 8, 31, 32, 63, 64, 65, 255, 256, 4095, 4096, 16383, 16384, 65535, 65536]


def labels(n, classes=2, seed=0):
    """Truth and predictions as int64, right more often than not, with cells of unequal size."""
    rng = np.random.default_rng([seed, classes, *np.atleast_1d(n)])
    truth = (rng.random(n) ** 1.5 * classes).astype(np.int64)
    return truth, np.where(rng.random(n) < 0.6, truth, rng.integers(0, classes, n))


def scored(n, levels=None, seed=0):
    """Boolean truth and float64 scores of both signs, rounded to 1/levels to make ties."""
    rng = np.random.default_rng([seed, n])
    truth = rng.random(n) < 0.35
    scores = rng.normal(truth * 0.5, 0.6)
    return truth, np.round(scores * levels) / levels if levels else scores


def eighths(n, seed=0):
    """Weights, zero among them, whose sums are exact in any order and in every float type."""
    return np.random.default_rng([seed, 8]).integers(0, 25, n) / 8


def with_value(array, row, value):
    changed = array.copy()
    changed[row] = value
    return changed


def strided(array):
    return np.repeat(array, 3, axis=-1)[..., 1::3]


def reversed_in_memory(array):
    return np.flip(np.flip(array).copy())


def read_only(array):
    copy = array.copy()
    copy.flags.writeable = False
    return copy


def unaligned(array):
    return np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def byte_swapped(array):
    return array.astype(array.dtype.newbyteorder())


def record_field(array):
    """A stride that is no multiple of the item's size."""
    records = np.zeros(array.shape, [("before", "u1"), ("value", array.dtype)])
    records["before"], records["value"] = 255, array
    return records["value"]


def all_at_once(array):
    return np.flip(record_field(np.flip(byte_swapped(array))))


LAYOUTS = {
    "plain": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": strided,
    "reversed": reversed_in_memory,
    "read-only": read_only,
    "unaligned": unaligned,
    "byte-swapped": byte_swapped,
    "record field": record_field,
    "all at once": all_at_once,
}

# NumPy 1 has no StringDType. There, its tests repeat those of objects.
STRINGS = getattr(np.dtypes, "StringDType", lambda na_object=None: object)

TEXTS = {
    "U": lambda words: np.array(words, dtype="U"),
    "wide U": lambda words: np.array(words, dtype="U70"),
    "byte-swapped U": lambda words: byte_swapped(np.array(words, dtype="U")),
    "unaligned U": lambda words: unaligned(np.array(words, dtype="U")),
    "strided U": lambda words: strided(np.array(words, dtype="U")),
    "S": lambda words: np.array([word.encode() for word in words], dtype="S"),
    "StringDType": lambda words: np.array(words, dtype=STRINGS()),
    "object": lambda words: np.array(words, dtype=object),
    # Equal strings that are distinct objects, as a parser makes them.
    "fresh objects": lambda words: np.array([w.encode().decode() for w in words], dtype=object),
    "list": list,
    "tuple": tuple,
}

# Lengths on both sides of 8, 12 and 16 bytes, shared prefixes and suffixes, and 1 to 4 byte UTF-8.
WORDS = [
    "",
    " ",
    "a",
    "A",
    "a ",
    "não",
    "猫",
    "🐈",
    "12345678",
    "123456789",
    "twelve bytes",
    "twelve bytes!",
    "sixteen bytes ..",
    "sixteen bytes ...",
    "the same start, then 1, and the same end",
    "the same start, then 2, and the same end",
]


def named(codes, words=WORDS):
    return [words[code] for code in codes.tolist()]
