"""Keeps an index synchronised with the file that it was loaded from."""

from collections.abc import Callable
from typing import TypeVar

from ._library import lib, new_handle
from ._progress import Progress, run
from ._snapshot import Snapshot, new_index_place

Result = TypeVar("Result")


def refresh(snapshot: Snapshot, progress: Progress) -> Snapshot:
    """Reads other writers' changes. Returns the same snapshot if the file has not changed."""
    place = new_index_place()
    context = snapshot.context.handle
    run(progress, "refresh", lib.bitmill_index_refresh, context, snapshot.handle, place)
    return snapshot.successor(place) if place[0] else snapshot


def commit(
    snapshot: Snapshot, step: Callable[[Snapshot], tuple[Snapshot, Result]]
) -> tuple[Snapshot, Result]:
    """Takes the file's lock, applies a change to its latest state, and appends that change."""
    context = snapshot.context.handle
    refreshed, committed = new_index_place(), new_index_place()
    with new_handle("bitmill_transaction", lib.bitmill_transaction_end) as transaction:
        begin = lib.bitmill_transaction_begin
        run(False, "lock", begin, context, snapshot.handle, transaction, refreshed)
        changed, result = step(snapshot.successor(refreshed) if refreshed[0] else snapshot)
        arguments = (context, transaction[0], changed.handle, committed)
        run(False, "commit", lib.bitmill_transaction_commit, *arguments)
    stored = changed.successor(committed)
    stored.earlier_sizes = changed.earlier_sizes
    return stored, result
