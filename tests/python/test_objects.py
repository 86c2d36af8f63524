"""Rows that NumPy alone would misread: small floats, Python's integers, RDKit's sparse vectors."""

import random

import numpy as np
import pytest
from neighbours import assert_same
from oracles import random_array

import bitmill
from bitmill import Index

VECTORS = random_array((40, 16), "f4")


def assert_taken_as(small, exact):
    index = Index(small, "l2")
    assert index.rows(range(40)).tolist() == exact.tolist()
    for queries, same in (small, exact), (small[7], exact[7]):
        assert_same(index.search(queries, 3), index.search(same, 3))
    assert_same([bitmill.matmul(small, exact.T)], [bitmill.matmul(exact, exact.T)])


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float8_e4m3fn", "float4_e2m1fn"])
def test_small_floats_of_ml_dtypes(name):
    small = VECTORS.astype(getattr(pytest.importorskip("ml_dtypes"), name))
    assert_taken_as(small, small.astype(np.float32))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float8_e4m3fn"])
def test_small_floats_of_pytorch(name):
    torch = pytest.importorskip("torch")
    small = torch.from_numpy(VECTORS).to(getattr(torch, name))
    assert_taken_as(small, small.float().numpy())


@pytest.mark.parametrize("bits", [20, 64, 128, 1000])
@pytest.mark.parametrize("declared", [False, True])
def test_integers_of_any_size_are_hashes(bits, declared):
    generator = random.Random(bits)
    hashes = [7, *(generator.getrandbits(bits) for _ in range(8))]
    index = Index(hashes, "hamming", bits=bits if declared else None)
    distances = [sorted((a ^ b).bit_count() for b in hashes) for a in hashes]
    assert index.search(hashes, 9)[0].tolist() == distances
    assert index.search(hashes[:1], 9)[0].ravel().tolist() == distances[0]
    assert index.search(hashes[3], 9)[0].tolist() == distances[3]
    assert index.search(index.rows([5]), 9)[0].tolist() == [distances[5]]
    assert index.search(hashes[2] ^ 6, 1, only=index.add([hashes[2]]))[0].tolist() == [2]


def test_a_hash_equals_the_bytes_and_the_bits_that_print_as_it_does():
    packed = random_array((5, 16), "u1")
    query = int.from_bytes(packed[3].tobytes(), "big")
    assert_same(Index(packed, "hamming").search(query, 1), (np.int32([0]), np.int64([3])))


def test_a_negative_hash_is_in_twos_complement():
    for bits in 64, 128:
        index = Index([-2, 2**bits - 1, 2**bits - 2], "hamming")
        assert index.search(-2, 3)[0].tolist() == [0, 0, 1]


def test_a_hash_that_is_too_long_is_refused():
    with pytest.raises(ValueError, match="hash 1 needs 129 bits, but the index's rows have 128"):
        Index([2**127, 5], "hamming").search([5, 2**128])


def test_integers_are_numbers_under_a_metric_of_vectors():
    assert Index([2**70, 3], "cosine").rows(0).tolist() == [[2.0**70, 3]]


def test_ragged_lists_are_refused_by_row():
    with pytest.raises(ValueError, match="row 2 has 1 elements, but row 0 has 2"):
        Index([[1.5, 2], [3, 4], [5]])


def test_sparse_bit_vectors_are_fingerprints():
    structures = pytest.importorskip("rdkit.DataStructs")
    bits = random_array((6, 77), "?")
    bits[2] = False
    sparse, dense = (
        [kind(77) for _ in bits] for kind in (structures.SparseBitVect, structures.ExplicitBitVect)
    )
    for vector, row in zip(sparse + dense, [*bits, *bits], strict=True):
        vector.SetBitsFromList(np.flatnonzero(row).tolist())
    index = Index(sparse)
    assert (index.metric, index.rows(range(6)).tolist()) == ("tanimoto", bits.tolist())
    assert_same(index.search(sparse[4], 3), index.search(dense[4], 3))


def test_counts_need_a_metric_and_unfolded_vectors_are_refused():
    chem = pytest.importorskip("rdkit.Chem")
    generator = pytest.importorskip("rdkit.Chem.rdFingerprintGenerator").GetMorganGenerator()
    molecules = [chem.MolFromSmiles(each) for each in ("CCCCCCO", "Oc1ccccc1")]
    counts = [generator.GetCountFingerprint(each) for each in molecules]
    bits = [generator.GetFingerprint(each) for each in molecules]
    with pytest.raises(ValueError, match="holds RDKit's counts"):
        Index(counts)
    assert Index(counts, "l2").rows([0, 1]).tolist() == [each.ToList() for each in counts]
    assert_same(Index(counts, "tanimoto", encoding="sign").search(k=1), Index(bits).search(k=1))
    for unfolded in generator.GetSparseFingerprint, generator.GetSparseCountFingerprint:
        with pytest.raises(ValueError, match="unfolded"):
            Index([unfolded(each) for each in molecules], "tanimoto")
