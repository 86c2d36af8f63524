"""Files that other libraries wrote: Parquet, Arrow, HDF5, FAISS and FPSim2."""

import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from neighbours import assert_same
from oracles import random_array

from bitmill import Index

VECTORS = random_array((20, 6), "f4")
IDS = np.arange(20) * 7 + 2**40
ID_TEXTS = [str(each) for each in IDS]
SMILES = ["CC(=O)Oc1ccccc1C(=O)O", "OC(=O)c1ccccc1O", "Cn1cnc2c1c(=O)n(C)c(=O)n2C", "CCN"]


def all_rows(index):
    return index.rows(np.ones(len(index), bool)).tolist()


def write_arrow(path, form):
    pa = pytest.importorskip("pyarrow")
    table = pa.table({"id": IDS, "embedding": list(VECTORS)})
    if form == "parquet":
        pytest.importorskip("pyarrow.parquet").write_table(table, path)
        return
    with (pa.ipc.new_file if form == "file" else pa.ipc.new_stream)(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=8)


def write_hdf5(path, attributes=None, **datasets):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file.update(datasets)
        file.attrs.update(attributes or {})


@pytest.mark.parametrize("form", ["parquet", "file", "stream"])
def test_parquet_and_arrow_are_known_by_their_contents(form):
    write_arrow("rows", form)
    index = Index.from_file("rows")
    assert (all_rows(index), index.ids.tolist()) == (VECTORS.tolist(), list(IDS))
    assert_same(index.search(Path("rows"), 3), index.search(VECTORS, 3))
    assert index.upsert(Path("rows")).tolist() == list(IDS)


def test_an_index_that_streams_does_not_follow_its_arrow_file():
    pa = pytest.importorskip("pyarrow")
    rows = random_array((5000, 12), "f4")
    table = pa.table({"v": pa.FixedSizeListArray.from_arrays(rows.ravel(), 12)})
    with pa.ipc.new_file("rows.arrow", table.schema) as writer:
        writer.write_table(table)
    index = Index.from_file("rows.arrow", device_memory=50_000)
    Path("rows.arrow").write_bytes(b"")
    assert index.search(rows[4321], 1)[1].tolist() == [4321]


@pytest.mark.parametrize(("distance", "metric"), [("euclidean", "l2"), ("angular", "cosine")])
def test_ann_benchmarks_gives_rows_queries_and_metric(distance, metric):
    train, test = VECTORS[:15], VECTORS[15:]
    write_hdf5("a.hdf5", {"distance": distance}, train=train, test=test, neighbors=np.eye(5))
    index = Index.from_file("a.hdf5")
    assert (all_rows(index), index.metric) == (train.tolist(), metric)
    assert_same(index.search(Path("a.hdf5"), 3), index.search(test, 3))
    other = Index.from_file("a.hdf5", "dot", array="test")
    assert (all_rows(other), other.metric) == (test.tolist(), "dot")


def test_ann_benchmarks_sets_are_fingerprints():
    attributes = {"distance": "jaccard", "dimension": 11, "type": "sparse"}
    sets = {"train": [0, 1, 10, 1, 5], "size_train": [3, 0, 2], "test": [1, 10], "size_test": [2]}
    write_hdf5("a.hdf5", attributes, **sets)
    scores, rows = Index.from_file("a.hdf5").search(Path("a.hdf5"), 3)
    assert (scores.tolist(), rows.tolist()) == ([[2 / 3, 1 / 3, 0]], [[0, 2, 1]])


def test_any_other_hdf5_file():
    write_hdf5("a.h5", **{"data/embeddings": VECTORS, "ids": np.array(ID_TEXTS, "S")})
    index = Index.from_file("a.h5")
    assert (all_rows(index), index.ids.tolist()) == (VECTORS.tolist(), ID_TEXTS)
    write_hdf5("a.h5", {"distance": "manhattan"}, a=VECTORS, b=-VECTORS, key=IDS)
    with pytest.raises(ValueError, match=r"has 2 matrices.*array=NAME"):
        Index.from_file("a.h5")
    with pytest.raises(ValueError, match="meant for the metric manhattan"):
        Index.from_file("a.h5", array="a")
    assert Index.from_file("a.h5", "l2", array="a", id_column="key").ids.tolist() == list(IDS)


@pytest.mark.parametrize("wrapper", [None, "IDMap", "IDMap2"])
@pytest.mark.parametrize(
    ("kind", "metric"), [("FlatL2", "l2"), ("FlatIP", "dot"), ("BinaryFlat", "hamming")]
)
def test_a_faiss_index_gives_the_hits_that_faiss_gives(kind, metric, wrapper):
    faiss = pytest.importorskip("faiss")
    is_binary = metric == "hamming"
    rows = random_array((20, 32), "u1") if is_binary else VECTORS
    theirs = getattr(faiss, f"Index{kind}")(256 if is_binary else 6)
    if wrapper:
        theirs = getattr(faiss, f"Index{'Binary' * is_binary}{wrapper}")(theirs)
        theirs.add_with_ids(rows, IDS)
    else:
        theirs.add(rows)
    (faiss.write_index_binary if is_binary else faiss.write_index)(theirs, "a.index")
    index = Index.from_file("a.index")
    scores, found = index.search(rows, 2)
    their_scores, their_labels = theirs.search(rows, 2)
    assert (index.metric, all_rows(index)) == (metric, rows.tolist())
    np.testing.assert_allclose(scores, their_scores, atol=1e-4)
    assert found[:, 0].tolist() == their_labels[:, 0].tolist()


