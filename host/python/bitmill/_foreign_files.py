"""Reads files that need another library: Parquet, Arrow, HDF5, FAISS and FPSim2.

Each library is optional, and is imported only when such a file is read. The data is read into
memory and never mapped, so the index does not depend on the file afterwards.
"""

import contextlib
import importlib
import io
import pickle
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from ._bit_rows import fingerprints_of_positions
from ._columns import Array
from ._decoded import Decoded, Hints
from ._frames import ID_NAME, Column, arrow_columns, check_guessed_ids, ids_in

# The values of ann-benchmarks' attribute `distance`.
HDF5_METRICS = {
    "angular": "cosine",
    "cosine": "cosine",
    "dot": "dot",
    "ip": "dot",
    "euclidean": "l2",
    "hamming": "hamming",
    "jaccard": "tanimoto",
}
MACCS_BITS = 167  # as RDKit makes them


def import_optional(module: str, package: str, path: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{path}: reading it needs {module}; install that with pip install {package}"
        ) from error


@contextlib.contextmanager
def reading(path: str) -> Iterator[None]:
    """Turns any library's exception for a malformed file into an OSError that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise OSError(f"{path}: cannot be read: {error}") from error


def parquet_columns(path: str) -> list[Column]:
    """Lists the columns, and reads each only on demand, because unused ones may be large."""
    parquet = import_optional("pyarrow.parquet", "pyarrow", path)
    with reading(path):
        file = parquet.ParquetFile(path)
        schema = file.schema_arrow

    def fetch(position: int) -> Any:
        name = schema.names[position]
        with reading(path):
            return file.read([name]).column(name)

    return arrow_columns(schema, file.metadata.num_rows, fetch)


def arrow_file_columns(path: str) -> list[Column]:
    """Reads Arrow's file format (the same as Feather 2) and its stream format."""
    pyarrow = import_optional("pyarrow", "pyarrow", path)
    with reading(path), pyarrow.OSFile(path) as file:
        is_stream = file.read(6) != b"ARROW1"
        file.seek(0)
        table = (pyarrow.ipc.open_stream if is_stream else pyarrow.ipc.open_file)(file).read_all()
    return arrow_columns(table.schema, table.num_rows, table.column)


def read_hdf5(path: str, hints: Hints) -> Decoded:
    h5py = import_optional("h5py", "h5py", path)
    datasets: dict[str, Any] = {}
    with reading(path):
        file = h5py.File(path, "r")
    with file:
        with reading(path):
            file.visititems(datasets.__setitem__)
        datasets = {name: each for name, each in datasets.items() if isinstance(each, h5py.Dataset)}
        if "fps" not in datasets or "fp_id" not in (datasets["fps"].dtype.names or ()):
            return read_datasets(path, datasets, file.attrs, hints)
        with reading(path):
            bits = fpsim2_length(datasets["config"])
    return read_fpsim2(path, bits, hints)


def choose_dataset(path: str, datasets: dict[str, Any], hints: Hints) -> str:
    if hints.array in datasets:
        return str(hints.array)
    if hints.array is None and {"train", "test"} <= datasets.keys():
        return "test" if hints.are_queries else "train"
    matrices = [name for name, dataset in datasets.items() if dataset.ndim >= 2]
    if hints.array is None and len(matrices) == 1:
        return matrices[0]
    problem = f"has no array {hints.array!r}" if hints.array else f"has {len(matrices)} matrices"
    raise ValueError(f"{path}: {problem}; choose one of {list(datasets)} with array=NAME")


def read_datasets(path: str, datasets: dict[str, Any], attributes: Any, hints: Hints) -> Decoded:
    """Reads a matrix from an HDF5 file, following ann-benchmarks' conventions if the file does."""
    hints.refuse_all_but("array", "id_column", source=f"{path} is an HDF5 file")
    name = choose_dataset(path, datasets, hints)
    with reading(path):
        rows = datasets[name][()]
        # Sets are stored as one list of all their members, and the size of each.
        sizes = datasets[f"size_{name}"][()] if f"size_{name}" in datasets else None
        distance = attributes.get("distance")
    if sizes is None:
        decoded = Decoded(rows)
    else:
        sets = np.split(rows, np.cumsum(sizes)[:-1])
        decoded = fingerprints_of_positions(sets, int(attributes.get("dimension", 0)), path)
    if distance is not None:
        distance = distance.decode() if isinstance(distance, bytes) else str(distance)
        decoded.metric = metric_of_file(path, HDF5_METRICS.get(distance), distance, hints)
    if hints.needs_ids and hints.id_column != "none":
        decoded.ids = dataset_of_ids(path, datasets, len(decoded.rows), hints)
    return decoded


