"""Turns the C headers into cffi's declarations, so that no struct is copied by hand.

Usage: declare.py COMPILER INCLUDE_FOLDER HEADER OUTPUT.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cffi

# cffi knows the types of these headers, and cannot parse the system's copies.
STANDARD_HEADERS = ["stdbool.h", "stddef.h", "stdint.h"]


def preprocess(compiler: str, include_folder: str, header: str) -> str:
    with tempfile.TemporaryDirectory() as blanks:
        for name in STANDARD_HEADERS:
            Path(blanks, name).touch()
        # Without __GNUC__, the headers use no attributes.
        options = ["-E", "-P", "-nostdinc", "-U__GNUC__", "-I", blanks, "-I", include_folder]
        return subprocess.check_output([compiler, *options, header], text=True)


def main(compiler: str, include_folder: str, header: str, output: str) -> None:
    ffi = cffi.FFI()
    ffi.cdef(preprocess(compiler, include_folder, header))
    ffi.set_source("_bitmill.declarations", None)
    ffi.emit_python_code(output)
    Path(output).touch()  # cffi leaves a file alone that would not change


if __name__ == "__main__":
    main(*sys.argv[1:])
