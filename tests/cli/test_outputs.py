"""An output goes where the shell's > would put it. tests/faults has the runs that fail."""

import io
import os
import pty
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from program import BAD_INPUT, PROGRAM, bitmill, refusal, saved, written

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")

TEXT, INDEX = "popcount 7 -o", "index create rows.fps -o"


def in_shell(script):
    """For `under`: the script's "$@" is the program with its arguments."""
    return ["sh", "-c", script, "sh"]


@pytest.fixture(params=[TEXT, INDEX])
def writer(request):
    """A command that lacks only the name of its output, and what it writes there."""
    written("rows.fps", "#FPS1\n0f\ta\n")
    bitmill(*request.param.split(), "plain")
    return request.param.split(), Path("plain").read_bytes()


def test_symbolic_links_stay_links(writer):
    command, expected = writer
    Path("folder").mkdir()
    Path("first").symlink_to("folder/second")
    Path("folder/second").symlink_to("target")
    for _ in ["to nothing yet", "to an older file"]:
        bitmill(*command, "first")
        assert Path("first").is_symlink()
        assert Path("folder/second").is_symlink()
        assert Path("folder/target").read_bytes() == expected
        written("folder/target", "older")


def test_a_loop_of_links_is_refused(writer):
    Path("loop").symlink_to("loop")
    assert "Too many levels of symbolic links" in refusal(*writer[0], "loop")


def test_the_mode_is_kept_or_follows_the_umask(writer):
    bitmill(*writer[0], "out", under=in_shell('umask 027; "$@"'))
    assert stat.S_IMODE(Path("out").stat().st_mode) == 0o640
    Path("out").chmod(0o606)
    bitmill(*writer[0], "out")
    assert stat.S_IMODE(Path("out").stat().st_mode) == 0o606


@needs_root
def test_the_owner_and_the_group_are_kept(writer):
    os.chown(written("out", "old"), 1234, 1235)
    bitmill(*writer[0], "out")
    assert (Path("out").stat().st_uid, Path("out").stat().st_gid) == (1234, 1235)


def test_another_hard_link_keeps_the_old_contents_with_a_note(writer):
    command, expected = writer
    Path("other").hardlink_to(written("out", "old"))
    assert "out: was replaced, and its other hard links" in bitmill(*command, "out").err
    assert (Path("out").read_bytes(), Path("other").read_text()) == (expected, "old")
    assert "hard links" not in bitmill(*command, "out").err


@pytest.mark.parametrize(
    ("path", "number"), [("/dev/stdout", 1), ("/dev/fd/7", 7), ("/proc/self/fd/7", 7), ("link", 7)]
)
def test_a_descriptor_keeps_what_it_holds(writer, path, number):
    command, expected = writer
    Path("link").symlink_to("/dev/fd/7")
    script = f'exec {number}>out; echo before >&{number}; "$@"; echo after >&{number}'
    bitmill(*command, path, under=in_shell(script))
    if (command, path) == (TEXT.split(), "/dev/stdout"):
        expected = b"7 has 3 bits set\n"
    assert Path("out").read_bytes() == b"before\n" + expected + b"after\n"


@pytest.mark.parametrize(
    ("path", "redirection"), [("/dev/fd/3", "3>&-"), ("/dev/fd/3", "3<plain"), ("/dev/fd/1", ">&-")]
)
def test_a_descriptor_that_cannot_be_written(writer, path, redirection):
    message = refusal(*writer[0], path, under=in_shell(f'"$@" {redirection}'))
    assert f"{path}: cannot be written: Bad file descriptor" in message
    assert Path("plain").read_bytes() == writer[1]


