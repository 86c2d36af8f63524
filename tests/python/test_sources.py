"""An index never follows the array or the file that it came from."""

import os
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from oracles import random_array

from bitmill import Index

ROWS = random_array((3000, 32), "f4")
IDS = [f"row {row}" for row in range(len(ROWS))]
ALL_STREAM, ONLY_CODES_FIT, ALL_FIT = 1, 300_000, None


def assert_unchanged(index):
    scores, rows = index.search(ROWS[[7, 2999]], k=1)
    assert (scores.ravel().tolist(), rows.ravel().tolist()) == ([0, 0], [7, 2999])
    assert index.ids_of(rows).ravel().tolist() == ["row 7", "row 2999"]
    assert index.rows([1500]).tolist() == ROWS[[1500]].tolist()


@pytest.mark.parametrize("device_memory", [ALL_STREAM, ONLY_CODES_FIT, ALL_FIT])
def test_sources_are_rewritten_and_truncated(device_memory):
    keywords = {"metric": "l2", "ids": IDS, "device_memory": device_memory}
    array = ROWS.copy()
    view = array.view()
    view.flags.writeable = False
    np.save("rows.npy", ROWS)
    mapped = np.load("rows.npy", mmap_mode="r+")
    indexes = [Index(source, **keywords) for source in (array, view, mapped, Path("rows.npy"))]
    indexes[0].save("rows.bmx")
    for load in Index.load, Index.open, Index.from_file:
        indexes.append(load("rows.bmx", device_memory=device_memory))

    array[:] = mapped[:] = 0
    Index(ROWS[::-1], "l2", ids=IDS[::-1]).save("other.bmx")
    shutil.copy("other.bmx", "rows.bmx")
    for index in indexes:
        assert_unchanged(index)
    os.truncate("rows.npy", 0)
    os.truncate("rows.bmx", 0)
    for index in indexes:
        assert_unchanged(index)


def test_a_file_is_copied_over_while_it_loads():
    Index(ROWS, "l2", ids=IDS).save("original.bmx")
    shutil.copy("original.bmx", "rows.bmx")

    def copy_until_finished():
        while not finished.wait(0.003):
            shutil.copy("original.bmx", "rows.bmx")

    finished = threading.Event()
    copier = threading.Thread(target=copy_until_finished)
    copier.start()
    loaded = 0
    try:
        while loaded < 10:
            try:
                index = Index.load("rows.bmx")
            except OSError:  # it was read while it was incomplete
                continue
            assert_unchanged(index)
            loaded += 1
    finally:
        finished.set()
        copier.join()


def anonymous_memory():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) * 1024


@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "C"), (">f4", "F")])
def test_a_mapped_array_is_not_copied_into_ram(dtype, order, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    Index(ROWS, "l2", device_memory=1).search(ROWS[0])  # the driver's own memory comes first
    shape = (400_000, 32)
    rows = np.memmap("rows.bin", dtype, "w+", shape=shape, order=order)
    rows[-3000:] = ROWS
    before, during = anonymous_memory(), []
    index = Index(rows, "l2", device_memory=1, progress=lambda _: during.append(anonymous_memory()))
    assert max(during) - before < shape[0] * shape[1] * 4 / 2
    rows[-3000:] = 0
    assert index.rows([shape[0] - 1]).tolist() == ROWS[[-1]].tolist()
    assert [path.name for path in Path().iterdir()] == ["rows.bin"]


def test_rows_of_moderate_size_need_no_temporary_folder(monkeypatch):
    monkeypatch.setenv("TMPDIR", "absent")
    rows = np.tile(ROWS, (100, 1))
    assert Index(rows, "l2", device_memory=1).rows([299_999]).tolist() == ROWS[[-1]].tolist()
