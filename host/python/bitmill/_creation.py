"""Creates an index on a device from rows, or loads it from an index file."""

import os

from ._arrays import whole_number
from ._devices import Context
from ._ids import Ids, IdsLike
from ._library import CData, c_path, ffi, lib, new_struct, text_of
from ._progress import Progress, run
from ._rows import Rows
from ._snapshot import Snapshot, new_index_place


def device_bytes(device_memory: int | None) -> int:
    return 0 if device_memory is None else whole_number(device_memory, "device_memory", least=1)


class OtherMetricError(ValueError):
    """An index file of bits has another metric than the one that was asked for."""


def require_metric(snapshot: Snapshot, metric: str | None) -> None:
    own = text_of(lib.bitmill_metric_name(snapshot.info.metric))
    if metric is not None and metric.lower() != own:
        raise OtherMetricError(
            f"metric is {metric!r}, but the index file has its own, {own!r}; leave it out here, "
            f"and pass metric={metric!r} to each search"
        )


def give_ids(args: CData, ids: IdsLike | None) -> Ids | None:
    """Points `args` at the ids. The caller must keep the result alive while `args` is in use."""
    if ids is None:
        return None
    if args.ids or args.integer_ids:
        raise ValueError("ids is for rows that have none, but the file has its own")
    given = Ids(ids)
    given.give_to(args)
    return given


def refuse_to_guess(rows: Rows) -> None:
    if rows.array is not None and rows.encoded.encoding == lib.PACKED and not rows.has_own_metric:
        raise ValueError(
            f"rows holds {rows.array.dtype}, which could be packed bits or numbers; pass "
            "metric='hamming' or 'tanimoto' for bits, or metric='l2', 'cosine' or 'dot' for numbers"
        )


def create(
    context: Context,
    rows: Rows,
    ids: IdsLike | None,
    device_memory: int | None,
    progress: Progress,
) -> Snapshot:
    """Creates an index from `rows`, which bridge_read_database has already read."""
    if rows.encoded.file:
        if ids is not None:
            raise ValueError("ids is for rows that have none, but the file is an index")
        return load(context, device_memory, progress, file=rows.encoded.file)
    args = ffi.addressof(rows.encoded.args)
    args.max_device_bytes = device_bytes(device_memory)
    _ids = give_ids(args, ids)
    place = new_index_place()
    try:
        with rows.locating_bad_values():
            run(progress, "index", lib.bitmill_index_create, context.handle, args, place)
    except MemoryError:
        rows.leave_device()
        # Some rows must be streamed. bitmill_index_create would keep pointing at the caller's rows,
        # so create an empty index and add the rows, which copies them.
        fields = ("input", "row_bytes", "ids", "integer_ids", "offset")
        batch = new_struct(
            "bitmill_rows", count=args.rows, **{name: getattr(args, name) for name in fields}
        )
        args.rows = 0
        empty = new_index_place()
        run(False, "index", lib.bitmill_index_create, context.handle, args, empty)
        run(progress, "index", lib.bitmill_index_add, context.handle, empty[0], batch, place)
    return Snapshot(context, place)


def load(
    context: Context, device_memory: int | None, progress: Progress, **fields: CData
) -> Snapshot:
    args = new_struct(
        "bitmill_index_load_args", max_device_bytes=device_bytes(device_memory), **fields
    )
    args.applies_offset = 1
    place = new_index_place()
    run(progress, "load", lib.bitmill_index_load, context.handle, args, place)
    return Snapshot(context, place)


def load_path(
    context: Context,
    path: str | os.PathLike[str],
    device_memory: int | None,
    progress: Progress,
    may_stream: bool = False,
) -> Snapshot:
    name = ffi.new("char[]", c_path(path))
    return load(context, device_memory, progress, path=name, may_stream=bool(may_stream))
