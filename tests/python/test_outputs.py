"""NumPy arrays as `out`. tests/tensors has the same for tensors."""

import numpy as np
import pytest
from oracles import assert_product, random_array
from program import assert_same

from bitmill import Index, matmul

A, B = random_array((90, 70), "f4"), random_array((70, 70), "f4", 1)


def test_a_product_fills_an_array_of_any_layout():
    for out in (np.empty_like(A), np.empty_like(A, order="F"), np.empty((90, 140), "f4")[:, ::2]):
        assert matmul(A, B, out=out) is out
        assert_product(out, A, B)
    assert matmul([1, 2], [3, 4], out=np.empty((), np.int32)) == 11


def test_an_output_may_be_an_input_too():
    a = A.copy()
    assert_product(matmul(a, B, out=a), A, B)
    index, queries = Index(A), B.copy()
    index.search(queries, 70, out=(queries, np.empty((70, 70), np.int64)))
    assert_same(queries, index.search(B, 70)[0])


@pytest.mark.parametrize("ids", [None, np.arange(90) + 100])
def test_a_search_fills_a_pair(ids):
    index = Index(A, ids=ids)
    for queries, shape in ((B, (70, 3)), (B[0], (3,)), (B[:0], (0, 3))):
        out = np.empty(shape, np.float32), np.empty(shape, np.int64, order="F")
        returned = index.search(queries, 3, out=out)
        for given, filled, expected in zip(out, returned, index.search(queries, 3), strict=True):
            assert filled is given
            assert_same(given, expected)


def test_a_refusal_leaves_the_output_as_it_was():
    out = np.full((2, 3, 3), 7, np.int32)
    stack = np.zeros((2, 3, 3), np.int8)
    stack[1, 2, 2] = 100
    with pytest.raises(ValueError, match="100"):
        matmul(stack, stack, a_type="s4", out=out)
    with pytest.raises(ValueError, match=r"out has shape \(2, 3, 3\); the result has \(3, 3\)"):
        matmul(stack[0], stack[0], out=out)
    with pytest.raises(TypeError, match="out holds int32; the result is float32"):
        matmul(stack, stack, math="fma", out=out)
    assert (out == 7).all()


def test_what_cannot_be_an_output():
    index = Index(A, ids=[str(row) for row in range(90)])
    pair = np.empty(3, np.float32), np.empty(3, np.int64)
    with pytest.raises(ValueError, match="read-only"):
        matmul(A, B, out=np.broadcast_to(np.float32(0), A.shape))
    with pytest.raises(TypeError, match="out is a list"):
        matmul(A, B, out=A.tolist())
    with pytest.raises(TypeError, match=r"must be a pair: \(scores, rows\)"):
        index.search(B[0], 3, out=pair[0])
    with pytest.raises(ValueError, match="ids that are strings"):
        index.search(B[0], 3, out=pair, return_ids=True)
