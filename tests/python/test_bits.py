"""popcount, bit fields and their streams, bsmad and bandwidth against NumPy."""

import threading

import numpy as np
import oracles
import pytest
from layouts import in_any_layout
from oracles import random_array

import bitmill

pytestmark = pytest.mark.usefixtures("either_way")


@pytest.mark.parametrize("seed", range(40))
def test_popcount_of_any_array_along_any_axes(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([0, 1, 3, 17], rng.integers(1, 4), p=[0.1, 0.2, 0.4, 0.3]))
    x = random_array(shape, rng.choice(["?", "u1", "i1", "i2", "u4", "i8"]), seed)
    each = oracles.popcount(x)
    some = tuple(axis for axis in range(x.ndim) if rng.random() < 0.5)
    for axis in (None, (), 0, -1, some):
        counts = bitmill.popcount(in_any_layout(rng, x), axis)
        assert counts.dtype == (np.uint8 if axis == () else np.int64)
        assert counts.tolist() == each.sum(axis, np.int64).tolist()


@pytest.mark.parametrize("can_start_threads", [True, False])
def test_large_arrays_that_need_a_copy(can_start_threads, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    if not can_start_threads:
        monkeypatch.setattr(threading.Thread, "start", refuse)
    x = random_array((1_100_001, 3), "i1")[::-1, 1:]
    assert np.array_equal(bitmill.bitextract(x, 3, 9), x.astype(np.int32) >> 3 & 511)


@pytest.mark.parametrize("seed", range(60))
def test_popcount_of_two_arrays_that_broadcast(seed):
    rng = np.random.default_rng(seed)
    shape = [(3, 5, 7), (70, 9, 11), (0, 2, 3)][seed % 5 // 2]
    dtype = rng.choice(["?", "u1", "i2", "u4", "i8"])
    other_shape = [shape, shape[1:], shape[2:], (), (shape[0], 1, 1), (1, shape[1], 1)][seed % 6]
    x, other = random_array(shape, dtype, seed), random_array(other_shape, dtype, seed + 1)
    if rng.random() < 0.3:
        x, other = other, x
    op = rng.choice(list(oracles.BIT_OPS))
    combined = oracles.BIT_OPS[op](x, other)
    given = {"other": other, "op": op}
    for axis in (None, (), 0, 1, 2, (0, 2), (1, 2)):
        counts = bitmill.popcount(in_any_layout(rng, x) if x.ndim else x, axis, **given)
        assert counts.tolist() == oracles.popcount(combined).sum(axis).tolist()
    positions = bitmill.popcount_positions(x, **given)
    assert positions.tolist() == oracles.popcount_positions(combined).tolist()


def test_other_takes_the_type_of_x_or_both_are_promoted():
    assert bitmill.popcount(np.int8([0, 1]), other=-1, op="xor") == 15
    assert bitmill.popcount(np.int8([-1]), other=np.int32([0]), op="or") == 32
    assert bitmill.popcount(np.uint64([2**63]), other=np.int8([-1]), op="and") == 1
    assert bitmill.popcount(0b1100, other=0b1010, op="andnot") == 1


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u4", "i8"])
def test_positional_popcount(dtype):
    for count in (0, 5, 70_001):
        x = random_array(count, dtype)
        counts = bitmill.popcount_positions(x)
        assert counts.dtype == np.int64
        assert counts.tolist() == oracles.popcount_positions(x).tolist()


def test_long_columns_of_ones_overflow_no_counter():
    ones = np.full((20_000, 1024), 255, np.uint8)
    assert set(bitmill.popcount(ones, 0)) == {8 * len(ones)}
    assert set(bitmill.popcount_positions(ones)) == {ones.size}


@pytest.mark.parametrize("bit_order", ["little", "big"])
@pytest.mark.parametrize("signed", [False, True])
def test_streams_of_every_width(signed, bit_order):
    for width in range(1, 65):
        values = oracles.random_fields(131 + width, width, signed, seed=width)
        stream = bitmill.bitpack(values, width, bit_order=bit_order)
        assert stream.tobytes() == oracles.bitpack(values, width, bit_order).tobytes()
        back = bitmill.bitunpack(stream, width, len(values), signed=signed, bit_order=bit_order)
        assert (back.dtype, back.tolist()) == (values.dtype, values.tolist())


def test_streams_of_plain_values():
    # The example in Parquet's description of its bit-packed runs.
    assert bitmill.bitpack(range(8), 3).tobytes() == bytes([0b10001000, 0b11000110, 0b11111010])
    assert bitmill.bitunpack(b"\x88\xc6\xfa", 3).tolist() == list(range(8))
    assert bitmill.bitunpack([0xF7], 4, signed=True, dtype=np.int64).tolist() == [7, -1]
    assert bitmill.bitpack([2**64 - 1, 1], 64).tolist() == [255] * 8 + [1] + [0] * 7
    assert bitmill.bitpack(np.int8([-1]), 12).tolist() == [255, 15]
    assert bitmill.bitpack(np.uint8([[1, 2], [3, 0]]).T, 2).tolist() == [0b00101101]
    assert bitmill.bitpack([], 5).size == bitmill.bitunpack(b"", 5).size == 0
    flags = random_array(1003, "?")
    assert bitmill.bitpack(flags, 1, bit_order="big").tolist() == np.packbits(flags).tolist()


@pytest.mark.parametrize(
    ("dtype", "width", "signed", "value", "limits"),
    [
        ("u1", 1, None, 2, "0 to 1"),
        ("u1", 8, True, 128, "-128 to 127"),
        ("i1", 8, False, -1, "0 to 255"),
        ("i2", 12, None, -2049, "-2048 to 2047"),
        ("i4", 1, True, 1, "-1 to 0"),
        ("u8", 63, None, 2**63, f"0 to {2**63 - 1}"),
        ("u8", 64, True, 2**63, f"{-(2**63)} to {2**63 - 1}"),
        ("i8", 64, False, -(2**63), f"0 to {2**64 - 1}"),
    ],
)
def test_the_first_value_that_does_not_fit_is_named(dtype, width, signed, value, limits):
    for count, position in ((3, 2), (600_001, 300_007), (600_001, 600_000)):
        values = np.zeros(count, dtype)
        values[position::1001] = value
        with pytest.raises(ValueError, match=f"^element {position} is {value};.* hold {limits}$"):
            bitmill.bitpack(values, width, signed=signed)


def test_popcount_of_plain_values():
    assert bitmill.popcount(255) == 8
    assert bitmill.popcount(-1) == bitmill.popcount(2**64 - 1) == 64
    assert bitmill.popcount([[1, 3], [7, 0]], axis=1).tolist() == [3, 3]
    assert bitmill.popcount(b"\xff\x01") == 9
    assert bitmill.popcount([]) == 0


@pytest.mark.parametrize("seed", range(24))
def test_bit_fields_broadcast(seed):
    rng = np.random.default_rng(seed)
    x = random_array((5, 7), rng.choice(["u4", "i4", "u8", "i8"]), seed)
    offset, width, field = (
        rng.integers(0, top, [(), (7,), (5, 1), (2, 5, 7)][rng.integers(4)])
        for top in (300, 70, 2**63)
    )
    given = [in_any_layout(rng, x), offset, width]
    unsigned = x.view(f"u{x.itemsize}")
    for signed in (False, True):
        fields = bitmill.bitextract(*given, signed=signed)
        assert fields.dtype == (f"i{x.itemsize}" if signed else x.dtype)
        assert fields.tolist() == oracles.bitextract(x, offset, width, signed).tolist()
    inserted = bitmill.bitinsert(given[0], field, offset, width)
    assert inserted.dtype == x.dtype
    assert (
        inserted.view(unsigned.dtype) == oracles.bitinsert(unsigned, offset, width, field)
    ).all()


def test_bit_fields_of_plain_and_narrow_values():
    assert bitmill.bitextract(0xDEADBEEF, 4, 8) == 0xEE
    assert bitmill.bitinsert(0, -1, offset=4, width=4) == 0xF0
    assert bitmill.bitextract(np.int8([-1, 1]), 4, 8).tolist() == [255, 0]
    words = np.uint32([0xAB])
    assert bitmill.bitextract(words, [[4]], 4).tolist() == [[0xA]]
    assert words[0] == 0xAB
    assert bitmill.bitextract(np.zeros((0, 3), np.uint32), [1, 2, 3], 1).shape == (0, 3)


def test_bsmad():
    warps = random_array((2, 3, 32, 6), np.uint32)
    expected = [[oracles.bsmad(warp, 4, 8).tolist() for warp in row] for row in warps]
    assert bitmill.bsmad(warps, 4, 8).tolist() == expected
    assert bitmill.bsmad(warps[1, 2].tolist(), 4, 8).tolist() == expected[1][2]


def test_bandwidth():
    results = bitmill.bandwidth(size=65536, offsets=[3], strides=[2])["results"]
    assert {"read,offset=3", "write,stride=2"} <= {result["case"] for result in results}
    with pytest.raises(ValueError, match=r"^one of strides is 0"):
        bitmill.bandwidth(strides=[0])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: bitmill.popcount([0.5]), TypeError, "x holds float64"),
        (lambda: bitmill.popcount(["a"]), TypeError, "x holds str"),
        (lambda: bitmill.popcount(2**70), TypeError, "x holds int"),
        (lambda: bitmill.popcount([1], axis=1), ValueError, "axis is 1"),
        (lambda: bitmill.popcount([1], axis=(0, -1)), ValueError, "twice"),
        (lambda: bitmill.popcount(np.ma.array([1], mask=True)), ValueError, "masked"),
        (lambda: bitmill.popcount(1, device=0), TypeError, "device is 0"),
        (lambda: bitmill.popcount(1, device="abacus"), bitmill.DeviceError, "matches none"),
        (lambda: bitmill.popcount(1, other=1), ValueError, "other needs an op"),
        (lambda: bitmill.popcount([1], [3], op="xor"), ValueError, "other=b"),
        (lambda: bitmill.popcount(1, other=1, op="nor"), ValueError, "and, andnot, or, xor"),
        (lambda: bitmill.popcount(np.uint8(1), other=256, op="or"), ValueError, "other is 256"),
        (lambda: bitmill.popcount([1, 2], other=[1] * 3, op="or"), ValueError, "broadcast"),
        (lambda: bitmill.bitpack([1], 65), ValueError, "width is 65"),
        (lambda: bitmill.bitpack([0.5], 4), TypeError, "values holds float64"),
        (lambda: bitmill.bitpack([0, 2**64], 64), ValueError, "element 1 is"),
        (lambda: bitmill.bitpack([-1, 15], 4), ValueError, "element 1 is 15; signed"),
        (lambda: bitmill.bitunpack(b"ab", 5, 4), ValueError, "2 bytes hold 3"),
        (lambda: bitmill.bitunpack([256], 4), ValueError, "a byte of stream is 256"),
        (lambda: bitmill.bitunpack(np.uint32([1]), 4), TypeError, "stream holds uint32"),
        (lambda: bitmill.bitunpack(b"a", 8, dtype="i1"), TypeError, "dtype is int8"),
        (lambda: bitmill.bitextract(1, -1, 1), ValueError, "offset is -1"),
        (lambda: bitmill.bitextract(1, 1, [1, -2]), ValueError, "width is -2"),
        (lambda: bitmill.bitextract([1, 2], [1, 2, 3], 1), ValueError, "broadcast"),
        (lambda: bitmill.bsmad([[0] * 5], 4, 4), ValueError, r"shape \(1, 5\)"),
        (lambda: bitmill.bsmad([[2**32] * 6] * 4, 4, 4), ValueError, "4294967296"),
        (lambda: bitmill.bsmad([[0] * 6], 4, 4), ValueError, "lanes"),
    ],
)
def test_refusals(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
