"""Builds shards on the workers, from a Dask array or a list of files."""

import math
import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import dask
import dask.array
import numpy as np

from .._arrays import whole_number
from .._ids import flat_items
from ._lookup import require_unique_integers
from ._placement import SHARD_PREFIX, Placement, gather, submit_to_shard
from ._shard import Facts, Keywords, Place, ShardHandle, build, facts_of
from ._workers import worker_memories

Source: TypeAlias = dask.array.Array | Iterable[str | os.PathLike[str]]

# A shard's name in messages, its path or its delayed rows, and its ids if the caller gave any.
Recipe: TypeAlias = tuple[str, Any, Any]

# While a shard is built, its worker holds the array's chunks and a joined copy of them.
MEMORY_PER_SHARD_BYTE = 4


def require_rows(array: dask.array.Array, name: str) -> None:
    are_hashes = array.ndim == 1 and array.dtype in (np.int64, np.uint64)
    if array.ndim != 2 and not are_hashes:
        raise ValueError(
            f"{name} has shape {array.shape}; it must be a matrix of rows, or 64-bit integers "
            "that are hashes"
        )
    if math.isnan(array.size):
        raise ValueError(f"{name} has chunks of unknown size; call its compute_chunk_sizes() first")


def blocks_of(array: dask.array.Array, rows: int | tuple[int, ...]) -> list[Any]:
    """The array as delayed blocks of whole rows."""
    return list(array.rechunk((rows, -1)[: array.ndim]).to_delayed().ravel())


def cut_ids(ids: Any, sizes: tuple[int, ...]) -> list[Any]:
    if ids is None:
        return [None] * len(sizes)
    if not isinstance(ids, dask.array.Array):
        items = flat_items(ids, "ids")
        ids = np.fromiter(items, object) if isinstance(items, list) else items
    if ids.shape != (sum(sizes),):
        raise ValueError(f"ids has shape {ids.shape}; it needs one for each of {sum(sizes)} rows")
    if isinstance(ids, dask.array.Array):
        return blocks_of(ids, sizes)
    return np.split(ids, np.cumsum(sizes)[:-1])


def cut_array(
    array: dask.array.Array, ids: Any, count: int | None, memories: list[int]
) -> list[Recipe]:
    """By default, makes as few shards as fit in memory, and the same number for each worker."""
    require_rows(array, "the array")
    if count is None:
        room = min(memories) * len(memories) // MEMORY_PER_SHARD_BYTE
        count = len(memories) * math.ceil(array.nbytes / room)
    count = max(min(count, len(array)), 1)
    starts = [len(array) * number // count for number in range(count + 1)]
    sizes = tuple(starts[number + 1] - starts[number] for number in range(count))
    names = [f"shard {number} (from row {starts[number]} of the array)" for number in range(count)]
    return list(zip(names, blocks_of(array, sizes), cut_ids(ids, sizes), strict=True))


def list_files(paths: Any) -> list[Recipe]:
    is_list = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    items = list(paths) if is_list and not hasattr(paths, "shape") else None
    if items is None or not all(isinstance(item, str | os.PathLike) for item in items):
        raise TypeError(
            f"shards is a {type(paths).__name__}; it must be a Dask array, or a list of paths"
        )
    if not items:
        raise ValueError("shards is empty; it must have at least one path")
    # The paths must be absolute, since a worker has its own working directory.
    return [
        (f"shard {number} ({item})", Path(item).absolute(), None)
        for number, item in enumerate(items)
    ]


def require_agreement(facts: Facts, first: Facts) -> None:
    for aspect, value in facts.kind.items():
        if value != first.kind[aspect]:
            raise ValueError(
                f"{facts.name} differs in its {aspect}: it has {value}, and {first.name} has "
                f"{first.kind[aspect]}"
            )


def require_same_labels(shards: list[Facts]) -> None:
    advice = {
        "ids": "give all shards the same kind of ids",
        "#type": "pass ignore_type=True if their bits mean the same",
        "columns": "give all shards the same columns, in the same order",
    }
    first_with: dict[str, Facts] = {}
    for facts in shards:
        for label, value in facts.labels.items():
            first = first_with.setdefault(label, facts)
            if value != first.labels[label]:
                raise ValueError(
                    f"{facts.name} differs in its {label}: it has {value:.200}, and {first.name} "
                    f"has {first.labels[label]:.200}; {advice[label]}"
                )


def start_building(client: Any, worker: str, recipe: Recipe, keywords: Keywords) -> Any:
    preference = {"workers": [worker], "allow_other_workers": True}
    name, *inputs = recipe
    inputs = [
        client.compute(each, **preference) if dask.is_dask_collection(each) else each
        for each in inputs
    ]
    key = SHARD_PREFIX + uuid.uuid4().hex
    return client.submit(build, name, *inputs, keywords, key=key, **preference)


def number_shards(futures: list[Any], shards: list[Facts]) -> list[ShardHandle]:
    remotes: list[ShardHandle] = []
    for future, facts in zip(futures, shards, strict=True):
        require_agreement(facts, shards[0])
        first_row = remotes[-1].place.end_row if remotes else 0
        remotes.append(ShardHandle(future, Place(facts, len(remotes), first_row)))
    require_same_labels(shards)
    return remotes


def common_reading(shards: list[Facts]) -> Keywords | None:
    """Returns keywords that make all shards read an array the same way, or None if they did.

    Vectors or packed bytes look like bits in a shard that happens to hold only zeros and ones.
    """
    others = [facts.kind for facts in shards if facts.kind["encoding"] != "bits"]
    if len(others) in (0, len(shards)):
        return None
    encoding = others[0]["encoding"]
    named = {"vectors": None, "hashes": "packed"}.get(str(encoding), encoding)
    return {"metric": others[0]["metric"], "encoding": named}


def build_shards(
    client: Any, source: Source, ids: Any, count: int | None, keywords: Keywords
) -> list[ShardHandle]:
    """Returns once all shards are on their devices, and are known to be compatible."""
    client.register_plugin(Placement())
    memories = worker_memories(client)
    if isinstance(source, dask.array.Array):
        wanted = None if count is None else whole_number(count, "shard_count", least=1)
        recipes = cut_array(source, ids, wanted, list(memories.values()))
    elif count is not None:
        raise ValueError("shard_count is for a Dask array; each file is one shard")
    elif ids is not None:
        raise ValueError("ids is for a Dask array; files bring their own, as index files can")
    else:
        recipes = list_files(source)
    workers = list(memories)
    futures: list[Any] = [None] * len(recipes)

    def build_some(numbers: Iterable[int], keywords: Keywords) -> list[Facts]:
        """Builds the shards with these numbers. Returns the facts of all shards."""
        for number in numbers:
            worker = workers[number % len(workers)]
            futures[number] = start_building(client, worker, recipes[number], keywords)
        return gather(client, [submit_to_shard(client, future, facts_of) for future in futures])

    try:
        shards = build_some(range(len(recipes)), keywords)
        if isinstance(source, dask.array.Array) and (reading := common_reading(shards)):
            misread = [n for n, facts in enumerate(shards) if facts.kind["encoding"] == "bits"]
            shards = build_some(misread, keywords | reading)
        remotes = number_shards(futures, shards)
        if isinstance(source, dask.array.Array) and remotes[-1].place.end_row != len(source):
            raise ValueError(
                "the array's integers could be the elements of one row; for hashes, pass "
                "encoding='packed' and no `bits`"
            )
        require_unique_integers(client, remotes)
        return remotes
    except BaseException:
        # Otherwise a stored traceback would keep the shards in device memory.
        client.cancel([future for future in futures if future is not None])
        raise
