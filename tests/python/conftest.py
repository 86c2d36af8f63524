"""Fixtures for the tests of the Python package. Each test runs in an empty folder of its own."""

import os

import pytest

# scikit-learn's threads spin while they wait, which takes minutes on a busy machine.
os.environ["OMP_NUM_THREADS"] = "1"

pytest.register_assert_rewrite("oracles", "neighbours")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["as by default", "always on the device"])
def either_way(request, monkeypatch):
    """Small operands would otherwise reach only the host's loops."""
    if request.param != "as by default":
        monkeypatch.setattr("bitmill._operands.SMALL_BYTES", -1)
