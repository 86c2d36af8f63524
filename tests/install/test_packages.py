"""CPack's packages work once unpacked."""

import json
import shutil
from pathlib import Path

import pytest
from shell import BUILD, find, run


def pack(generator, pattern):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", Path.cwd())
    (package,) = Path().glob(pattern)
    return package


def files_under(folder):
    """Leaves out the folders, since /usr has its own place for libraries."""
    return sorted(path.name for path in folder.rglob("*") if not path.is_dir())


def test_the_tarball_runs_the_quick_benchmark(prefix):
    shutil.unpack_archive(pack("TGZ", "bitmill-*.tar.gz"), "unpacked")
    assert files_under(Path("unpacked")) == files_under(prefix)
    program = find(Path("unpacked"), "bin/bitmill").resolve()
    results = json.loads(run(program, "bench", "--quick", "--json"))["results"]
    assert {"popcount", "sgemm"} <= {result["operation"] for result in results}
    assert all(result["verified"] and result["rate"] > 0 for result in results)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev")
def test_the_deb_names_what_it_needs_and_runs(prefix):
    package = pack("DEB", "bitmill_*.deb")
    assert "libjansson4" in run("dpkg-deb", "--field", package, "Depends")
    assert "libzip" in run("dpkg-deb", "--field", package, "Depends")
    assert "opencl-icd" in run("dpkg-deb", "--field", package, "Recommends")
    run("dpkg-deb", "--extract", package, "unpacked")
    assert files_under(Path("unpacked")) == files_under(prefix)
    assert run("unpacked/usr/bin/bitmill", "popcount", "0x11") == "0x11 has 2 bits set\n"
