"""An index that shares its file with other handles, threads and processes."""

import copy
import os
import pickle
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from oracles import random_array
from writers import KEYS_OF_A_WRITER, apply_changes, changes_of, versions_in

from bitmill import Index
from bitmill._library import ffi, lib

VECTORS = random_array((50, 8), "f4")


def live_ids(index):
    return [name for name in index.ids.tolist() if name is not None]


def test_open_handles_keep_each_others_rows():
    Index(VECTORS[:2], ids=["a", "b"]).save("rows.bmx")
    first, second = Index.open("rows.bmx"), Index.open("rows.bmx")
    reader = Index.load("rows.bmx")
    assert first.add(VECTORS[2], ids=["c"]).tolist() == [2]
    assert second.upsert(VECTORS[3:5], ids=["c", "d"]).tolist() == [3, 4]
    assert first.remove(["d", "absent"], missing="ignore") == 1
    assert (len(reader), reader.refresh(), reader.refresh()) == (2, True, False)
    second.refresh()
    for index in first, second, reader, Index.load("rows.bmx"):
        assert live_ids(index) == ["a", "b", "c"]
        assert index.search(VECTORS[3], k=1)[1].tolist() == [3]


@pytest.mark.parametrize("keywords", [{}, {"may_stream": True}])
def test_handles_that_stream_take_turns_against_a_model(keywords):
    rng = np.random.default_rng(0)
    model = dict(enumerate(random_array((600, 8), "f4"), start=2))
    Index(list(model.values()), "l2", ids=list(model)).save("rows.bmx")
    handles = [Index.open("rows.bmx", device_memory=size, **keywords) for size in (1, 20_000, None)]
    for turn in range(90):
        index = handles[rng.integers(3)]
        ids = (2 + rng.choice(900, rng.choice([1, 3, 100]), replace=False)).tolist()
        if turn % 3:
            rows = rng.normal(size=(len(ids), 8)).astype("f4")
            index.upsert(rows, ids=ids)
            model |= zip(ids, rows, strict=True)
        else:
            gone = [model.pop(each) for each in ids if each in model]
            assert index.remove(ids, missing="ignore") == len(gone)
        some = rng.choice(list(model), 3).tolist()
        assert index.search([model[each] for each in some], k=1)[1].ravel().tolist() == some
    for index in [*handles, Index.load("rows.bmx")]:
        index.refresh()
        assert len(index) == len(model)
        assert np.array_equal(index.rows(list(model)), list(model.values()))


def test_an_empty_file_takes_its_kind_of_ids_and_its_offset_from_the_first_commit():
    Index(np.empty((0, 8), "f4"), "l2", code_bits=1).save("rows.bmx")
    writer, reader = Index.open("rows.bmx"), Index.open("rows.bmx")
    far = VECTORS.astype("f8") + 1e9
    writer.add(far[:30], ids=np.arange(100, 130))
    reader.upsert(far[30:], ids=np.arange(120, 140))
    for index in reader, Index.load("rows.bmx"):
        assert index.search(far[[0, 30, 49]], k=1)[1].ravel().tolist() == [100, 120, 139]


def test_a_failed_change_writes_nothing_and_releases_the_lock():
    Index(VECTORS[:2], ids=[7, 8]).save("rows.bmx")
    index, before = Index.open("rows.bmx"), Path("rows.bmx").read_bytes()
    with pytest.raises(ValueError, match="the id 8 already") as failure:
        index.add(VECTORS[2:4], ids=[9, 8])
    assert Path("rows.bmx").read_bytes() == before
    assert Index.open("rows.bmx").remove(9, missing="ignore") == 0  # which takes the lock
    del failure  # until here, its traceback kept the transaction from being collected
    Path("rows.bmx").unlink()
    with pytest.raises(FileNotFoundError):
        index.remove(7)
    assert len(index) == 2


def test_an_open_index_follows_its_path_and_not_the_directory(monkeypatch):
    Index(VECTORS[:1], ids=["old"]).save("1.bmx")
    Index(VECTORS[:2], ids=["new", "newer"]).save("2.bmx")
    Path("current.bmx").symlink_to("1.bmx")
    index = Index.open("current.bmx")
    Path("current.bmx").unlink()
    Path("current.bmx").symlink_to("2.bmx")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    index.add(VECTORS[5], ids=["mine"])
    assert live_ids(Index.load("../2.bmx")) == ["new", "newer", "mine"]


def compact():
    assert lib.bitmill_index_file_compact(b"rows.bmx", ffi.NULL, ffi.NULL) == lib.BITMILL_OK


@pytest.mark.parametrize("other", ["rows", "ids"])
def test_a_filter_outlives_a_compaction_but_not_another_index(other):
    ids = np.arange(100, 150)
    Index(VECTORS[:40], ids=ids[:40]).save("rows.bmx")
    index, writer = Index.open("rows.bmx"), Index.open("rows.bmx")
    tenant = index.filter(only=[103, 104, 120])
    writer.remove([104, 110])
    writer.add(VECTORS[40:], ids=ids[40:])
    compact()
    index.refresh()
    assert index.search(VECTORS[3], k=3, only=tenant)[1].tolist() == [103, 120, -1]

    rows, ids = (-VECTORS, ids) if other == "rows" else (VECTORS, ids[::-1])
    replacement = Index(rows, ids=ids)
    replacement.remove(rows=[4, 10])
    replacement.save("rows.bmx")
    index.refresh()
    with pytest.raises(ValueError, match="another index"):
        index.search(VECTORS[3], only=tenant)