def through_a_fifo(name, *args, **options):
    os.mkfifo(name)
    with open(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:  # noqa: PTH123
        bitmill(*args, name, **options)
        assert Path(name).is_fifo()
        return reader.read()


def test_a_fifo(writer):
    assert through_a_fifo("fifo", *writer[0]) == writer[1]


def test_an_array_of_unknown_length_is_valid_in_a_fifo():
    sent = through_a_fifo("fifo.npy", "popcount", "--per", "element", "-o", stdin=b"abc")
    assert np.load(io.BytesIO(sent)).tolist() == [3, 3, 4]


def test_a_full_device(writer):
    assert "No space left" in refusal(*writer[0], "/dev/full")


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_standard_streams_leave_an_output_whole(writer, closed):
    command, expected = writer
    bitmill("--verbose", *command, "out", under=in_shell(f'"$@" {closed}'))
    assert Path("out").read_bytes() == expected


def test_a_closed_stream_is_neither_an_input_nor_an_output():
    assert "standard input: cannot be" in refusal("popcount", under=in_shell('"$@" <&-'))
    assert "standard output: cannot be" in refusal("popcount", 7, under=in_shell('"$@" >&-'))
    bitmill("popcount", 7, "-o", "/dev/stderr", under=in_shell('"$@" 2>&-'), status=BAD_INPUT)


def test_standard_output_and_a_file_cannot_be_one():
    rows = written("rows.fps", "#FPS1\n0f\ta\n")
    message = refusal("search", rows, "-o", "-", "--scores", "out", under=in_shell('"$@" >out'))
    assert "is named for two outputs" in message


@needs_root
@pytest.mark.parametrize("folder_mode", [0o555, 0o777, 0o1777])
def test_a_file_that_no_new_one_can_stand_in_for_is_written_in_place(folder_mode):
    """Its folder takes no new file, or its group is not the writer's."""
    with tempfile.TemporaryDirectory() as folder:
        program, index, out = (Path(folder, name) for name in ["bitmill", "rows.bmx", "out"])
        shutil.copy(PROGRAM, program)
        bitmill(*INDEX.split()[:2], written("rows.fps", "#FPS1\n0f\ta\n"), "-o", index)
        out.write_text("old" * 1000)
        for path, mode in [(program, 0o755), (index, 0o644), (out, 0o666), (folder, folder_mode)]:
            Path(path).chmod(mode)
        before = out.stat()
        command = [program, "index", "info", index, "-o", out]
        subprocess.run(command, user=NOBODY, group=NOBODY, extra_groups=[], check=True)
        assert out.read_text() == bitmill("index", "info", index).out
        assert out.stat()[:6] == before[:6]  # mode, inode, device, links, owner and group
        assert len(list(Path(folder).iterdir())) == 3


def on_a_terminal(*args):
    """The bytes that a terminal gets, from both streams."""
    screen, terminal = pty.openpty()
    subprocess.run([PROGRAM, *args], stdout=terminal, stderr=terminal, check=False)
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    return shown.removesuffix(b"END").replace(b"\r\n", b"\n")


def test_no_control_character_reaches_a_terminal():
    ids = ["red\x1b[31m", "bell\x07\x7f", "wide\x9b2J", "Ångström"]
    rows = written("rows.fps", "#FPS1\n" + "".join(f"0f\t{name}\n" for name in ids))
    shown = on_a_terminal("search", rows, "--query", "0f", "-q").decode()
    targets = [line.split("\t")[1] for line in shown.splitlines()[1:]]
    assert targets == ["red?[31m", "bell??", "wide?2J", "Ångström"]
    piped = bitmill("search", rows, "--query", "0f").out
    assert [line.split("\t")[1] for line in piped.splitlines()[1:]] == ids

    assert b"a?[2J??: cannot be opened" in on_a_terminal("popcount", "a\x1b[2J\x9b\x7f")
    assert b"a?2J: cannot be opened" in on_a_terminal("popcount", b"a\x9b2J")
    Path("screen.bin").symlink_to("/dev/stdout")
    assert b"is a terminal" in on_a_terminal("popcount", "27", "-o", "screen.bin")
    assert b"is a terminal" in on_a_terminal(*INDEX.split(), "/dev/stdout")


def test_results_in_the_formats_of_benchmarks():
    rows = saved("x.npy", np.float32([[0, 0], [3, 4], [6, 8]]))
    search = ["search", rows, rows, "--metric", "l2", "-k", 2]
    indices, scores = np.int32([[0, 1], [1, 0], [2, 1]]), np.float32([[0, 25]] * 3)
    bitmill(*search, "--indices", "i.ivecs", "--scores", "s.fbin")
    bitmill(*search, "--indices", "i.ibin", "--scores", "s.fvecs")
    for name, array in ("i.i", indices), ("s.f", scores):
        assert Path(f"{name}bin").read_bytes() == np.int32([3, 2]).tobytes() + array.tobytes()
        records = [np.int32(2).tobytes() + row.tobytes() for row in array]
        assert Path(f"{name}vecs").read_bytes() == b"".join(records)
    assert "hits are a table of text" in refusal(*search, "-o", "hits.ivecs")


def test_a_list_of_unknown_length_is_one_column():
    bitmill("popcount", "-", "--per", "element", "-o", "a.ibin", stdin=b"\1\3\7")
    assert np.fromfile("a.ibin", "<i4").tolist() == [3, 1, 1, 2, 3]


def test_a_value_that_its_format_cannot_hold_is_refused():
    half, large = written("half.txt", "0.5\n"), written("large.txt", "16777217\n")
    assert "holds int32, and element 0 is 0.25" in refusal(
        "matmul", half, half, "-o", "a.ivecs", "-q"
    )
    whole_word = ["bitextract", large, "--offset", 0, "--width", 31, "-q"]
    assert "holds float32, and element 0 is 16777217" in refusal(*whole_word, "-o", "a.fbin")
    assert "this output is text" in refusal("devices", "-o", "a.fvecs")
    assert not list(Path().glob("a.*"))


@pytest.mark.parametrize("name", ["rows.bmx", "rows.txt"])
def test_no_output_replaces_an_index(name):
    rows = saved("x.npy", np.eye(3, dtype=np.float32))
    bitmill("index", "create", rows, "-o", "rows.bmx")
    before = Path("rows.bmx").rename(name).read_bytes()
    for command in ["search", rows], ["matmul", rows, rows], ["pick", rows, "-n", 1]:
        assert "an index" in refusal(*command, "-o", name, "-q")
    assert Path(name).read_bytes() == before
