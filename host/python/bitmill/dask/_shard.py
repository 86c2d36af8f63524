"""A shard, and the tasks that run on its worker."""

import hashlib
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array, as_array
from .._index import Index
from .._library import lib, text_of
from .._options import METRICS, Scoring, criteria_of, settings_of
from .._search import Search
from ._hits import Hits, find_hits
from ._workers import SEARCHES_AT_ONCE, own_device

Keywords = dict[str, Any]

QUERY_KEYWORDS = {"encoding", "bit_order", "bits", "word"}


def criteria_in(keywords: Keywords) -> Keywords:
    return {name: keywords[name] for name in keywords.keys() - QUERY_KEYWORDS}


@dataclass(frozen=True)
class Facts:
    """All that the client knows of a shard."""

    name: str
    digest: bytes  # of the file or the arrays that it was built from
    rows: int
    next_row: int
    row_bytes: int
    scoring: Scoring
    bits: int
    labels: dict[str, str]  # in which those shards must agree that have them
    kind: dict[str, object]  # in which all shards must agree


@dataclass(frozen=True)
class Place:
    """A shard's rows in the whole index."""

    facts: Facts
    first_row: int

    @property
    def end_row(self) -> int:
        return self.first_row + self.facts.next_row


@dataclass(frozen=True)
class OwnRows:
    """Rows of the index as queries: of `count` numbers from `first` on, those that are live."""

    first: int
    count: int
    live: Array  # less `first`
    rows: Array

    def __sizeof__(self) -> int:
        return self.live.nbytes + self.rows.nbytes


def placement(keywords: Keywords) -> Keywords:
    """This worker's GPU, unless the user named a device."""
    return {} if keywords.get("device") or keywords.get("devices") else {"device": own_device()}


class Shard:
    def __init__(self, index: Index, facts: Facts, keywords: Keywords) -> None:
        self.index = index
        self.facts = facts
        self.keywords = keywords
        self.searching = threading.Semaphore(SEARCHES_AT_ONCE)  # each takes memory on the device

    def index_at(self, place: Place) -> Index:
        """Refuses a shard that Dask has built again from other data."""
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
    index.__setstate__(index_state | placement(keywords))
    return Shard(index, facts, keywords)


def facts_of(shard: Shard) -> Facts:
    return shard.facts


def describe(index: Index, name: str, digest: bytes, keywords: Keywords) -> Facts:
    snapshot = index._snapshot
    info, model = snapshot.info, snapshot.model
    # An index file of bits has a metric of its own, but serves the one that the caller names too.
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
    index = Index(path, **keywords)
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    if version_of(path) != version:
        raise OSError("the file changed while it was read")
    return index, digest.digest()


def index_of_array(rows: Any, keywords: Keywords) -> tuple[Index, bytes]:
    """The index, and a digest of the rows."""
    array = np.ascontiguousarray(as_array(rows, "the array"))
    return Index(array, **keywords), hashlib.sha256(array.data).digest()


def build(name: str, rows: Any, keywords: Keywords) -> Shard:
    """`rows` is a path or a block of an array."""
    read = index_of_file if isinstance(rows, Path) else index_of_array
    try:
        index, digest = read(rows, keywords | placement(keywords))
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


def read_own_rows(shard: Shard, place: Place, first: int, count: int) -> OwnRows:
    index = shard.index_at(place)
    start = first - place.first_row
    live = live_numbers(index, start, count)
    return OwnRows(first, count, live - start, index.rows(live))


def search_given(shard: Shard, place: Place, queries: Any, keywords: Keywords) -> Hits:
    snapshot = shard.index_at(place)._snapshot
    criteria = criteria_of(place.facts.scoring, **criteria_in(keywords))
    settings = settings_of(
        {name: keywords.get(name) for name in ("bits", "word")},
        query_encoding=keywords.get("encoding"),
        bit_order=keywords.get("bit_order"),
    )
    with shard.searching:
        return find_hits(Search(snapshot, criteria, queries, settings), place.first_row)


def search_own(shard: Shard, place: Place, queries: OwnRows, keywords: Keywords) -> Hits:
    """A row is no hit of its own, so its shard must find one more."""
    is_home = place.first_row <= queries.first < place.end_row
    if is_home:
        more = {name: keywords[name] + 1 for name in ("k", "candidates") if keywords.get(name)}
        keywords = keywords | more
    # Rows that are read back have the index's own length and bit order.
    info = shard.index._snapshot.info
    if info.bits:
        order = "big" if info.high_bit_first else "little"
        keywords = keywords | {"bits": info.bits, "bit_order": order}
    found = search_given(shard, place, queries.rows, keywords)
    found = found.spread_to(queries.live, queries.count)
    return found.where(found.hits["row"] != queries.first + found.queries) if is_home else found
