"""A snapshot is one immutable version of an index, so a search is safe from a concurrent add.

This module also converts a selection of rows (row numbers, ids or a mask) to row numbers.
"""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array, as_array
from ._columns import is_instance
from ._devices import Context
from ._ids import TEXT, Id, Ids, IdsLike, flat_items, integer_ids, is_integer, text_of_id
from ._library import CData, call, ffi, lib, new_handle, new_struct
from ._options import call_reader
from ._progress import run

# A selection of rows: row numbers, ids, or a boolean for each row number.
Names = IdsLike | Iterable[bool]

# A search is brief if it stays within these sizes. Each takes about a tenth of a second, at rates
# well below any that were measured.
BRIEF_BYTES_PER_UNIT = 1 << 27  # compared, by one compute unit
BRIEF_BYTES_OF_BITS_PER_NVIDIA_UNIT = 1 << 33  # by popc alone, without tensor cores
BRIEF_HITS = 1 << 20
SHORTEST_ROW_BYTES = 32  # a shorter row takes as long

UNDECIDED = lib.BRIDGE_UNDECIDED


@dataclass
class RowNumbers:
    """A selection whose integers are row numbers, even if the index has integer ids."""

    numbers: Any


def refuse_mask_with_labels(mask: Any, what: str) -> None:
    """A mask applies by position, so one from a sorted or filtered frame selects the wrong rows."""
    if is_instance(mask, "pandas", "Series") and not np.array_equal(
        mask.index, np.arange(len(mask))
    ):
        raise ValueError(
            f"{what} is a Series of booleans whose labels do not count up from 0, so its order may "
            "not be the index's; pass the ids of the rows, as in frame.loc[mask, 'id']"
        )


def refuse_mask_of_live_rows(size: int, info: CData, what: str) -> None:
    """A mask that skips the removed rows gives each later entry to the wrong row."""
    if 0 < size == info.rows < info.next_row:
        raise ValueError(
            f"{what} has a boolean for each of the {size} rows that remain, but a mask goes by row "
            f"number, and there are {info.next_row} of those with the removed rows; pass the ids "
            "of the rows, because a mask from your own table no longer lines up with the index"
        )


def refuse_digits_of_other_ids(rows: Array, ids: Array, cure: str) -> None:
    """Refuses an integer such as 7 if a row other than row 7 has the string id "7".

    `rows` and `ids` are the rows whose ids spell the given integers. Ids that were read from text
    stay strings, so a caller who passes 7 may well mean "7".
    """
    for row, name in zip(rows.tolist(), ids, strict=True):
        if name != str(row):
            raise ValueError(
                f"{name} could be a row number, or the id of row {row}; pass the string "
                f"{name!r} for the id, or {cure} for row numbers"
            )


def flat_names(names: Names, what: str) -> Array | list[Any]:
    """Flattens a selection to an array of integers or booleans, or to a list with strings."""
    items = flat_items(names, what)
    if isinstance(items, list) and any(isinstance(item, TEXT) for item in items):
        return items
    if isinstance(items, list) and all(map(is_integer, items)):
        return integer_ids(items)
    array = as_array(items, what).ravel()
    if array.size and array.dtype.kind == "f":
        raise TypeError(f"{what} holds floats; name rows by number, by id, or with booleans")
    if array.dtype.kind == "b":
        refuse_mask_with_labels(names, what)
    return array


def refuse_mask_of_integers(integers: Array, info: CData, what: str) -> None:
    """Refuses integers that are probably a 0/1 mask. [0] and [0, 1] repeat nothing, and pass."""
    if integers.size not in (info.next_row, info.rows) or integers.size < 2:
        return
    if integers.min() >= 0 and integers.max() <= 1 and integers.size > np.unique(integers).size:
        raise ValueError(
            f"{what} has a 0 or a 1 for each row, and so is probably a mask; pass booleans, as "
            "from .astype(bool)"
        )


