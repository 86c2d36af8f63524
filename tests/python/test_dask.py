"""bitmill.dask must give the bytes of one index. The rows repeat, so nearly every score ties."""

import gc
import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from clusters import Cluster, wait_until
from index_format import ROWS, IndexFile, record

import bitmill
import bitmill.dask
from bitmill.dask import _batches

long_test = pytest.mark.skipif(
    not os.environ.get("BITMILL_LONG_TESTS"), reason="BITMILL_LONG_TESTS is not set"
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), workers=2)
    yield cluster
    cluster.close()


@pytest.fixture
def client(cluster):
    return cluster.client


def tied_bits(count, seed=1):
    rng = np.random.default_rng(seed)
    return (rng.random((90, 24)) < 0.4)[rng.integers(90, size=count)]


def assert_same(found, wanted):
    for ours, theirs in zip(dask.compute(*found), wanted, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert ours.tobytes() == theirs.tobytes()


def spread(client, rows, metric, shard_count=None):
    array = da.from_array(rows, chunks=(70, 10))
    return bitmill.dask.Index(client, array, metric, shard_count=shard_count)


@pytest.mark.parametrize(
    ("metric", "dtype", "cutoff"),
    [("tanimoto", bool, {"threshold": 0.5}), ("l2", "f4", {"radius": 6})],
)
def test_every_search_gives_one_indexs_bytes(client, monkeypatch, metric, dtype, cutoff):
    monkeypatch.setattr(_batches, "MOST_QUERIES", 64)
    rows, queries = tied_bits(300).astype(dtype), tied_bits(70, seed=2).astype(dtype)
    one = bitmill.Index(rows, metric)
    with spread(client, rows, metric, shard_count=3) as index:
        for given in queries, queries[0], queries[:0], None:
            assert_same(index.search(given, k=7), one.search(given, k=7))
        assert_same(index.search(queries, k=40, **cutoff), one.search(queries, k=40, **cutoff))
        assert_same(index.range_search(queries, **cutoff), one.range_search(queries, **cutoff))
        for more in {"exclusive": True}, {"unique_pairs": True}, {"unique_pairs": True, "k": 5}:
            assert_same(index.range_search(**cutoff, **more), one.range_search(**cutoff, **more))
        assert_same(index.cluster(**cutoff), one.cluster(method="components", **cutoff))

        found = index.search(da.from_array(queries, chunks=30))
        assert all(isinstance(array, da.Array) for array in found)
        assert_same(found, one.search(queries))


def test_a_single_shard(client):
    rows = tied_bits(50)
    one = bitmill.Index(rows)
    with spread(client, rows, None, shard_count=1) as index:
        assert_same(index.search(rows[:9], k=60), one.search(rows[:9], k=60))
        assert_same(index.range_search(radius=5), one.range_search(radius=5))
        assert_same(index.cluster(radius=5), one.cluster(radius=5, method="components"))


def test_64_shards_with_fewer_rows_than_k(client):
    rows = tied_bits(300)
    one = bitmill.Index(rows, "hamming")
    with spread(client, rows, "hamming", shard_count=64) as index:
        assert len(index.first_rows) == 64
        for k in 20, 301:
            assert_same(index.search(rows[:5], k=k), one.search(rows[:5], k=k))


@long_test
def test_all_pairs_of_64_shards(client):
    rows = tied_bits(300)
    one = bitmill.Index(rows, "hamming")
    with spread(client, rows, "hamming", shard_count=64) as index:
        assert_same(index.search(k=20), one.search(k=20))
        assert_same(index.cluster(radius=5), one.cluster(radius=5, method="components"))


def test_files_with_removed_rows_and_an_empty_one(client):
    rows, removed = tied_bits(200), [0, 31, 59, *range(60, 65), 199]
    one = bitmill.Index(rows, "hamming")
    one.remove(removed)
    paths = []
    for first, end in (0, 60), (60, 65), (65, 200):
        part = bitmill.Index(rows[first:end], "hamming")
        part.remove([row - first for row in removed if first <= row < end])
        paths.append(f"{first}.bmx")
        part.save(paths[-1])
    with bitmill.dask.Index(client, paths) as index:
        assert (len(index), index.next_row, index.first_rows) == (len(one), 200, [0, 60, 65])
        assert_same(index.search(k=4), one.search(k=4))
        assert_same(index.cluster(radius=5), one.cluster(radius=5, method="components"))


def test_row_numbers_above_32_bits(client):
    packed = np.packbits(tied_bits(40), axis=1, bitorder="little")
    gap = 2**32 - 10
    stored = [record(ROWS, packed.tobytes(), runs=[(gap, 40)])]
    Path("far.bmx").write_bytes(bytes(IndexFile(24, gap + 40, stored)))
    with bitmill.dask.Index(client, ["far.bmx", "far.bmx"]) as index:
        found = index.search(packed[:5], k=30)
    scores, rows = bitmill.Index(np.tile(tied_bits(40), (2, 1))).search(tied_bits(40)[:5], k=30)
    assert_same(found, (scores, rows + np.where(rows < 40, gap, 2 * gap)))


def test_shards_of_another_type_need_a_keyword(client):
    paths = ["none.fps", "a.fps", "b.fps"]
    for path, header in zip(paths, ["", "#type=A/1\n", "#type=B/1\n"], strict=True):
        Path(path).write_text(f"#FPS1\n{header}0f\n")
    with pytest.raises(ValueError, match=r"shard 2 .* #type: it has B/1.*ignore_type=True"):
        bitmill.dask.Index(client, paths)
    assert len(bitmill.dask.Index(client, paths, ignore_type=True)) == 3


def test_shards_of_hashes_take_a_square_and_their_own_rows(client):
    Path("a.csv").write_text(f"hash\n{0xC83A:016x}\n{0x7FFF:016x}\n")
    Path("b.csv").write_text(f"hash\n{0xC83B:016x}\n")
    index = bitmill.dask.Index(client, ["a.csv", "b.csv"])
    square = np.unpackbits(np.uint8([0] * 6 + [0xC8, 0x3B])).reshape(8, 8) > 0
    assert_same(index.search(square, k=2), (np.int32([0, 1]), np.int64([2, 0])))
    assert index.search(k=1)[0].compute().ravel().tolist() == [1, 9, 1]


def test_bad_shards_are_named_before_any_search(client):
    bitmill.Index(tied_bits(9), "hamming").save("a.bmx")
    bitmill.Index(tied_bits(9)[:, :20], "hamming").save("short.bmx")
    bitmill.Index(tied_bits(9), "tanimoto").save("other.bmx")
    Path("cut.bmx").write_bytes(Path("a.bmx").read_bytes()[:-9])
    for path, kind, words in [
        ("lost.bmx", FileNotFoundError, "No such file"),
        ("cut.bmx", OSError, "cut short"),
        ("short.bmx", ValueError, r"length: it has 20 bits, and shard 0 \(a.bmx\) has 24 bits"),
        ("other.bmx", ValueError, "metric: it has tanimoto, .* has hamming"),
    ]:
        with pytest.raises(kind, match=rf"^shard 1 \({path}\).*{words}"):
            bitmill.dask.Index(client, ["a.bmx", path])
    vectors = np.ones((100, 24), "f4")
    vectors[57, 3] = np.nan
    with pytest.raises(ValueError, match=r"^shard 1 \(from row 50 of the array\).*7"):
        spread(client, vectors, "l2", shard_count=2)


def test_bad_arguments_are_refused(client):
    for shards in "a.bmx", tied_bits(9):
        with pytest.raises(TypeError, match="a Dask array, or a list of paths"):
            bitmill.dask.Index(client, shards)
    with spread(client, tied_bits(9), "hamming") as index:
        with pytest.raises(TypeError, match="no keyword 'only'"):
            index.search(only=[1])
        with pytest.raises(ValueError, match="symmetric"):
            index.range_search(threshold=1, metric="tversky", alpha=1, beta=0, unique_pairs=True)
        with pytest.raises(ValueError, match="threshold"):
            index.range_search(threshold=1.5)
        with pytest.raises(ValueError, match="'components' only"):
            index.cluster(radius=1, method="butina")
        with pytest.raises(ValueError, match=r"20.*24|24.*20"):
            index.search(tied_bits(2)[:, :20])
    with pytest.raises(ValueError, match="closed"):
        index.search()


def test_the_clients_memory_does_not_grow_with_the_rows(client):
    def peak_bytes(count):
        rows = da.random.RandomState(1).randint(256, size=(count, 16), dtype="u1", chunks=-1)
        tracemalloc.start()
        with bitmill.dask.Index(client, rows, "hamming") as index:
            index.search(np.full((4, 16), 7, "u1"))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(1000)  # for what is imported on first use
    assert peak_bytes(2_000_000) < peak_bytes(1000) + 2_000_000 // 4


def test_shards_stay_put_and_outlive_their_workers(cluster, client):
    rows = tied_bits(300)
    one = bitmill.Index(rows, "hamming")
    gc.collect()  # of the indexes in earlier tests' tracebacks
    wait_until(lambda: not any(cluster.shards_by_worker().values()))
    with spread(client, rows, "hamming", shard_count=4) as index:
        at_first = cluster.shards_by_worker()
        joiner = cluster.add_worker()
        assert_same(index.search(), one.search())
        assert cluster.shards_by_worker() == at_first | {joiner: set()}

        # A stopped worker cannot finish, so it is sure to die in the middle of the search.
        victim = max(at_first, key=lambda worker: len(at_first[worker]))
        process = client.run(os.getpid)[victim]
        os.kill(process, signal.SIGSTOP)
        found = index.search(k=9)
        wait_until(lambda: client.processing()[victim])
        os.kill(process, signal.SIGKILL)
        assert_same(found, one.search(k=9))

        now = cluster.shards_by_worker()
        client.retire_workers([max(now, key=lambda worker: len(now[worker]))])
        assert_same(index.search(rows[:9]), one.search(rows[:9]))
        assert [len(shards) for shards in cluster.shards_by_worker().values()] == [4]
    cluster.add_worker()


def test_processes_take_one_gpu_each(tmp_path):
    start = "from bitmill.dask._workers import claim_one_of;"
    hold_one = start + "print(claim_one_of('ab'), flush=True); input()"
    claim_three = start + "print(*(claim_one_of('ab') for _ in range(3)))"
    options = {"env": os.environ | {"TMPDIR": str(tmp_path)}, "text": True}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold_one], **pipes, **options) as first:
        assert first.stdout.readline() == "a\n"
        assert subprocess.check_output([sys.executable, "-c", claim_three], **options) == "b a b\n"
        first.communicate("\n")


