"""A shard, and the tasks that run on its worker."""

import hashlib
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array, as_array
from .._creation import OtherMetricError
from .._filters import Filter
from .._ids import flat_items
from .._index import Index
from .._library import lib, text_of
from .._options import METRICS, Scoring, criteria_of, settings_of
from .._rows import decode_rows
from .._search import Search
from .._snapshot import RowNumbers
from ._hits import Hits, find_hits
from ._workers import SEARCHES_AT_ONCE, own_device

Keywords = dict[str, Any]

# The keywords of a search that are not its criteria.
QUERY_KEYWORDS = {"encoding", "bit_order", "bits", "word", "return_ids"}


def criteria_in(keywords: Keywords) -> Keywords:
    return {name: keywords[name] for name in keywords.keys() - QUERY_KEYWORDS}


@dataclass(frozen=True)
class Facts:
    """The description of a shard that its worker sends to the client."""

    name: str
    digest: bytes  # of the file or the arrays that it was built from
    rows: int
    next_row: int
    row_bytes: int
    scoring: Scoring
    bits: int
    labels: dict[str, str]  # must be equal in all shards that have them
    kind: dict[str, object]  # must be equal in all shards


@dataclass(frozen=True)
class Place:
    """A shard's position and row numbers in the whole index."""

    facts: Facts
    number: int
    first_row: int

    @property
    def end_row(self) -> int:
        return self.first_row + self.facts.next_row


@dataclass(frozen=True)
class ShardHandle:
    """The client's handle to a shard."""

    future: Any
    place: Place


def kind_of_ids(shards: Sequence[ShardHandle]) -> str:
    """Returns "none", "strings" or "integers". Ignores shards that never had a row."""
    labels = (shard.place.facts.labels for shard in shards)
    return next((each["ids"] for each in labels if "ids" in each), "none")


@dataclass(frozen=True)
class RowQueries:
    """The live rows among `count` row numbers from `first` on, to be used as queries."""

    first: int
    count: int
    live: Array  # their row numbers minus `first`
    rows: Array

    def __sizeof__(self) -> int:
        return self.live.nbytes + self.rows.nbytes


@dataclass(frozen=True)
class Mask:
    """A boolean mask, packed into bits to be sent to a worker."""

    packed: Array
    size: int


@dataclass(frozen=True, eq=False)
class ShardFilter:
    """`only` and `exclude` in one shard's terms.

    Each is None, an array of the shard's own row numbers, a `Mask`, the `ShardFilter` of a stored
    filter, or a list with one of those for each query.
    """

    only: Any = None
    exclude: Any = None

    def of_queries(self, positions: Array) -> "ShardFilter":
        def select(part: Any) -> Any:
            return [part[i] for i in positions.tolist()] if isinstance(part, list) else part

        return ShardFilter(select(self.only), select(self.exclude))


def choice_of(index: Index, part: Any, made: dict[ShardFilter, Filter]) -> Any:
    """Converts a field of a `ShardFilter` for `bitmill.Index`. `made` caches its filters."""
    if isinstance(part, list):
        return [choice_of(index, each, made) for each in part]
    if isinstance(part, ShardFilter):
        if part not in made:
            only, exclude = (choice_of(index, each, made) for each in (part.only, part.exclude))
            made[part] = index.filter(only=only, exclude=exclude)
        return made[part]
    if isinstance(part, Mask):
        return np.unpackbits(part.packed, count=part.size).view(bool)
    return None if part is None else RowNumbers(part)


def device_keywords(keywords: Keywords) -> Keywords:
    """Returns the keyword that selects this worker's GPU, unless the user chose a device."""
    return {} if keywords.get("device") or keywords.get("devices") else {"device": own_device()}


class Shard:
    def __init__(self, index: Index, facts: Facts, keywords: Keywords) -> None:
        self.index = index
        self.facts = facts
        self.keywords = keywords
        self.searching = threading.Semaphore(SEARCHES_AT_ONCE)  # each takes memory on the device

    def index_at(self, place: Place) -> Index:
        """Returns the shard's index. Raises ValueError if Dask has rebuilt it from changed data."""
        if self.facts != place.facts:
            raise ValueError(
                f"{self.facts.name} has changed since its lost worker read it; make a new index"
            )
        return self.index

    # Only a worker that retires, or that runs out of memory, pickles its shards.
    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle_shard, (self.index.__getstate__(), self.facts, self.keywords)


def unpickle_shard(index_state: Keywords, facts: Facts, keywords: Keywords) -> Shard:
    index = Index.__new__(Index)
    index.__setstate__(index_state | device_keywords(keywords))
    return Shard(index, facts, keywords)


def facts_of(shard: Shard) -> Facts:
    return shard.facts


