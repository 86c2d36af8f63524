"""What host/os/windows/ promises, seen through the command. `bitmill` is the Linux build."""

import gzip
import os
import signal
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from containers import with_header
from index_format import FIRST_OPTIONAL, crc32c
from program import BAD_INPUT, assert_same, bitmill, saved, written
from wine import PROGRAM, start, start_python, windows

GIB = 1 << 30
IDS = ["Ångström", "東京", "🧪"]
FPS = "#FPS1\n" + "".join(f"{i + 1:02x}\t{name}\n" for i, name in enumerate(IDS))


def names_here():
    return sorted(path.name for path in Path().iterdir())


def rows_in(index):
    return int(windows("index", "info", index).out.split()[1])


def test_paths_and_ids_may_be_any_unicode_and_paths_may_be_long():
    folder = Path("данные 🧪", *["名" * 60] * 5)
    folder.mkdir(parents=True)
    rows = written(f"{folder}/é.fps", FPS)
    windows("index", "create", rows.replace("/", "\\"), "-o", folder / "索引.bmx")
    search = ["search", folder / "索引.bmx", "--query-id", "🧪", "-o"]
    windows(*search, folder / "ε.csv")
    bitmill(*search, "expected.csv")
    assert (folder / "ε.csv").read_bytes() == Path("expected.csv").read_bytes()
    assert "нет.fps: cannot be opened" in windows("search", "нет.fps", status=BAD_INPUT).err


def test_pipes_are_binary():
    every_byte = bytes(range(256)) + b"\r\n\x1a\n"
    count = ["popcount", "-", "--per", "element"]
    assert windows(*count, stdin=every_byte).out == bitmill(*count, stdin=every_byte).out

    create = ["index", "create", written("rows.fps", FPS), "-o"]
    bitmill(*create, "rows.bmx")
    piped = windows(*create, "/dev/stdout").out.encode(errors="surrogateescape")
    assert piped == Path("rows.bmx").read_bytes()


def test_a_closed_pipe_ends_the_run_without_a_message():
    process = start([*PROGRAM, "popcount", written("a.bin", bytes(1 << 20)), "-q", "--per=element"])
    process.stdout.read(1)
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (BAD_INPUT, b"")


def test_files_that_need_a_library_or_a_temporary_copy():
    rows = np.random.default_rng(0).normal(size=(40, 8)).astype(np.float32)
    np.savez_compressed("rows.npz", rows=rows)
    np.savetxt("rows.csv", rows, delimiter=",", newline="\r\n")
    written(
        "rows.npy.gz", gzip.compress(Path(saved("rows.npy", np.asfortranarray(rows))).read_bytes())
    )
    expected = bitmill("search", "rows.npy", "-k", 2, "--metric", "l2").out
    for name in "rows.npz", "rows.csv", "rows.npy.gz":
        assert windows("search", name, "-k", 2, "--metric", "l2").out == expected


def test_outputs_spare_the_inputs_and_each_other_in_either_case():
    search = ["search", written("rows.fps", FPS), "-k", 1]
    assert "is also an input" in windows(*search, "-o", ".\\ROWS.fps", status=BAD_INPUT).err
    both = ["--indices", "é.npy", "--scores", "É.npy"]
    assert "two outputs" in windows(*search, *both, status=BAD_INPUT).err
    windows(*search, "-o", "NUL")
    assert names_here() == ["rows.fps"]


def test_an_array_beyond_4_gib_is_mapped():
    """The file is sparse."""
    start_of_a, a = 4 * GIB + 12345 * 4, np.arange(1 << 19, dtype=np.uint32)
    header = {
        "hole": {"dtype": "U8", "shape": [start_of_a], "data_offsets": [0, start_of_a]},
        "a": {
            "dtype": "U32",
            "shape": a.shape,
            "data_offsets": [start_of_a, start_of_a + a.nbytes],
        },
    }
    with Path("large.safetensors").open("wb") as file:
        file.write(with_header(header, b""))
        file.seek(start_of_a, os.SEEK_CUR)
        file.write(a.tobytes())
    counted = windows("popcount", "large.safetensors", "--array", "a").out
    assert int(counted.split()[0]) == np.unpackbits(a.view(np.uint8)).sum()


def test_an_index_grows_beyond_4_gib_as_it_does_on_linux():
    """A sparse record of a kind that readers skip makes it large. Its checksum is never read."""
    bitmill("index", "create", written("rows.fps", FPS), "-o", "small.bmx")
    small = Path("small.bmx").read_bytes()
    size = len(small) + 64 + 4 * GIB
    header = small[:16] + struct.pack("<Q", size) + small[24:60]
    start = header + struct.pack("<I", crc32c(header)) + small[64:]
    results = []
    for run in bitmill, windows:
        written("large.bmx", start + struct.pack("<2Q48x", FIRST_OPTIONAL, 4 * GIB))
        os.truncate("large.bmx", size)
        os.link("large.bmx", f"{run.__name__}.bmx")  # so that it is not compacted
        run("index", "add", "large.bmx", "rows.fps", "--skip-checksum")
        with Path("large.bmx").open("rb") as file:
            results.append((file.read(4096), file.seek(size), file.read()))
        Path("large.bmx").unlink()
    assert results[0] == results[1]
    assert IDS[1].encode() in results[1][2]


