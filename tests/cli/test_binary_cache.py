"""The cache of program binaries. The shim passes the CPU off as Intel's runtime, which needs it."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from program import NO_DEVICE, bitmill, shimmed

FOLDER = Path("home/bitmill/programs")
MIB = 2**20


def count(*options, status=0, cache="on", **shim):
    env = shimmed(**{"text": "Intel(R) OpenCL"} | shim) | {
        "XDG_CACHE_HOME": str(Path("home").resolve()),
        "BITMILL_BINARY_CACHE": cache,
    }
    run = bitmill("popcount", "0x11", "--portable", *options, env=env, status=status)
    assert status or run.out == "0x11 has 2 bits set\n"


def count_without_compiler(*options, **settings):
    """Any source fails to build, so only a cached binary can give a result."""
    count(*options, prologue="#error compiled", **settings)


@pytest.fixture
def entry():
    count()
    [path] = FOLDER.iterdir()
    return path


def test_the_second_run_compiles_nothing(entry):
    count_without_compiler()
    assert entry.parent.stat().st_mode & 0o777 == 0o700
    count_without_compiler(cache="off", status=NO_DEVICE)


def test_a_driver_with_a_cache_of_its_own_gets_none():
    count(text="Another OpenCL")
    assert not FOLDER.exists()


def test_a_damaged_file_is_replaced(entry):
    whole = entry.read_bytes()
    for damaged in b"", whole[:-1], whole[:100] + bytes([whole[100] ^ 1]) + whole[101:]:
        entry.write_bytes(damaged)
        count_without_compiler(status=NO_DEVICE)
    entry.write_bytes(whole[: len(whole) // 2])
    count()
    count_without_compiler()


def test_a_file_serves_only_its_own_key(entry):
    count(driver_version="2099.1")
    [other] = set(FOLDER.iterdir()) - {entry}
    entry.write_bytes(other.read_bytes())
    count_without_compiler(status=NO_DEVICE)


@pytest.mark.usefixtures("entry")
def test_another_driver_compiles_again():
    count_without_compiler(driver_version="2099.1", status=NO_DEVICE)


def test_a_folder_that_others_may_write_is_not_used(entry):
    FOLDER.chmod(0o777)
    count_without_compiler(status=NO_DEVICE)
    entry.unlink()
    count()
    assert list(FOLDER.iterdir()) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_of_another_user_is_not_used(entry):
    os.chown(entry, 12345, -1)
    count_without_compiler(status=NO_DEVICE)


def test_a_folder_that_cannot_be_made_is_no_failure():
    Path("home").write_text("a file")
    count()


def test_writers_at_once_leave_one_whole_file():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: count(), range(4)))
    assert len(list(FOLDER.iterdir())) == 1
    count_without_compiler()


def test_the_oldest_files_make_room():
    FOLDER.mkdir(0o700, parents=True)
    for age, name in enumerate(["new.program", "old.program", "older.program", "notes.txt"]):
        with (FOLDER / name).open("wb") as file:
            file.truncate(150 * MIB)
        os.utime(FOLDER / name, (0, 10**9 - age))
    count()
    left = {path.name for path in FOLDER.iterdir()}
    assert len(left) == 3
    assert left > {"new.program", "notes.txt"}
