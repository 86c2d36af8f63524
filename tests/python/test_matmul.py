"""Products against NumPy's."""

import numpy as np
import pytest
from layouts import LAYOUTS, in_any_layout
from oracles import assert_product, random_array

import bitmill

pytestmark = pytest.mark.usefixtures("either_way")

SHAPES = [
    ((9, 70), (70, 5)),
    ((70,), (70, 5)),
    ((9, 70), (70,)),
    ((70,), (70,)),
    ((1, 70), (70, 1)),
    ((9, 1), (1, 5)),
    ((0, 70), (70, 5)),
    ((9, 0), (0, 5)),
    ((3, 9, 70), (70, 5)),
    ((3, 9, 70), (70,)),
    ((9, 70), (3, 70, 5)),
    ((70,), (3, 70, 5)),
    ((2, 1, 9, 70), (3, 70, 5)),
    ((0, 9, 70), (0, 70, 5)),
]


def integers(shape, low, high, seed=0):
    return np.random.default_rng(seed).integers(low, high + 1, shape)


def assert_exact(product, a, b):
    assert product.dtype == np.int32
    assert product.tolist() == (a.astype(np.int64) @ b.astype(np.int64)).tolist()


@pytest.mark.parametrize(("left", "right"), SHAPES)
def test_shapes_are_numpys(left, right):
    rng = np.random.default_rng([*left, *right])
    for dtype in ("f2", "f4", "f8"):
        a, b = random_array(left, dtype), random_array(right, dtype, 1)
        assert_product(bitmill.matmul(in_any_layout(rng, a), in_any_layout(rng, b)), a, b)
    a, b = integers(left, -128, 127), integers(right, -128, 127, 1).astype(np.int8)
    product = bitmill.matmul(in_any_layout(rng, a), in_any_layout(rng, b), a_type="s8", b_type="s8")
    assert_exact(product, a, b)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(layout):
    a, b = random_array((9, 70), "f4"), random_array((70, 5), "f4", 1)
    assert_product(bitmill.matmul(layout(a), layout(b.T).T), a, b)
    a, b = random_array((9, 70), "i1"), random_array((70, 5), "i1", 1)
    assert_exact(bitmill.matmul(layout(a), layout(b.T).T), a, b)
    assert_exact(bitmill.matmul(a, bitmill.pack(layout(b), "s8")), a, b)
    assert_exact(bitmill.matmul(bitmill.pack(layout(a), "s8", axis=1), b), a, b)


def test_a_row_that_is_broadcast():
    a, b = np.broadcast_to(random_array(70, "f4"), (9, 70)), random_array((70, 5), "f4")
    assert_product(bitmill.matmul(a, b), a, b)


def test_packed_weights():
    a, w = integers((9, 70), -128, 127), integers((70, 5), -8, 7)
    packed = bitmill.pack(w)
    assert (packed.type, packed.shape, packed.T.shape) == ("s4", (70, 5), (5, 70))
    assert packed.device in bitmill.devices()
    assert packed.device_bytes >= w.size // 2
    assert_exact(bitmill.matmul(a, packed), a, w)
    assert_exact(bitmill.matmul(a.tolist()[0], packed), a[0], w)
    assert_exact(bitmill.matmul(a.reshape(3, 3, 70), packed), a.reshape(3, 3, 70), w)
    assert_exact(bitmill.matmul(bitmill.pack(a.T).T, packed), a, w)


@pytest.mark.parametrize("order", ["big", "little"])
def test_packbits(order):
    a, b = random_array((9, 70), "?"), random_array((70, 5), "?", 1)
    left = bitmill.pack(np.packbits(a, 1, order), "pm1", axis=1, bits=70, bit_order=order)
    right = bitmill.pack(np.packbits(b, 0, order), "pm1", bits=70, bit_order=order)
    assert_exact(bitmill.matmul(left, right), 2 * a - 1, 2 * b - 1)


def test_keywords_choose_between_floats_and_integers():
    a, b = integers((9, 70), -128, 127), integers((70, 5), -128, 127)
    assert_product(bitmill.matmul(1000 * a, b, math="fma"), 1000 * a, b)
    assert_exact(bitmill.matmul(a.astype(np.float32), b, a_type="s8"), a, b)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: bitmill.matmul([[1, 2]], [[1, 2]]), ValueError, "inner sizes"),
        (lambda: bitmill.matmul(1, [1]), ValueError, "scalar"),
        (lambda: bitmill.matmul([1.0], [1]), TypeError, "a holds floats; pass a_type"),
        (lambda: bitmill.matmul([1j], [1j]), TypeError, "complex"),
        (lambda: bitmill.matmul([300], [1]), ValueError, "pass math='fma'"),
        (lambda: bitmill.matmul([1], [1], math="fma", a_type="u1"), ValueError, "cannot go with"),
        (lambda: bitmill.matmul([1.0], [1.0], math="fast"), ValueError, "fma, split"),
        (lambda: bitmill.matmul(bitmill.pack([[1]]), [[1]]), ValueError, "axis=1"),
        (lambda: bitmill.pack([[1, 8]], "s4"), ValueError, "row 0, column 1 is 8"),
        (lambda: bitmill.pack(np.int8([[1, 8]]), "s4"), ValueError, "column 1"),
        (lambda: bitmill.pack([[1]], "s9"), ValueError, "type is 's9'"),
        (lambda: bitmill.pack(np.uint8([[1]]), "u1", bits=9), ValueError, "bits is 9"),
        (bitmill.Packed, TypeError, "bitmill.pack"),
    ],
)
def test_refusals(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


@pytest.mark.parametrize("dtype", ["i1", "u1", "f4"])
@pytest.mark.parametrize(("count", "side"), [(3, 5), (300, 19), (2, 270)])
def test_stacks_that_are_transposed_or_shared(dtype, count, side):
    a, b = (random_array((count, side, side), dtype, seed) for seed in range(2))
    for left, right in ((a, b.swapaxes(1, 2)), (a.swapaxes(1, 2), b), (a[0], b)):
        expected = left.astype(np.float64) @ right.astype(np.float64)
        tolerance = 1e-3 if dtype == "f4" else 0
        np.testing.assert_allclose(bitmill.matmul(left, right), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", ["a", "b"])
@pytest.mark.parametrize(("m", "n", "k"), [(2, 3, 4), (1, 301, 203), (301, 1, 203)])
def test_a_thin_product_names_a_value_outside_its_type(name, m, n, k):
    factors = {"a": np.ones((m, k), np.int8), "b": np.ones((k, n), np.int8)}
    factors[name][-1, -1] = 0
    row, column = (size - 1 for size in factors[name].shape)
    with pytest.raises(ValueError, match=f"^{name} has 0 at row {row}, column {column}; pm1"):
        bitmill.matmul(**factors, a_type="pm1", b_type="pm1")