def dataset_of_ids(
    path: str, datasets: dict[str, Any], rows: int, hints: Hints
) -> list[str] | Array | None:
    fitting = [name for name, dataset in datasets.items() if dataset.shape == (rows,)]
    if hints.id_column is None:
        found = [name for name in fitting if ID_NAME.fullmatch(name.removesuffix("s"))]
    else:
        found = [name for name in fitting if name == hints.id_column]
    if len(found) > 1 or (not found and hints.id_column is not None):
        raise ValueError(
            f"{path}: the arrays with an element for each row are {fitting}; name the one that "
            "holds the ids with id_column=NAME, or pass id_column='none'"
        )
    if not found:
        return None
    with reading(path):
        values = datasets[found[0]][()]
    ids = ids_in(values, f"{path}, array {found[0]!r}")
    if hints.id_column is None and found[0].lower() != "ids":
        check_guessed_ids(ids, found[0], f"{path}: array", hints)
    return ids


def metric_of_file(path: str, ours: str | None, theirs: str, hints: Hints) -> str | None:
    """Returns the file's metric. If bitmill lacks that metric, the caller must name another."""
    if ours is None and hints.needs_metric:
        raise ValueError(
            f"{path}: is meant for the metric {theirs}, which bitmill does not have; pass metric= "
            "to search its rows by another"
        )
    return ours


class PlainUnpickler(pickle.Unpickler):
    """Loads only built-in values, such as strings and dicts, and so cannot be made to run code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"its settings refer to the code {module}.{name}")


def fpsim2_length(config: Any) -> int:
    """Reads the fingerprint length from FPSim2's settings: a pickled type, then its parameters."""
    kind, parameters = (PlainUnpickler(io.BytesIO(config[row].tobytes())).load() for row in (0, 1))
    return (
        MACCS_BITS if kind == "MACCSKeys" else int(parameters.get("fpSize") or parameters["nBits"])
    )


def read_fpsim2(path: str, bits: int, hints: Hints) -> Decoded:
    """Reads an FPSim2 database with PyTables, because h5py lacks its compression filter."""
    hints.refuse_all_but("id_column", source=f"{path} is an FPSim2 database")
    tables = import_optional("tables", "tables", path)
    if not hasattr(tables.parameters, "ALLOW_PICKLE"):  # older releases run the file's pickles
        raise ImportError(f"{path}: reading it needs PyTables 3.12; pip install -U tables")
    with reading(path), tables.open_file(path, allow_pickle=False) as file:
        records = file.root.fps.read()
        words = np.column_stack([records[f"f{word + 1}"] for word in range(-(-bits // 64))])
    # FPSim2 parses each 64 characters of a fingerprint's bit string as a binary number, so bit 0 is
    # the high bit of the first word. If the last piece is shorter, it is in the low bits of its
    # word.
    words[:, -1] <<= np.uint64(-bits % 64)
    reversed_bits = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")
    rows = reversed_bits[words.astype(">u8").view(np.uint8)[:, : -(-bits // 8)]]
    return Decoded(rows, ids=own_ids(path, records["fp_id"], hints), fingerprint_bits=bits)


def read_faiss(path: str, hints: Hints) -> Decoded:
    hints.refuse_all_but("id_column", source=f"{path} is a FAISS index")
    faiss = import_optional("faiss", "faiss-cpu", path)
    with reading(path), open(path, "rb") as file:  # noqa: PTH123
        is_binary = file.read(2) == b"IB"
        # The outer index owns the inner one, so it is kept until the rows are copied.
        index = outer = (faiss.read_index_binary if is_binary else faiss.read_index)(path)
    ids = None
    if hasattr(outer, "id_map"):
        ids = own_ids(path, faiss.vector_to_array(outer.id_map), hints)
        index = (faiss.downcast_IndexBinary if is_binary else faiss.downcast_index)(outer.index)
    flat_types = ("IndexFlat", "IndexFlatL2", "IndexFlatIP", "IndexBinaryFlat")
    if type(index).__name__ not in flat_types:
        raise OSError(
            f"{path}: is a FAISS {type(index).__name__}, and only flat indexes, with or without an "
            "IDMap, are read; build the index from the original vectors"
        )
    rows = index.reconstruct_n(0, index.ntotal)
    if is_binary:
        return Decoded(rows, ids=ids, metric="hamming")
    metric = {faiss.METRIC_L2: "l2", faiss.METRIC_INNER_PRODUCT: "dot"}.get(index.metric_type)
    theirs = f"number {index.metric_type} of FAISS"
    return Decoded(rows, ids=ids, metric=metric_of_file(path, metric, theirs, hints))


def own_ids(path: str, ids: Array, hints: Hints) -> list[str] | Array | None:
    """Returns the ids of a format without columns, unless the caller does not want them."""
    if hints.id_column not in (None, "none"):
        raise ValueError(f"{path} has no columns to choose from, so id_column can only be 'none'")
    return ids_in(ids, path) if hints.needs_ids and hints.id_column is None else None
