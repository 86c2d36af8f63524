"""How tools/run and tools/test get their packages, with stand-ins for the system's tools."""

import os
import shutil
import subprocess
from pathlib import Path

from program import ROOT

DEBIAN = {
    "dpkg-query": 'test "$3" = present && echo installed',
    "apt-get": 'echo "$@" >>apt.log',
    "sudo": '"$@"',
}


def install(tools, *packages):
    """Returns what the script said, and what it asked of apt-get."""
    folder, log = Path("bin").resolve(), Path("apt.log")
    folder.mkdir()
    log.touch()
    for name in ("bash", "dirname", "env", "getconf", "grep"):
        (folder / name).symlink_to(shutil.which(name))
    for name, script in tools.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    done = subprocess.run(
        ["bash", "-euc", 'source "$0"; install_packages "$@"', ROOT / "tools/setup.sh", *packages],
        env=os.environ | {"PATH": str(folder)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == ""
    return done.stderr, log.read_text()


def test_only_missing_packages_are_named_and_installed():
    said, asked = install(DEBIAN, "one", "present", "two")
    assert said.endswith("installing one two\n")
    assert asked.endswith("--no-install-recommends one two\n")


def test_with_nothing_missing_nothing_happens():
    assert install(DEBIAN, "present") == ("", "")


def test_another_system_gets_the_list():
    said, _ = install({}, "one", "two")
    assert said.endswith("equivalents of: one two\n")
