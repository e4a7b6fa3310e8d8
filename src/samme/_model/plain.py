"""A saved state as built-in values, and their checksum.

Arrays become bytes, since numpy can crash on a damaged pickle of one. A dict whose keys
are not all strings becomes pairs, since skops reads the key False as True.
"""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

ARRAY, PAIRS = "__array__", "__pairs__"  # the only key of a dict that stands for one


def to_plain(value: Any) -> Any:
    """Return nested dicts and lists with their arrays and odd dicts converted."""
    if type(value) is np.ndarray and value.dtype.kind in "biufSUmM":
        return {ARRAY: [value.dtype.str, list(value.shape), value.tobytes()]}
    if type(value) is list:
        return [to_plain(item) for item in value]
    if type(value) is not dict:
        return value
    if all(type(key) is str for key in value):
        return {key: to_plain(item) for key, item in value.items()}
    return {PAIRS: [[key, to_plain(item)] for key, item in value.items()]}


def from_plain(value: Any) -> Any:
    """Return what `to_plain` was given."""
    if type(value) is list:
        return [from_plain(item) for item in value]
    if type(value) is not dict:
        return value
    if list(value) == [ARRAY]:
        dtype, shape, data = value[ARRAY]
        stored = np.frombuffer(data, dtype).reshape(shape)
        return stored.astype(stored.dtype.newbyteorder("="))
    pairs = value[PAIRS] if list(value) == [PAIRS] else value.items()
    return {key: from_plain(item) for key, item in pairs}


def checksum(plain: object) -> int:
    """Return the CRC-32 of a result of `to_plain`, with its keys and its structure."""
    total = 0
    for chunk in _as_bytes(plain):
        total = zlib.crc32(chunk, total)
    return total


def _as_bytes(value: object) -> Iterator[bytes]:
    """Yield bytes that spell out nested plain data, the same on every machine."""
    if isinstance(value, np.ndarray | np.generic):  # in a parameter, or of objects
        value = value.tolist()

    if type(value) is dict:
        yield b"dict"
        yield from _as_bytes(list(value.items()))
    elif isinstance(value, set | frozenset):  # whose order differs between processes
        yield f"set {sorted(map(checksum, value))};".encode()
    elif isinstance(value, list | tuple):
        yield f"list {len(value)};".encode()
        for item in value:
            yield from _as_bytes(item)
    elif isinstance(value, bytes):
        yield f"bytes {len(value)};".encode()
        yield value
    elif value is None or isinstance(value, int | float | str):
        yield f"{value!a};".encode()
    else:  # another library's, whose form may change with its version
        yield b"object;"
