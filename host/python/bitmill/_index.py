"""The public class Index. It checks arguments, and passes the work to the other modules."""

import multiprocessing
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import _changes, _creation, _index_files
from ._arrays import Array, ArrayLike, as_array, whole_number
from ._devices import Device, DeviceLike, DevicesLike, context_for, one_or_several, spec_of
from ._filters import Choice, Choices, Exclusions, Filter, single_filter
from ._ids import Id, IdsLike
from ._library import CData, DeviceError, c_path, choose, ffi, lib, names_of, new_struct, text_of
from ._operands import device_near
from ._options import NO_SETTINGS, FileKeyword, Number, criteria_of, settings_of
from ._progress import Progress, run
from ._rows import ADVICE_FOR_PARTS, Rows, RowsLike, decode_rows, offset_of
from ._search import Search, fast_search, new_hits
from ._snapshot import Names, RowNumbers, Snapshot, numbers_in

METHODS = names_of("bitmill_cluster_method", lib.bitmill_cluster_method_name)
IGNORES_MISSING: dict[str, int] = {"error": False, "ignore": True}

Result = TypeVar("Result")


def require_cutoff(method: str, threshold: Number | None, radius: Number | None) -> None:
    if threshold is None and radius is None:
        raise TypeError(f"{method} needs a threshold for a similarity, or a radius for a distance")