@pytest.mark.parametrize("kind", ["bits", "vectors", "one-bit codes"])
def test_index_files_move_between_systems(kind):
    rng = np.random.default_rng(1)
    for name, count in ("first", 300), ("more", 50), ("queries", 5):
        floats = rng.normal(size=(count, 64)).astype(np.float32)
        saved(f"{name}.npy", floats > 0 if kind == "bits" else floats)
        written(f"{name}.txt", "".join(f"{name}-{IDS[i % 3]}-{i}\n" for i in range(count)))
    options = ["--code-bits", 1] * (kind == "one-bit codes")
    for run, index in (bitmill, "linux.bmx"), (windows, "windows.bmx"):
        run("index", "create", "first.npy", "--ids", "first.txt", "-o", index, *options)
        run("index", "add", index, "more.npy", "--ids", "more.txt")
        run("index", "remove", index, written("gone.txt", "first-東京-1\n"))
    assert Path("linux.bmx").read_bytes() == Path("windows.bmx").read_bytes()

    hits = bitmill("search", "windows.bmx", "queries.npy", "-k", 10).out
    assert windows("search", "linux.bmx", "queries.npy", "-k", 10).out == hits
    assert len(hits.splitlines()) == 51
    windows("index", "compact", "linux.bmx")
    windows("search", "windows.bmx", "queries.npy", "-k", 10, "--scores", "there.npy")
    bitmill("search", "linux.bmx", "queries.npy", "-k", 10, "--scores", "here.npy")
    assert_same(np.load("there.npy"), np.load("here.npy"))


def test_processes_take_turns_and_readers_never_miss_the_file():
    windows("index", "create", written("rows.fps", FPS), "-o", "rows.bmx")
    steps = [["add", "rows.bmx", "rows.fps"], ["compact", "rows.bmx"], ["info", "rows.bmx"]] * 8
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda step: windows("index", *step), steps))
    assert rows_in("rows.bmx") == 9 * len(IDS)
    assert names_here() == ["rows.bmx", "rows.fps"]


def test_a_killed_writer_leaves_no_lock():
    windows("index", "create", written("rows.fps", FPS), "-o", "rows.bmx")
    holder = start_python(
        "-c",
        "import ctypes, msvcrt, os; file = msvcrt.get_osfhandle(os.open('rows.bmx', os.O_RDWR));"
        "print(ctypes.windll.kernel32.LockFile(file, 0, 1 << 30, 1, 0), flush=True); input()",
    )
    assert holder.stdout.readline().strip() == b"1"  # it has locked the byte at 2^62
    writer = start([*PROGRAM, "index", "add", "rows.bmx", "rows.fps"])
    for _ in range(3):  # readers go ahead, while the writer waits
        assert (rows_in("rows.bmx"), writer.poll()) == (len(IDS), None)
    holder.kill()
    assert (writer.wait(), rows_in("rows.bmx")) == (0, 2 * len(IDS))


def test_a_file_that_another_program_keeps_from_being_renamed_is_never_lost():
    windows("index", "create", written("rows.fps", FPS), "-o", "rows.bmx")
    written("info.txt", "old" * 1000)
    holder = start_python(
        "-c", "a, b = open('rows.bmx'), open('info.txt'); print(flush=True); input()"
    )
    assert holder.stdout.readline()
    assert "cannot be replaced" in windows("index", "compact", "rows.bmx", status=BAD_INPUT).err
    windows("index", "info", "rows.bmx", "-o", "info.txt")
    holder.communicate(b"\n")
    assert Path("info.txt").read_text() == bitmill("index", "info", "rows.bmx").out
    assert names_here() == ["info.txt", "rows.bmx", "rows.fps"]


@pytest.mark.parametrize(
    ("left", "rows"),
    [
        ({"": 3, ".bitmill-new": 6}, 3),
        ({".bitmill-old": 3, ".bitmill-new": 6}, 6),
        ({".bitmill-old": 3, "": 6}, 6),
    ],
)
def test_a_crash_after_any_step_of_a_swap_leaves_a_whole_index(left, rows):
    written("rows.fps", FPS)
    for ending, count in left.items():
        bitmill("index", "create", *["rows.fps"] * (count // 3), "-o", "made.bmx")
        Path("made.bmx").rename("rows.bmx" + ending)
    assert rows_in("rows.bmx") == rows
    windows("index", "compact", "rows.bmx")
    assert (rows_in("rows.bmx"), names_here()) == (rows, ["rows.bmx", "rows.fps"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_keeps_the_old_output_and_leaves_no_other(number):
    process = start([*PROGRAM, "popcount", "-", "--per=element", "-o", written("out.npy", "old")])
    while len(names_here()) < 2:
        process.stdin.write(bytes(1 << 16))
    process.send_signal(number)
    process.wait()
    assert (b"stopped by Ctrl-C" in process.stderr.read()) == (number == signal.SIGINT)
    assert process.returncode != 0
    windows("--version")  # by which time Wine has closed the handles of a killed process
    assert (names_here(), Path("out.npy").read_text()) == (["out.npy"], "old")
