"""Loads the C library, and turns its errors and notes into exceptions and warnings."""

import collections
import functools
import logging
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

import _bitmill.declarations

import _bitmill.loader

from ._system import keep_loaded

CData = Any  # a value of cffi's

LACKS_LOADER = _bitmill.loader.replace_missing_loader()

ffi: Any = _bitmill.declarations.ffi
# The library keeps threads, so its code must stay in memory while the interpreter shuts down.
keep_loaded(_bitmill.LIBRARY)
lib: Any = ffi.dlopen(str(_bitmill.LIBRARY))

log = logging.getLogger("bitmill")


class DeviceError(RuntimeError):
    """There is no usable OpenCL device, or its driver failed."""


EXCEPTIONS: dict[int, type[Exception]] = {
    lib.BITMILL_INVALID_ARGUMENT: ValueError,
    lib.BITMILL_UNSUPPORTED: ValueError,
    lib.BITMILL_OUT_OF_MEMORY: MemoryError,
    lib.BITMILL_BAD_FILE: OSError,
    lib.BITMILL_IO_FAILED: OSError,
}

# Notes are queued until the C call returns, because a warning filter may turn one into an
# exception.
pending_notes: collections.deque[str] = collections.deque()


def text_of(characters: CData) -> str:
    return str(ffi.string(characters), "utf-8", "replace")


def c_text(text: str, what: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{what} is {text!r}; it cannot hold a NUL character")
    return text.encode("utf-8", "surrogateescape")


def c_path(path: str | os.PathLike[str]) -> bytes:
    name = c_text(os.fsdecode(path), "the path")
    return b"./-" if name == b"-" else name  # the readers take "-" for standard input


def exception_for(status: int, message: str) -> Exception:
    if status == lib.BITMILL_IO_FAILED and ffi.errno:
        return OSError(ffi.errno, message)
    if status == lib.BITMILL_NO_DEVICE and message.startswith("no "):
        message += (
            "; on x86-64 Linux, you can also get a driver for the CPU with pip install "
            "intel-opencl-rt intel-cmplr-lib-rt"
        )
    return EXCEPTIONS.get(status, DeviceError)(message)


def warn(message: str) -> None:
    """Issues a warning that points at the user's call into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == "bitmill":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def call(function: Callable[..., int], *arguments: object) -> None:
    """Calls a function whose last parameter is a bitmill_error. cffi releases the GIL."""
    error = ffi.new("bitmill_error *")
    status = function(*arguments, error)
    if status:
        raise exception_for(status, text_of(error.message))
    while pending_notes:
        try:
            note = pending_notes.popleft()
        except IndexError:  # another thread took it
            break
        warn(note)


@functools.cache
def layout_of(name: str) -> tuple[Any, int]:
    return ffi.typeof(name + " *"), ffi.sizeof(name)


def new_struct(name: str, /, **fields: object) -> CData:
    """Allocates a struct and sets its struct_size. It does not keep what its fields point to."""
    pointer_type, fields["struct_size"] = layout_of(name)
    return ffi.new(pointer_type, fields)


def new_handle(name: str, destroy: Callable[[CData], None]) -> CData:
    """Allocates a pointer for the library to store a handle in. Freeing it destroys the handle."""
    return ffi.gc(ffi.new(name + " **"), lambda place: destroy(place[0]))


def names_of(enum: str, name_of: Callable[[int], CData]) -> dict[str, int]:
    """An enum's values, by the names that the library gives them."""
    return {text_of(name_of(value)): value for value in ffi.typeof(enum).elements}


def choose(keyword: str, name: object, choices: dict[str, int]) -> int:
    if not isinstance(name, str) or name.lower() not in choices:
        raise ValueError(f"{keyword} is {name!r}; it must be one of {', '.join(sorted(choices))}")
    return choices[name.lower()]
