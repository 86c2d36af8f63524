"""Divides a search's `only` and `exclude` among the shards, each of which filters its own rows."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import _filters
from .._arrays import Array
from .._snapshot import (
    flat_names,
    refuse_digits_of_other_ids,
    refuse_mask_of_integers,
    refuse_mask_of_live_rows,
)
from ._batches import Batch, identity
from ._lookup import as_ids, find, require_ids
from ._shard import Mask, Place, ShardFilter, ShardHandle, kind_of_ids


class Filter(_filters.Filter):
    """A fixed set of rows, from `bitmill.dask.Index.filter`. Pass it to any search as `only`."""

    def __init__(self, shards: Sequence[ShardHandle], parts: list[ShardFilter]) -> None:
        self._owner = owner_of(shards)
        self._parts = parts


def owner_of(shards: Sequence[ShardHandle]) -> Any:
    """Identifies an index, without keeping its shards on their devices."""
    return shards[0].place


def divide_mask(mask: Array, places: Sequence[Place], what: str) -> list[Mask]:
    if mask.size > places[-1].end_row:
        raise ValueError(
            f"{what} has {mask.size} booleans, but the index has only {places[-1].end_row} row "
            "numbers"
        )
    # No row beyond a short mask passes. Padding says so, since a shard might refuse a short piece.
    mask = np.pad(mask, (0, places[-1].end_row - mask.size), constant_values=what == "exclude")
    pieces = (mask[place.first_row : place.end_row] for place in places)
    return [Mask(np.packbits(piece), piece.size) for piece in pieces]


def divide_numbers(numbers: Array, places: Sequence[Place], what: str) -> list[Array]:
    numbers = np.sort(numbers.astype(np.int64))
    for outside in numbers[(numbers < 0) | (numbers >= places[-1].end_row)][:1]:
        raise ValueError(f"{what} has {outside}, which is not a row of the index")
    pieces = np.split(numbers, np.searchsorted(numbers, [place.end_row for place in places[:-1]]))
    return [piece - place.first_row for piece, place in zip(pieces, places, strict=True)]


def divide(
    client: Any,
    shards: Sequence[ShardHandle],
    choices: Sequence[Any],
    what: str,
    ignore_missing: bool,
) -> list[Any]:
    """Splits each selection of rows into a part per shard. Looks up all ids in one round trip."""
    places = [shard.place for shard in shards]
    sizes = SimpleNamespace(next_row=places[-1].end_row, rows=sum(p.facts.rows for p in places))
    divided: list[Any] = [None] * len(choices)
    ids: dict[int, Array] = {}
    integers: dict[int, Array] = {}
    for position, choice in enumerate(choices):
        if isinstance(choice, _filters.Filter):
            if what == "exclude":
                _filters.refuse_excluded_filter(choice)
            if not isinstance(choice, Filter) or choice._owner is not owner_of(shards):
                raise ValueError("the filter was made for another index")
            divided[position] = choice._parts
            continue
        items = flat_names(choice, what)
        if isinstance(items, np.ndarray) and items.dtype == bool:
            refuse_mask_of_live_rows(items.size, sizes, what)
            divided[position] = divide_mask(items, places, what)
            continue
        if isinstance(items, np.ndarray):
            refuse_mask_of_integers(items, sizes, what)
        if isinstance(items, list) or kind_of_ids(shards) == "integers":
            ids[position] = as_ids(items, require_ids(shards))
        else:
            integers[position] = items
    if integers and kind_of_ids(shards) == "strings":
        digits = (
            np.unique(np.concatenate(list(integers.values())))
            .astype(np.int64)
            .astype(str)
            .astype(object)
        )
        counts, rows = find(client, shards, digits, ignore_missing=True)
        refuse_digits_of_other_ids(rows, np.repeat(digits, counts), "a boolean for each row")
    for position, numbers in integers.items():
        kept = numbers[(numbers >= 0) & (numbers < sizes.next_row)] if ignore_missing else numbers
        divided[position] = divide_numbers(kept, places, what)
    if ids:
        counts, rows = find(
            client, shards, np.concatenate(list(ids.values())), ignore_missing=ignore_missing
        )
        id_ends = np.cumsum([len(each) for each in ids.values()])
        row_ends = np.append(0, np.cumsum(counts))[id_ends]
        for position, numbers in zip(ids, np.split(rows, row_ends[:-1]), strict=True):
            divided[position] = divide_numbers(numbers, places, what)
    return divided


class Filters:
    """The `only` and `exclude` of one search. Each is shared by all queries, or nested by query."""

    def __init__(
        self,
        client: Any,
        shards: Sequence[ShardHandle],
        only: Any,
        exclude: Any,
        ignore_missing: bool = False,
    ) -> None:
        self.client = client
        self.shards = shards
        self.shared: dict[str, list[Any]] = {}  # by shard
        self.nested: dict[str, list[list[Any]]] = {}  # by query, and then by shard
        self.sent: dict[int, Any] = {}
        for what, given in ("only", only), ("exclude", exclude):
            choices, is_nested = _filters.split_by_query(given)
            if is_nested:
                self.nested[what] = divide(client, shards, choices, what, ignore_missing)
            elif given is not None:
                self.shared[what] = divide(client, shards, [choices], what, ignore_missing)[0]

    def part_for(self, shard: int, queries: slice) -> ShardFilter:
        parts = {what: by_shard[shard] for what, by_shard in self.shared.items()}
        for what, by_query in self.nested.items():
            parts[what] = [by_shard[shard] for by_shard in by_query[queries]]
        return ShardFilter(**parts)

    def for_batch(self, batch: Batch, shard: int) -> Any:
        """A `ShardFilter` or its future, or None if the search has no filter."""
        if not (self.shared or self.nested):
            return None
        if batch.count is None:  # the shard checks that there is one filter per query
            return self.part_for(shard, slice(None))
        for what, by_query in self.nested.items():
            _filters.require_one_for_each(by_query, what, batch.total)
        part = self.part_for(shard, slice(batch.first, batch.first + batch.count))
        if self.nested or batch.count == batch.total:
            return part
        if shard not in self.sent:  # so that it is not sent again with each batch
            self.sent[shard] = self.client.submit(identity, part, pure=False)
        return self.sent[shard]

    def as_filter(self) -> Filter:
        if self.nested:
            raise ValueError("a Filter is one set of rows, but these names are nested")
        numbers = range(len(self.shards))
        return Filter(self.shards, [self.part_for(shard, slice(None)) for shard in numbers])