def describe(index: Index, name: str, digest: bytes, keywords: Keywords) -> Facts:
    snapshot = index._snapshot
    info, model = snapshot.info, snapshot.model
    # An index file of bits stores a metric, but the caller may choose another.
    metric = keywords["metric"] or index.metric
    scoring = (METRICS[metric], False) if keywords["metric"] else snapshot.scoring
    kind: dict[str, object] = {
        "length": f"{index.bits} bits" if index.bits else f"{index.dimensions} dimensions",
        "metric": metric,
        "code_bits": index.code_bits,
        "encoding": text_of(lib.bridge_encoding_name(model.encoding)),
        "bit order": "big" if info.high_bit_first else "little",
    }
    labels = {}
    if info.next_row:
        labels["ids"] = (
            "integers" if info.has_integer_ids else "strings" if info.has_ids else "none"
        )
    if model.column_names:
        labels["columns"] = text_of(model.column_names).replace("\t", ", ")
    if text_of(model.fingerprint_type) and not keywords.get("ignore_type"):
        labels["#type"] = text_of(model.fingerprint_type)
    sizes = (info.rows, info.next_row, info.row_bytes)
    return Facts(name, digest, *sizes, scoring, info.bits, labels, kind)


def version_of(path: Path) -> tuple[int, ...]:
    with path.open("rb") as file:  # on NFS, only opening a file renews its attributes
        status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def index_of_file(path: Path, keywords: Keywords) -> tuple[Index, bytes]:
    """The index, and a digest of the bytes that it was read from."""
    version = version_of(path)
    try:
        index = Index(path, **keywords)
    except OtherMetricError:  # each search names the metric
        others = {key: value for key, value in keywords.items() if key != "metric"}
        index = Index(path, **others)
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    if version_of(path) != version:
        raise OSError("the file changed while it was read")
    return index, digest.digest()


def index_of_array(rows: Any, ids: Any, keywords: Keywords) -> tuple[Index, bytes]:
    """The index, and a digest of the rows and their ids."""
    array = np.ascontiguousarray(as_array(rows, "the array"))
    digest = hashlib.sha256(array.data)
    if ids is not None:
        ids = flat_items(ids, "ids")
        digest.update(ascii(ids).encode() if isinstance(ids, list) else ids.tobytes())
    return Index(array, ids=ids, **keywords), digest.digest()


def build(name: str, rows: Array | Path, ids: Array | None, keywords: Keywords) -> Shard:
    placed = keywords | device_keywords(keywords)
    try:
        if isinstance(rows, Path):
            index, digest = index_of_file(rows, placed)
        else:
            index, digest = index_of_array(rows, ids, placed)
    except OSError as error:
        raise type(error)(f"{name}: {error.strerror or error}") from error
    except (ValueError, TypeError, MemoryError, RuntimeError) as error:
        raise type(error)(f"{name}: {error}") from error
    return Shard(index, describe(index, name, digest, keywords), keywords)


def live_numbers(index: Index, first: int, count: int) -> Array:
    numbers = np.arange(first, first + count)
    if len(index) == index.next_row:
        return numbers
    handle = index._snapshot.handle
    return numbers[[lib.bitmill_index_has_row(handle, row) for row in numbers.tolist()]]


def read_rows(shard: Shard, place: Place, numbers: Array) -> Array:
    """`numbers` count from the shard's first row."""
    snapshot = shard.index_at(place)._snapshot
    return decode_rows(snapshot.read(numbers), snapshot.info, snapshot.model)


def read_row_queries(shard: Shard, place: Place, first: int, count: int) -> RowQueries:
    index = shard.index_at(place)
    start = first - place.first_row
    live = live_numbers(index, start, count)
    return RowQueries(first, count, live - start, read_rows(shard, place, live))


def search_queries(
    shard: Shard, place: Place, queries: Any, chosen: ShardFilter | None, keywords: Keywords
) -> Hits:
    index = shard.index_at(place)
    snapshot = index._snapshot
    criteria = criteria_of(place.facts.scoring, **criteria_in(keywords))
    settings = settings_of(
        {name: keywords.get(name) for name in ("bits", "word")},
        query_encoding=keywords.get("encoding"),
        bit_order=keywords.get("bit_order"),
    )
    with shard.searching:
        search = Search(snapshot, criteria, queries, settings)
        if chosen is not None:
            search.confine(choice_of(index, chosen.only, {}), choice_of(index, chosen.exclude, {}))
        return find_hits(search, place.first_row, keywords.get("return_ids", False))


def search_row_queries(
    shard: Shard, place: Place, queries: RowQueries, chosen: ShardFilter | None, keywords: Keywords
) -> Hits:
    """A row is not its own hit, so the shard that holds it finds one more hit and drops it."""
    is_home = place.first_row <= queries.first < place.end_row
    if is_home:
        more = {name: keywords[name] + 1 for name in ("k", "candidates") if keywords.get(name)}
        keywords = keywords | more
    chosen = chosen and chosen.of_queries(queries.live)
    found = search_queries(shard, place, queries.rows, chosen, keywords)
    found = found.spread_to(queries.live, queries.count)
    return found.where(found.hits["row"] != queries.first + found.queries) if is_home else found
