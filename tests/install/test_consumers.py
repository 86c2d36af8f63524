"""Someone else's program builds against bitmill in each of the documented ways."""

import shutil
from pathlib import Path

import pytest
from shell import ROOT, exported_symbols, find, run

WORD = "bitmill"
BITS = sum(byte.bit_count() for byte in WORD.encode())


@pytest.fixture(autouse=True)
def _consumer(_in_empty_folder):
    shutil.copytree(Path(__file__).parent / "consumer", "consumer")


def assert_both_work(folder):
    for name, loads_library in [("shared", True), ("static", False)]:
        program = Path(folder, name).resolve()
        assert int(run(program, WORD)) == BITS
        assert ("libbitmill.so.0" in run("ldd", program)) == loads_library


def build_with_cmake(*settings):
    run("cmake", "-S", "consumer", "-B", "build", *settings)
    run("cmake", "--build", "build")
    assert_both_work("build")


def test_find_package(prefix):
    build_with_cmake(f"-DCMAKE_PREFIX_PATH={prefix}")


@pytest.mark.usefixtures("_on_the_paths")
def test_pkg_config():
    for name, how in [("shared", []), ("static", ["--static"])]:
        flags = run("pkg-config", "--cflags", "--libs", *how, "bitmill")
        flags = flags.replace("-lbitmill", "-l:libbitmill.a") if how else flags
        run("cc", "consumer/main.c", *flags.split(), "-o", name)
    assert_both_work(".")
    assert run("pkg-config", "--modversion", "bitmill") == run("bitmill", "--version")[8:]


def test_fetch_content_builds_only_the_library_and_hides_its_internals():
    repository = Path("repository").resolve()
    for folder in ["cl", "host", "tools/cmake"]:
        shutil.copytree(ROOT / folder, repository / folder)
    shutil.copy(ROOT / "CMakeLists.txt", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=bitmill")

    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ["PkgConfig", "ZLIB"]]
    link_time = ["-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", "-DCMAKE_C_FLAGS=-flto"]
    build_with_cmake(f"-DBITMILL_URL={repository.as_uri()}", *absent, *link_time)
    built = find(Path("build"), "bitmill-build")
    assert {path.name for path in built.rglob("*.a")} == {"libbitmill.a", "libbitmill_os.a"}
    assert not [path for path in built.rglob("bitmill") if path.is_file()]
    exported = exported_symbols(find(built, "libbitmill.a"))
    assert {name.split("_")[0] for name in exported} == {"bitmill"}

    run("cmake", "--install", "build", "--prefix", "theirs")
    assert not Path("theirs").exists()
