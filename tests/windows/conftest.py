"""These tests run on Linux, and start the Windows build under Wine. See tools/cross."""

import pytest

pytest.register_assert_rewrite("program", "wine")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
