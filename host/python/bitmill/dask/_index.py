"""`bitmill.dask.Index`: sends each call to the shards, and merges their results."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import dask.array
import distributed
import numpy as np

from .._arrays import Array, ArrayLike, as_array, whole_number
from .._ids import IdsLike
from .._index import IGNORES_MISSING, require_cutoff
from .._library import choose
from .._options import Number, criteria_of
from .._search import are_ids, score_type
from . import _batches, _components, _lookup
from ._batches import Batch, as_dask_array, field_lengths, gather_arrays
from ._building import Source, build_shards
from ._filters import Filter, Filters
from ._hits import limits_of, list_pairs_once, merge_to_lists, merge_to_table
from ._placement import submit_to_shard
from ._shard import (
    QUERY_KEYWORDS,
    Keywords,
    ShardHandle,
    criteria_in,
    kind_of_ids,
    search_queries,
    search_row_queries,
)
from ._workers import start_local_cluster

FORESTS_PER_JOIN = 16

CRITERIA_KEYWORDS = {
    "metric",
    "alpha",
    "beta",
    "threshold",
    "radius",
    "exclusive",
    "k",
    "candidates",
}


class Index:
    """Rows on the devices of a Dask cluster's workers. Results equal those of one `bitmill.Index`.

    Row numbers continue from one shard to the next. Results are NumPy arrays if the queries came
    from the client, and otherwise Dask arrays.

    Args:
        client: A `distributed.Client`. None starts a cluster on this machine, until `close`.
        shards: A Dask array of rows, or the paths of files that every worker can read.
        metric: As for `bitmill.Index`.
        ids: For an array, an id for each row, in a sequence or a Dask array. Files have their own.
        shard_count: How many shards to cut an array into. Default: one for each worker, or more if
            a shard would exceed a quarter of a worker's memory.
        keywords: As for `bitmill.Index`. Without `device` or `devices`, the workers on a machine
            take one GPU each. `ignore_type=True` lets the shards' #type differ.
    """

    def __init__(
        self,
        client: distributed.Client | None,
        shards: Source,
        metric: str | None = None,
        *,
        ids: IdsLike | dask.array.Array | None = None,
        shard_count: int | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(client, distributed.Client | None):
            raise TypeError(f"client is a {type(client).__name__}; it must be a Client, or None")
        self._own_cluster = None if client else start_local_cluster()
        self.client = client or distributed.Client(self._own_cluster)
        self._shards: list[ShardHandle] = []
        try:
            self._shards = build_shards(
                self.client, shards, ids, shard_count, keywords | {"metric": metric}
            )
        except BaseException:
            self.close()
            raise

    def search(
        self,
        queries: Any = None,
        k: int = 10,
        *,
        only: Any = None,
        exclude: Any = None,
        **keywords: Any,
    ) -> tuple[Any, Any]:
        """As `bitmill.Index.search`, without `progress`.

        Without queries it gives the neighbour graph: the best `k` other rows for each row.
        """
        k = whole_number(k, "k", least=1)
        keywords["k"] = k
        dtype = self._score_type(keywords)
        queries, keywords = self._prepare(queries, keywords)
        filters = Filters(self.client, self._shards, only, exclude)
        results = []
        shapes: list[Any] = []
        for batch in self._batches(queries, k):
            merge = partial(merge_to_table, k=k, may_be_single=batch.count is None)
            results.append(self._search(batch, self._shards, filters, keywords, merge))
            shapes.append((batch.count, k))
        if stays_on_cluster(queries):
            scores = as_dask_array(results, 0, shapes, dtype)
            return scores, as_dask_array(results, 1, shapes, self._hit_dtype(keywords))
        all_scores, all_rows = gather_arrays(self.client, results)
        return all_scores, all_rows

    def range_search(
        self,
        queries: Any = None,
        *,
        threshold: Number | None = None,
        radius: Number | None = None,
        k: int | None = None,
        unique_pairs: bool = False,
        only: Any = None,
        exclude: Any = None,
        **keywords: Any,
    ) -> tuple[Any, Any, Any]:
        """As `bitmill.Index.range_search`, without `progress`."""
        if not (unique_pairs and k):
            require_cutoff("range_search", threshold, radius)
        keywords |= {"threshold": threshold, "radius": radius, "k": k}
        dtype = self._score_type(keywords)
        if unique_pairs and queries is not None:
            raise ValueError("unique_pairs is for a search without queries")
        if unique_pairs:
            self._require_symmetry(keywords)
        queries, keywords = self._prepare(queries, keywords)
        filters = Filters(self.client, self._shards, only, exclude)
        if unique_pairs and k:
            return self._unique_pairs_of_best(k, filters, keywords)
        results = []
        query_shapes: list[Any] = []
        for batch in self._batches(queries, k):
            shards = self._shards[batch.home :] if unique_pairs else self._shards
            first_query = batch.first if unique_pairs else None
            merge = partial(merge_to_lists, k=k, first_query=first_query)
            results.append(self._search(batch, shards, filters, keywords, merge))
            query_shapes.append((batch.count,))
        if not stays_on_cluster(queries):
            counts, scores, rows = gather_arrays(self.client, results)
            return limits_of(counts), scores, rows
        ends = as_dask_array(results, 0, query_shapes, np.int64).cumsum(axis=0)
        shapes = [(length,) for length in field_lengths(self.client, results, 1)]
        return (
            dask.array.concatenate([dask.array.zeros(1, dtype=np.int64), ends]),
            as_dask_array(results, 1, shapes, dtype),
            as_dask_array(results, 2, shapes, self._hit_dtype(keywords)),
        )

    def cluster(
        self,
        *,
        threshold: Number | None = None,
        radius: Number | None = None,
        method: str = "components",
        **keywords: Any,
    ) -> tuple[dask.array.Array, dask.array.Array]:
        """As `bitmill.Index.cluster(method="components")`. Labels and centres are Dask arrays."""
        require_cutoff("cluster", threshold, radius)
        if method != "components":
            raise ValueError(
                f"method is {method!r}; an index on Dask clusters by 'components' only"
            )
        keywords |= {"threshold": threshold, "radius": radius}
        self._score_type(keywords)
        if "return_ids" in keywords:
            raise TypeError("cluster takes no keyword 'return_ids'")
        forest = self._forest(keywords)
        results, label_shapes = [], []
        for shard in self._shards:
            place = shard.place
            for piece in _batches.spans(place.first_row, place.end_row, _batches.BATCH_BYTES // 8):
                arguments = (_components.labels_and_centres, place, forest, *piece)
                results.append(submit_to_shard(self.client, shard.future, *arguments))
                label_shapes.append(piece[1:])
        centre_shapes = [(length,) for length in field_lengths(self.client, results, 1)]
        labels = as_dask_array(results, 0, label_shapes, np.int64)
        return labels, as_dask_array(results, 1, centre_shapes, np.int64)

    def filter(self, *, only: Any = None, exclude: Any = None, missing: str = "error") -> Filter:
        """As `bitmill.Index.filter`. Looks up the ids once, instead of in every search."""
        if only is None and exclude is None:
            raise TypeError("filter needs `only` or `exclude`")
        ignore_missing = bool(choose("missing", missing, IGNORES_MISSING))
        return Filters(self.client, self._open_shards(), only, exclude, ignore_missing).as_filter()

    def numbers_of(self, ids: IdsLike) -> Array:
        """As `bitmill.Index.numbers_of`."""
        kind = _lookup.require_ids(self._open_shards())
        wanted = _lookup.as_ids(ids, kind)
        _, numbers = _lookup.find(self.client, self._shards, wanted)
        return wanted if kind == "integers" else numbers

    def ids_of(self, numbers: ArrayLike) -> Array:
        """As `bitmill.Index.ids_of`. A search with `return_ids` avoids this round trip."""
        return _lookup.ids_of(self.client, self._open_shards(), as_array(numbers, "numbers"))

    def close(self) -> None:
        """Frees the shards once no result needs them. Stops a cluster that the index started."""
        self._shards = []
        if self._own_cluster:
            self.client.close()
            self._own_cluster.close()
            self._own_cluster = None

    @property
    def first_rows(self) -> list[int]:
        """The first row number of each shard."""
        return [shard.place.first_row for shard in self._shards]

    @property
    def next_row(self) -> int:
        """One more than the highest row number, counting removed rows."""
        return sum(shard.place.facts.next_row for shard in self._shards)

    def __len__(self) -> int:
        """The number of rows, not counting removed rows."""
        return sum(shard.place.facts.rows for shard in self._shards)

    def __repr__(self) -> str:
        return f"<bitmill.dask.Index: {len(self)} rows in {len(self._shards)} shards>"

    def __enter__(self) -> "Index":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_shards(self) -> list[ShardHandle]:
        if not self._shards:
            raise ValueError("the index is closed")
        return self._shards

    def _criteria(self, keywords: Keywords) -> Any:
        """Validates the keywords on the client, before any task starts."""
        for name in sorted(keywords.keys() - CRITERIA_KEYWORDS - QUERY_KEYWORDS):
            raise TypeError(f"an index on Dask takes no keyword {name!r}")
        return criteria_of(self._open_shards()[0].place.facts.scoring, **criteria_in(keywords))

    def _score_type(self, keywords: Keywords) -> Any:
        return score_type(self._criteria(keywords).args.metric)

    def _require_symmetry(self, keywords: Keywords) -> None:
        criteria = self._criteria(keywords)
        if criteria.args.alpha_thousandths != criteria.args.beta_thousandths:
            raise ValueError("unique_pairs needs a symmetric metric, so alpha must equal beta")

    def _hit_dtype(self, keywords: Keywords) -> Any:
        are_strings = keywords["return_ids"] and kind_of_ids(self._shards) == "strings"
        return object if are_strings else np.int64

    def _as_stored(self, keywords: Keywords) -> Keywords:
        """Adds the index's length and bit order, for queries that were read from the shards."""
        facts = self._shards[0].place.facts
        if not facts.bits:
            return keywords
        return keywords | {"bits": facts.bits, "bit_order": facts.kind["bit order"]}

    def _prepare(self, queries: Any, keywords: Keywords) -> tuple[Any, Keywords]:
        """Returns the queries and keywords for the shards. Ids as queries become their rows."""
        if keywords.get("return_ids"):
            _lookup.require_ids(self._shards)
        with_ids = bool(keywords.get("return_ids")) or kind_of_ids(self._shards) == "integers"
        keywords = keywords | {"return_ids": with_ids}
        if not isinstance(queries, dask.array.Array) and are_ids(queries):
            return _lookup.rows_with_ids(self.client, self._shards, queries), self._as_stored(
                keywords
            )
        return queries, self._as_stored(keywords) if queries is None else keywords

    def _batches(self, queries: Any, k: int | None) -> Iterator[Batch]:
        if queries is None:
            return _batches.all_pairs_batches(self.client, self._shards, k)
        if isinstance(queries, dask.array.Array):
            return _batches.array_batches(self.client, queries, k)
        return _batches.send_batches(self.client, queries, self._shards, k)

    def _submit(self, batch: Batch, function: Any, *arguments: object) -> Any:
        return self.client.submit(function, *arguments, pure=False, priority=batch.priority)

    def _submit_to_shards(
        self,
        batch: Batch,
        shards: Iterable[ShardHandle],
        function: Any,
        filters: Filters | None,
        keywords: Keywords,
    ) -> list[Any]:
        client, priority = self.client, batch.priority
        return [
            submit_to_shard(
                client,
                shard.future,
                function,
                shard.place,
                batch.queries,
                filters and filters.for_batch(batch, shard.place.number),
                keywords,
                priority=priority,
            )
            for shard in shards
        ]

    def _search(
        self,
        batch: Batch,
        shards: Sequence[ShardHandle],
        filters: Filters,
        keywords: Keywords,
        merge: Any,
    ) -> Any:
        search = search_queries if batch.home is None else search_row_queries
        if len(shards) > 1:
            return self._submit(
                batch, merge, self._submit_to_shards(batch, shards, search, filters, keywords)
            )
        # With one shard, a single task searches and merges, which saves a round trip.
        return self._submit_to_shards(
            batch, shards, partial(search_and_merge, search, merge), filters, keywords
        )[0]

    def _unique_pairs_of_best(
        self, k: int, filters: Filters, keywords: Keywords
    ) -> tuple[Any, Any, Any]:
        """A pair may come from either row's batch, so the client merges all batches."""
        by_number = keywords | {"return_ids": False}
        merge = partial(merge_to_lists, k=k, first_query=None)
        results = [
            self._search(batch, self._shards, filters, by_number, merge)
            for batch in self._batches(None, k)
        ]
        counts, scores, rows = gather_arrays(self.client, results)
        limits, scores, rows = list_pairs_once(
            self._criteria(keywords).args.metric, counts, scores, rows
        )
        if keywords["return_ids"] and rows.size:
            rows = _lookup.for_each_row(self.client, self._shards, _lookup.ids_in_shard, rows)
        rows = rows.astype(self._hit_dtype(keywords))
        as_dask = partial(dask.array.from_array, chunks=-1)
        return as_dask(limits), as_dask(scores), as_dask(rows)

    def _forest(self, keywords: Keywords) -> Any:
        """Returns the future of the whole index's forest; see _components.py."""
        forests = [
            submit_to_shard(
                self.client, shard.future, _components.forest_within, shard.place, keywords
            )
            for shard in self._shards
        ]
        for batch in _batches.all_pairs_batches(self.client, self._shards[:-1], None):
            later = [shard for shard in self._shards if shard.place.first_row > batch.first]
            found = self._submit_to_shards(
                batch, later, _components.forest_between, None, self._as_stored(keywords)
            )
            if found:
                forests.append(self._submit(batch, _components.join, found))
        while len(forests) > 1:
            groups = [
                forests[i : i + FORESTS_PER_JOIN] for i in range(0, len(forests), FORESTS_PER_JOIN)
            ]
            forests = self.client.map(_components.join, groups)
        return forests[0]


def search_and_merge(search: Any, merge: Any, *arguments: object) -> Any:
    return merge([search(*arguments)])


def stays_on_cluster(queries: Any) -> bool:
    return queries is None or isinstance(queries, dask.array.Array)
