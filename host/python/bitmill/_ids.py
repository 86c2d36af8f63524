"""Converts ids, which are all strings or all integers, to the form that the library takes."""

from collections.abc import Iterable
from typing import Any, TypeGuard

import numpy as np

from ._arrays import Array, from_foreign
from ._library import CData, c_text, ffi

Id = str | bytes | int
IdsLike = Id | Iterable[str | bytes] | Iterable[int]

LARGEST_ID = 2**63 - 1
TEXT = (str, bytes)
INTEGER = (int, np.integer)


def is_integer(value: object) -> TypeGuard[int]:
    return isinstance(value, INTEGER) and type(value) is not bool


def text_of_id(name: str | bytes) -> bytes:
    text = name if isinstance(name, str) else name.decode("utf-8", "surrogateescape")
    return c_text(text, "an id")


def flat_items(value: Any, what: str) -> Array | list[Any]:
    """Flattens a value to an array if its dtype is numeric or boolean, and otherwise to a list."""
    if isinstance(value, TEXT) or not isinstance(value, Iterable):
        return [value]
    value = from_foreign(value, what)
    if not hasattr(value, "shape"):
        return list(value)
    array = np.ravel(value)
    return array if array.dtype.kind in "biuf" else list(array.tolist())


def integer_ids(items: Array | list[Any]) -> Array:
    """Converts ids to int64. The library checks for negative ids."""
    largest = max(items, default=0) if isinstance(items, list) else items.max(initial=0)
    try:
        if int(largest) <= LARGEST_ID:
            return np.array(items, np.int64)
    except OverflowError:
        largest = min(items)
    raise ValueError(f"there is an id {largest}; integer ids go from 0 to 2^63 - 1")


class Ids:
    """The fields `ids` and `integer_ids` of the library's structs, of which one is NULL."""

    def __init__(self, ids: IdsLike) -> None:
        items = flat_items(ids, "ids")
        if isinstance(items, np.ndarray) and items.dtype.kind not in "iu":
            items = items.tolist()
        self.count = len(items)
        self.texts: CData = ffi.NULL
        self.integers: CData = ffi.NULL
        self.are_integers = isinstance(items, np.ndarray) or (self.count and is_integer(items[0]))
        for place, item in enumerate(items if isinstance(items, list) else ()):
            if not (is_integer(item) if self.are_integers else isinstance(item, TEXT)):
                raise TypeError(f"id {place} is {item!r}; ids must be all strings or all integers")
        if self.are_integers:
            self.integers = ffi.from_buffer("int64_t[]", integer_ids(items))
            return
        encoded = [text_of_id(text) + b"\0" for text in items]
        lengths = np.fromiter(map(len, encoded), np.uintp, len(encoded))
        self.joined = ffi.from_buffer(b"".join(encoded))
        starts = np.cumsum(lengths) - lengths + np.uintp(int(ffi.cast("uintptr_t", self.joined)))
        self.texts = ffi.from_buffer("char *[]", starts)

    def give_to(self, args: CData) -> None:
        """Points a bitmill_index_args at these ids, so this object must outlive it."""
        if self.count != args.rows:
            advice = "; a column is named by id_column=" if self.count == 1 else ""
            raise ValueError(f"there are {self.count} ids for {args.rows} rows{advice}")
        args.ids, args.integer_ids = self.texts, self.integers

    def require_kind_of(self, info: CData) -> None:
        """Raises unless these ids and the index's ids are both strings or both integers."""
        if not (self.count and info.has_ids and info.next_row):
            return
        if self.are_integers != bool(info.has_integer_ids):
            given, own = ("integers", "strings") if self.are_integers else ("strings", "integers")
            raise TypeError(f"these ids are {given}, but the index's ids are {own}")
