"""The index as users see it."""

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
from ._filters import Choice, Choices, Filter, single_filter
from ._ids import Id, IdsLike
from ._library import CData, DeviceError, c_path, choose, ffi, lib, names_of, new_struct, text_of
from ._operands import device_near
from ._options import NO_SETTINGS, FileKeyword, Number, criteria_of, settings_of
from ._progress import Progress, run
from ._rows import Rows, RowsLike, decode_rows, offset_of
from ._search import Search, new_hits, search_plainly
from ._snapshot import Names, RowNumbers, Snapshot, numbers_in

METHODS = names_of("bitmill_cluster_method", lib.bitmill_cluster_method_name)
IGNORES_MISSING: dict[str, int] = {"error": False, "ignore": True}

Result = TypeVar("Result")


def require_cutoff(method: str, threshold: Number | None, radius: Number | None) -> None:
    if threshold is None and radius is None:
        raise TypeError(f"{method} needs a threshold for a similarity, or a radius for a distance")


class Index:
    """Rows of bits or of numbers on a device, ready for exact search.

    Rows are numbered from 0 as they are added, and a number is never used again. Wherever rows are
    named, integers are numbers and strings are ids. An index with integer ids instead takes and
    returns those ids wherever another takes and returns numbers. Threads may share an index.

    Args:
        rows: A matrix with a row for each item, a data frame, a column of vectors, or a list of
            RDKit's vectors or of integers as hashes. It is copied.
        metric: "cosine", "dot" or "l2" (squared) takes the rows as numbers. "hamming", "tanimoto",
            "dice" or "tversky" takes them as bits: 0/1, -1/+1, or packed into uint8. The default
            is cosine for floats, Tanimoto for fingerprints, and Hamming for other bits.
        ids: A string for each row, which may repeat; or a unique integer from 0 to 2^63 - 1.
        code_bits: 1 scans vectors in an eighth of the memory, but can miss hits. 8 is exact.
        encoding: How numbers become bits: "bits", "packed", "packed-128" or "sign".
        bits: The length of a packed row, without its padding.
        bit_order: "big" as from numpy.packbits, or "little" as from RDKit. It matters only where
            packed rows or hex meet rows of another kind.
        device: "cpu", "gpu", "0:1", part of a name, or one of `devices()`; or a pyopencl queue.
            Default: where a tensor or a pyopencl array of rows is, and else the best.
        devices: In its place, several that share the rows: "all", a list, or a dict of weights.
        device_memory: The most bytes that rows may take on each; the rest stream. Default: half.
        progress: True for a tqdm bar, or a function that takes the fraction that is done.
        file_keywords: `word`, the bits in each integer of packed rows: 8, 16, 32 or 64. The others
            say how a file is read; see `from_file`.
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

    def _change(self, step: Callable[[Snapshot], tuple[Snapshot, Result]]) -> Result:
        """Every change goes through here. A search sees the snapshot before it or after it."""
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
        """Reads what `bitmill search` does: an array, fingerprints, a text table or an index.

        With their libraries installed, it also reads Parquet, Arrow, HDF5, FAISS's flat indexes and
        FPSim2's databases, with their ids, and their metric unless another is given.

        The keywords are those of `Index`, and these, which act as the command's options do:
            array: The name of one array in an .npz, .safetensors or HDF5 file.
            column: A table's column of hashes: its name in the header, or its number from 1.
            id_column: Its column of ids, or "none".
            digits: "hex", "decimal" or "binary", for hashes that could be more than one.
            header: Whether a first line of numbers is a header.
            decimal: "point" or "comma".
        """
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
            may_stream: A promise that only bitmill writes into the file while the index lives.
                Rows that do not fit on the device are then read from it, and not copied.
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
        """As `load`, with the same keywords, but every change goes straight to the file.

        A change waits for the file's lock, takes in what other writers have committed, and is on
        the disk when it returns. One that fails leaves the file as it was.
        """
        index = cls.load(path, **keywords)
        index._writes_to_file = True
        return index

    def refresh(self, *, progress: Progress = False) -> bool:
        """Takes in what others have written to the index's file. Returns whether there was any.

        It reads only the new bytes, unless the file was compacted or replaced. The index must come
        from `open`, or from `load` with no changes since.
        """
        with self._changing:
            before = self._snapshot
            self._snapshot = _index_files.refresh(before, progress)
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
        exclude: Choices | None = None,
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
        """Finds the best `k` rows for each query, by best score and then by lower row.

        Args:
            queries: Rows like the index's, one such row, or the ids of its own rows. Without
                any, each row is searched among the others.
            threshold: The least similarity that is a hit.
            radius: The greatest distance that is a hit.
            exclusive: A score that equals the threshold or the radius is no hit.
            earlier: Without queries, search each row only among those with lower numbers.
            only: The rows that can be hits: numbers, ids, a boolean for each number, or a `Filter`.
                A list of such, or a 2-D array, has one for each query.
            exclude: The rows that cannot, for all queries or for each.
            metric: For bits, another metric than the index's own.
            alpha: For Tversky, the weight of the bits that only the query has.
            beta: For Tversky, the weight of the bits that only the row has.
            candidates: With `code_bits=1`, the rows to score. Default: 10 k, and at least 100.
            return_ids: Give ids in place of row numbers, with None for a missing hit.
            out: Two arrays or tensors for the scores and the rows, which are filled and returned.
            encoding: As for `Index`, where the queries are encoded otherwise than the rows.
            bit_order: Likewise.
            file_keywords: `bits` and `word` as for `Index`; `ignore_type=True` to compare
                fingerprints whose #type differs; and for a `Path`, those of `from_file`.

        Returns:
            Scores and row numbers, each queries x k. Scores are float32 for vectors, int32 for
            Hamming, and else float64. A missing hit has row -1 and the worst score of that type.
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
            and (hits := search_plainly(snapshot, criteria, queries, k, only, exclude))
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
        exclude: Choices | None = None,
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
        """Finds all rows that meet a threshold or a radius, or the best `k` of those.

        Without queries, `unique_pairs` lists each pair once, under its lower row. With a `k`, it
        lists a pair if either row is among the other's best `k`, and needs no threshold or radius.
        The other arguments are as for `search`.

        Returns:
            Limits, scores and row numbers. Query i has the hits from limits[i] to limits[i + 1].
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
        exclude: Choices | None = None,
        metric: str | None = None,
        alpha: Number | None = None,
        beta: Number | None = None,
        encoding: str | None = None,
        bit_order: str | None = None,
        progress: Progress = False,
        **file_keywords: FileKeyword,
    ) -> Array:
        """Counts for each query the hits that `range_search` would find, and stores none."""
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
            A matrix with a line for each query and a column for each row number, of the scores that
            `search` would give. A removed row has the worst score of their type. Without queries,
            the matrix is square, and its diagonal has each row's score with itself.
        """
        snapshot = self._snapshot
        criteria = criteria_of(snapshot.scoring, metric, alpha, beta)
        settings = settings_of(file_keywords, query_encoding=encoding, bit_order=bit_order)
        scores: Array = Search(snapshot, criteria, queries, settings).matrix(progress, out)
        return scores

    def filter(self, *, only: Choice | None = None, exclude: Names | None = None) -> Filter:
        """Makes a filter to be used in many searches, as their `only`.

        It stays valid as the index changes. Removed rows in it are ignored. Rows that are added
        later never pass, even with `exclude`, and neither do rows beyond the end of a mask.
        """
        if only is None and exclude is None:
            raise TypeError("filter needs `only` or `exclude`")
        return single_filter(self._snapshot, only, exclude)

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
        """Groups the rows. Two are neighbours if their score meets the threshold or the radius.

        Args:
            method: "butina" or "leader", as in RDKit, or "components".
            reorder: For Butina, count only the neighbours that are still free.

        Returns:
            The cluster of each row number, or -1 for a removed row, and each cluster's centre.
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
            n: The most rows to pick. It may be left out if there is a threshold or a radius.
            threshold: Stop once every row is at least this similar to some pick.
            radius: Stop once every row is within this distance of some pick.
            exclusive: A score that equals the threshold or the radius is not near enough.
            first: The rows to start from, which count towards `n`. Default: the lowest.
            return_scores: Also give each pick's score against that nearest one.

        Returns:
            The row numbers in picking order, or else (scores, rows) as from `search`.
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
        """Adds rows, and returns their numbers. Either all rows of an index have ids, or none."""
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
        """As `add`, but it removes the rows that have these ids. No search sees a state between.

        A frame or a file that has its own ids needs no `ids`.
        """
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
            done = _changes.insert_one_plainly(snapshot, rows, ids, replaces) if is_plain else None
            return done or _changes.insert(snapshot, rows, ids, replaces, settings, progress)

        return self._change(step)

    def remove(
        self, names: Names | None = None, *, rows: Names | None = None, missing: str = "error"
    ) -> int:
        """Removes rows, and returns how many. The others keep their numbers.

        Args:
            names: Ids, row numbers, or a boolean for each number.
            rows: In their place, row numbers, whatever ids the index has.
            missing: "error" removes nothing if a row is not there. "ignore" removes the others.
        """
        if (names is None) == (rows is None):
            raise TypeError("remove takes either the names of rows, or rows= with their numbers")
        chosen = RowNumbers(rows) if names is None else names
        ignore_missing = bool(choose("missing", missing, IGNORES_MISSING))
        return self._change(lambda snapshot: _changes.remove(snapshot, chosen, ignore_missing))

    def rows(self, names: Names) -> Array:
        """Reads rows back as a matrix. Bits are packed if they came so, and else booleans."""
        snapshot = self._snapshot
        stored = snapshot.read(snapshot.numbers(names, "the list of rows"))
        return decode_rows(stored, snapshot.info, snapshot.model)

    def numbers_of(self, ids: IdsLike) -> Array:
        """The numbers of all rows that have these ids. Integer ids stand for themselves."""
        snapshot = self._snapshot
        if (row := snapshot.row_with(ids)) >= 0:
            return np.array([ids if snapshot.info.has_integer_ids else row], np.int64)
        return snapshot.names_of(snapshot.find(ids))

    def ids_of(self, numbers: ArrayLike) -> Array:
        """The id of each row that a search returned, in the same shape. A missing hit gets None.

        Integer ids come back as they are, with -1 for one that is not in the index.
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
        """The metric of searches that name no other."""
        snapshot = self._snapshot
        return text_of(lib.bitmill_metric_name(snapshot.info.metric))

    @property
    def bits(self) -> int | None:
        """The bits in a row, or None for vectors."""
        return self._snapshot.info.bits or None

    @property
    def dimensions(self) -> int | None:
        """The numbers in a row, or None for bits."""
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
        """The number that the next row will get."""
        return int(self._snapshot.info.next_row)

    @property
    def device(self) -> Device:
        """Where the rows are: of several devices, the first."""
        return self._snapshot.context.device

    @property
    def device_bytes(self) -> int:
        """The memory that the rows take there."""
        snapshot = self._snapshot
        return int(lib.bitmill_index_bytes(snapshot.handle))

    def __len__(self) -> int:
        """The rows that have not been removed."""
        return int(self._snapshot.info.rows)

    def __contains__(self, name: Id) -> bool:
        """Whether a row has this id or, without integer ids, this number."""
        return self._snapshot.has(name)

    def __repr__(self) -> str:
        length = f"{self.bits} bits" if self.bits else f"{self.dimensions} dimensions"
        return (
            f"<bitmill.Index: {len(self)} rows of {length}, {self.metric}, on {self.device.name}>"
        )

    def __copy__(self) -> "Index":
        """Costs nothing: the two share their rows, and change independently. A copy never writes
        to the file of an open index.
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

    if not TYPE_CHECKING:  # where it would let any misspelled attribute pass

        def __getattr__(self, name: str) -> Any:
            if "_failure" in vars(self) and name in ("_snapshot", "_changing", "_placement"):
                raise DeviceError(self._failure)
            return object.__getattribute__(self, name)


def criteria_fields(criteria: CData) -> dict[str, CData]:
    """The metric and the cutoff, as clustering and picking take them."""
    names = (
        "metric",
        "alpha_thousandths",
        "beta_thousandths",
        "cutoff",
        "float_cutoff",
        "exclusive",
    )
    return {name: getattr(criteria.args, name) for name in names}
