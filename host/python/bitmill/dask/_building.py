"""From a Dask array or a list of files to shards on the workers."""

import math
import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import dask
import dask.array
import distributed

from .._arrays import whole_number
from ._shard import Facts, Keywords, Place, Shard, build
from ._workers import SHARD_PREFIX, prepare_workers

Source: TypeAlias = dask.array.Array | Iterable[str | os.PathLike[str]]

# While a shard is built, its worker holds the array's chunks and a joined copy of them.
MEMORY_PER_SHARD_BYTE = 4


@dataclass(frozen=True)
class Remote:
    """A shard, as the client holds it."""

    future: Any
    place: Place


def require_matrix(array: dask.array.Array, name: str) -> None:
    if array.ndim != 2:
        raise ValueError(f"{name} has shape {array.shape}; it must be a matrix of rows")
    if math.isnan(array.size):
        raise ValueError(f"{name} has chunks of unknown size; call its compute_chunk_sizes() first")


def blocks_of(array: dask.array.Array, rows: int | tuple[int, ...]) -> list[Any]:
    """The array as delayed matrices of whole rows."""
    return list(array.rechunk({0: rows, 1: -1}).to_delayed().ravel())


def cut_array(
    array: dask.array.Array, count: int | None, memories: list[int]
) -> list[tuple[str, Any]]:
    """By default as few shards as fit, since each costs time, and as many for each worker."""
    require_matrix(array, "the array")
    if count is None:
        room = min(memories) * len(memories) // MEMORY_PER_SHARD_BYTE
        count = len(memories) * math.ceil(array.nbytes / room)
    count = max(min(count, len(array)), 1)
    starts = [len(array) * number // count for number in range(count + 1)]
    sizes = tuple(starts[number + 1] - starts[number] for number in range(count))
    return [
        (f"shard {number} (from row {starts[number]} of the array)", block)
        for number, block in enumerate(blocks_of(array, sizes))
    ]


def list_files(paths: Any) -> list[tuple[str, Any]]:
    is_list = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    items = list(paths) if is_list and not hasattr(paths, "shape") else None
    if items is None or not all(isinstance(item, str | os.PathLike) for item in items):
        raise TypeError(
            f"shards is a {type(paths).__name__}; it must be a Dask array, or a list of paths"
        )
    if not items:
        raise ValueError("shards is empty; it must have at least one path")
    # A worker has a folder of its own.
    return [
        (f"shard {number} ({item})", Path(item).absolute()) for number, item in enumerate(items)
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


def start_building(client: Any, worker: str, name: str, rows: Any, keywords: Keywords) -> Any:
    key = SHARD_PREFIX + uuid.uuid4().hex
    task = dask.delayed(build)(key, name, rows, keywords, dask_key_name=key)
    return client.compute(task, workers=[worker], allow_other_workers=True)


def ask(client: Any, shard: Any, function: Any, *arguments: object, priority: int = 0) -> Any:
    """Calls `function(shard, *arguments)` on the worker that has the shard."""
    return client.submit(
        function, shard, *arguments, resources={shard.key: 1}, pure=False, priority=priority
    )


def number_shards(client: Any, futures: list[Any]) -> list[Remote]:
    answers = [ask(client, future, Shard.facts) for future in futures]
    for answer in distributed.as_completed(answers, loop=client.loop):
        if answer.status == "error":
            answer.result()  # raises it, without waiting for the other shards

    remotes: list[Remote] = []
    for future, facts in zip(futures, client.gather(answers), strict=True):
        if remotes:
            require_agreement(facts, remotes[0].place.facts)
        remotes.append(Remote(future, Place(facts, remotes[-1].place.end_row if remotes else 0)))
    require_same_labels([remote.place.facts for remote in remotes])
    return remotes


def build_shards(
    client: Any, source: Source, count: int | None, keywords: Keywords
) -> list[Remote]:
    """Returns once all are on their devices, and are known to agree."""
    memories = prepare_workers(client)
    if isinstance(source, dask.array.Array):
        wanted = None if count is None else whole_number(count, "shard_count", least=1)
        named = cut_array(source, wanted, list(memories.values()))
    elif count is None:
        named = list_files(source)
    else:
        raise ValueError("shard_count is for a Dask array; each file is one shard")
    workers = list(memories)
    futures = [
        start_building(client, workers[number % len(workers)], name, rows, keywords)
        for number, (name, rows) in enumerate(named)
    ]
    try:
        return number_shards(client, futures)
    except BaseException:
        client.cancel(futures)  # a traceback that is kept would otherwise keep their devices full
        raise
