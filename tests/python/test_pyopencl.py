"""Operands that are on the device already."""

import pickle

import numpy as np
import oracles
import pytest
from oracles import assert_product, random_array

import bitmill

cl = pytest.importorskip("pyopencl")
cl_array = pytest.importorskip("pyopencl.array")


def new_queue():
    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


@pytest.fixture(scope="module")
def put():
    queue = new_queue()
    return lambda array: cl_array.to_device(queue, array)


def test_bits(put):
    x = random_array((40, 6), np.uint32)
    each, on_device = oracles.popcount(x), put(x)
    assert bitmill.popcount(on_device).get() == each.sum()
    assert bitmill.popcount(on_device[5:], axis=1).get().tolist() == each[5:].sum(1).tolist()
    assert bitmill.popcount(on_device[:0]).get() == 0
    assert bitmill.popcount(on_device, axis=0).get().tolist() == each.sum(0).tolist()
    assert bitmill.popcount(on_device, other=on_device, op="xor").get() == 0
    assert bitmill.popcount(on_device, 1, other=x[3], op="xor").get()[3] == 0
    assert (bitmill.popcount_positions(on_device).get() == oracles.popcount_positions(x)).all()
    stream = bitmill.bitpack(put(x >> 7), 25)
    assert (stream.get() == oracles.bitpack(x >> 7, 25)).all()
    assert (bitmill.bitunpack(stream, 25).get() == x.ravel() >> 7).all()
    widths = random_array(x.shape, np.uint8)
    assert (
        bitmill.bitextract(on_device, 3, put(widths)).get() == oracles.bitextract(x, 3, widths)
    ).all()
    assert (
        bitmill.bitinsert(on_device, 5, 3, widths).get() == oracles.bitinsert(x, 3, widths, 5)
    ).all()
    assert (bitmill.bsmad(on_device[8:], 4, 8).get() == oracles.bsmad(x[8:], 4, 8)).all()


def test_products(put):
    a, b = random_array((9, 70), "f4"), random_array((5, 70), "f4", 1)
    assert_product(bitmill.matmul(put(a), put(b).T).get(), a, b.T)
    a, b = random_array((9, 70), "i1"), random_array((70, 5), "i1", 1)
    for right in (b, put(b), bitmill.pack(put(b))):
        assert (bitmill.matmul(put(a), right).get() == a.astype(int) @ b).all()


def test_a_call_only_enqueues_and_follows_its_operands_events(put):
    x = put(np.zeros(4, np.uint32))
    gate = cl.UserEvent(x.context)
    ones = np.ones(4, np.uint32)
    other_queue = cl.CommandQueue(x.context)
    x.add_event(cl.enqueue_copy(other_queue, x.data, ones, wait_for=[gate], is_blocking=False))
    try:
        total = bitmill.popcount(x)
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert total.get() == 4


def test_an_index_takes_one_query_through_the_host(put):
    rows = random_array((9, 12), "f4")
    assert bitmill.Index(put(rows)).search(put(rows)[4], 1)[1].tolist() == [4]


def test_rows_queries_and_results_stay_in_the_indexs_own_context(put, monkeypatch):
    rows = random_array((2000, 64), "f4")
    given, elsewhere = put(rows), bitmill.Index(rows)
    expected = elsewhere.search(rows[500:], 3)
    assert (elsewhere.search(given[500:], 3)[1] == expected[1]).all()
    out = put(np.zeros((1500, 3), "f4")), put(np.zeros((1500, 3), "i8"))
    fetched, get = [], cl_array.Array.get
    monkeypatch.setattr(cl_array.Array, "get", lambda self: fetched.append(len(self)) or get(self))
    monkeypatch.delattr(cl_array.Array, "set")
    for index in (bitmill.Index(given), bitmill.Index(rows, device=given.queue)):
        index.search(given[500:], 3, out=out)
        assert all((get(ours) == theirs).all() for ours, theirs in zip(out, expected, strict=True))
        assert pickle.loads(pickle.dumps(index)).device == index.device
        out[1].fill(0)
    assert max(fetched) < 100


def test_outputs(put):
    a, b = random_array((9, 70), "f4"), random_array((70, 70), "f4", 1)
    for left, out in ((a, put(np.zeros_like(a))), (put(a),) * 2):
        assert bitmill.matmul(left, b, out=out) is out
        assert_product(out.get(), a, b)
    assert_product(bitmill.matmul(put(a), b, out=np.empty_like(a)), a, b)
    with pytest.raises(ValueError, match="C order"):
        bitmill.matmul(a, b, out=put(a.T.copy()).T)


def test_refusals(put):
    a = random_array((4, 4), "f4")
    with pytest.raises(ValueError, match="different contexts"):
        bitmill.matmul(put(a), cl_array.to_device(new_queue(), a))
    with pytest.raises(ValueError, match="contiguous"):
        bitmill.matmul(put(a)[:, ::2], a[:2])
    with pytest.raises(TypeError, match="must be float32"):
        bitmill.matmul(put(a.astype(np.float64)), a)
    with pytest.raises(ValueError, match="context"):
        bitmill.matmul(put(np.int8([[1]])), bitmill.pack([[1]], "s8"))


WEIGH = """#include <bitmill/bits.cl>
kernel void weigh(global uint *x) {
    x[get_global_id(0)] = SCALE * bitmill_popcount32(x[get_global_id(0)]);
}"""


def test_a_users_kernel_builds_with_the_headers(put):
    x = random_array(100, np.uint32)
    words = put(x)
    program = bitmill.build_program(words.context, WEIGH, options=["-DSCALE=3"])
    program.weigh(words.queue, x.shape, None, words.data)
    assert words.get().tolist() == (3 * oracles.popcount(x)).tolist()


def test_a_users_kernel_that_does_not_build():
    context = new_queue().context
    with pytest.raises(ValueError, match=r"(?s)weigh\.cl:3:.*SCALE"):
        bitmill.build_program(context, WEIGH, name="weigh.cl")
    with pytest.raises(TypeError, match=r"must be a pyopencl\.Context"):
        bitmill.build_program(new_queue(), WEIGH)
