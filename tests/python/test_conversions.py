"""The command names each format that it refuses, and the Python in its message does convert it."""

import importlib
import json
import pickle
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from program import bitmill, refusal

from bitmill import Index

ROWS = np.arange(12, dtype=np.float32).reshape(4, 3) ** 2 + 0.5
IDS = ["11", "22", "33", "44"]
needs = pytest.importorskip


def arrow_table():
    return needs("pyarrow").table({"id": IDS, "train": ROWS.tolist()})


def parquet(path):
    needs("pandas")
    needs("pyarrow.parquet").write_table(arrow_table(), path)


def feather(path):
    needs("pyarrow.feather").write_feather(arrow_table(), path)


def arrow_stream(path):
    with needs("pyarrow").ipc.new_stream(path, arrow_table().schema) as stream:
        stream.write_table(arrow_table())


def hdf5(path):
    with needs("h5py").File(path, "w") as file:
        file["train"] = ROWS


def matlab(path):
    needs("scipy.io").savemat(path, {"train": ROWS})


def matlab_hdf5(path):
    with needs("h5py").File(path, "w", userblock_size=512) as file:
        file["train"] = ROWS.T
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def faiss_with_ids(path):
    faiss = needs("faiss")
    index = faiss.IndexIDMap(faiss.IndexFlatL2(3))
    index.add_with_ids(ROWS, np.array(IDS, np.int64))
    faiss.write_index(index, path)


def sqlite(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table items(train blob)")
        database.executemany("insert into items values (?)", [(row.tobytes(),) for row in ROWS])


def sparse(path):
    with Path(path).open("wb") as file:
        needs("scipy.sparse").save_npz(file, needs("scipy.sparse").csr_matrix(ROWS))


def json_objects(path):
    objects = [{"id": name, "train": row} for name, row in zip(IDS, ROWS.tolist(), strict=True)]
    Path(path).write_text(json.dumps(objects, indent=1))


def json_lists(path):
    Path(path).write_text(json.dumps(ROWS.tolist()))


def pickled(path):
    Path(path).write_bytes(pickle.dumps(ROWS))


def conversions(message):
    """Runs each piece of Python in a refusal of rows.dat, and yields the file that it wrote."""
    pieces = re.findall("`(.*?)`", message)
    assert pieces
    for code in pieces:
        out = "out.bmx" if "Index" in code else "out.npy" if "numpy.save" in code else "out.jsonl"
        names = {"path": "rows.dat", "out": out, "name": "train", "Path": Path}
        names["query"] = "select train from items"
        for module in "bitmill", "numpy", "pandas", "h5py", "scipy", "sqlite3", "json":
            if f"{module}." in code:
                names[module] = importlib.import_module(module)
        exec(code, names)
        yield out


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize(
    ("write", "format_name", "has_ids"),
    [
        (parquet, "Parquet", True),
        (feather, "Arrow", True),
        (arrow_stream, "Arrow", True),
        (hdf5, "HDF5", False),
        (matlab, "MATLAB", False),
        (matlab_hdf5, "MATLAB file of version 7.3", False),
        (faiss_with_ids, "FAISS", True),
        (sqlite, "SQLite", False),
        (sparse, "SciPy", False),
        (json_objects, "JSON", True),
        (json_lists, "JSON", False),
        (pickled, "pickle", False),
    ],
)
def test_the_advised_conversion_keeps_the_rows(write, format_name, has_ids):
    write("rows.dat")
    message = refusal("search", "rows.dat", "--metric", "l2")
    assert format_name in message
    for out in conversions(message):
        index = Index.load(out) if out.endswith(".bmx") else Index.from_file(out)
        assert_array_equal(index.rows(np.ones(4, bool)), ROWS)
        if has_ids and not out.endswith(".npy"):
            assert list(map(str, index.ids)) == IDS


def test_the_advised_conversion_of_an_fpsim2_database():
    needs("h5py")
    molecules = [["CCO", 11], ["OC(=O)c1ccccc1O", 22], ["OCC", 33]]
    needs("FPSim2.io").create_db_file(
        molecules, "rows.dat", "smiles", "Morgan", {"radius": 2, "fpSize": 256}
    )
    message = refusal("search", "rows.dat")
    assert "FPSim2" in message
    (out,) = conversions(message)
    pair = bitmill("search", out, "--threshold", 1, "--unique-pairs").out.split()[3:5]
    assert sorted(pair) == ["11", "33"]
