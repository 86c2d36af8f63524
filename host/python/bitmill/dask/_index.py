"""The index as users see it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import dask.array
import distributed
import numpy as np

from .._arrays import whole_number
from .._index import require_cutoff
from .._options import Number, criteria_of
from .._search import score_type
from . import _batches, _components
from ._batches import Batch, field_lengths, gathered, left_on_cluster
from ._building import Remote, Source, build_shards
from ._hits import limits_of, merge_to_lists, merge_to_table
from ._placement import ask
from ._shard import QUERY_KEYWORDS, Keywords, criteria_in, search_given, search_own
from ._workers import start_local_cluster

JOINED_AT_ONCE = 16  # forests, in one task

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

    Each shard's rows are numbered on from the earlier shards' next row numbers. Results are NumPy
    arrays where the queries came from the client, and otherwise Dask arrays.

    Args:
        client: A `distributed.Client`. None starts a cluster on this machine, until `close`.
        shards: A Dask array of rows, or the paths of files that every worker can read.
        metric: As for `bitmill.Index`.
        shard_count: The shards to cut an array into. Default: one for each worker, or more if
            their memory asks for it.
        keywords: As for `bitmill.Index`, but not `ids`. Without `device` or `devices`, the workers
            on a machine take one GPU each. `ignore_type=True` lets the shards' #type differ.
    """

    def __init__(
        self,
        client: distributed.Client | None,
        shards: Source,
        metric: str | None = None,
        *,
        shard_count: int | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(client, distributed.Client | None):
            raise TypeError(f"client is a {type(client).__name__}; it must be a Client, or None")
        if "ids" in keywords:
            raise TypeError("an index on Dask takes no ids; its rows go by number")
        self._own_cluster = None if client else start_local_cluster()
        self.client = client or distributed.Client(self._own_cluster)
        self._shards: list[Remote] = []
        try:
            self._shards = build_shards(
                self.client, shards, shard_count, keywords | {"metric": metric}
            )
        except BaseException:
            self.close()
            raise

    def search(self, queries: Any = None, k: int = 10, **keywords: Any) -> tuple[Any, Any]:
        """As `bitmill.Index.search`, without `only`, `exclude` and `progress`.

        Without queries it gives the neighbour graph: the best `k` other rows for each row.
        """
        k = whole_number(k, "k", least=1)
        keywords["k"] = k
        dtype = self._score_type(keywords)
        results = []
        shapes: list[Any] = []
        for batch in self._batches(queries, k):
            merge = partial(merge_to_table, k=k, may_be_single=batch.count is None)
            results.append(self._search(batch, self._shards, keywords, merge))
            shapes.append((batch.count, k))
        if stays_on_cluster(queries):
            scores = left_on_cluster(results, 0, shapes, dtype)
            return scores, left_on_cluster(results, 1, shapes, np.int64)
        all_scores, all_rows = gathered(self.client, results)
        return all_scores, all_rows

    def range_search(
        self,
        queries: Any = None,
        *,
        threshold: Number | None = None,
        radius: Number | None = None,
        k: int | None = None,
        unique_pairs: bool = False,
        **keywords: Any,
    ) -> tuple[Any, Any, Any]:
        """As `bitmill.Index.range_search`, without `only`, `exclude` and `progress`."""
        require_cutoff("range_search", threshold, radius)
        keywords |= {"threshold": threshold, "radius": radius, "k": k}
        dtype = self._score_type(keywords)
        if unique_pairs and queries is not None:
            raise ValueError("unique_pairs is for a search without queries")
        if unique_pairs:
            self._require_symmetry(keywords)
        results = []
        query_shapes: list[Any] = []
        for batch in self._batches(queries, k):
            # With k, the rows below still compete for the places.
            shards = self._shards[batch.home :] if unique_pairs and not k else self._shards
            first_query = batch.first if unique_pairs else None
            merge = partial(merge_to_lists, k=k, first_query=first_query)
            results.append(self._search(batch, shards, keywords, merge))
            query_shapes.append((batch.count,))
        if not stays_on_cluster(queries):
            counts, scores, rows = gathered(self.client, results)
            return limits_of(counts), scores, rows
        ends = left_on_cluster(results, 0, query_shapes, np.int64).cumsum(axis=0)
        shapes = [(length,) for length in field_lengths(self.client, results, 1)]
        return (
            dask.array.concatenate([dask.array.zeros(1, dtype=np.int64), ends]),
            left_on_cluster(results, 1, shapes, dtype),
            left_on_cluster(results, 2, shapes, np.int64),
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
        forest = self._forest(keywords)
        pieces = list(_batches.spans(0, self.next_row, _batches.BATCH_BYTES // 8))
        results = [self.client.submit(_components.labels_and_centres, forest, *p) for p in pieces]
        centre_shapes = [(length,) for length in field_lengths(self.client, results, 1)]
        labels = left_on_cluster(results, 0, [(count,) for _, count in pieces], np.int64)
        return labels, left_on_cluster(results, 1, centre_shapes, np.int64)

    def close(self) -> None:
        """Frees the shards once no result needs them, and ends the cluster if this started it."""
        self._shards = []
        if self._own_cluster:
            self.client.close()
            self._own_cluster.close()
            self._own_cluster = None

    @property
    def first_rows(self) -> list[int]:
        """The number that each shard's row 0 has here."""
        return [shard.place.first_row for shard in self._shards]

    @property
    def next_row(self) -> int:
        """The end of the row numbers."""
        return sum(shard.place.facts.next_row for shard in self._shards)

    def __len__(self) -> int:
        """The rows that have not been removed."""
        return sum(shard.place.facts.rows for shard in self._shards)

    def __repr__(self) -> str:
        return f"<bitmill.dask.Index: {len(self)} rows in {len(self._shards)} shards>"

    def __enter__(self) -> "Index":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _criteria(self, keywords: Keywords) -> Any:
        """Refuses bad keywords here, before any task starts."""
        if not self._shards:
            raise ValueError("the index is closed")
        for name in sorted(keywords.keys() - CRITERIA_KEYWORDS - QUERY_KEYWORDS):
            raise TypeError(f"an index on Dask takes no keyword {name!r}")
        return criteria_of(self._shards[0].place.facts.scoring, **criteria_in(keywords))

    def _score_type(self, keywords: Keywords) -> Any:
        return score_type(self._criteria(keywords).args.metric)

    def _require_symmetry(self, keywords: Keywords) -> None:
        criteria = self._criteria(keywords)
        if criteria.args.alpha_thousandths != criteria.args.beta_thousandths:
            raise ValueError("unique_pairs needs a symmetric metric, so alpha must equal beta")

    def _batches(self, queries: Any, k: int | None) -> Iterator[Batch]:
        if queries is None:
            return _batches.own_batches(self.client, self._shards, k)
        if isinstance(queries, dask.array.Array):
            return _batches.array_batches(self.client, queries, k)
        return _batches.send_batches(self.client, queries, self._shards, k)

    def _submit(self, batch: Batch, function: Any, *arguments: object) -> Any:
        return self.client.submit(function, *arguments, pure=False, priority=batch.priority)

    def _ask_each(
        self, batch: Batch, shards: Iterable[Remote], function: Any, keywords: Keywords
    ) -> list[Any]:
        client, priority = self.client, batch.priority
        return [
            ask(
                client,
                shard.future,
                function,
                shard.place,
                batch.queries,
                keywords,
                priority=priority,
            )
            for shard in shards
        ]

    def _search(
        self, batch: Batch, shards: Sequence[Remote], keywords: Keywords, merge: Any
    ) -> Any:
        search = search_given if batch.home is None else search_own
        if len(shards) > 1:
            return self._submit(batch, merge, self._ask_each(batch, shards, search, keywords))
        # One task saves a trip to the scheduler.
        return self._ask_each(batch, shards, partial(search_and_merge, search, merge), keywords)[0]

    def _forest(self, keywords: Keywords) -> Any:
        forests = [
            ask(self.client, shard.future, _components.forest_within, shard.place, keywords)
            for shard in self._shards
        ]
        for batch in _batches.own_batches(self.client, self._shards[:-1], None):
            later = [shard for shard in self._shards if shard.place.first_row > batch.first]
            found = self._ask_each(batch, later, _components.forest_between, keywords)
            if found:
                forests.append(self._submit(batch, _components.join, found))
        while len(forests) > 1:
            groups = [
                forests[i : i + JOINED_AT_ONCE] for i in range(0, len(forests), JOINED_AT_ONCE)
            ]
            forests = self.client.map(_components.join, groups)
        return forests[0]


def search_and_merge(search: Any, merge: Any, *arguments: object) -> Any:
    return merge([search(*arguments)])


def stays_on_cluster(queries: Any) -> bool:
    return queries is None or isinstance(queries, dask.array.Array)
