""".npy files in every form that NumPy writes."""

import io
import struct

import numpy as np
import oracles
import pytest
from oracles import random_array
from program import assert_same, bitmill, computed, refusal, saved, written

INTEGERS = [f"{order}{kind}{size}" for order in "<>" for kind in "iu" for size in (2, 4, 8)]
FLOATS = ["<f2", ">f2", "<f4", ">f4", "<f8", ">f8", "longdouble"]


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def as_floats(path, columns, **options):
    """What matmul reads in a file: its product with the identity."""
    identity = saved("identity.npy", np.eye(columns, dtype=np.float32))
    return computed("matmul", path, identity, "--math", "fma", **options)


@pytest.mark.parametrize("dtype", ["bool", "i1", "u1", *INTEGERS, *FLOATS])
def test_every_type_in_both_byte_orders(dtype):
    array = random_array((3, 5), dtype)
    assert_same(as_floats(saved("in.npy", array), 5), array.astype(np.float32))


def test_every_finite_half():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)].reshape(-1, 1)
    assert_same(as_floats(saved("in.npy", halves), 1), halves.astype(np.float32))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_from_a_file_and_a_pipe(version):
    array = random_array((3, 5), "f4")
    data = npy_bytes(array, version)
    assert_same(as_floats(written("no-extension", data), 5), array)
    assert_same(as_floats("-", 5, stdin=data), array)


@pytest.mark.parametrize("shape", [(3, 5), (2, 3, 4, 5), (1, 7), (5000, 3), (3, 40_000), (0, 3)])
def test_fortran_order_from_a_file_and_a_pipe(shape):
    array = np.asfortranarray(random_array(shape, ">u4"))
    data, counts = npy_bytes(array), oracles.popcount(array)
    unchanged = ["bitinsert", "--offset", 0, "--width", 0, "--field", 0]
    assert_same(computed(*unchanged, written("in.npy", data)), array.astype("u4"))
    assert_same(computed("popcount", "--per", "element", stdin=data), counts)
    assert int(bitmill("popcount", stdin=data).out) == counts.sum()


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,) * 29 + (2,)])
def test_unusual_shapes_are_kept(shape):
    array = random_array(shape, "u4")
    path = saved("in.npy", array)
    assert_same(computed("popcount", path, "--per", "element"), oracles.popcount(array))
    assert_same(computed("bitextract", path, "--offset", 0, "--width", 8), array & np.uint32(255))


def test_a_long_header():
    header = b"{'descr': '|u1', 'fortran_order': False, 'shape': (1,)}".ljust(500_000)
    data = b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + b"\x1f"
    assert bitmill("popcount", stdin=data).out == "5\n"


def test_converting_float64_gets_a_note():
    path = saved("in.npy", np.array([[0.1]]))
    assert "in.npy: converted from float64 to float32" in bitmill("matmul", path, path).err


@pytest.mark.parametrize(
    ("dtype", "name"),
    [
        (object, "an object array"),
        ([("x", "f4"), ("y", "i2")], "a structured array"),
        ("c8", "a complex array"),
        ("U3", "strings"),
        ("datetime64[s]", "dates"),
    ],
)
def test_other_types_are_refused_by_name(dtype, name):
    assert name in refusal("popcount", saved("in.npy", np.zeros(2, dtype)))


def test_text_named_npy_is_not_counted_as_bytes():
    assert "is not a .npy file" in refusal("popcount", written("in.npy", "1 2 3"))


def test_a_pipe_with_less_or_more_than_one_array():
    data = npy_bytes(np.arange(9))
    assert "ends before the 9 elements" in refusal("popcount", stdin=data[:-1])
    assert "save one array" in refusal("popcount", stdin=data + data)


def test_files_of_another_writer(outside_data):
    folder = outside_data / "npyio"
    orders = {"corder": [[0, 1, 2], [3, 4, 5]], "forder": [[0, 2, 4], [1, 3, 5]]}
    for dtype in ("int8", "uint8", "float32"):
        for order, rows in orders.items():
            assert as_floats(folder / f"data_{dtype}_2x3_{order}.npy", 3).tolist() == rows
    scalar = folder / "data_uint8_scalar_corder.npy"
    assert bitmill("bitextract", scalar, "--offset", 0, "--width", 8).out == "42\n"
