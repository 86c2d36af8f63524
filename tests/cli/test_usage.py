"""What all commands share: options, messages, and where results go."""

import re
from pathlib import Path

import numpy as np
import pytest
from program import FAILED, NO_DEVICE, bitmill, refusal, saved, shimmed, without_opencl, written

BREAKS_CPU_VARIANTS = "#ifdef NATIVE_CPU\n#error planted\n#endif"


def test_every_command_in_the_overview_has_help():
    overview = bitmill("--help").out.split("Commands:")[1].split("Common options:")[0]
    commands = re.findall(r"^  (\w+)", overview, re.MULTILINE)
    assert {"devices", "popcount", "matmul", "check", "bench"} <= set(commands)
    for command in commands:
        assert f"  bitmill {command} " in bitmill(command, "--help").out


@pytest.mark.parametrize(
    ("command", "present", "absent"),
    [
        ("search", "Tversky's weight", "product"),
        ("matmul", "scale the product", "Tversky"),
        ("cluster", "the number of clusters", "per query"),
        ("run", "two builds may differ", "slowdown"),
        ("run", "--verify", "reference"),
        ("run", "--device", "--variant"),
        ("index", "--output", "--device"),
    ],
)
def test_help_has_only_the_options_and_meanings_of_its_command(command, present, absent):
    text = bitmill(command, "--help").out
    assert present in text
    assert absent not in text


def test_version():
    assert re.fullmatch(r"bitmill \d+\.\d+\.\d+\n", bitmill("--version").out)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "a command is needed"),
        ("count", "'count' is not a command"),
        ("kmeans rows.npy -k 2", "use bitmill cluster --method kmeans"),
        ("--colour", "--colour is not an option; see bitmill --help"),
        ("cluster --centers c.npy", "not an option of cluster; see bitmill cluster --help"),
        ("popcount 1 -k 2", "-k is not an option of popcount"),
        ("popcount 1 --k-nearest 2", "--k-nearest is not an option of popcount"),
        ("popcount 1 --dev cpu", "--dev is not an option"),
        ("popcount 1 --transa", "--transa is not an option of popcount"),
        ("popcount 1 --device", "--device needs a value"),
        ("popcount 1 --variant fastest", "'fastest' is not one of"),
        ("popcount 1 --variant ptx --device cpu", "needs NVIDIA's OpenCL driver"),
        ("popcount 1 -o absent/out.npy", "absent/out.npy: cannot be written"),
        ("popcount 1 -o out.npz", "out.npz: bitmill writes no .npz files"),
        ("popcount 1 -o out.csv.GZ", "bitmill writes no .gz files"),
    ],
)
def test_bad_usage(line, words):
    assert words in refusal(*line.split())


def test_standard_error_has_the_summary_unless_quiet():
    assert re.search(r", variant \S+: .*B/s", bitmill("popcount", 1).err)
    assert "built popcount." in bitmill("popcount", 1, "--verbose").err
    assert bitmill("popcount", 1, "--quiet").err == ""


def test_a_file_named_like_a_number_or_an_option():
    assert bitmill("popcount", written("2024.bin", b"\x07")).out == "3\n"
    assert bitmill("popcount", "--", written("-v", b"\x0f")).out == "4\n"


@pytest.mark.parametrize("exists", [False, True])
def test_a_failed_run_leaves_the_folder_as_it_was(exists):
    no_driver = without_opencl()
    written("bad.txt", "1 2 -3000000000")
    if exists:
        written("out.npy", "earlier")
    before = sorted(Path().iterdir())
    extract = ["bitextract", "--offset", 0, "--width", 8, "-o", "out.npy"]
    refusal(*extract, "bad.txt")
    refusal(*extract, 1, env=no_driver, status=NO_DEVICE)
    refusal(*extract, 1, "--verify", env=shimmed(idle=1), status=FAILED)
    assert sorted(Path().iterdir()) == before
    assert not exists or Path("out.npy").read_text() == "earlier"


def test_replacing_a_file_keeps_its_mode_and_links_to_it():
    Path(written("out.txt", "earlier")).chmod(0o640)
    Path("link.txt").symlink_to("out.txt")
    bitmill("popcount", 7, 1, "-o", "link.txt")
    assert Path("out.txt").read_text() == "3\n1\n"
    assert Path("out.txt").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "line",
    [
        "popcount words.npy --per row",
        "bitextract --offset 3 --width 9 words.npy",
        "bitinsert --offset 3 --width 9 --field 1 words.npy",
        "popcount words.npy 5 --op xor --per position",
        "bitpack --width 29 words.npy",
        "bitunpack --width 8 0x12 0x34",
        "bsmad --in-bits 4 --out-bits 4 words.npy",
        "matmul floats.npy floats.npy",
    ],
)
def test_verify_catches_a_device_that_computes_nothing(line):
    saved("words.npy", np.full((32, 6), 0x12345678, np.uint32))
    saved("floats.npy", np.full((3, 3), 1.5, np.float32))
    message = refusal(*line.split(), "--verify", env=shimmed(idle=1), status=FAILED)
    assert re.search(r"verification failed .* element \d+ is \S+, not \S+", message)


def test_a_chosen_variant_that_does_not_build_gives_way_and_a_named_one_does_not():
    broken = shimmed(prologue=BREAKS_CPU_VARIANTS)
    run = bitmill("popcount", 7, env=broken)
    assert run.out == "7 has 3 bits set\n"
    assert "planted; trying portable" in run.err
    run = bitmill("popcount", 7, "--variant", "cpu", env=broken, status=NO_DEVICE)
    assert (run.out, "did not build" in run.err) == ("", True)


def test_portable_compiles_no_vendor_code():
    run = bitmill("popcount", 7, "--portable", env=shimmed(prologue=BREAKS_CPU_VARIANTS))
    assert "planted" not in run.err


def test_dump_kernels_writes_the_source_options_and_log():
    args = ["popcount", 7, "--variant", "portable", "--dump-kernels", "new/folder"]
    bitmill(*args, env=shimmed(prologue="#error planted"), status=NO_DEVICE)
    dumped = {path.suffix: path.read_text() for path in Path("new/folder").iterdir()}
    assert sorted(dumped) == [".cl", ".log", ".options"]
    assert "count_elements" in dumped[".cl"]
    assert "-DGROUP=" in dumped[".options"]
    assert "planted" in dumped[".log"]