class Index:
    """Vectors or rows of bits on a device, ready for exact search.

    Each row gets a row number, counted from 0 as rows are added. A row number is never reused.
    Where a method selects rows, it takes row numbers, string ids, or a boolean mask with an entry
    for each row number. An index with integer ids takes and returns those ids in place of row
    numbers.

    Threads may share an index. Pickling an index writes it to a temporary file, and keeps its
    `device`. A forked worker that receives an index raises DeviceError when it uses the index.

    Args:
        rows: A matrix, a data frame, a column of vectors, a GPU tensor, a `pathlib.Path`, or one of
            the forms below. The index keeps its own copy.
        metric: For vectors, "cosine", "dot" or "l2" (the squared distance). For bits, "hamming",
            "tanimoto", "dice" or "tversky". The default is cosine for floats, Tanimoto for
            fingerprints, and Hamming for values that are all 0/1 or all -1/+1. Other integers need
            a metric.
        ids: A string for each row, or a unique integer from 0 to 2^63 - 1. Strings may repeat, and
            bytes are read as UTF-8. Ids that come from a text file stay strings, even if they are
            digits.
        code_bits: 8, the default, finds every hit. 1 scans an eighth of the memory, but can miss
            hits.
        encoding: How the array holds bits: "bits", "packed", "packed-128" or "sign". With a metric
            of bits, uint8 is packed by default, unless all its values are 0 or 1.
        bits: The number of bits in a packed row, without its padding.
        bit_order: "big" if the high bit of each packed word comes first, as in numpy.packbits and
            FPSim2's arrays. "little" if the low bit does, as in FPS and RDKit's
            BitVectToBinaryText. It matters only when packed rows or hex are compared with rows in
            another form.
        device: "cpu", "gpu", "0:1", part of a name, one of `devices()`, or a pyopencl queue. The
            default is the device that holds `rows`, or else the best device. bitmill keeps a
            queue's OpenCL context until the process ends.
        devices: In place of `device`, several devices that divide the rows among them: "all", a
            list, or a dict of weights.
        device_memory: The most bytes that rows may take on each device. The other rows are streamed
            from a private copy. The default is half of the device's memory.
        progress: True shows a tqdm bar. A function is called with the fraction that is done.
        file_keywords: `word` gives the bits in each integer of packed rows: 8, 16, 32 or 64. For
            the others, see `from_file`.

    Rows and queries may also be:
        RDKit's bit vectors: A list of ExplicitBitVect, or of SparseBitVect folded to at most 65,536
            bits.
        RDKit's count vectors: "cosine", "dot" or "l2" compares the counts. "tanimoto" with
            encoding="sign" compares which features occur.
        Hashes: A 1-D uint64 array, a stack of 8 x 8 booleans, or a list of Python integers of any
            size. The integers have `bits` bits, or else the fewest 64-bit words that hold the
            largest. Negative integers are in two's complement. A list of only 0, 1 and -1 is one
            row of bits, so pass such a hash without the list.

    An Arrow or Polars column of float32, float16, int8 or uint8 vectors in one chunk goes to the
    device without a copy on the host.
    """

    def __init__(
        self,
        rows: RowsLike,
        metric: str | None = None,
        *,
        ids: IdsLike | None = None,
        code_bits: int | None = None,
        encoding: str | None = None,
        bits: int | None = None,
        bit_order: str | None = None,
        device: DeviceLike = None,
        devices: DevicesLike = None,
        device_memory: int | None = None,
        progress: Progress = False,
        **file_keywords: FileKeyword,
    ) -> None:
        settings = settings_of(
            file_keywords | {"bits": bits},
            metric=metric,
            code_bits=code_bits,
            encoding=encoding,
            bit_order=bit_order,
        )
        device = one_or_several(device, devices)
        given = Rows(rows, b"rows", has_ids=ids is not None)
        nearest = device_near(device, rows)
        given.read(lib.bridge_read_database, settings, device=nearest)
        if (metric, encoding, bits, bit_order, file_keywords.get("word")) == (None,) * 5:
            _creation.refuse_to_guess(given)
        snapshot = _creation.create(context_for(nearest), given, ids, device_memory, progress)
        if given.encoded.file:
            _creation.require_metric(snapshot, metric)
        self._start(snapshot, device, device_memory)

    def _start(self, snapshot: Snapshot, device: DeviceLike, device_memory: int | None) -> None:
        self._snapshot = snapshot
        self._placement = (spec_of(device), device_memory)
        self._changing = _changes.ChangeLock()
        self._writes_to_file = False
        self._known_info = snapshot.info  # as of the last load or refresh

    def _change(self, step: Callable[[Snapshot], tuple[Snapshot, Result]]) -> Result:
        """Applies a change. A concurrent search sees the snapshot before it or after it."""
        with self._changing:
            if self._writes_to_file:
                self._snapshot, result = _index_files.commit(self._snapshot, step)
            else:
                self._snapshot, result = step(self._snapshot)
        return result

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], metric: str | None = None, **keywords: Any
    ) -> "Index":
        """Builds an index from a file: an array, fingerprints, a text table or an index file.

        If their libraries are installed, it also reads Parquet, Arrow, HDF5, FAISS's flat indexes
        and FPSim2's databases. The index gets the file's ids, and the file's metric unless you pass
        another. FAISS records no bit order, so its binary rows are read as packed bytes.

        It takes the keywords of `Index`, and those below. They also apply wherever a data frame or
        a `pathlib.Path` supplies rows or queries. A column is given by its name, or by its position
        from 1.

        Args:
            array: The name of an array in an .npz, .safetensors or HDF5 file.
            column: The one column that holds the rows, as vectors, hashes, bytes or RDKit's
                vectors.
            columns: The numeric columns that hold the rows, as "FIRST-LAST".
            id_column: The column that holds the ids, or "none". The default is the column `id`,
                `_id` or `doc_id`. Failing that, a new index takes a column named like `user_id`, or
                the only text column, but refuses that column if it repeats.
            digits: The base of hashes in text: "hex", "decimal" or "binary".
            header: Whether a first line of numbers is a header.
            decimal: The decimal mark: "point" or "comma".
        """
        if isinstance(path, list | tuple):
            raise TypeError(f"from_file reads one file; {ADVICE_FOR_PARTS}")
        return cls(Path(path), metric, **keywords)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        device: DeviceLike = None,
        devices: DevicesLike = None,
        device_memory: int | None = None,
        may_stream: bool = False,
        progress: Progress = False,
    ) -> "Index":
        """Loads a file from `save` or from `bitmill index create`. Changes stay in memory.

        Args:
            may_stream: Rows that do not fit on the device are always streamed, by default from a
                private copy. True streams them from the file itself, which is safe only if nothing
                but bitmill writes to the file while the index exists.
        """
        index = cls.__new__(cls)
        device = one_or_several(device, devices)
        snapshot = _creation.load_path(
            context_for(device), path, device_memory, progress, may_stream
        )
        index._start(snapshot, device, device_memory)
        return index

    @classmethod
    def open(cls, path: str | os.PathLike[str], **keywords: Any) -> "Index":
        """Loads an index file as `load` does, but writes every change to that file.

        A change waits for the file's lock, reads what other writers have committed, and is on the
        disk when it returns. A change that fails leaves the file as it was. The lock is held only
        during a change, so there is nothing to close.
        """
        index = cls.load(path, **keywords)
        index._writes_to_file = True
        return index

    def refresh(self, *, progress: Progress = False) -> bool:
        """Reads other writers' changes to the index file, and returns whether there were any.

        Only the new bytes are read, unless the file was compacted or replaced. The index must come
        from `open`, or from `load` with no changes since.
        """
        with self._changing:
            before = self._snapshot
            self._snapshot = _index_files.refresh(before, progress)
            self._known_info = self._snapshot.info
            return self._snapshot is not before

    def save(self, path: str | os.PathLike[str], *, progress: Progress = False) -> None:
        """Writes an index file. If that fails, a file that was at `path` stays as it was.

        It raises FileExistsError if that file is no index, or if another writer has changed it
        since this index was loaded from it or saved to it.
        """
        snapshot = self._snapshot
        context = snapshot.context.handle
        run(progress, "save", lib.bitmill_index_save, context, snapshot.handle, c_path(path))

    def search(
        self,
        queries: RowsLike | None = None,
        k: int = 10,
        *,
        threshold: Number | None = None,
        radius: Number | None = None,
        exclusive: bool = False,
        earlier: bool = False,
        only: Choices | None = None,
        exclude: Exclusions | None = None,
        metric: str | None = None,
        alpha: Number | None = None,
        beta: Number | None = None,
        candidates: int | None = None,
        return_ids: bool = False,
        out: tuple[ArrayLike, ArrayLike] | None = None,
        encoding: str | None = None,
        bit_order: str | None = None,
        progress: Progress = False,
        **file_keywords: FileKeyword,
    ) -> tuple[Array, Array]:
        """Finds the best `k` rows for each query. Equal scores are ordered by row number.

        Args:
            queries: Rows in any form that `Index` takes, a single row, or string ids of the index's
                own rows. For integer ids, pass `index.rows(ids)`. Without queries, each row is
                searched among the other rows.
            threshold: The least similarity of a hit: a float, a Fraction, or text such as "2/3". A
                float within a few ulp of a short decimal, such as 1 - 0.7, means that decimal. The
                same holds for `alpha` and `beta`.
            radius: The greatest distance of a hit.
            exclusive: Leave out rows whose score equals the threshold or the radius.
            earlier: Without queries, search each row only among rows with lower row numbers.
            only: The rows that may be hits: row numbers, ids, a boolean mask or a `Filter`. A list
                of these, or a 2-D array, gives each query its own filter. In a 2-D array, -1 and
                None are padding, so the hits of one search can be the filter of the next.
                `only=None` searches all rows, and `only=[]` none. See `filter` about masks.
            exclude: The rows that may not be hits, in any form of `only` except a `Filter`.
            metric: For bits, a metric to use in place of the index's own.
            alpha: For Tversky, the weight of the bits that only the query has.
            beta: For Tversky, the weight of the bits that only the row has.
            candidates: With `code_bits=1`, how many rows get an exact score. The default is 10
                times k, and at least 100.
            return_ids: Return ids in place of row numbers, with None for a missing hit. The ids
                come from the same version of the index as the hits.
            out: A pair of arrays or tensors for the scores and the row numbers, which are filled
                and returned. They may be strided, unless they are pyopencl arrays. If the call
                refuses its input, they are unchanged.
            encoding, bit_order: As for `Index`, if the queries are encoded differently from the
                rows.
            file_keywords: `bits` and `word`, as for `Index`. `ignore_type=True` compares
                fingerprints even if their #type differs. For a `Path`, see `from_file`.

        Returns:
            Scores and row numbers (or integer ids, if the index has those), best first. Each has
                the shape queries x k, or k for a single row.
            Scores are float32 for vectors, int32 for Hamming distance, and otherwise float64.
            A missing hit has row number -1 and the worst possible score.
        """
        snapshot = self._snapshot
        if return_ids:
            snapshot.require_ids()
        k = whole_number(k, "k", least=1)
        criteria = criteria_of(
            snapshot.scoring, metric, alpha, beta, threshold, radius, exclusive, k, candidates
        )
        is_plain = not (earlier or candidates or encoding or bit_order or progress or file_keywords)
        if (
            is_plain
            and out is None
            and type(queries) is np.ndarray
            and (hits := fast_search(snapshot, criteria, queries, k, only, exclude))
        ):
            return hits[0], snapshot.names_of(hits[1], return_ids)
        settings = settings_of(file_keywords, query_encoding=encoding, bit_order=bit_order)
        search = Search(snapshot, criteria, queries, settings)
        search.confine(only, exclude)
        search.choose_pairs(earlier=earlier)
        return search.best(progress, return_ids, out)

    def range_search(
        self,
        queries: RowsLike | None = None,
        *,
        threshold: Number | None = None,
        radius: Number | None = None,
        exclusive: bool = False,
        k: int | None = None,
        unique_pairs: bool = False,
        earlier: bool = False,
        only: Choices | None = None,
        exclude: Exclusions | None = None,
        metric: str | None = None,
        alpha: Number | None = None,
        beta: Number | None = None,
        candidates: int | None = None,
        return_ids: bool = False,
        encoding: str | None = None,
        bit_order: str | None = None,
        progress: Progress = False,
        **file_keywords: FileKeyword,
    ) -> tuple[Array, Array, Array]:
        """Finds all rows that meet a threshold or a radius, or the best `k` of those rows.

        Without queries, `unique_pairs` lists each pair once, under its lower row number. With `k`,
        it lists a pair if either row is among the other's best `k`, and then needs no threshold or
        radius. The other arguments are as for `search`.

        Returns:
            Limits, scores, and row numbers or ids. Query i has the slice limits[i]:limits[i + 1].
            Each query's hits come best first, unlike those of FAISS's range_search.
        """
        if not (unique_pairs and k):
            require_cutoff("range_search", threshold, radius)
        snapshot = self._snapshot
        if return_ids:
            snapshot.require_ids()
        criteria = criteria_of(
            snapshot.scoring, metric, alpha, beta, threshold, radius, exclusive, k, candidates
        )
        settings = settings_of(file_keywords, query_encoding=encoding, bit_order=bit_order)
        search = Search(snapshot, criteria, queries, settings)
        search.confine(only, exclude)
        search.choose_pairs(unique_pairs=unique_pairs, earlier=earlier)
        limits, scores, rows = search.within_cutoff(progress)
        return limits, scores, snapshot.names_of(rows, return_ids)

    def count(
        self,
        queries: RowsLike | None = None,
        *,
        threshold: Number | None = None,
        radius: Number | None = None,
        exclusive: bool = False,
        unique_pairs: bool = False,
        earlier: bool = False,
        only: Choices | None = None,
        exclude: Exclusions | None = None,
        metric: str | None = None,
        alpha: Number | None = None,
        beta: Number | None = None,
        encoding: str | None = None,
        bit_order: str | None = None,
        progress: Progress = False,
        **file_keywords: FileKeyword,
    ) -> Array:
        """Counts each query's hits under a threshold or a radius, without storing the hits."""
        require_cutoff("count", threshold, radius)
        snapshot = self._snapshot
        criteria = criteria_of(snapshot.scoring, metric, alpha, beta, threshold, radius, exclusive)
        settings = settings_of(file_keywords, query_encoding=encoding, bit_order=bit_order)
        search = Search(snapshot, criteria, queries, settings)
        search.confine(only, exclude)
        search.choose_pairs(unique_pairs=unique_pairs, earlier=earlier)
        return search.counts(progress)

    def scores(
        self,
        queries: RowsLike | None = None,
        *,
        metric: str | None = None,
        alpha: Number | None = None,
        beta: Number | None = None,
        out: ArrayLike | None = None,
        encoding: str | None = None,
        bit_order: str | None = None,
        progress: Progress = False,
        **file_keywords: FileKeyword,
    ) -> Array:
        """Scores every query with every row.

        Args:
            out: An array or a tensor for the matrix, which is filled and returned. It may be a
                `numpy.memmap` that is larger than memory. The other arguments are as for `search`.

        Returns:
            A matrix of queries x row numbers, with the scores that `search` would give.
            A removed row has the worst possible score.
            Without queries, the matrix is square, and its diagonal has each row's score with
                itself.
        """
        snapshot = self._snapshot
        criteria = criteria_of(snapshot.scoring, metric, alpha, beta)
        settings = settings_of(file_keywords, query_encoding=encoding, bit_order=bit_order)
        scores: Array = Search(snapshot, criteria, queries, settings).matrix(progress, out)
        return scores

    def filter(
        self, *, only: Choice | None = None, exclude: Names | None = None, missing: str = "error"
    ) -> Filter:
        """Prepares a filter, which any number of searches can take as `only`.

        The filter is a fixed set of rows, and stays valid as the index changes. Removed rows in it
        are ignored. Rows that are added or upserted later never pass, even if the filter was made
        with `exclude`. Rows beyond the end of a short mask never pass either. A filter takes at
        most one bit for each row of the index, or 8 bytes for each row that it lists.

        These arguments could select other rows than you intend, so they raise ValueError:
            A boolean pandas Series whose index is not 0, 1, 2 and so on, as after sorting a frame.
            An integer such as 7, if another row has the string id "7".
            Integers that are all 0 or 1, one for each row, which are probably meant as a mask.
            A mask that skips the removed rows, unless it could date from before an add or upsert.

        A mask goes by row number. After a remove or an upsert it no longer lines up with your own
        table, so filter by ids.

        Args:
            missing: If no row has one of the ids, "error" raises ValueError, and "ignore" skips
                that id. Use "ignore" if other processes change the index.
        """
        if only is None and exclude is None:
            raise TypeError("filter needs `only` or `exclude`")
        ignore_missing = bool(choose("missing", missing, IGNORES_MISSING))
        return single_filter(self._snapshot, only, exclude, ignore_missing)

    def cluster(
        self,
        *,
        threshold: Number | None = None,
        radius: Number | None = None,
        exclusive: bool = False,
        method: str = "butina",
        reorder: bool = False,
        metric: str | None = None,
        alpha: Number | None = None,
        beta: Number | None = None,
        progress: Progress = False,
    ) -> tuple[Array, Array]:
        """Clusters the rows. Two rows are neighbours if they meet the threshold or the radius.

        Args:
            method: "butina" or "leader", as in RDKit, or "components".
            reorder: For Butina, count only the neighbours that are not yet in a cluster.

        Returns:
            The label of each row number (-1 for a removed row), and each cluster's central row, as
                a row number or an integer id.
        """
        require_cutoff("cluster", threshold, radius)
        snapshot = self._snapshot
        criteria = criteria_of(snapshot.scoring, metric, alpha, beta, threshold, radius, exclusive)
        labels = np.empty(snapshot.info.next_row, np.int64)
        centres = np.empty(snapshot.info.rows, np.int64)
        count = ffi.new("uint64_t *")
        args = new_struct(
            "bitmill_cluster_args",
            index=snapshot.handle,
            method=choose("method", method, METHODS),
            reorder=bool(reorder),
            labels=ffi.from_buffer("int64_t[]", labels),
            centres=numbers_in(centres),
            cluster_count=count,
            **criteria_fields(criteria),
        )
        run(progress, "cluster", lib.bitmill_cluster, snapshot.context.handle, args)
        return labels, snapshot.names_of(centres[: count[0]].copy())

    def pick(
        self,
        n: int | None = None,
        *,
        threshold: Number | None = None,
        radius: Number | None = None,
        exclusive: bool = False,
        first: Names = (),
        metric: str | None = None,
        alpha: Number | None = None,
        beta: Number | None = None,
        return_scores: bool = False,
        progress: Progress = False,
    ) -> Any:
        """Picks `n` diverse rows by MaxMin: each is the farthest from its nearest earlier pick.

        Args:
            n: The most rows to pick. It is optional if there is a threshold or a radius.
            threshold: Stop once every row is at least this similar to some pick.
            radius: Stop once every row is within this distance of some pick.
            exclusive: A score that equals the threshold or the radius is not near enough.
            first: The rows to start from, which count towards `n`. The default is the row with the
                lowest row number.
            return_scores: Also return each pick's score against its nearest earlier pick.

        Returns:
            The row numbers (or integer ids, if the index has those), in picking order.
            With `return_scores`, the scores come first, as from `search`: (scores, row_numbers).
        """
        snapshot = self._snapshot
        if n is None and threshold is None and radius is None:
            raise TypeError(
                "pick needs n, the number of rows, or a threshold or a radius to stop at"
            )
        criteria = criteria_of(snapshot.scoring, metric, alpha, beta, threshold, radius, exclusive)
        count = snapshot.info.rows if n is None else whole_number(n, "n", most=snapshot.info.rows)
        start = snapshot.chosen_numbers(first, "first")
        picked = ffi.new("size_t *")
        args = new_struct(
            "bitmill_pick_args",
            index=snapshot.handle,
            count=count,
            first=numbers_in(start),
            first_count=start.size,
            pick_count=picked,
            **criteria_fields(criteria),
        )
        scores, rows, hits = new_hits((count,), args.metric)
        run(progress, "pick", lib.bridge_pick, snapshot.context.handle, args, hits)
        scores, rows = scores[: picked[0]].copy(), snapshot.names_of(rows[: picked[0]].copy())
        return (scores, rows) if return_scores else rows

    def add(
        self,
        rows: RowsLike,
        *,
        ids: IdsLike | None = None,
        encoding: str | None = None,
        bit_order: str | None = None,
        progress: Progress = False,
        **file_keywords: FileKeyword,
    ) -> Array:
        """Adds rows, and returns their row numbers, or their ids if those are integers.

        Either all rows of an index have ids, or none do. A data frame or a table supplies the ids
        from its column `id`, `_id` or `doc_id`. Choose any other column with `id_column`.
        """
        settings = settings_of(file_keywords, encoding=encoding, bit_order=bit_order)
        return self._insert(rows, ids, False, settings, progress)

    def upsert(
        self,
        rows: RowsLike,
        *,
        ids: IdsLike | None = None,
        encoding: str | None = None,
        bit_order: str | None = None,
        progress: Progress = False,
        **file_keywords: FileKeyword,
    ) -> Array:
        """Adds rows as `add` does, and atomically removes all rows that had the same ids."""
        settings = settings_of(file_keywords, encoding=encoding, bit_order=bit_order)
        return self._insert(rows, ids, True, settings, progress)

    def _insert(
        self,
        rows: RowsLike,
        ids: IdsLike | None,
        replaces: bool,
        settings: CData,
        progress: Progress,
    ) -> Array:
        def step(snapshot: Snapshot) -> tuple[Snapshot, Array]:
            is_plain = settings is NO_SETTINGS and not progress
            done = _changes.fast_insert(snapshot, rows, ids, replaces) if is_plain else None
            return done or _changes.insert(snapshot, rows, ids, replaces, settings, progress)

        return self._change(step)

    def remove(
        self, names: Names | None = None, *, rows: Names | None = None, missing: str = "error"
    ) -> int:
        """Removes rows, and returns how many. The other rows keep their row numbers.

        Args:
            names: Ids, row numbers or a boolean mask. An integer such as 7 is refused if another
                row has the string id "7".
            rows: In place of `names`, row numbers, even if the index has integer ids.
            missing: If a row is not in the index, "error" raises and removes nothing, and "ignore"
                removes the other rows.
        """
        if (names is None) == (rows is None):
            raise TypeError("remove takes either the names of rows, or rows= with their numbers")
        chosen = RowNumbers(rows) if names is None else names
        ignore_missing = bool(choose("missing", missing, IGNORES_MISSING))
        return self._change(
            lambda snapshot: _changes.remove(snapshot, chosen, ignore_missing, self._known_info)
        )

    def rows(self, names: Names) -> Array:
        """Returns stored rows, selected by ids, row numbers or a boolean mask, as a matrix.

        Bits are packed if they were given packed, and are otherwise booleans. Vectors are float64
        if the index has an `offset`.
        """
        snapshot = self._snapshot
        stored = snapshot.read(snapshot.numbers(names, "the list of rows"))
        return decode_rows(stored, snapshot.info, snapshot.model)

    def numbers_of(self, ids: IdsLike) -> Array:
        """The row numbers of all rows that have these string ids.

        Integer ids stand in for row numbers, so they are only checked, and returned unchanged. For
        their true row numbers, use `numpy.flatnonzero(numpy.isin(index.ids, ids))`.
        """
        snapshot = self._snapshot
        if (row := snapshot.row_with(ids)) >= 0:
            return np.array([ids if snapshot.info.has_integer_ids else row], np.int64)
        return snapshot.names_of(snapshot.find(ids))

    def ids_of(self, numbers: ArrayLike) -> Array:
        """The id of each row number, in the same shape. Row number -1 gets None.

        With integer ids, `numbers` are ids too. They are returned unchanged, with -1 for one that
        is not in the index. For the ids of true row numbers, use `index.ids[numbers]`.
        """
        snapshot = self._snapshot
        rows = as_array(numbers, "numbers")
        snapshot.require_ids()
        if not snapshot.info.has_integer_ids:
            return snapshot.ids_of(rows)
        present = snapshot.ids_of(snapshot.find(rows, ignore_missing=True))
        return np.where(np.isin(rows, present), rows.astype(np.int64), -1)

    @property
    def ids(self) -> Array | None:
        """The id of each row number, or None without ids. A removed row has None, or -1."""
        snapshot = self._snapshot
        return snapshot.ids if snapshot.info.has_ids else None

    @property
    def metric(self) -> str:
        """The metric that a search uses by default."""
        snapshot = self._snapshot
        return text_of(lib.bitmill_metric_name(snapshot.info.metric))

    @property
    def bits(self) -> int | None:
        """The bits in a row, or None for vectors."""
        return self._snapshot.info.bits or None

    @property
    def dimensions(self) -> int | None:
        """The elements in a vector, or None for bits."""
        return self._snapshot.info.dimensions or None

    @property
    def code_bits(self) -> int | None:
        """8 or 1 for vectors, and None for bits."""
        return self._snapshot.info.code_bits or None

    @property
    def offset(self) -> Array | None:
        """The point that is subtracted from rows and queries to keep their precision, or None."""
        snapshot = self._snapshot
        return offset_of(snapshot.info)

    @property
    def next_row(self) -> int:
        """The row number that the next added row will get."""
        return int(self._snapshot.info.next_row)

    @property
    def device(self) -> Device:
        """The device that holds the rows. If there are several, this is the first."""
        return self._snapshot.context.device

    @property
    def device_bytes(self) -> int:
        """The bytes of device memory that the rows take."""
        snapshot = self._snapshot
        return int(lib.bitmill_index_bytes(snapshot.handle))

    def __len__(self) -> int:
        """The number of rows, not counting removed rows."""
        return int(self._snapshot.info.rows)

    def __contains__(self, name: Id) -> bool:
        """Whether a row has this id or, in an index without integer ids, this row number."""
        return self._snapshot.has(name)

    def __repr__(self) -> str:
        length = f"{self.bits} bits" if self.bits else f"{self.dimensions} dimensions"
        return (
            f"<bitmill.Index: {len(self)} rows of {length}, {self.metric}, on {self.device.name}>"
        )

    def __copy__(self) -> "Index":
        """Returns a copy that shares the rows' memory, but changes independently.

        A copy of an index from `open` never writes to the file.
        """
        twin = type(self).__new__(type(self))
        snapshot = self._snapshot
        twin._start(Snapshot(snapshot.context, snapshot.place), *self._placement)
        return twin

    def __deepcopy__(self, memo: object) -> "Index":
        return self.__copy__()

    def __getstate__(self) -> dict[str, Any]:
        device, device_memory = self._placement
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "index.bmx")
            self.save(path)
            return {"file": path.read_bytes(), "device": device, "device_memory": device_memory}

    def __setstate__(self, state: dict[str, Any]) -> None:
        device, device_memory = state["device"], state["device_memory"]
        try:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "index.bmx")
                path.write_bytes(state["file"])
                snapshot = _creation.load_path(context_for(device), path, device_memory, False)
        except DeviceError as failure:
            # A pool's worker dies if it cannot unpickle its task, and the pool then waits for ever.
            # So a child process gets the error when it first uses the index.
            if multiprocessing.parent_process() is None:
                raise
            self._failure = str(failure)
        else:
            self._start(snapshot, device, device_memory)

    if not TYPE_CHECKING:  # a type checker would then accept any misspelled attribute

        def __getattr__(self, name: str) -> Any:
            if "_failure" in vars(self) and name in ("_snapshot", "_changing", "_placement"):
                raise DeviceError(self._failure)
            return object.__getattribute__(self, name)


def criteria_fields(criteria: CData) -> dict[str, CData]:
    """The fields of `criteria` that bitmill_cluster_args and bitmill_pick_args also have."""
    names = (
        "metric",
        "alpha_thousandths",
        "beta_thousandths",
        "cutoff",
        "float_cutoff",
        "exclusive",
    )
    return {name: getattr(criteria.args, name) for name in names}
