"""Life in an interpreter: threads, signals, forks, memory, and the order of deletion."""

import ctypes
import gc
import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from neighbours import assert_same
from oracles import random_array

import bitmill

ROWS = random_array((2000, 16), np.uint8)


def python(source, **environment):
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
        timeout=120,
    )
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


def test_threads_search_while_others_change_the_index():
    index = bitmill.Index(ROWS, "hamming")

    def work(turn):
        row = random_array(16, np.uint8, seed=turn + 1)
        (number,) = index.add(row)
        assert index.search(row, 1)[1].tolist() == [number]
        assert index.search(ROWS[turn], 1)[1].tolist() == [turn]
        index.remove(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(40)))
    assert (len(index), index.next_row) == (2000, 2040)


def test_ctrl_c_ends_a_call_and_the_call_lets_other_threads_run():
    """The count would take minutes, and only another thread can end it."""
    index = bitmill.Index(random_array((2_000_000, 16), np.uint8), "hamming")
    expected = index.search(ROWS[:3])
    index.count(ROWS, radius=0)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        index.count(radius=30)
    assert_same(index.search(ROWS[:3]), expected)


def test_ctrl_c_ends_the_reading_of_a_file():
    os.mkfifo("endless.fps")
    writer = os.open("endless.fps", os.O_RDWR)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        bitmill.Index.from_file("endless.fps")
    os.close(writer)


def test_progress_rises_to_one_and_can_cancel():
    fractions = []
    index = bitmill.Index(ROWS, "hamming")
    index.search(progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    with pytest.raises(ZeroDivisionError):
        index.add(ROWS, progress=lambda fraction: 1 / 0)
    assert len(index) == 2000


def test_a_bar_shows_only_if_asked_and_installed(capfd, monkeypatch):
    pytest.importorskip("tqdm")
    index = bitmill.Index(ROWS, "hamming")
    index.search(ROWS, progress=True)
    assert "search: 100%" in capfd.readouterr().err
    index.search(ROWS)
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    index.search(ROWS, progress=True)
    assert capfd.readouterr() == ("", "")


def test_forking_is_safe_until_the_first_call():
    output = python("""
        import os, warnings, bitmill
        warnings.simplefilter("ignore", DeprecationWarning)

        def in_child(work):
            if os.fork() == 0:
                try:
                    print(work(), flush=True)
                except bitmill.DeviceError as error:
                    print(error, flush=True)
                raise SystemExit
            assert os.wait()[1] == 0

        in_child(lambda: bitmill.popcount(7))
        index = bitmill.Index([[0, 1]])
        for work in (lambda: bitmill.popcount(7), index.search, bitmill.devices):
            in_child(work)
        """)
    first, *later = output.splitlines()
    assert first == "3"
    assert ["'spawn'" in line for line in later] == [True] * 3


def test_an_index_that_is_sent_to_a_forked_pool_raises_there():
    output = python("""
        import multiprocessing, operator, warnings, bitmill
        warnings.simplefilter("ignore", DeprecationWarning)
        index = bitmill.Index([[0, 1]])
        with multiprocessing.get_context("fork").Pool(1) as pool:
            for work in len, operator.methodcaller("search"), operator.methodcaller("remove", 0):
                try:
                    pool.apply_async(work, [index]).get(20)
                except bitmill.DeviceError as error:
                    print(error)
        """)
    assert ["'spawn'" in line for line in output.splitlines()] == [True] * 3


def test_without_a_driver_the_first_call_says_what_to_install(tmp_path):
    source = """
        import bitmill
        assert bitmill.devices() == []
        try:
            bitmill.popcount(1)
        except bitmill.DeviceError as error:
            print(error)
        """
    message = python(source, OCL_ICD_VENDORS=str(tmp_path))
    assert "pocl-opencl-icd" in message
    assert "pip install intel-opencl-rt intel-cmplr-lib-rt" in message


def test_objects_may_die_in_any_order():
    python("""
        import copy, gc, random, bitmill, numpy as np

        def objects():
            rows = np.random.default_rng(0).integers(0, 256, (9000, 16), np.uint8)
            index = bitmill.Index(rows, "hamming", device_memory=100_000)
            twin = copy.copy(index)
            twin.add(rows[:5])
            twin.search(rows[0], only=[1, 2])
            packed = bitmill.pack([[1]], "s8")
            return [rows, index, twin, packed, packed.T, index.range_search(rows[7], radius=0)[2]]

        for seed in range(4):
            alive = objects()
            random.Random(seed).shuffle(alive)
            while alive:
                alive.pop()
                gc.collect()
                bitmill.empty_cache()
                for each in alive:
                    if isinstance(each, bitmill.Index):
                        assert each.search(each.rows(8999), 1)[1] == 8999
                    elif each.shape == (1,):
                        assert each[0] == 7
                each = None

        left_for_the_exit = objects()
        left_for_the_exit.append(left_for_the_exit)
        """)


def bytes_in_use():
    """By malloc, which also serves the driver, and by Python's own allocator."""

    class MallocInfo(ctypes.Structure):
        _fields_ = (("counts", ctypes.c_size_t * 10),)

    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = MallocInfo
    gc.collect()
    counts = mallinfo2().counts
    mapped, allocated = counts[4], counts[7]
    return mapped + allocated + 64 * sys.getallocatedblocks()


def test_calls_and_refusals_leave_memory_flat():
    bits = np.unpackbits(ROWS[:200], axis=1)
    too_large = np.full((50, 12), 1e300)

    def calls(turns):
        for _ in range(turns):
            index = bitmill.Index(bits, ids=map(str, range(200)))
            index.range_search(bits[:20], radius=60, exclude="7")
            for refused in (lambda: index.add(bits[:, 1:]), lambda: bitmill.Index(too_large)):  # noqa: B023
                try:
                    refused()
                except ValueError:
                    continue
                pytest.fail("it was not refused")
        return bytes_in_use()

    before = calls(20)
    # Each allocation is of some kilobytes. Less than that is the allocators' caches filling.
    assert calls(100) - before < 100 * 1000
