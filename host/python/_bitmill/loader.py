"""Lets the package import on a system without an OpenCL loader, by loading a stub instead."""

import ctypes
import sys
from pathlib import Path

import _bitmill

if sys.platform == "win32":
    STUB = _bitmill.LIBRARY.parent / "stub" / "OpenCL.dll"
    ADVICE = (
        "OpenCL is not installed: Windows has no OpenCL.dll. It comes with the graphics driver "
        "from NVIDIA, AMD or Intel, and with Intel's CPU Runtime for OpenCL; install one of them"
    )
else:  # macOS always has its framework
    STUB = _bitmill.LIBRARY.parent / "stub" / "OpenCL.so"
    ADVICE = (
        "OpenCL is not installed: this system has no libOpenCL.so.1. Install the package "
        "ocl-icd-libopencl1 on Debian and Ubuntu, or ocl-icd on Fedora, Arch and conda. Without "
        "a GPU's driver, also install pocl-opencl-icd or pocl, which runs on the CPU"
    )


def can_load(library: Path) -> bool:
    try:
        ctypes.CDLL(str(library))
    except OSError:
        return False
    return True


def replace_missing_loader() -> bool:
    """Loads the stub if the library loads only with it, and returns whether that was so."""
    return not can_load(_bitmill.LIBRARY) and can_load(STUB) and can_load(_bitmill.LIBRARY)
