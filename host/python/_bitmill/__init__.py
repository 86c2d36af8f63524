"""The compiled parts of bitmill. They stand apart so that the command starts without NumPy."""

import os
import sys
from pathlib import Path

LIBRARY = Path(__file__).with_name("libbridge.so")
PROGRAM = Path(__file__).with_name("bitmill")


def offer_cpu_runtime() -> None:
    """Names the driver of the `cpu` extra to the library: pip cannot register a driver."""
    from importlib import metadata

    try:
        files = metadata.files("intel-opencl-rt") or []
    except metadata.PackageNotFoundError:
        return
    for file in files:
        if file.name == "libintelocl.so":
            os.environ.setdefault("BITMILL_EXTRA_DRIVER", os.path.realpath(str(file.locate())))


def run_program() -> None:
    """The `bitmill` command."""
    offer_cpu_runtime()
    os.execv(PROGRAM, ["bitmill", *sys.argv[1:]])
