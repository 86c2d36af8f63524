"""Looks up row numbers by id, and ids and rows by row number, across the shards."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Array
from .._ids import Ids, IdsLike, flat_items, integer_ids, text_of_id
from ._placement import gather, submit_to_shard
from ._shard import Place, Shard, ShardHandle, kind_of_ids, live_numbers, read_rows


def require_ids(shards: Sequence[ShardHandle]) -> str:
    """Returns "strings" or "integers". Raises ValueError if the index has no ids."""
    kind = kind_of_ids(shards)
    if kind == "none":
        raise ValueError("the index has no ids")
    return kind


def as_ids(ids: IdsLike, kind: str) -> Array:
    """Converts ids to a flat array of the same type as the shards' ids."""
    items = flat_items(ids, "ids")
    given = "integers" if Ids(items).are_integers else "strings"
    if len(items) and given != kind:
        raise TypeError(f"these ids are {given}, but the index's ids are {kind}")
    if kind == "integers":
        return integer_ids(items)
    return np.array([str(text_of_id(item), "utf-8", "surrogateescape") for item in items], object)


def find_in_shard(shard: Shard, place: Place, ids: Array) -> tuple[Array, Array]:
    """Returns the numbers of the shard's rows that have one of the ids, and the id of each."""
    snapshot = shard.index_at(place)._snapshot
    rows = snapshot.find(ids, ignore_missing=True)
    return rows + place.first_row, snapshot.ids_of(rows)


def find(
    client: Any, shards: Sequence[ShardHandle], ids: Array, *, ignore_missing: bool = False
) -> tuple[Array, Array]:
    """Returns how many rows have each id, and their row numbers, in the order of the ids."""
    distinct = np.unique(ids)
    answers = [
        submit_to_shard(client, shard.future, find_in_shard, shard.place, distinct)
        for shard in shards
        if shard.place.facts.next_row
    ]
    rows, found = map(np.concatenate, zip(*gather(client, answers), strict=True))
    order = np.argsort(found, kind="stable")
    starts = np.searchsorted(found[order], ids)
    counts = np.searchsorted(found[order], ids, side="right") - starts
    if not (ignore_missing or counts.all()):
        raise ValueError(f"no row has the id {ids[counts == 0].tolist()[0]!r}")
    shifts = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return counts, rows[order[np.arange(len(shifts)) + shifts]]


def ids_in_shard(shard: Shard, place: Place, rows: Array) -> Array:
    return shard.index_at(place)._snapshot.ids_of(rows)


def for_each_row(client: Any, shards: Sequence[ShardHandle], function: Any, rows: Array) -> Array:
    """Calls `function(shard, place, numbers)` on each shard that holds some of `rows`.

    `numbers` count from the shard's first row. The results are joined in the order of `rows`, which
    must all exist.
    """
    homes = np.searchsorted([shard.place.end_row for shard in shards], rows, side="right")
    answers = []
    for home in np.unique(homes).tolist():
        shard = shards[home]
        own = rows[homes == home] - shard.place.first_row
        answers.append(submit_to_shard(client, shard.future, function, shard.place, own))
    by_shard = np.concatenate(gather(client, answers))
    joined: Array = np.empty_like(by_shard)
    joined[np.argsort(homes, kind="stable")] = by_shard
    return joined


def ids_of(client: Any, shards: Sequence[ShardHandle], numbers: Array) -> Array:
    """As `bitmill.Index.ids_of`."""
    if require_ids(shards) == "integers":
        counts, _ = find(client, shards, as_ids(numbers, "integers"), ignore_missing=True)
        return np.where(counts.reshape(numbers.shape) > 0, numbers.astype(np.int64), -1)
    ids = np.full(numbers.shape, None, object)
    exists = (numbers >= 0) & (numbers < shards[-1].place.end_row)
    if exists.any():
        ids[exists] = for_each_row(client, shards, ids_in_shard, numbers[exists])
    return ids


def rows_with_ids(client: Any, shards: Sequence[ShardHandle], ids: IdsLike) -> Array:
    """Reads back the rows that have these ids."""
    _, numbers = find(client, shards, as_ids(ids, require_ids(shards)))
    return for_each_row(client, shards, read_rows, numbers)


def all_ids(shard: Shard, place: Place) -> Array:
    index = shard.index_at(place)
    return index._snapshot.ids_of(live_numbers(index, 0, index.next_row))


def refuse_repeats(ids_by_shard: Sequence[Array], names: Sequence[str]) -> None:
    ids = np.sort(np.concatenate(ids_by_shard))
    for repeated in ids[1:][ids[1:] == ids[:-1]][:1]:
        owners = [name for name, own in zip(names, ids_by_shard, strict=True) if repeated in own]
        raise ValueError(
            f"{owners[0]} and {owners[1]} both have the id {repeated}; integer ids must be unique"
        )


def require_unique_integers(client: Any, shards: Sequence[ShardHandle]) -> None:
    """Checks on one worker that no two shards share an id. Each shard has checked its own ids."""
    filled = [shard for shard in shards if shard.place.facts.rows]
    if kind_of_ids(shards) == "integers" and len(filled) > 1:
        ids = [submit_to_shard(client, shard.future, all_ids, shard.place) for shard in filled]
        names = [shard.place.facts.name for shard in filled]
        gather(client, [client.submit(refuse_repeats, ids, names)])