def new_index_place() -> CData:
    return new_handle("bitmill_index", lib.bitmill_index_destroy)


def numbers_in(rows: Array) -> CData:
    return ffi.from_buffer("uint64_t[]", rows)


def count_brief_queries(context: Context, info: CData) -> int:
    if info.streamed_rows:
        return 0
    per_unit = BRIEF_BYTES_PER_UNIT
    if info.bits and context.is_one_nvidia_gpu:
        per_unit = BRIEF_BYTES_OF_BITS_PER_NVIDIA_UNIT
    per_query: int = max(info.next_row, 1) * max(info.row_bytes, SHORTEST_ROW_BYTES)
    return per_unit * context.device.compute_units // per_query


class Snapshot:
    """A bitmill_index, with its description and cached properties."""

    def __init__(self, context: Context, place: CData, owner: object = None) -> None:
        self.context = context
        self.place = place
        self.handle = place[0]
        self.info = new_struct("bitmill_index_info")
        call(lib.bitmill_index_describe, self.handle, self.info)
        # Identifies the Index across its versions, to check that a filter belongs to it.
        self.owner = owner or object()
        # The `next_row` before each add or upsert since the last removal, load or refresh. A mask
        # of such a size may have been made back then, and still lines up with the rows.
        self.earlier_sizes: list[int] = []

    # These are computed on first use, because a series of small changes needs none of them.

    @functools.cached_property
    def model(self) -> CData:
        model = ffi.gc(ffi.new("bridge_model *"), lib.bridge_free_model)
        call_reader(lib.bridge_recall_model, self.context.handle, self.handle, model)
        return model

    @functools.cached_property
    def scoring(self) -> tuple[int, bool]:
        return self.info.metric, self.model.scoring.holds_signs

    @functools.cached_property
    def brief_queries(self) -> int:
        return count_brief_queries(self.context, self.info)

    def is_brief(self, queries: int, k: int) -> bool:
        """Whether a search is sure to end soon. A k of 0 is no limit."""
        return queries <= self.brief_queries and queries * (k or self.info.rows) <= BRIEF_HITS

    def successor(self, place: CData) -> "Snapshot":
        return Snapshot(self.context, place, self.owner)

    def successor_with_more_rows(self, place: CData) -> "Snapshot":
        grown = self.successor(place)
        grown.earlier_sizes = self.earlier_sizes
        grown.earlier_sizes.append(self.info.next_row)
        return grown

    def text_of_row(self, row: int) -> str | None:
        text = lib.bitmill_index_id(self.handle, row) if row >= 0 else None
        return str(ffi.string(text), "utf-8", "surrogateescape") if text else None

    def ids_of(self, rows: Array) -> Array:
        """The ids of row numbers, in the same shape. A missing row gets None, or the integer -1."""
        if not self.info.has_integer_ids:
            texts = [self.text_of_row(row) for row in rows.ravel().tolist()]
            return np.array(texts, object).reshape(rows.shape)
        ids = np.array(rows, np.int64, order="C")
        arguments = (numbers_in(ids), ids.size, ffi.from_buffer("int64_t[]", ids))
        call(lib.bitmill_index_integer_ids, self.handle, *arguments)
        return ids

    def names_of(self, rows: Array, return_ids: bool = False) -> Array:
        """Converts row numbers to ids if `return_ids` is set or the index has integer ids."""
        return self.ids_of(rows) if return_ids or self.info.has_integer_ids else rows

    def require_ids(self) -> None:
        if not self.info.has_ids and self.info.next_row:
            raise ValueError("the index has no ids")

    @functools.cached_property
    def ids(self) -> Array:
        ids = self.ids_of(np.arange(self.info.next_row))
        ids.flags.writeable = False
        return ids

    def row_with(self, name: object) -> int:
        """The fast path for one id. Returns a row number, BRIDGE_NO_ROW or BRIDGE_UNDECIDED."""
        if self.info.has_integer_ids:
            text = b"%d" % name if is_integer(name) else None
        else:
            text = text_of_id(name) if isinstance(name, TEXT) else None
        row: int = UNDECIDED if text is None else lib.bridge_row_with_id(self.handle, text)
        return row

    def has(self, name: Id) -> bool:
        row = self.row_with(name)
        if row != UNDECIDED:
            return row >= 0
        if self.info.has_integer_ids:
            return False
        if is_integer(name):
            number = int(name)
            return 0 <= number < self.info.next_row and lib.bitmill_index_has_row(
                self.handle, number
            )
        return (
            isinstance(name, TEXT)
            and self.info.has_ids
            and self.find([name], ignore_missing=True).size > 0
        )

    def find(self, ids: IdsLike, *, ignore_missing: bool = False) -> Array:
        """The numbers of the rows that have these ids, in the order of the ids."""
        given = Ids(ids)
        given.require_kind_of(self.info)
        wanted = new_struct(
            "bitmill_id_list",
            ignore_missing=ignore_missing,
            count=given.count,
            ids=given.texts,
            integer_ids=given.integers,
        )
        found = ffi.new("size_t *", given.count)
        while True:  # repeats once if duplicate ids give more rows than fit
            rows = np.empty(found[0], np.int64)
            call(lib.bitmill_index_lookup, self.handle, wanted, numbers_in(rows), rows.size, found)
            if found[0] <= rows.size:
                return rows[: found[0]]

    def numbers(self, names: Names | RowNumbers, what: str, ignore_missing: bool = False) -> Array:
        """Converts a selection to row numbers. The library checks that those rows exist."""
        if (row := self.row_with(names)) >= 0:
            return np.array([row], np.int64)
        are_numbers = isinstance(names, RowNumbers)
        items = flat_names(names.numbers if isinstance(names, RowNumbers) else names, what)
        if isinstance(items, list):
            if are_numbers:
                raise TypeError(f"{what} holds strings; it must be row numbers or booleans")
            return self.find(items, ignore_missing=ignore_missing)
        if items.dtype.kind == "b":
            if items.size != self.info.next_row:
                raise ValueError(
                    f"{what} has {items.size} booleans; it needs one for each of the "
                    f"{self.info.next_row} row numbers"
                )
            rows = np.flatnonzero(items).astype(np.int64)
        else:
            refuse_mask_of_integers(items, self.info, what)
            if self.info.has_integer_ids and not are_numbers:
                return self.find(items, ignore_missing=ignore_missing)
            rows = items.astype(np.int64)
        if ignore_missing:
            has_row = functools.partial(lib.bitmill_index_has_row, self.handle)
            rows = rows[np.fromiter(map(has_row, rows.view(np.uint64).tolist()), bool, rows.size)]
        if rows.size and rows.min() < 0:
            raise ValueError(f"{what} has {rows.min()}; rows are numbered from 0")
        return rows

    def chosen_numbers(
        self,
        names: Names | RowNumbers,
        what: str,
        ignore_missing: bool = False,
        cure: str = "a boolean for each row",
    ) -> Array:
        """As `numbers`, but it refuses an integer whose digits are another row's string id."""
        has_strings = self.info.has_ids and not self.info.has_integer_ids
        if has_strings and not isinstance(names, RowNumbers):
            names = flat_names(names, what)
            if isinstance(names, np.ndarray) and names.dtype.kind in "iu":
                refuse_mask_of_integers(names, self.info, what)
                rows = self.find(list(map(str, names.tolist())), ignore_missing=True)
                refuse_digits_of_other_ids(rows, self.ids_of(rows), cure)
        return self.numbers(names, what, ignore_missing)

    def read(self, rows: Array) -> Array:
        stored = np.empty((rows.size, self.info.row_bytes), np.uint8)
        arguments = (self.handle, numbers_in(rows), rows.size, ffi.from_buffer(stored))
        run(False, "read", lib.bitmill_index_read, self.context.handle, *arguments)
        return stored