def test_faiss_indexes_that_would_give_other_results_are_refused():
    faiss = pytest.importorskip("faiss")
    for theirs, error, message in [
        (faiss.IndexLSH(6, 16), OSError, "is a FAISS IndexLSH"),
        (faiss.IndexFlat(6, faiss.METRIC_L1), ValueError, "pass metric="),
    ]:
        theirs.add(VECTORS)
        faiss.write_index(theirs, "a.faiss")
        with pytest.raises(error, match=message):
            Index.from_file("a.faiss")


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("Morgan", {"radius": 2, "fpSize": 256}),
        ("Morgan", {"radius": 2, "fpSize": 100}),
        ("MACCSKeys", {}),
    ],
)
def test_an_fpsim2_database_has_rdkits_bits(kind, parameters):
    io = pytest.importorskip("FPSim2.io")
    pytest.importorskip("h5py")
    from rdkit import Chem
    from rdkit.Chem import MACCSkeys, rdFingerprintGenerator

    smiles = {11: "CC(=O)Oc1ccccc1C(=O)O", 22: "OC(=O)c1ccccc1O", 33: "CCO.[Na+]"}
    source = [[text, number] for number, text in smiles.items()]
    io.create_db_file(source, "a.h5", "smiles", kind, dict(parameters))
    generator = rdFingerprintGenerator.GetMorganGenerator(**parameters)
    fingerprint = generator.GetFingerprint if kind == "Morgan" else MACCSkeys.GenMACCSKeys
    index = Index.from_file("a.h5")
    assert index.metric == "tanimoto"
    for number, text in smiles.items():
        expected = fingerprint(Chem.MolFromSmiles(text))
        assert index.rows(number)[0].tolist() == list(expected)
        assert index.search(expected, 1)[0].tolist() == [1]


def fpsim2_engine_and_query(bits):
    io = pytest.importorskip("FPSim2.io")
    from FPSim2 import FPSim2Engine
    from rdkit import Chem
    from rdkit.Chem import rdFingerprintGenerator

    source = [[text, number] for number, text in enumerate(SMILES)]
    io.create_db_file(source, "a.h5", "smiles", "Morgan", {"radius": 2, "fpSize": bits})
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=bits)
    return FPSim2Engine("a.h5"), generator.GetFingerprint(Chem.MolFromSmiles(SMILES[0]))


def assert_hits_of_fpsim2(hits, engine):
    expected = engine.similarity(SMILES[0], 0)
    assert hits[1].tolist() == expected["mol_id"].tolist()
    np.testing.assert_allclose(hits[0], expected["coeff"], rtol=1e-6)


def test_the_bit_order_that_is_advised_for_fpsim2s_array_gives_its_scores():
    engine, query = fpsim2_engine_and_query(2048)
    index = Index(engine.fps[:, 1:-1], "tanimoto", encoding="packed", ids=engine.fps[:, 0])
    with pytest.raises(ValueError, match="order of the packed bits") as refusal:
        index.search(query)
    assert "neither" not in str(refusal.value)
    order = re.search(r"bit_order='(\w+)'[^=]*FPSim2", str(refusal.value))[1]
    assert_hits_of_fpsim2(index.search(query, len(SMILES), bit_order=order), engine)


@pytest.mark.parametrize("bit_order", [None, "big"])
def test_fpsim2s_array_with_a_short_last_word_is_sent_to_its_file(bit_order):
    pytest.importorskip("h5py")
    engine, query = fpsim2_engine_and_query(1000)
    index = Index(engine.fps[:, 1:-1], "tanimoto", encoding="packed")
    with pytest.raises(ValueError, match=r"FPSim2's arrays .* neither order.*Index\.from_file"):
        index.search(query, bit_order=bit_order)
    assert_hits_of_fpsim2(Index.from_file("a.h5").search(query, len(SMILES)), engine)


def test_an_fpsim2_database_cannot_run_code():
    h5py = pytest.importorskip("h5py")
    with h5py.File("a.h5", "w") as file:
        file["fps"] = np.zeros(1, [("fp_id", "i8"), ("f1", "u8")])
        config = file.create_dataset("config", (2,), h5py.vlen_dtype(np.uint8))
        config[0] = config[1] = np.frombuffer(pickle.dumps(print), np.uint8)
    with pytest.raises(OSError, match=r"refer to the code builtins\.print"):
        Index.from_file("a.h5")


STARTS = {
    "arrow": ("pyarrow.parquet", b"PAR1\x15\x04"),
    "hdf5": ("h5py", b"\x89HDF\r\n\x1a\n"),
    "faiss": ("faiss", b"IxF2\x06\0\0\0"),
}


@pytest.mark.parametrize("extra", STARTS)
def test_a_missing_library_names_its_package(extra, monkeypatch):
    module, start = STARTS[extra]
    package = {"arrow": "pyarrow", "hdf5": "h5py", "faiss": "faiss-cpu"}[extra]
    Path("rows").write_bytes(start + bytes(9))
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"rows: .*pip install {package}$"):
        Index.from_file("rows")


@pytest.mark.parametrize("extra", STARTS)
def test_a_damaged_file_is_named(extra):
    module, start = STARTS[extra]
    pytest.importorskip(module)
    Path("rows").write_bytes(start + bytes(9))
    with pytest.raises(OSError, match=r"^rows: cannot be read"):
        Index.from_file("rows")
