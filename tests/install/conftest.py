"""Fixtures for the tests of an installed bitmill. Each runs outside the checkout."""

import os
import sys
from pathlib import Path

import pytest
from shell import BUILD, find, run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation, moved after it was made."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "original")
    return (folder / "original").rename(folder / "moved")


@pytest.fixture
def _on_the_paths(prefix, monkeypatch):
    libraries = find(prefix, "libbitmill.so").parent
    # The examples' python3 is then the one whose packages the tests can see.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(libraries), prepend=os.pathsep)
    monkeypatch.setenv("PKG_CONFIG_PATH", str(libraries / "pkgconfig"), prepend=os.pathsep)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
