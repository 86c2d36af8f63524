"""Runs a search: reads the queries, calls the library, and returns the result arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import Array, array_at
from ._filters import Choices, Exclusions, Filter, filters_for_queries, handle_of
from ._ids import is_integer
from ._library import CData, ffi, lib, new_struct, pending_notes
from ._operands import Host
from ._options import NO_SETTINGS
from ._outputs import Output
from ._progress import Progress, run
from ._rows import Rows, RowsLike, first_object, plain_source
from ._snapshot import Snapshot

# What a bitmill_scores_args has in common with a bitmill_search_args.
MATRIX_FIELDS = (
    "index",
    "metric",
    "alpha_thousandths",
    "beta_thousandths",
    "query_element",
    "query_count",
    "queries",
    "query_bytes",
    "all_pairs",
)


def score_type(metric: int) -> Any:
    """The NumPy type of a metric's scores, as in bridge_hits."""
    if metric >= lib.BITMILL_COSINE:
        return np.float32
    return np.int32 if metric == lib.BITMILL_HAMMING else np.float64


def new_hits(shape: tuple[int, ...], metric: int) -> tuple[Array, Array, CData]:
    """Scores, rows, and a bridge_hits that points to them."""
    scores = np.empty(shape, score_type(metric))
    rows = np.empty(shape, np.int64)
    fields = (ffi.from_buffer(scores), ffi.from_buffer("int64_t[]", rows), rows.size)
    return scores, rows, ffi.new("bridge_hits *", fields)


def are_ids(queries: Any) -> bool:
    return isinstance(queries, str) or isinstance(first_object(queries), str)


def refuse_path_as_string(snapshot: Snapshot, queries: Any) -> None:
    """Explains a string that is no id of the index, since it is probably meant as a path."""
    if isinstance(queries, str) and not snapshot.has(queries):
        raise ValueError(
            f"no row has the id {queries!r}; to read queries from a file, pass a pathlib.Path"
        )


def are_own_integers(snapshot: Snapshot, queries: Any) -> bool:
    """Whether the queries are integers that could be meant as ids or row numbers of the index."""
    is_flat = isinstance(queries, list | tuple) or getattr(queries, "ndim", None) == 1
    items = list(queries) if is_flat else [queries]
    return bool(items) and all(is_integer(item) and snapshot.has(item) for item in items)


def fast_search(
    snapshot: Snapshot, criteria: CData, queries: Array, k: int, only: Any, exclude: Any
) -> tuple[Array, Array] | None:
    """The fast path for a few queries that C can read in place. None if `Search` is needed.

    Every Python statement matters here, because the device's work leaves the CPU's caches cold.
    """
    source = plain_source(queries)
    if source is None or not snapshot.is_brief(source[3], k):
        return None
    handle = ffi.NULL
    if only is not None or exclude is not None:
        if source[3] != 1 and not (isinstance(only, Filter) and exclude is None):
            return None
        [chosen] = filters_for_queries(snapshot, only, exclude, source[3])
        handle = handle_of(snapshot, chosen)
    scores = np.empty((*queries.shape[:-1], k), score_type(criteria.args.metric))
    rows = np.empty(scores.shape, np.int64)
    results = (ffi.from_buffer(scores), ffi.from_buffer(rows))
    is_done = lib.bridge_fast_search(snapshot.model, criteria, handle, *source, *results)
    return (scores, rows) if is_done and not pending_notes else None


