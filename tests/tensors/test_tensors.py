"""CUDA tensors as rows, queries, factors and outputs. NumPy arrays of the same values decide."""

import contextlib
import logging
import pickle

import numpy as np
import pytest
from oracles import assert_product
from program import assert_same

import bitmill
from bitmill import Index, _sharing, _tensors, matmul

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.standard_normal((3000, 96), np.float32)
QUERIES = RANDOM.standard_normal((1500, 96), np.float32)
K = 48  # with which each array of results is large enough to be shared
A = RANDOM.standard_normal((300, 260), np.float32)
B = RANDOM.standard_normal((260, 280), np.float32)


@contextlib.contextmanager
def on_the_gpu(tensors):
    """Checks that so many tensors were copied within the GPU."""
    copied, copy = [], _sharing.SharedMemory.copy
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_sharing.SharedMemory, "copy", lambda *args: copied.append(1) or copy(*args))
        yield
    assert len(copied) == tensors


def assert_same_hits(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert_same(ours, theirs)


def assert_same_index(actual, expected, queries=QUERIES[:40]):
    assert_same(actual.rows(np.arange(len(actual))), expected.rows(np.arange(len(expected))))
    assert_same_hits(actual.search(queries), expected.search(queries))


def results_for(library, count=1500, score_type=np.float32):
    return [library.put(np.full((count, K), 7, dtype)) for dtype in (score_type, np.int64)]


@pytest.mark.parametrize(
    ("dtype", "metric"),
    [("f4", None), ("f4", "l2"), ("f2", "cosine"), ("i1", "dot"), ("f8", "cosine")],
)
def test_rows_and_queries(library, dtype, metric):
    rows, queries = (20 * ROWS).astype(dtype), (20 * np.tile(QUERIES, (2, 1))).astype(dtype)
    expected = Index(rows, metric)
    with on_the_gpu(2):
        index = Index(library.put(rows), metric)
        hits = index.search(library.put(queries))
    assert_same_hits(hits, expected.search(queries))
    assert_same_index(index, expected)


def test_cosines_of_rows_of_every_magnitude(library):
    """The device finds their scales, which must have the host's bits."""
    rows = np.ldexp(ROWS, RANDOM.integers(-150, 125, (len(ROWS), 1)))
    with on_the_gpu(2):
        hits = Index(library.put(rows), "cosine").search(library.put(rows))
    assert_same_hits(hits, Index(rows, "cosine").search(rows))


def test_kmeans(library):
    with on_the_gpu(1):
        found = bitmill.kmeans(library.put(ROWS), 9, iterations=3, init=library.put(ROWS[:9]))
    assert_same_hits(found, bitmill.kmeans(ROWS, 9, iterations=3, init=ROWS[:9]))


def test_packed_bits(library):
    rows = RANDOM.integers(0, 256, (2100, 128), np.uint8)
    expected = Index(rows, "hamming")
    with on_the_gpu(3):
        index = Index(library.put(rows), "hamming")
        hits = index.search(library.put(rows))
        index.add(library.put(rows))
    assert_same_hits(hits, expected.search(rows))
    expected.add(rows)
    assert_same_index(index, expected, rows[:9])


def test_rows_whose_meaning_lies_beyond_the_first_go_through_the_host(library):
    late_floats = np.concatenate([np.zeros_like(ROWS), ROWS])
    times = ROWS.astype(np.float64) + 1.7e9
    padded = RANDOM.integers(0, 128, (20000, 64), np.uint8) << 1
    padded[-1, -1] = 1
    with on_the_gpu(0):
        assert_same_index(Index(library.put(late_floats)), Index(late_floats))
        assert_same_index(Index(library.put(times), "l2"), Index(times, "l2"), times[:9])
        assert_same_index(Index(library.put(ROWS > 0)), Index(ROWS > 0), ROWS[:9] > 0)
        with pytest.raises(ValueError, match="19999"):
            Index(library.put(padded), "hamming", bits=511, bit_order="big")


def test_strided_rows(library):
    wide = np.tile(ROWS, 2)
    views = [(wide, lambda x: x[::2, 3:99]), (wide, lambda x: x[:, ::2]), (ROWS.T, lambda x: x.T)]
    for source, view in views:
        with on_the_gpu(1):
            index = Index(view(library.put(source)))
        assert_same_index(index, Index(view(source)))


def test_small_tensors_and_lists_of_them(library):
    index = Index(library.put(ROWS[:50]))
    expected = Index(ROWS[:50]).search(QUERIES[:2])
    assert_same_hits(index.search(library.put(QUERIES[:2])), expected)
    assert_same_hits(index.search([library.put(each) for each in QUERIES[:2]]), expected)
    assert_same(index.search(library.put(QUERIES[1]))[1], expected[1][1])
    assert index.search(library.put(QUERIES[:0]))[1].shape == (0, 10)
    assert bitmill.popcount(library.put(np.uint8([3, 7]))) == 5


def test_ids_and_filters(library):
    ids, mask = np.arange(50) + 100, np.arange(50) % 3 == 0
    index, expected = Index(ROWS[:50], ids=library.put(ids)), Index(ROWS[:50], ids=ids)
    for only in (mask, ids[mask], ids[:6].reshape(2, 3)):
        hits = index.search(QUERIES[:2], only=library.put(only))
        assert_same_hits(hits, expected.search(QUERIES[:2], only=only))
    assert index.remove(library.put(ids[:7])) == 7


def test_an_index_keeps_its_rows_when_their_source_changes(mutable):
    source = mutable.put(ROWS)
    index = Index(source)
    source[...] = mutable.put(np.ones_like(ROWS))
    Index(source)  # which reuses the shared memory too
    assert_same_index(index, Index(ROWS))


@pytest.mark.parametrize("options", [{}, {"code_bits": 1}, {"device_memory": 500_000}])
def test_an_index_of_a_tensor_can_be_changed_and_saved(library, options):
    indexes = []
    for put in (library.put, np.asarray):
        index = Index(put(ROWS), ids=np.arange(3000) + 10, **options)
        index.upsert(put(QUERIES), ids=np.arange(1500) + 2000)  # which merges two segments
        index.add(put(ROWS[:3] + 1), ids=[1, 2, 3])
        indexes.append(index)
    ours, expected = indexes
    ours.save("a.bmx")
    for index in (ours, Index.load("a.bmx"), pickle.loads(pickle.dumps(ours))):
        assert_same(index.rows([2, 10, 3499]), expected.rows([2, 10, 3499]))
        for queries in (QUERIES[0], QUERIES[:40]):  # a CPU scores one query on the host
            assert_same_hits(index.search(queries), expected.search(queries))


@pytest.mark.parametrize(
    ("ids", "keywords"), [(None, {}), (None, {"threshold": 0.3}), (np.arange(3000) + 5, {})]
)
def test_search_into_tensors(mutable, ids, keywords):
    index, out = Index(ROWS, ids=ids), results_for(mutable)
    with on_the_gpu(3 if ids is None else 2):
        returned = index.search(mutable.put(QUERIES), K, out=out, **keywords)
    assert returned[0] is out[0]
    assert returned[1] is out[1]
    assert_same_hits(map(mutable.get, out), index.search(QUERIES, K, **keywords))


def test_results_that_the_host_merges_reach_tensors_too(mutable):
    index, out = Index(QUERIES > 0, "tanimoto"), results_for(mutable, score_type=np.float64)
    index.remove([0, 700])
    with on_the_gpu(2):
        index.search(k=K, out=out)
    assert_same_hits(map(mutable.get, out), index.search(k=K))


@pytest.mark.parametrize("queries", [QUERIES[:1100], None])
def test_scores_into_a_tensor(mutable, queries):
    index = Index(ROWS[:1203], "l2")
    index.add(ROWS[-2:])  # a second segment
    for _ in range(2):
        expected = index.scores(queries)
        out = mutable.put(np.zeros_like(expected))
        with on_the_gpu(1 if queries is None else 2):
            index.scores(None if queries is None else mutable.put(queries), out=out)
        assert_same(mutable.get(out), expected)
        index.remove(len(index) - 9)


def test_small_and_strided_outputs(mutable):
    index, out = Index(ROWS), results_for(mutable, 2)
    index.search(QUERIES[:2], K, out=out)
    assert_same_hits(map(mutable.get, out), index.search(QUERIES[:2], K))
    wide = mutable.put(np.full((300, 560), 7, np.float32))
    with on_the_gpu(1):
        matmul(A, B, out=wide[:, ::2])
    assert_product(mutable.get(wide)[:, ::2], A, B)
    assert (mutable.get(wide)[:, 1::2] == 7).all()


def test_products_of_floats(library):
    put, stack = library.put, np.stack([B, -B])
    with on_the_gpu(9):
        assert_product(matmul(put(A), put(B)), A, B)
        assert_product(matmul(put(A.T).T, put(B.T).T), A, B)
        assert_product(matmul(put(np.tile(A, 2))[:, 260:], B), A, B)
        halves = np.tile(A, (2, 1)).astype(np.float16)
        assert_product(matmul(put(halves), put(B.astype(np.float64))), halves, B)
        stacked = matmul(put(A), put(stack))
    assert_product(stacked[1], A, -B)
    assert_product(matmul(put(A[None]), put(stack))[1], A, -B)


def test_products_of_integers(library):
    a = RANDOM.integers(-128, 128, (2, 520, 512), np.int8)
    signs = RANDOM.choice([-1, 1], (512, 520))
    expected = (a.astype(np.float32) @ signs.astype(np.float32)).astype(np.int32)
    with on_the_gpu(4):
        assert_same(matmul(library.put(a), library.put(signs)), expected)
        packed = bitmill.pack(library.put(signs))
        assert_same(matmul(library.put(a[0]), packed, a_type="s8"), expected[0])
    assert packed.type == "pm1"
    assert_same(matmul(library.put(a), library.put(signs[None])), expected)
    signs[3, 4] = 300
    with pytest.raises(ValueError, match=r"\b300\b"):
        matmul(a, library.put(signs))


def test_a_product_may_overwrite_its_factor(mutable):
    a, square = mutable.put(A), B[:, :260]
    with on_the_gpu(3):
        assert matmul(a, mutable.put(square), out=a) is a
    assert_product(mutable.get(a), A, square)


def test_a_call_follows_the_work_on_the_callers_stream(library):
    index = Index(ROWS)
    expected = index.search(QUERIES)
    matmul(library.put(A), B)  # so that no compiler delays the calls below
    with library.late(A) as a:
        assert_product(matmul(a, B), A, B)
    with library.late(QUERIES) as queries:
        assert_same_hits(index.search(queries), expected)
    if library.is_mutable:
        with library.late(np.ones((300, 280), np.float32)) as out:
            assert_product(library.get(matmul(A, B, out=out)), A, B)


def test_a_nan_is_refused_by_its_place_and_changes_nothing(library):
    bad = QUERIES.copy()
    bad[1400, 95] = bad[1401, 0] = np.nan
    index = Index(ROWS)
    out = results_for(library) if library.is_mutable else None
    for refused in (Index, index.add, lambda queries: index.search(queries, K, out=out)):
        with on_the_gpu(1), pytest.raises(ValueError, match="a NaN in row 1400, column 95"):
            refused(library.put(bad))
    assert (len(index), index.next_row) == (3000, 3000)
    assert all((library.get(each) == 7).all() for each in out or ())


def test_a_wrong_output_is_refused_with_its_values_and_changes_nothing(library):
    index = Index(ROWS)
    scores, rows = results_for(library)
    if not library.is_mutable:
        with pytest.raises(TypeError, match=r"out\[0\] is a JAX array"):
            index.search(QUERIES, K, out=(scores, rows))
        return
    with pytest.raises(ValueError, match=r"out\[1\] has shape \(9, 48\).* \(1500, 48\)"):
        index.search(QUERIES, K, out=(scores, rows[:9]))
    with pytest.raises(TypeError, match=r"out\[1\] holds float32; the result is int64"):
        index.search(QUERIES, K, out=(scores, scores))
    with pytest.raises(TypeError, match="out holds int64; the result is float32"):
        matmul(QUERIES, ROWS[:K].T, out=rows)
    assert all((library.get(each) == 7).all() for each in (scores, rows))


def test_a_tensor_on_another_gpu_is_refused_with_both_numbers(mock):
    index, out = Index(ROWS), np.full((300, 280), 7, np.float32)
    calls = {
        "rows": lambda: Index(mock.ndarray(ROWS, 0), device=index.device),
        "queries": lambda: index.search(mock.ndarray(QUERIES[0], 0)),
        "b": lambda: matmul(mock.ndarray(A), mock.ndarray(B, 0), out=out),
        "out": lambda: matmul(mock.ndarray(A), B, out=mock.ndarray(out, 0)),
    }
    for name, refused in calls.items():
        with pytest.raises(ValueError, match=f"^{name} is on cuda:0, but the work is on cuda:1"):
            refused()
    assert (out == 7).all()


def test_nothing_large_crosses_the_bus(mock):
    rows = mock.ndarray(RANDOM.standard_normal((30000, 96), np.float32))
    out = [mock.ndarray(np.zeros((1500, K), dtype)) for dtype in (np.float32, np.int64)]
    before = mock.state.bytes_across_bus
    index = Index(rows)
    assert mock.state.bytes_across_bus - before < rows.array.nbytes / 10
    before = mock.state.bytes_across_bus
    index.search(mock.ndarray(QUERIES), K, out=out)
    assert mock.state.bytes_across_bus - before < QUERIES.nbytes / 2
    matrix = mock.ndarray(np.zeros((50, 30000), np.float32))
    before = mock.state.bytes_across_bus
    index.scores(QUERIES[:50], out=matrix)
    assert mock.state.bytes_across_bus - before < matrix.array.nbytes / 10
    assert_same(matrix.array, index.scores(QUERIES[:50]))


def test_shared_memory_is_reused_and_then_freed(mock):
    for _ in range(2):
        before = mock.state.allocations
        matmul(mock.ndarray(A), mock.ndarray(B))
    assert mock.state.allocations == before
    assert mock.state.objects > 0
    bitmill.empty_cache()
    assert mock.state.objects == 0


@pytest.mark.parametrize(("fault", "shared_later"), [(2, 1), (801, 0)])
def test_tensors_pass_through_the_host_if_cuda_cannot_share(mock, caplog, fault, shared_later):
    caplog.set_level(logging.INFO, "bitmill")
    mock.state.fault, mock.state.calls_until_fault = fault, 5
    with on_the_gpu(0):
        assert_same_index(Index(mock.ndarray(ROWS)), Index(ROWS))
    assert "passes through the host: CUDA's cuMemCreate failed" in caplog.text
    out = mock.ndarray(np.zeros((300, 280), np.float32))
    with on_the_gpu(shared_later):
        matmul(A, B, out=out)
    assert_product(out.get(), A, B)


def test_rows_pass_through_the_host_if_their_shared_copy_leaves_no_room(mock):
    mock.state.room_bytes = ROWS.nbytes - 1
    index, expected = Index(mock.ndarray(ROWS)), Index(ROWS)
    index.add(mock.ndarray(-ROWS))
    expected.add(-ROWS)
    assert_same_index(index, expected)


def test_a_tensor_that_is_not_in_c_order_after_all_passes_through_the_host(mock, monkeypatch):
    """JAX can be told to lay an array out in another order."""
    monkeypatch.setattr(_tensors.CupyTensor, "dense", lambda self, dtype: self)
    assert_same_index(Index(mock.ndarray(np.asfortranarray(ROWS))), Index(ROWS))


def test_the_cpu_takes_tensors_through_the_host(torch):
    if not any(device.type == "cpu" for device in bitmill.devices()):
        pytest.skip("the CPU has no OpenCL driver")
    out = torch.empty(300, 280, device="cuda")
    with on_the_gpu(0):
        matmul(torch.tensor(A).cuda(), B, out=out, device="cpu")
    assert_product(out.numpy(force=True), A, B)


def test_an_output_on_the_host(torch):
    out = torch.empty(280, 300).T
    assert_product(matmul(torch.tensor(A).cuda(), B, out=out).numpy(), A, B)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
def test_small_floats_that_require_grad(torch, name):
    rows = torch.tensor(ROWS, device="cuda", requires_grad=True).to(getattr(torch, name))
    wide = rows.float().numpy(force=True)
    with on_the_gpu(3):
        assert_same_index(Index(rows), Index(wide))
        assert_product(matmul(rows[:700], rows[:800].T), wide[:700], wide[:800].T)


def test_bfloat16_of_jax(library):
    if not hasattr(library, "jax"):
        pytest.skip("it is for JAX")
    rows = library.put(ROWS).astype("bfloat16")
    with on_the_gpu(1):
        assert_same_index(Index(rows), Index(np.asarray(rows)))


def test_outputs_keep_to_the_rules_of_autograd(torch):
    weights = torch.ones(300, 280, device="cuda", requires_grad=True)
    with pytest.raises(ValueError, match="out requires grad"):
        matmul(A, B, out=weights)
    out = torch.ones(300, 280, device="cuda")
    loss = (weights * out).sum()
    matmul(A, B, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        out = matmul(A, B, out=torch.ones(300, 280, device="cuda"))
    with pytest.raises(ValueError, match="inference mode"):
        matmul(A, B, out=out)
