"""Whatever ends the program, earlier files survive and no temporary file remains."""

import contextlib
import fcntl
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ.get("BITMILL_BUILD", Path(__file__).parents[2] / "build")).resolve()
PROGRAM, ARMED_PROGRAM = BUILD / "bitmill", BUILD / "tests/faults/armed_program"
BAD_OUTPUT, DEVICE_FAILED = 2, 3
MIB = 1 << 20

# Unfinished files then have a name, which somebody must remove.
LIKE_NFS = {"LD_PRELOAD": str(BUILD / "tests/libdriver_shim.so"), "SHIM_NO_NAMELESS_FILES": "1"}

WRITERS = [
    "popcount data.npy --per element",
    "bitextract data.npy --offset 1 --width 20",
    "bitinsert data.npy --offset 1 --width 20 --field 5",
    "bitpack data.npy --width 32",
    "bsmad data.npy --in-bits 32 --out-bits 32",
    "matmul data.npy data.npy --transb --math fma",
    "matmul data.npy data.npy --transb",
    "search data.npy --radius 9",
]
REPORTERS = [
    "--help",
    "devices --json",
    "popcount 1",
    "check popcount --quick --variant portable",
    "bench popcount --shape 64 --variant portable --json",
]


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("earlier.npy").write_text("earlier")


def save_data(command, large=False):
    """Large data makes more than 4 MiB of output."""
    if command.startswith(("matmul", "search")):
        shape = (1200 if large else 100, 4)
    else:
        shape = (300_000 if large else 1000, 4, 6)
    np.save("data.npy", np.ones(shape, np.uint32))


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def fails(line, status, program=PROGRAM, **options):
    """Returns standard error."""
    before = folder()
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | options
    done = subprocess.run([program, *line.split()], text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    assert folder() == before
    return done.stderr


@pytest.mark.parametrize("command", WRITERS)
def test_a_disk_that_fills_up(command):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 * MIB, 4 * MIB))

    save_data(command, large=True)
    name = "earlier.tsv" if command.startswith("search") else "earlier.npy"
    Path(name).write_text("earlier")
    message = fails(f"{command} -o {name}", BAD_OUTPUT, preexec_fn=limit_files)
    assert f"{name}: cannot be written" in message


@pytest.mark.parametrize("command", WRITERS + REPORTERS)
def test_a_full_disk_behind_standard_output(command):
    save_data(command)
    with Path("/dev/full").open("w") as full:
        message = fails(command, BAD_OUTPUT, stdout=full)
    assert "standard output: cannot be written: No space left" in message


@pytest.mark.parametrize("command", WRITERS + REPORTERS)
def test_a_closed_pipe_is_no_cause_for_a_message(command):
    save_data(command)
    reader, writer = os.pipe()
    os.close(reader)
    assert fails(f"{command} --quiet", BAD_OUTPUT, stdout=writer) == ""
    os.close(writer)


@pytest.mark.parametrize(
    "line",
    [
        "bench popcount --shape 64 --plot plot.svg -o /dev/full",
        "search data.npy --indices earlier.npy --scores /dev/full",
    ],
)
def test_no_output_is_replaced_if_one_cannot_be_written(line):
    Path("plot.svg").write_text("earlier")
    np.save("data.npy", np.eye(2))
    assert "/dev/full: cannot be written" in fails(line, BAD_OUTPUT)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def children_of(process):
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):  # that process has ended meanwhile
            if f"\nPPid:\t{process.pid}\n" in status.read_text():
                yield int(status.parent.name)


def worker_of(process):
    """The child process that runs the command."""
    wait_until(lambda: any(children_of(process)), process)
    return next(children_of(process))


def has_written(worker, least):
    """Whether its unfinished output, which may have no name, holds so many bytes."""
    with contextlib.suppress(FileNotFoundError):  # a descriptor was closed meanwhile
        return any(
            link.readlink().parent == Path.cwd() and link.stat().st_size >= least
            for link in Path(f"/proc/{worker}/fd").iterdir()
        )
    return False


