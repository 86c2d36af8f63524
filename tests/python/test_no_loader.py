"""The package on a system that has no OpenCL loader."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def python(tmp_path):
    """Runs code where the first libOpenCL.so.1 on the path cannot be loaded."""
    Path(tmp_path, "libOpenCL.so.1").touch()
    env = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    return lambda code: subprocess.run(
        [sys.executable, "-c", code], env=env, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("call", ["devices()", "Index([[1.0, 2.0]])"])
def test_it_imports_and_the_first_call_says_what_to_install(python, call):
    run = python(f"import bitmill; print('imported'); bitmill.{call}")
    assert run.stdout == "imported\n"
    assert "DeviceError: OpenCL is not installed" in run.stderr
    assert "ocl-icd-libopencl1" in run.stderr


def test_the_command_says_it_too(python):
    run = python("import _bitmill; _bitmill.run_program()")
    assert run.returncode == 3
    assert "ocl-icd-libopencl1" in run.stderr
