"""Decodes rows that are one Python object each: RDKit's vectors, integer hashes, and bytes."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._columns import common_length, is_instance
from ._decoded import Decoded, Hints

MOST_BITS = 65536  # BITMILL_MAX_SEARCH_BITS
WORD_BITS = 64
COUNT_VECTORS = ("IntSparseIntVect", "UIntSparseIntVect", "LongSparseIntVect", "ULongSparseIntVect")


def is_bit_vector(value: object) -> bool:
    return is_instance(value, "rdkit.DataStructs", "ExplicitBitVect", "SparseBitVect")


def is_count_vector(value: object) -> bool:
    return is_instance(value, "rdkit.DataStructs", *COUNT_VECTORS)


def is_rdkit_vector(value: object) -> bool:
    return is_bit_vector(value) or is_count_vector(value)


def rdkit_length(vectors: Sequence[Any], name: str) -> int:
    """Checks that the vectors are all of one kind and one length, and returns that length."""
    are_bits = is_bit_vector(vectors[0])
    kind, unit = ("bit", "bits") if are_bits else ("count", "elements")
    first_length = 0
    for row, vector in enumerate(vectors):
        if not (is_bit_vector if are_bits else is_count_vector)(vector):
            raise TypeError(f"{name}: row {row} is {vector!r}, but row 0 is an RDKit {kind} vector")
        length = int(vector.GetNumBits() if are_bits else vector.GetLength())
        first_length = first_length or length
        if length != first_length:
            raise ValueError(f"{name}: row {row} has {length} {unit}, but row 0 has {first_length}")
    if first_length > MOST_BITS:
        raise ValueError(
            f"{name} holds unfolded fingerprints of {first_length} {unit}; make folded ones, with "
            "the generator's GetFingerprint or GetCountFingerprint"
        )
    return first_length


def decode_rdkit_vectors(vectors: Sequence[Any], name: str, hints: Hints) -> Decoded:
    length = rdkit_length(vectors, name)
    if is_count_vector(vectors[0]):
        return decode_count_vectors(vectors, length, name, hints)
    structures = sys.modules["rdkit.DataStructs"]
    if not all(isinstance(vector, structures.ExplicitBitVect) for vector in vectors):
        return fingerprints_of_positions([list(each.GetOnBits()) for each in vectors], length, name)
    packed = np.frombuffer(b"".join(map(structures.BitVectToBinaryText, vectors)), np.uint8)
    return Decoded(packed.reshape(len(vectors), -1), fingerprint_bits=length)


def decode_count_vectors(vectors: Sequence[Any], length: int, name: str, hints: Hints) -> Decoded:
    """Requires an explicit metric, because RDKit's Tanimoto of counts differs from that of bits."""
    if hints.needs_metric:
        raise ValueError(
            f"{name} holds RDKit's counts; pass metric='cosine', 'dot' or 'l2' to compare the "
            "counts, or metric='tanimoto' with encoding='sign' to compare which features occur"
        )
    counts = np.zeros((len(vectors), length), np.float32)
    for row, vector in zip(counts, vectors, strict=True):
        elements = vector.GetNonzeroElements()
        row[list(elements)] = list(elements.values())
    return Decoded(counts)


def fingerprints_of_positions(sets: Sequence[Any], bits: int, name: str) -> Decoded:
    """Packs fingerprints that are given as lists of the positions of their set bits."""
    rows = np.repeat(np.arange(len(sets)), [len(positions) for positions in sets])
    positions = np.concatenate(sets).astype(np.int64)
    if not 0 < bits <= MOST_BITS or (positions < 0).any() or (positions >= bits).any():
        raise ValueError(
            f"{name} has rows of {bits} bits; the length must be 1 to {MOST_BITS}, and above the "
            "position of every set bit"
        )
    packed = np.zeros((len(sets), -(-bits // 8)), np.uint8)
    np.bitwise_or.at(packed, (rows, positions // 8), (1 << positions % 8).astype(np.uint8))
    return Decoded(packed, fingerprint_bits=bits)


def decode_integers(integers: Sequence[int], name: str, hints: Hints) -> Decoded:
    """A flat list of integers is either one row of numbers, or a hash for each row.

    NumPy alone would round integers above 2**63 to float64, or keep them as objects.
    """
    lowest, highest = min(integers), max(integers)
    fits_int64 = -(2**63) <= lowest <= highest < 2**63
    if hints.are_numbers or -1 <= lowest <= highest <= 1:
        return Decoded(np.array(integers, np.int64 if fits_int64 else np.float64))
    if hints.expects_hashes or lowest < -(2**63) or highest >= 2**64:
        return decode_hashes(integers, name, hints)
    # The C reader decides whether 64-bit words are one row or hashes, by looking at the index.
    words = np.array([integer % 2**64 for integer in integers], np.uint64)
    return Decoded(words.view(np.int64) if fits_int64 else words)


def decode_hashes(hashes: Sequence[int], name: str, hints: Hints) -> Decoded:
    """Packs integer hashes. Negative ones are in two's complement, as SQL databases store them."""
    lengths = [(~each).bit_length() + 1 if each < 0 else each.bit_length() for each in hashes]
    longest = max(lengths)
    bits = hints.hash_bits or max(-(-longest // WORD_BITS), 1) * WORD_BITS
    if longest > bits:
        raise ValueError(
            f"{name}: hash {lengths.index(longest)} needs {longest} bits, but the index's rows "
            f"have {bits}; to make room, create the index with bits={longest} or more"
        )
    size, padding, modulus = -(-bits // 8), -bits % 8, 1 << bits
    data = b"".join((each % modulus << padding).to_bytes(size, "big") for each in hashes)
    return Decoded(np.frombuffer(data, np.uint8).reshape(len(hashes), size), hash_bits=bits)


def decode_byte_strings(cells: Sequence[bytes], name: str, hints: Hints) -> Decoded:
    """Reads each cell as packed bits. Bytes have no element type, so they cannot be vectors."""
    if hints.are_numbers:
        raise ValueError(
            f"{name} holds bytes, whose type of number is unknown; convert each cell first, as "
            "with numpy.frombuffer(cell, numpy.float32)"
        )
    width = common_length(np.fromiter(map(len, cells), np.int64, len(cells)), name)
    return Decoded(np.frombuffer(b"".join(cells), np.uint8).reshape(len(cells), width))