class Search:
    """A bitmill_search_args, with all that it points to."""

    def __init__(
        self,
        snapshot: Snapshot,
        criteria: CData,
        queries: RowsLike | None,
        settings: CData = NO_SETTINGS,
    ) -> None:
        self.snapshot = snapshot
        self.criteria = criteria
        self.args = args = ffi.new("bitmill_search_args *", criteria.args)
        args.index = snapshot.handle
        self.site = Host(snapshot.context)  # for the results
        self.shape: tuple[int, ...]  # of the queries, without a row's own axis
        if queries is None:
            args.all_pairs = True
            self.shape = (snapshot.info.next_row,)
        elif are_ids(queries):
            refuse_path_as_string(snapshot, queries)
            self.stored = snapshot.read(snapshot.numbers(queries, "queries"))
            args.queries.host = ffi.from_buffer(self.stored)
            args.query_count = len(self.stored)
            args.query_element = snapshot.info.element
            self.shape = (args.query_count,)
        else:
            self.queries = Rows(queries, b"queries", are_queries=True)
            try:
                encoded = self.queries.read(lib.bridge_read_queries, settings, snapshot)
            except ValueError as error:
                if not are_own_integers(snapshot, queries):
                    raise
                advice = "to search for rows of the index, pass index.rows(ids) as the queries"
                raise ValueError(f"{error}; {advice}") from None
            self.site.operands += self.queries.operands()  # which no result may overwrite
            args.queries = encoded.input
            args.query_count = count = encoded.rows
            args.query_bytes = encoded.row_bytes
            args.query_element = encoded.element
            self.shape = () if self.queries.is_single and count == 1 else (count,)

    def confine(self, only: Choices | None, exclude: Exclusions | None) -> None:
        if only is None and exclude is None:
            return
        count = self.shape[0] if self.shape else 1
        self.filters = filters_for_queries(self.snapshot, only, exclude, count)
        self.handles = ffi.new(
            "const bitmill_filter *[]", [handle_of(self.snapshot, each) for each in self.filters]
        )
        if len(self.filters) == 1:
            self.args.filter = self.handles[0]
        else:
            self.args.filters = self.handles

    def choose_pairs(self, *, unique_pairs: bool = False, earlier: bool = False) -> None:
        if (unique_pairs or earlier) and not self.args.all_pairs:
            keyword = "earlier" if earlier else "unique_pairs"
            raise ValueError(f"{keyword} is for a search without queries")
        if unique_pairs and earlier:
            raise ValueError("pass unique_pairs or earlier, not both; each gives a pair once")
        self.args.unique_pairs, self.args.earlier = bool(unique_pairs), bool(earlier)

    def run(self, progress: Progress, function: Callable[..., int], *results: CData) -> None:
        queries = self.shape[0] if self.shape else 1
        is_brief = self.snapshot.is_brief(queries, self.args.candidates or self.args.k)
        context = self.snapshot.context.handle
        run(progress, "search", function, context, self.args, *results, is_brief=is_brief)

    def best(
        self, progress: Progress, return_ids: bool = False, out: Any = None
    ) -> tuple[Array, Array]:
        """Returns the scores of the best k hits, and their row numbers or ids."""
        args, snapshot = self.args, self.snapshot
        if out is not None and not (isinstance(out, tuple | list) and len(out) == 2):
            raise TypeError(f"out is a {type(out).__name__}; it must be a pair: (scores, rows)")
        if out is not None and return_ids and not snapshot.info.has_integer_ids:
            raise ValueError("out cannot hold ids that are strings; leave out return_ids")
        given, shape = out or (None, None), (*self.shape, args.k)
        scores = Output(self.site, given[0], "out[0]", shape, score_type(args.metric))
        rows = Output(self.site, given[1], "out[1]", shape, np.int64)
        args.scores_output = scores.pointer()
        if return_ids or snapshot.info.has_integer_ids:  # the host looks up the ids
            numbers = np.empty(shape, np.int64)
            args.rows_output = self.site.pointer(numbers)
            self.run(progress, lib.bitmill_search)
            return scores.finish(), rows.assign(snapshot.ids_of(numbers))
        args.rows_output = rows.pointer()
        self.run(progress, lib.bitmill_search)
        return scores.finish(), rows.finish()

    def within_cutoff(self, progress: Progress) -> tuple[Array, Array, Array]:
        limits = np.zeros((self.shape[0] if self.shape else 1) + 1, np.int64)
        self.args.counts = ffi.from_buffer("uint64_t[]", limits) + 1
        hits = ffi.gc(ffi.new("bridge_hits *"), lib.bridge_free_hits)
        self.run(progress, lib.bridge_range_search, hits)
        scores = array_at(hits.scores, hits.count, score_type(self.args.metric), hits)
        return limits.cumsum(), scores, array_at(hits.rows, hits.count, np.int64, hits)

    def matrix(self, progress: Progress, out: Any = None) -> Any:
        shape = (*self.shape, self.snapshot.info.next_row)
        scores = Output(self.site, out, "out", shape, score_type(self.args.metric))
        args = new_struct(
            "bitmill_scores_args", **{name: getattr(self.args, name) for name in MATRIX_FIELDS}
        )
        args.scores = scores.pointer()
        run(progress, "scores", lib.bitmill_scores, self.snapshot.context.handle, args)
        return scores.finish()

    def counts(self, progress: Progress) -> Array:
        counts = np.zeros(self.shape, np.int64)
        self.args.counts = ffi.from_buffer("uint64_t[]", counts)
        self.run(progress, lib.bitmill_search)
        return counts
