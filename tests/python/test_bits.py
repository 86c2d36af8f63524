"""popcount, bit fields, bsmad and bandwidth against NumPy."""

import numpy as np
import oracles
import pytest
from layouts import in_any_layout
from oracles import random_array

import bitmill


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
