"""One state of an index. It never changes, so a search is safe from another thread's `add`."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._arrays import Array, as_array
from ._columns import column_values, is_column, is_instance
from ._devices import Context
from ._library import CData, call, ffi, lib, new_handle, new_struct
from ._options import call_reader
from ._progress import run
from ._rows import Ids

# Row numbers, ids, or a boolean for each row number.
Names = int | str | Iterable[int] | Iterable[str] | Iterable[bool]

# What takes about a tenth of a second, at rates well below any measured.
BRIEF_BYTES_PER_UNIT = 1 << 27  # compared, by one compute unit
BRIEF_BYTES_OF_BITS_PER_NVIDIA_UNIT = 1 << 33  # by popc alone, without tensor cores
BRIEF_HITS = 1 << 20
SHORTEST_ROW_BYTES = 32  # a shorter row takes as long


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
    """A bitmill_index, with what Python needs to know of it."""

    def __init__(self, context: Context, place: CData) -> None:
        self.context = context
        self.place = place
        self.handle = place[0]
        self.info = new_struct("bitmill_index_info")
        call(lib.bitmill_index_describe, self.handle, self.info)
        self.model = ffi.gc(ffi.new("bridge_model *"), lib.bridge_free_model)
        call_reader(lib.bridge_recall_model, context.handle, self.handle, self.model)
        self.scoring = (self.info.metric, self.model.scoring.holds_signs)
        self.last_filter: tuple[object, CData] = (None, None)
        self.brief_queries = count_brief_queries(context, self.info)

    def is_brief(self, queries: int, k: int) -> bool:
        """Whether a search is sure to end soon. A k of 0 is no limit."""
        return queries <= self.brief_queries and queries * (k or self.info.rows) <= BRIEF_HITS

    def successor(self, place: CData) -> "Snapshot":
        return Snapshot(self.context, place)

    def id_of(self, row: int) -> str | None:
        text = lib.bitmill_index_id(self.handle, row) if row >= 0 else None
        return str(ffi.string(text), "utf-8", "surrogateescape") if text else None

    @functools.cached_property
    def ids(self) -> Array:
        ids = np.array([self.id_of(row) for row in range(self.info.next_row)], object)
        ids.flags.writeable = False
        return ids

    def find(self, ids: Iterable[str]) -> Array:
        """The rows that have these ids, in the order of the ids."""
        texts = Ids(ids)
        found: list[tuple[int, int]] = []
        failures: list[BaseException] = []
        on_row = ffi.callback(
            "void(void *, size_t, uint64_t)",
            lambda user, place, row: found.append((place, row)),
            onerror=lambda kind, failure, traceback: failures.append(failure),
        )
        call(lib.bitmill_index_find, self.handle, texts.pointers, texts.count, on_row, ffi.NULL)
        if failures:
            raise failures[0]
        return np.array([row for _, row in sorted(found)], np.int64)

    def numbers(self, names: Names, what: str) -> Array:
        """Names as a flat array of row numbers. The library checks that it has those rows."""
        items: Any = column_values(names, what) if is_column(names) else names
        if isinstance(items, str):
            return self.find([items])
        if isinstance(items, Iterable) and not hasattr(items, "shape"):
            items = list(items)
        if isinstance(items, list) and any(isinstance(item, str) for item in items):
            return self.find(items)
        if not is_instance(items, "torch", "Tensor") and np.asarray(items).dtype.kind in "OTU":
            return self.find(np.ravel(items))
        rows = as_array(items, what).ravel()
        if rows.dtype.kind == "b":
            if rows.size != self.info.next_row:
                raise ValueError(
                    f"{what} has {rows.size} booleans; it needs one for each of the "
                    f"{self.info.next_row} row numbers"
                )
            return np.flatnonzero(rows).astype(np.int64)
        if rows.size and rows.dtype.kind == "f":
            raise TypeError(f"{what} holds floats; name rows by number, by id, or with booleans")
        if rows.size and rows.min() < 0:
            raise ValueError(f"{what} has {rows.min()}; rows are numbered from 0")
        return rows.astype(np.int64)

    def read(self, rows: Array) -> Array:
        stored = np.empty((rows.size, self.info.row_bytes), np.uint8)
        arguments = (self.handle, numbers_in(rows), rows.size, ffi.from_buffer(stored))
        run(False, "read", lib.bitmill_index_read, self.context.handle, *arguments)
        return stored

    def filter(self, only: Names | None, exclude: Names | None) -> CData:
        """The place of a bitmill_filter. The last is kept, since searches tend to repeat it."""
        rows = self.numbers([] if exclude is None else exclude, "exclude")
        if only is not None:
            for row in rows.tolist():  # the library will not see these
                if not lib.bitmill_index_has_row(self.handle, row):
                    raise ValueError(f"exclude has {row}, which is no row of the index")
            wanted = self.numbers(only, "only")
            rows = wanted[~np.isin(wanted, rows)]
        key = (only is None, rows.tobytes())
        last_key, place = self.last_filter
        if key != last_key:
            numbers = numbers_in(rows)
            args = new_struct(
                "bitmill_filter_args", index=self.handle, rows=numbers, count=rows.size
            )
            args.exclude = only is None
            place = new_handle("bitmill_filter", lib.bitmill_filter_destroy)
            run(False, "filter", lib.bitmill_filter_create, self.context.handle, args, place)
            self.last_filter = (key, place)
        return place
