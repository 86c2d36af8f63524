"""Converts the arguments `only` and `exclude` to the library's bitmill_filter."""

from collections.abc import Iterable, Sized
from typing import Any, TypeAlias

import numpy as np

from ._arrays import as_array, needs_download
from ._ids import TEXT
from ._library import CData, call, ffi, lib, new_handle, new_struct
from ._snapshot import Names, RowNumbers, Snapshot, flat_names, numbers_in, refuse_mask_of_live_rows


class Filter:
    """A fixed set of an index's rows, from `Index.filter`. Pass it to any search as `only`."""

    _owner: object
    _place: CData

    def __init__(self) -> None:
        raise TypeError("a Filter is made by Index.filter")

    def __reduce__(self) -> str:
        raise TypeError("a Filter cannot be pickled; make it anew with Index.filter")


# A Choice is the filter of one query. Choices is one filter for all queries, or one for each query.
Choice: TypeAlias = Names | RowNumbers | Filter
Choices: TypeAlias = Choice | Iterable[Choice]
Exclusions: TypeAlias = Names | Iterable[Names]


def handle_of(snapshot: Snapshot, chosen: Filter) -> CData:
    if chosen._owner is not snapshot.owner:
        raise ValueError("the filter was made for another index")
    return chosen._place[0]


def filter_of_names(
    snapshot: Snapshot, names: Any, what: str, within: Filter | None, ignore_missing: bool
) -> Filter:
    args = new_struct("bitmill_filter_args", index=snapshot.handle, exclude=what == "exclude")
    if within is not None:
        args.within = handle_of(snapshot, within)
    items = names if isinstance(names, RowNumbers) else flat_names(names, what)
    if isinstance(items, np.ndarray) and items.dtype.kind == "b":
        if items.size > snapshot.info.next_row:
            raise ValueError(
                f"{what} has {items.size} booleans, but the index has only "
                f"{snapshot.info.next_row} row numbers"
            )
        if items.size == snapshot.info.rows and items.size not in snapshot.earlier_sizes:
            refuse_mask_of_live_rows(items.size, snapshot.info, what)
        mask = np.packbits(items, bitorder="little")
        args.mask, args.count = ffi.from_buffer("uint8_t[]", mask), items.size
    else:
        rows = snapshot.chosen_numbers(items, what, ignore_missing)
        if rows.size and rows.max() >= snapshot.info.next_row:
            raise ValueError(f"{what} has {rows.max()}, which is not a row of the index")
        args.rows, args.count = numbers_in(rows), rows.size
    made = Filter.__new__(Filter)
    made._owner = snapshot.owner
    made._place = new_handle("bitmill_filter", lib.bitmill_filter_destroy)
    call(lib.bitmill_filter_create, snapshot.context.handle, args, made._place, ffi.NULL)
    return made


def refuse_excluded_filter(exclude: object) -> None:
    if isinstance(exclude, Filter):
        raise TypeError(
            "exclude takes ids, row numbers or a mask, but not a Filter; to narrow a Filter, pass "
            "it as `only` and the ids to leave out as `exclude`"
        )


def filter_of(snapshot: Snapshot, only: Any, exclude: Any, ignore_missing: bool = False) -> Filter:
    refuse_excluded_filter(exclude)
    if only is not None and not isinstance(only, Filter):
        only = filter_of_names(snapshot, only, "only", None, ignore_missing)
    if exclude is None and isinstance(only, Filter):
        return only
    return filter_of_names(
        snapshot, () if exclude is None else exclude, "exclude", only, ignore_missing
    )


def is_choice(item: object) -> bool:
    """Whether an item of a list is a whole filter, and not a single row number or id."""
    if isinstance(item, Filter | RowNumbers):
        return True
    return (
        isinstance(item, Iterable) and not isinstance(item, TEXT) and getattr(item, "ndim", 1) > 0
    )


def split_by_query(choices: Any) -> tuple[Any, bool]:
    """Returns (a list with a filter for each query, True), or (one filter for all, False)."""
    if not is_choice(choices) or isinstance(choices, Filter | RowNumbers):
        return choices, False
    if hasattr(choices, "to_pylist"):  # Arrow's scalars do not show whether they are lists
        is_nested = hasattr(choices.type, "value_field")
        return (choices.to_pylist(), True) if is_nested else (choices, False)
    if len(getattr(choices, "shape", ())) > 1:
        table = np.asarray(as_array(choices, "a filter") if needs_download(choices) else choices)
        if table.dtype.kind not in "iO":
            return list(table), True
        padding = np.array(-1 if table.dtype.kind == "i" else None)  # as in a search's hits
        return [row[row != padding] for row in table], True
    if not hasattr(choices, "shape"):
        choices = list(choices)
    first = next(iter(choices), 0)
    is_nested = is_choice(first) or (first is None and any(map(is_choice, choices)))
    return (list(choices), True) if is_nested else (choices, False)


def single_filter(snapshot: Snapshot, only: Any, exclude: Any, ignore_missing: bool) -> Filter:
    (only, many_only), (exclude, many_excluded) = split_by_query(only), split_by_query(exclude)
    if many_only or many_excluded:
        raise ValueError("a Filter is one set of rows, but these names are nested")
    return filter_of(snapshot, only, exclude, ignore_missing)


def require_one_for_each(choices: Sized, what: str, count: int) -> None:
    if len(choices) != count:
        raise ValueError(
            f"{what} is nested, and so needs a filter for each of the {count} queries, but it "
            f"has {len(choices)}; for one filter, pass a flat list"
        )


def filters_for_queries(snapshot: Snapshot, only: Any, exclude: Any, count: int) -> list[Filter]:
    """Returns a filter for each of `count` queries, or a single filter for all of them."""
    (only, many_only), (exclude, many_excluded) = split_by_query(only), split_by_query(exclude)
    if not (many_only or many_excluded):
        return [filter_of(snapshot, only, exclude)]
    if not many_only:
        only = [None if only is None else filter_of(snapshot, only, None)] * count
    if not many_excluded:
        exclude = [exclude] * count
    for what, choices in ("only", only), ("exclude", exclude):
        require_one_for_each(choices, what, count)
        is_many = many_only if what == "only" else many_excluded
        if is_many and any(choice is None for choice in choices):
            raise TypeError(f"{what} has None in place of a query's filter")
    return [filter_of(snapshot, *pair) for pair in zip(only, exclude, strict=True)]