def test_row_numbers_of_a_replaced_file_remove_nothing():
    Index(VECTORS).save("rows.bmx")
    index = Index.open("rows.bmx")
    compact()
    assert index.remove(0) == 1
    Index(VECTORS[::-1]).save("rows.bmx")
    with pytest.raises(ValueError, match="replaced by another index"):
        index.remove(7)
    assert (index.refresh(), len(index), index.remove(7)) == (True, len(VECTORS), 1)


@pytest.mark.parametrize("ids", [list("abcd"), [10, 11, 12, 13]])
@pytest.mark.parametrize("adds_first", [False, True])
def test_only_ids_remove_rows_from_a_replaced_file(ids, adds_first):
    Index(VECTORS[:4], ids=ids).save("rows.bmx")
    index = Index.open("rows.bmx")
    Index(VECTORS[3::-1], ids=ids[::-1]).save("rows.bmx")
    if adds_first:  # which reads the new file, unknown to the caller
        index.upsert(VECTORS[:1], ids=ids[:1])
    choices = [{"rows": [1]}, {"names": np.arange(4 + adds_first) == 1}]
    if isinstance(ids[0], str):
        choices.append({"names": 1})
    for choice in choices:
        with pytest.raises(ValueError, match="replaced by another index"):
            index.remove(**choice)
    assert index.remove(ids[1]) == 1
    index.refresh()
    assert index.remove(rows=[0]) == 1
    assert [name in Index.load("rows.bmx") for name in ids] == [True, False, True, False]


def test_a_row_number_is_not_taken_for_an_integer_id_of_a_replaced_file():
    Index(VECTORS[:4]).save("rows.bmx")
    index = Index.open("rows.bmx")
    Index(VECTORS[4:8], ids=[3, 2, 1, 0]).save("rows.bmx")
    with pytest.raises(ValueError, match="replaced by another index"):
        index.remove(2)
    assert len(Index.load("rows.bmx")) == 4


def test_copies_of_an_open_index_leave_the_file_alone():
    Index(VECTORS).save("rows.bmx")
    index = Index.open("rows.bmx")
    for twin in copy.copy(index), pickle.loads(pickle.dumps(index)):
        twin.remove(0)
        with pytest.raises(ValueError, match="changes that are not in its file"):
            twin.refresh()
    assert len(Index.load("rows.bmx")) == len(VECTORS)
    with pytest.raises(ValueError, match="not loaded from a file"):
        Index(VECTORS).refresh()


def test_save_refuses_to_lose_rows_or_another_kind_of_file():
    Index(VECTORS[:2]).save("rows.bmx")
    mine = Index.from_file("rows.bmx")
    with ThreadPoolExecutor(4) as pool:  # its own saves are no other writer's
        list(pool.map(mine.save, ["rows.bmx"] * 12))
    Index.open("rows.bmx").add(VECTORS[2])
    with pytest.raises(FileExistsError, match="changed by another writer"):
        mine.save("rows.bmx")
    np.save("rows.npy", VECTORS)
    with pytest.raises(FileExistsError, match="other than a bitmill index"):
        mine.save("rows.npy")
    assert (len(Index.load("rows.bmx")), len(np.load("rows.npy"))) == (3, len(VECTORS))


@pytest.mark.parametrize("seed", range(2))
def test_writers_that_are_killed_against_a_model(seed):
    """Processes and a thread change one file, which compacts itself often, while readers check it.

    A killed writer's rows must be those of its last reported change, or of the one after it.
    """
    Index(np.empty((0, 4), "f4"), "l2").save("rows.bmx")
    shared, finished = Index.open("rows.bmx"), threading.Event()
    chance = random.Random(seed)

    def read_beside_the_writing_thread():
        while not finished.wait(0.002):
            shared.refresh()
            versions_in(copy.copy(shared))

    def read_with_a_filter():
        index = Index.load("rows.bmx")
        earlier, kept, unchanged = {}, None, []
        while not finished.wait(0.002):
            index.refresh()
            versions = versions_in(index)
            if kept is not None:  # it passes those of its rows that were not replaced since
                unchanged = [key for key in sorted(earlier) if versions.get(key) == earlier[key]]
                hits = np.sort(index.search(np.zeros(4, "f4"), k=100, only=kept)[1])
                assert (hits[hits >= 0][::2] // 2).tolist() == unchanged
            if versions and not unchanged:
                earlier = {key: version for key, version in versions.items() if key % 2}
                kept = index.filter(only=[2 * key + half for key in earlier for half in (0, 1)])

    def start_and_kill(writer, changes):
        command = [sys.executable, Path(__file__).with_name("writers.py"), str(seed), str(writer)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            for _ in range(changes):
                assert process.stdout.read(1) == b"."
            os.kill(process.pid, 9)
            return changes + len(process.stdout.read())

    with ThreadPoolExecutor(5) as pool:
        readers = [pool.submit(read_beside_the_writing_thread), pool.submit(read_with_a_filter)]
        try:
            killed = [pool.submit(start_and_kill, n, chance.randint(20, 120)) for n in (1, 2, 3)]
            apply_changes(shared, seed, 0, 100)
            reported = [100, *(each.result() for each in killed)]
        finally:
            finished.set()
        for reader in readers:
            reader.result()

    shared.refresh()
    versions = versions_in(shared)
    assert versions == versions_in(Index.load("rows.bmx"))
    for writer, count in enumerate(reported):
        model, states = {}, []
        for version, key, is_removal in changes_of(seed, writer, count + 1):
            model = {k: v for k, v in model.items() if k != key} | (
                {} if is_removal else {key: version}
            )
            states.append(model)
        own = {
            key: version for key, version in versions.items() if key // KEYS_OF_A_WRITER == writer
        }
        assert own in states[-2:]
