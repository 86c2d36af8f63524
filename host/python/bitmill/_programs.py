"""The function build_program, which compiles a user's OpenCL C with bitmill's headers."""

import importlib
from collections.abc import Iterable
from typing import Any

from ._library import CData, c_text, exception_for, ffi, lib, new_struct, text_of


def build_program(
    context: Any,
    source: str,
    *,
    name: str = "source",
    options: str | Iterable[str] = (),
    device: Any = None,
    portable: bool = False,
) -> Any:
    """Builds OpenCL C that may include bitmill's headers, such as <bitmill/bits.cl>.

    Args:
        context: A pyopencl.Context.
        source: The text of the kernels.
        name: The file name for the compiler's messages.
        options: For the compiler, such as "-DWIDTH=4".
        device: The pyopencl.Device to build for. Default: the context's first.
        portable: Allow no vendor code, so that BITMILL_PTX is not defined.

    Returns:
        A pyopencl.Program that is built.

    Raises:
        ValueError: The source does not build. The message ends with the compiler's log.
    """
    pyopencl = importlib.import_module("pyopencl")
    if not isinstance(context, pyopencl.Context):
        raise TypeError(f"context is {context!r}; it must be a pyopencl.Context")
    if not isinstance(source, str):
        raise TypeError(f"source is a {type(source).__name__}; it must be the text, as a str")
    if device is not None and device not in context.devices:
        raise ValueError(f"device is {device!r}; it must be one of context.devices")
    texts = {
        "source": source,
        "name": name,
        "options": options if isinstance(options, str) else " ".join(options),
    }
    fields = {key: ffi.new("char[]", c_text(text, key)) for key, text in texts.items()}
    logs: list[str] = []

    def keep_log(_user: CData, build: CData) -> None:
        logs.append(text_of(build.log).strip())

    on_build = ffi.callback("void(void *, const bitmill_build *)", keep_log)
    args = new_struct(
        "bitmill_program_args",
        device=ffi.cast("void *", 0 if device is None else device.int_ptr),
        portable=bool(portable),
        on_build=on_build,
        **fields,
    )
    program, error = ffi.new("struct _cl_program **"), ffi.new("bitmill_error *")
    status = lib.bitmill_build_program(ffi.cast("void *", context.int_ptr), args, program, error)
    if status == lib.BITMILL_BUILD_FAILED:
        raise ValueError("\n".join([text_of(error.message), *logs]))
    if status:
        raise exception_for(status, text_of(error.message))
    return pyopencl.Program.from_int_ptr(int(ffi.cast("uintptr_t", program[0])), retain=False)
