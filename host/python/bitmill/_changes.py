"""Adds, replaces and removes rows. Each function returns a new snapshot of the index."""

import os
import threading
import weakref
from typing import Any

import numpy as np

from ._arrays import Array
from ._creation import give_ids
from ._ids import LARGEST_ID, IdsLike, is_integer, text_of_id
from ._library import CData, ffi, lib, new_struct
from ._progress import Progress, run, this_thread
from ._rows import Rows, RowsLike, plain_source
from ._snapshot import Names, RowNumbers, Snapshot, flat_names, new_index_place, numbers_in


class ChangeLock:
    """Lets one thread at a time change an index. It raises RuntimeError instead of deadlocking."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        locks.add(self)

    def __enter__(self) -> None:
        if this_thread.is_in_call:
            raise RuntimeError(
                "an index cannot be changed from a progress callback, or from within another "
                "change; do it after that call has returned"
            )
        self.lock.acquire()
        self.held = self.lock
        this_thread.is_in_call = True

    def __exit__(self, *failure: object) -> None:
        this_thread.is_in_call = False
        self.held.release()


locks: weakref.WeakSet[ChangeLock] = weakref.WeakSet()


def renew_locks() -> None:
    """Replaces the locks after a fork, since a thread that held one is gone in the child."""
    for each in locks:
        each.lock = threading.Lock()


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=renew_locks)


def fast_insert(
    snapshot: Snapshot, row: RowsLike, ids: IdsLike | None, replaces: bool
) -> tuple[Snapshot, Array] | None:
    """The fast path for one row that C can read in place. Returns None if `insert` is needed."""
    info = snapshot.info
    if type(row) is not np.ndarray or row.shape[:-1] not in ((), (1,)) or not info.next_row:
        return None
    source = plain_source(row)
    if source is None:
        return None
    only: Any = ids
    if type(only) is np.ndarray:
        only = only.tolist()
    if type(only) is list and len(only) == 1:
        only = only[0]
    if ids is None:
        name, text = info.next_row, ffi.NULL
    elif info.has_integer_ids and is_integer(only) and 0 <= only <= LARGEST_ID:
        name, text = only, b"%d" % only
    elif not info.has_integer_ids and isinstance(only, str):
        name, text = info.next_row, text_of_id(only)
    else:
        return None
    place = new_index_place()
    arguments = (snapshot.context.handle, snapshot.handle, *source, text, replaces, place)
    run(False, "add", lib.bridge_fast_insert, *arguments)
    return (
        (snapshot.successor_with_more_rows(place), np.array([name], np.int64)) if place[0] else None
    )


def insert(
    snapshot: Snapshot,
    rows: RowsLike,
    ids: IdsLike | None,
    replaces: bool,
    settings: CData,
    progress: Progress,
) -> tuple[Snapshot, Array]:
    """Adds rows. With `replaces`, it also removes the rows that have the same ids."""
    given = Rows(rows, b"rows", has_ids=ids is not None)
    encoded = given.read(lib.bridge_read_new_rows, settings, snapshot)
    own_ids = give_ids(encoded, ids)
    if own_ids:
        own_ids.require_kind_of(snapshot.info)
    if replaces and encoded.rows and not (encoded.ids or encoded.integer_ids):
        raise ValueError("upsert needs an id for each row; pass ids=")
    if snapshot.info.has_ids and encoded.rows and not (encoded.ids or encoded.integer_ids):
        raise ValueError("the index's rows have ids, so new rows need them too; pass ids=")
    fields = ("input", "row_bytes", "ids", "integer_ids", "offset")
    batch = new_struct(
        "bitmill_rows", count=encoded.rows, **{name: getattr(encoded, name) for name in fields}
    )
    place = new_index_place()
    function = lib.bitmill_index_upsert if replaces else lib.bitmill_index_add
    arguments = (snapshot.context.handle, snapshot.handle, batch, place)
    try:
        with given.locating_bad_values():
            run(progress, "add", function, *arguments)
    except MemoryError:
        if not given.leave_device():
            raise
        batch.input = encoded.input
        run(progress, "add", function, *arguments)
    changed = snapshot.successor_with_more_rows(place)
    numbers = np.arange(snapshot.info.next_row, changed.info.next_row, dtype=np.int64)
    return changed, changed.names_of(numbers)


def require_ids(names: Names | RowNumbers, integers_are_ids: bool) -> Names:
    """Refuses row numbers and masks, which mean other rows in a file that was replaced."""
    if not isinstance(names, RowNumbers):
        items = flat_names(names, "the list of rows")
        if isinstance(items, list) or not items.size:
            return items
        if integers_are_ids and items.dtype.kind != "b":
            return items
    raise ValueError(
        "the file was replaced by another index, in which the row numbers mean other rows; "
        "refresh, and choose the rows to remove again"
    )


def remove(
    snapshot: Snapshot, names: Names | RowNumbers, ignore_missing: bool, known: CData
) -> tuple[Snapshot, int]:
    """`known` is the index's info as of the caller's last load or refresh."""
    info = snapshot.info
    if info.lineage != known.lineage:
        names = require_ids(names, info.has_integer_ids and known.has_integer_ids)
    rows = snapshot.chosen_numbers(names, "the list of rows", ignore_missing, cure="rows=")
    place = new_index_place()
    arguments = (snapshot.handle, numbers_in(rows), rows.size, place)
    run(False, "remove", lib.bitmill_index_remove, snapshot.context.handle, *arguments)
    changed = snapshot.successor(place)
    return changed, int(info.rows - changed.info.rows)
