"""Fixtures for the tests of the program. Each test runs in an empty folder of its own."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("oracles", "program")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def outside_data():
    """The folder of test files that are not the project's own."""
    folder = os.environ.get("BITMILL_TEST_DATA")
    if not folder:
        pytest.skip("BITMILL_TEST_DATA is not set")
    return Path(folder)