@long_test
def test_without_a_client_it_starts_a_cluster_on_the_loopback_address():
    rows = tied_bits(100)
    before = set(psutil.Process().children(recursive=True))
    with spread(None, rows, "hamming") as index:
        assert_same(index.search(rows[:3]), bitmill.Index(rows).search(rows[:3]))
        workers = [psutil.Process(pid) for pid in index.client.run(os.getpid).values()]
        assert not before & set(workers)
        listening = {
            socket.laddr.ip
            for socket in psutil.net_connections()
            if socket.pid in {os.getpid(), *(worker.pid for worker in workers)}
            and socket.status == psutil.CONN_LISTEN
        }
        assert listening == {"127.0.0.1"}
    wait_until(lambda: not any(worker.is_running() for worker in workers))


def test_shards_with_different_offsets_merge(client):
    rows = 1.7e9 + np.sort(np.random.default_rng(0).random((210, 2)) * 100, axis=0)
    distances = ((rows[:, None] - rows) ** 2).sum(2)
    nearest = np.argsort(distances, axis=1)[:, :4]
    with spread(client, rows, "l2", shard_count=3) as index:
        assert index.search(rows, k=4)[1].tolist() == nearest.tolist()
        scores, found = dask.compute(*index.search(k=3))
    assert found.tolist() == nearest[:, 1:].tolist()
    np.testing.assert_allclose(scores, np.take_along_axis(distances, found, 1), rtol=1e-3)


def test_a_frame_of_queries_is_matched_by_name(client):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    pandas.DataFrame({"x": [1.5, 0.1], "y": [0.1, 1.5]}).to_parquet("a.parquet")
    queries = pandas.DataFrame({"y": [0.1, 1.5], "id": [7, 8], "x": [1.5, 0.1]})
    with bitmill.dask.Index(client, ["a.parquet"], "l2") as index:
        assert index.search(queries, k=1)[1].ravel().tolist() == [0, 1]
