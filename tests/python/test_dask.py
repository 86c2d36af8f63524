"""bitmill.dask must give the bytes of one index. The rows repeat, so nearly every score ties."""

import dataclasses
import gc
import os
import signal
import sys
import tempfile
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("distributed", minversion="2024.11.2")

import dask
import dask.array as da
import psutil
from clusters import Cluster, wait_until
from index_format import ROWS, IndexFile, record

import bitmill
import bitmill.dask
from bitmill.dask import _batches, _shard, _workers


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
        if ours.dtype == object:
            assert ours.tolist() == theirs.tolist()
        else:
            assert ours.tobytes() == theirs.tobytes()


def spread(client, rows, metric, shard_count=None, ids=None):
    array = da.from_array(rows, chunks=(70, 10))
    return bitmill.dask.Index(client, array, metric, shard_count=shard_count, ids=ids)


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
        earlier = np.tri(200, dtype=bool)
        assert_same(index.search(only=earlier), one.search(only=earlier))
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


@pytest.mark.parametrize("bits", [64, 128])
def test_integers_are_hashes_as_for_one_index(client, monkeypatch, bits):
    monkeypatch.setattr(_batches, "MOST_QUERIES", 100)
    rng = np.random.default_rng(3)
    hashes = [int.from_bytes(rng.bytes(bits // 8), "big") for _ in range(201)]
    for path, part in ("a.csv", hashes[:90]), ("b.csv", hashes[90:]), ("all.csv", hashes):
        Path(path).write_text("hash\n" + "".join(f"{each:0{bits // 4}x}\n" for each in part))
    one = bitmill.Index.from_file("all.csv")
    with bitmill.dask.Index(client, ["a.csv", "b.csv"]) as index:
        for given in hashes, hashes[:2], hashes[:1], hashes[0], [5, 77], np.array(hashes, object):
            assert_same(index.search(given, k=3), one.search(given, k=3))
        assert_same(index.range_search(hashes, radius=22), one.range_search(hashes, radius=22))


def test_a_dask_array_of_hashes(client):
    hashes = np.random.default_rng(3).integers(2**64, size=90, dtype=np.uint64)
    hashes[:30] = np.arange(30) % 2  # the first shard looks like bits
    one = bitmill.Index(hashes, "hamming")
    with bitmill.dask.Index(client, da.from_array(hashes, 40), "hamming", shard_count=3) as index:
        assert_same(index.search(hashes, k=3), one.search(hashes, k=3))
        assert_same(index.search(da.from_array(hashes, 40), k=3), one.search(hashes, k=3))
        assert_same(index.search(k=3), one.search(k=3))
    with pytest.raises(ValueError, match="could be the elements of one row"):
        bitmill.dask.Index(client, da.from_array(hashes[:30]), "hamming")
    assert len(bitmill.dask.Index(client, da.from_array(hashes[:30]), encoding="packed")) == 30


@pytest.mark.parametrize(("metric", "dtype"), [(None, "f4"), ("hamming", "u1")])
def test_a_shard_of_only_zeros_and_ones_is_read_as_the_whole_array_is(client, metric, dtype):
    rows = tied_bits(100).astype(dtype)
    rows[60:] *= 77
    with spread(client, rows, metric, shard_count=2) as index:
        assert_same(index.search(rows[55:65]), bitmill.Index(rows, metric).search(rows[55:65]))


def test_a_named_metric_holds_for_index_files_of_any_metric(client):
    rows = tied_bits(100)
    bitmill.Index(rows[:50], "tanimoto").save("a.bmx")
    bitmill.Index(rows[50:], "hamming").save("b.bmx")
    for metric in "hamming", "dice":
        with bitmill.dask.Index(client, ["a.bmx", "b.bmx"], metric) as index:
            one = bitmill.Index(rows, metric)
            assert_same(index.search(rows[:9]), one.search(rows[:9]))
            cutoff = {"radius": 5} if metric == "hamming" else {"threshold": 0.7}
            assert_same(index.cluster(**cutoff), one.cluster(method="components", **cutoff))


STRING_IDS = [f"doc {row % 70} é" for row in range(120)]  # some are in two shards
INTEGER_IDS = 2**62 - 7 * np.arange(120)


@pytest.mark.parametrize("ids", [STRING_IDS, INTEGER_IDS], ids=["strings", "integers"])
def test_ids_are_those_of_one_index(client, ids):
    rows = tied_bits(120)
    one = bitmill.Index(rows, "hamming", ids=ids)
    with spread(client, rows, "hamming", 3, ids) as index:
        for more in {}, {"return_ids": True}:
            for given in rows[:5], rows[0], None:
                assert_same(
                    index.search(given, radius=6, **more), one.search(given, radius=6, **more)
                )
            more |= {"radius": 6, "unique_pairs": True}
            for k in None, 2:
                assert_same(index.range_search(k=k, **more), one.range_search(k=k, **more))
        assert_same(index.cluster(radius=5), one.cluster(radius=5, method="components"))
        some = [ids[100], ids[3], ids[60], ids[3]]
        assert_same([index.numbers_of(some)], [one.numbers_of(some)])
        hits = one.search(rows[:5], radius=3)[1]
        assert_same([index.ids_of(hits)], [one.ids_of(hits)])
    lazy_ids = da.from_array(np.array(ids), chunks=50)
    with spread(client, rows, "hamming", 2, lazy_ids) as index:
        assert_same(index.search(rows, return_ids=True), one.search(rows, return_ids=True))


def test_ids_of_files_as_queries(client):
    rows = tied_bits(120)
    bitmill.Index(rows[:50], ids=STRING_IDS[:50]).save("a.bmx")
    bitmill.Index(rows[:0]).save("empty.bmx")
    bitmill.Index(rows[50:], ids=STRING_IDS[50:]).save("b.bmx")
    one = bitmill.Index(rows, ids=STRING_IDS)
    with bitmill.dask.Index(client, ["empty.bmx", "a.bmx", "b.bmx"]) as index:
        for given in STRING_IDS[60], [STRING_IDS[60], STRING_IDS[3]]:
            assert_same(index.search(given, return_ids=True), one.search(given, return_ids=True))
        with pytest.raises(ValueError, match="no row has the id 'other'"):
            index.search([STRING_IDS[0], "other"])
        with pytest.raises(TypeError, match="are integers, but the index's ids are strings"):
            index.numbers_of([3])


@pytest.mark.parametrize(
    "ids", [None, STRING_IDS, INTEGER_IDS], ids=["numbers", "strings", "integers"]
)
def test_filters_are_those_of_one_index(client, monkeypatch, ids):
    monkeypatch.setattr(_batches, "MOST_QUERIES", 30)
    rng = np.random.default_rng(4)
    rows, names = tied_bits(120), np.arange(120) if ids is None else np.array(ids)
    one = bitmill.Index(rows, "hamming", ids=ids)
    mask, some = rng.random(120) < 0.4, names[[119, 0, 40, 39, 40]].tolist()
    lists = [rng.choice(names, size).tolist() for size in rng.integers(0, 40, 120)]
    with spread(client, rows, "hamming", 3, ids) as index:
        for chosen in [
            {"only": some},
            {"only": []},
            {"only": mask, "exclude": some},
            {"exclude": mask[:50]},
            {"only": lists[:50]},
            {"only": mask, "exclude": lists[:50]},
            {"only": rng.random((50, 120)) < 0.1},
        ]:
            assert_same(index.search(rows[:50], **chosen), one.search(rows[:50], **chosen))
        assert_same(index.search(only=lists), one.search(only=lists))
        chosen = {"radius": 8, "unique_pairs": True, "only": mask}
        assert_same(index.range_search(**chosen), one.range_search(**chosen))

        def with_stored_filters(each):
            tenants = [each.filter(only=mask), each.filter(exclude=some), lists[0]]
            return each.search(rows[:51], only=tenants * 17, exclude=some[0])

        assert_same(with_stored_filters(index), with_stored_filters(one))


def test_bad_filters_are_refused(client, monkeypatch):
    monkeypatch.setattr(_batches, "MOST_QUERIES", 2)
    rows = tied_bits(9)
    with spread(client, rows, None) as index, spread(client, rows, None) as other:
        for only, words in [
            ([9], "only has 9, which is not a row"),
            ([-1], "only has -1, which is not a row"),
            (np.ones(10, bool), "10 booleans, but the index has only 9"),
            (np.arange(9) % 2, "probably a mask"),
            (["a"], "has no ids"),
            ([[1]] * 5, "each of the 4 queries, but it has 5"),
            (other.filter(only=[1]), "another index"),
            (bitmill.Index(rows).filter(only=[1]), "another index"),
        ]:
            with pytest.raises(ValueError, match=words):
                index.search(rows[:4], only=only)
        with pytest.raises(ValueError, match="each of the 1 queries, but it has 2"):
            index.search(rows[0], only=[[1], [2]])
        with pytest.raises(ValueError, match="nested"):
            index.filter(only=[[1], [2]])
    with (
        spread(client, rows, None, 2, list("123456789")) as index,
        pytest.raises(ValueError, match="7 could be a row number, or the id of row 6"),
    ):
        index.filter(exclude=[7])


def test_bad_ids_are_refused(client):
    rows = tied_bits(4)
    with pytest.raises(ValueError, match=r"shard 0 .* and shard 1 .* both have the id 8"):
        spread(client, rows, None, 2, [7, 8, 9, 8])
    with pytest.raises(ValueError, match="one for each of 4 rows"):
        spread(client, rows, None, 2, [7, 8, 9])
    with pytest.raises(ValueError, match=r"shard 1 .* ids: it has strings, .* has integers"):
        spread(client, rows, None, 2, [7, 8, "a", "b"])
    with pytest.raises(ValueError, match="files bring their own"):
        bitmill.dask.Index(client, ["a.bmx"], ids=[1])
    with pytest.raises(ValueError, match="the index has no ids"):
        spread(client, rows, None).search(rows, return_ids=True)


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
        with pytest.raises(TypeError, match="no keyword 'progress'"):
            index.search(progress=True)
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
        assert [len(shards) for shards in at_first.values()] == [2, 2]
        joiner = cluster.add_worker()
        assert_same(index.search(), one.search())
        assert cluster.shards_by_worker() == at_first | {joiner: set()}

        # A stopped worker cannot finish, so it is sure to die in the middle of the search.
        victim = cluster.fullest_worker()
        process = client.run(os.getpid)[victim]
        os.kill(process, signal.SIGSTOP)
        found = index.search(k=9)
        wait_until(lambda: client.processing()[victim])
        os.kill(process, signal.SIGKILL)
        assert_same(found, one.search(k=9))


def test_searches_go_on_while_a_worker_retires(cluster, client):
    rows = tied_bits(300)
    wanted = bitmill.Index(rows, "hamming").search(rows[:9])
    stop, results = threading.Event(), []
    with spread(client, rows, "hamming", shard_count=4) as index:

        def serve():
            while not stop.is_set():
                results.append(index.search(rows[:9]))

        threads = [threading.Thread(target=serve, daemon=True) for _ in range(3)]
        for thread in threads:
            thread.start()
        wait_until(lambda: results)
        assert client.retire_workers([cluster.fullest_worker()])
        enough = len(results) + 10
        wait_until(lambda: len(results) > enough)
        stop.set()
        wait_until(lambda: not any(thread.is_alive() for thread in threads))
    for found in results:
        assert_same(found, wanted)
    cluster.add_worker()


def test_after_the_last_worker_dies_shards_have_the_same_rows_or_fail(cluster, client):
    rows = tied_bits(100)
    wanted = bitmill.Index(rows).search(rows[:9])
    for name in "same", "replaced", "under_array", "deleted":
        np.save(name, rows)
    read_lazily = dask.delayed(np.load)(Path("under_array.npy").absolute())
    of_file = bitmill.dask.Index(client, ["same.npy"])
    of_array = spread(client, rows, None)
    failing = [
        (bitmill.dask.Index(client, ["replaced.npy"]), ValueError, "replaced.npy.* has changed"),
        (bitmill.dask.Index(client, ["deleted.npy"]), FileNotFoundError, "deleted.npy"),
        (
            bitmill.dask.Index(client, da.from_delayed(read_lazily, rows.shape, bool)),
            ValueError,
            "of the array.* has changed",
        ),
    ]
    np.save("same", rows)
    for name in "replaced", "under_array":
        before = Path(f"{name}.npy").stat()
        np.save(name, rows[::-1])
        os.utime(f"{name}.npy", ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("deleted.npy").unlink()

    for process in client.run(os.getpid).values():
        os.kill(process, signal.SIGKILL)
    wait_until(lambda: not client.nthreads())
    with (
        dask.config.set({"distributed.scheduler.no-workers-timeout": "0.5s"}),
        pytest.raises(TimeoutError, match=r"no worker for 0\.5 seconds"),
    ):
        of_file.search(rows[:9])

    cluster.add_worker(2)
    assert_same(of_file.search(rows[:9]), wanted)
    assert_same(of_array.search(rows[:9]), wanted)
    for index, kind, words in failing:
        with pytest.raises(kind, match=words):
            index.search(rows[:9])


def test_a_file_that_changes_while_it_is_read_is_refused(monkeypatch):
    def read_then_replace(path, **keywords):
        index = bitmill.Index(path, **keywords)
        np.save("b", tied_bits(9, seed=2))
        Path("b.npy").replace(path)
        return index

    np.save("a", tied_bits(9))
    monkeypatch.setattr(_shard, "Index", read_then_replace)
    with pytest.raises(OSError, match="shard 0: the file changed while it was read"):
        _shard.build("shard 0", Path("a.npy"), None, {"metric": None})


@pytest.fixture
def claim(tmp_path, monkeypatch):
    """Claims one of an AMD GPU and two of NVIDIA's. Each call stands for a new worker's."""
    template = dataclasses.replace(bitmill.devices()[0], type="gpu", unified_memory=False)
    vendors = {"0:0": "AMD", "1:0": "NVIDIA Corporation", "1:1": "NVIDIA Corporation"}
    gpus = [dataclasses.replace(template, index=i, vendor=name) for i, name in vendors.items()]
    monkeypatch.setattr(_workers, "devices", lambda: gpus)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.delenv("BITMILL_DEVICE", raising=False)

    def claim(visible):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        return _workers.claim_gpu.__wrapped__()

    return claim


def test_workers_that_see_the_same_gpus_take_one_each(claim):
    assert [claim("2,3") for _ in range(4)] == ["1:0", "1:1", "0:0", "1:0"]


def test_workers_with_rotated_lists_of_gpus_take_their_first(claim):
    assert [claim("2,3"), claim("3,2")] == ["1:0", "1:0"]


def test_workers_of_dask_cuda_take_their_first_gpu_even_if_it_is_taken(claim, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask_cuda", object())
    assert [claim("2,3"), claim("2,3")] == ["1:0", "1:0"]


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


def test_masks_of_shards_with_removed_rows(client):
    rows = tied_bits(10)
    one = bitmill.Index(rows)
    one.remove([0, 5])
    for name, part in ("a.bmx", rows[:5]), ("b.bmx", rows[5:]):
        shard = bitmill.Index(part)
        shard.remove([0])
        shard.save(name)
    with bitmill.dask.Index(client, ["a.bmx", "b.bmx"]) as index:
        for keyword in "only", "exclude":
            with pytest.raises(ValueError, match="8 rows that remain"):
                index.search(rows, **{keyword: np.ones(8, bool)})
            short = {keyword: np.arange(9) % 3 > 0}  # its second piece fits a shard's live rows
            assert_same(index.search(rows, **short), one.search(rows, **short))


@pytest.mark.parametrize("ids", [None, [0, 1, 2, 3]])
def test_a_filter_may_ignore_missing_ids(client, ids):
    rows = tied_bits(4)
    with spread(client, rows, None, 2, ids) as index:
        chosen = index.filter(only=[2, 3, 9], exclude=[3, 8], missing="ignore")
        assert index.search(rows[0], k=2, only=chosen)[1].tolist() == [2, -1]


def test_a_guessed_id_column_that_repeats_is_refused(client):
    Path("rows.csv").write_text("tenant_id,x,y\nacme,1.5,0.5\nacme,0.5,1.5\nglobex,2.5,0.5\n")
    with pytest.raises(ValueError, match=r"repeats 'acme'.*id_column=1"):
        bitmill.dask.Index(client, ["rows.csv"])
    with bitmill.dask.Index(client, ["rows.csv"], id_column=1) as index:
        assert index.numbers_of("acme").tolist() == [0, 1]