@contextlib.contextmanager
def started(line, **options):
    with subprocess.Popen(
        [PROGRAM, *line.split()], stderr=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


ENDLESS = "popcount /dev/zero --per element -o earlier.npy"


@pytest.mark.parametrize(
    ("number", "bytes_written", "faults"),
    [
        (signal.SIGINT, 0, {}),
        (signal.SIGINT, 1, LIKE_NFS),
        (signal.SIGTERM, 1, {}),
        (signal.SIGHUP, 0, LIKE_NFS),
    ],
)
def test_an_interruption(number, bytes_written, faults, tmp_path_factory):
    """With a cold cache, since the driver's compiler installs signal handlers of its own."""
    before = folder()
    with started(
        ENDLESS,
        env=os.environ | faults | {"POCL_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        worker = worker_of(process)
        wait_until(lambda: has_written(worker, bytes_written), process)
        assert any(Path().glob(".bitmill-*")) == bool(faults)
        process.send_signal(number)
        assert process.wait(60) == -number
        said = f"bitmill: stopped by signal {number} ({signal.strsignal(number)})\n"
        assert process.stderr.read() == said
    assert folder() == before


def test_an_index_that_is_interrupted():
    """Its new file is complete, and waits for the lock on the old one."""
    Path("rows.fps").write_text("#FPS1\n0f\ta\n")
    Path("earlier.bmx").write_text("earlier")
    before = folder()
    with Path("earlier.bmx").open() as old:
        fcntl.flock(old, fcntl.LOCK_EX)
        with started("index create rows.fps -o earlier.bmx", env=os.environ | LIKE_NFS) as process:
            wait_until(lambda: any(Path().glob(".bitmill-*")), process)
            process.terminate()
            assert process.wait(60) == -signal.SIGTERM
    assert folder() == before


def test_a_hangup_under_nohup_is_ignored():
    with started(
        "popcount",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    ) as process:
        os.kill(worker_of(process), signal.SIGHUP)
        process.send_signal(signal.SIGHUP)
        assert process.communicate("abc")[0] == "10\n"


@pytest.mark.parametrize("victim", ["program", "worker"])
def test_being_killed(victim):
    before = folder()
    with started(ENDLESS) as process:
        worker = worker_of(process)
        wait_until(lambda: has_written(worker, 1), process)
        os.kill(worker if victim == "worker" else process.pid, signal.SIGKILL)
        said = process.stderr.read()  # which ends only once both have gone
        assert process.wait() == -signal.SIGKILL
    assert ("when memory runs out" in said) == (victim == "worker")
    assert folder() == before


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL])
def test_a_driver_that_crashes(number):
    said = fails(
        "popcount 1 -o earlier.npy",
        DEVICE_FAILED,
        env=os.environ | LIKE_NFS | {"SHIM_CRASH": str(number.value)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    )
    assert said.startswith(f"bitmill: crashed ({signal.strsignal(number)}), most likely in the")
    assert said.count("\n") == 1


@pytest.mark.parametrize("bytes_left", [0, 2 * MIB + 100], ids=["all gone", "within a page"])
def test_an_input_that_is_cut_short_while_it_is_mapped(bytes_left):
    """The search waits for its queries, with the database mapped."""
    np.save("data.npy", np.full((2 * MIB // 32, 32), 0xA5, np.uint8))
    os.mkfifo("queries.fps")
    with started(
        "search data.npy queries.fps --bit-order big -q -o hits.tsv",
        env=os.environ | {"ASAN_OPTIONS": "handle_sigbus=0:detect_leaks=0"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    ) as process:
        with Path("queries.fps").open("w") as queries:
            os.truncate("data.npy", bytes_left)
            queries.write("#FPS1\n" + "0f" * 32 + "\tquery\n")
        said = process.stderr.read()
        assert said == "bitmill: data.npy: was cut short or changed while it was being read\n"
        assert process.wait() == BAD_OUTPUT
    assert {path.name for path in Path().iterdir()} == {"data.npy", "earlier.npy", "queries.fps"}


def test_an_index_that_is_overwritten_while_it_is_mapped():
    """The search has loaded the index, and waits for the names of its filter."""
    for name, byte in ("data", 0xA5), ("other", 0x0F):
        np.save("data.npy", np.full((100, 32), byte, np.uint8))
        with started(f"index create data.npy --encoding packed -q -o {name}.bmx") as process:
            assert process.wait() == 0
    os.mkfifo("names")
    with started("search data.bmx --only names -q -o hits.tsv") as process:
        with Path("names").open("w") as names:
            Path("data.bmx").write_bytes(Path("other.bmx").read_bytes())
            names.write("1\n")
        assert (
            process.stderr.read() == "bitmill: data.bmx: was overwritten while it was being read\n"
        )
        assert process.wait() == BAD_OUTPUT
    assert not Path("hits.tsv").exists()


@pytest.mark.parametrize("command", WRITERS)
def test_an_output_that_is_also_the_input(command):
    save_data(command)
    option = "-k 1 --indices" if command.startswith("search") else "-o"
    assert "data.npy: is also an input" in fails(f"{command} {option} data.npy", BAD_OUTPUT)


@pytest.mark.parametrize(
    "line",
    [
        "popcount data.npy -o ./data.npy",
        "popcount data.npy -o soft.npy",
        "popcount soft.npy -o hard.npy",
        "popcount -o data.npy",
        "bitextract other.npy --offset data.npy --width 1 -o data.npy",
        "search other.npy data.npy --scores data.npy",
        "matmul other.npy other.npy --math fma --add data.npy -o data.npy",
    ],
)
def test_an_output_that_is_an_input_by_another_route(line):
    for name in ["data.npy", "other.npy"]:
        np.save(name, np.eye(2, dtype=np.uint32))
    Path("soft.npy").symlink_to("data.npy")
    Path("hard.npy").hardlink_to("data.npy")
    with Path("data.npy").open("rb") as data:
        assert "is also an input" in fails(line, BAD_OUTPUT, stdin=data)


def test_standard_output_appended_to_the_input():
    Path("data").write_text("data")
    with Path("data").open("a") as data:
        message = fails("popcount data --per element", BAD_OUTPUT, stdout=data)
    assert "standard output: is also an input" in message


def test_two_outputs_of_one_name():
    line = "bench popcount --shape 64 --plot both.svg -o ./both.svg"
    assert "both.svg: is named for two outputs" in fails(line, BAD_OUTPUT)


def test_a_device_that_fails_at_any_stage():
    Path("data").write_text("data")
    line, failed = "popcount data -o earlier.npy", set()
    for n in range(1, 1000, 5):
        before, environment = folder(), os.environ | {"FAIL_OPENCL_CALL": str(n)}
        done = subprocess.run(
            [ARMED_PROGRAM, *line.split()], env=environment, capture_output=True, check=False
        )
        if done.returncode == 0:
            assert np.load("earlier.npy") == sum(byte.bit_count() for byte in b"data")
            if "clSetKernelArg" in failed:
                break
        else:
            assert (done.returncode, folder()) == (DEVICE_FAILED, before)
            failed |= set(re.findall(r"(cl\w+) failed", done.stderr.decode()))
    assert {"clGetDeviceInfo", "clSetKernelArg"} <= failed


def test_the_shim_wraps_all_that_the_library_calls():
    def names(*arguments):
        listing = subprocess.check_output(["nm", "--just-symbols", *arguments], text=True)
        return {name.split("@")[0] for name in listing.split()}

    used = names("--dynamic", "--undefined-only", BUILD / "libbitmill.so")
    fallible = {name for name in used if re.match(r"cl[A-Z]|[a-z_]*(alloc|align|dup)$", name)}
    assert {"clBuildProgram", "calloc"} <= fallible
    assert {f"__wrap_{name}" for name in fallible} <= names(ARMED_PROGRAM)
