"""The simulator's compiler, in the two steps that NVIDIA's driver has.

    compile.py source CACHE FILE CAPABILITY [OPTION...]    makes the program's binary
    compile.py binary CACHE FILE                           makes a shared library of that

The binary stands in for PTX. It is the preprocessed source under a `.target` line, so the library
can find instructions in it, and patch it for Hopper. Each step prints the path of what it made, or
else its errors.
"""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from inline_ptx import call_twins, join_templates
from instructions import RejectedError
from kernels import with_entry_points

HERE = Path(__file__).resolve().parent
BUILTINS = "/usr/lib/clc/nvptx64--nvidiacl.bc"
# Without the extension, clang 14 does not declare vload_half.
OPENCL = ["-x", "cl", "-cl-std=CL1.2", "-target", "nvptx64-nvidia-nvcl"]
OPENCL += ["-Xclang", "-cl-ext=+cl_khr_fp16"]


def clang(arguments: list[str], text: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output")
        command = ["clang", "-w", *arguments, "-o", str(output), "-"]
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RejectedError(done.stderr)
        return output.read_bytes()


def with_planted_error(source: str) -> str:
    """Lets a test put SIMULATOR_PLANT in the place of the text SIMULATOR_FIND."""
    find = os.environ.get("SIMULATOR_FIND")
    return source.replace(find, os.environ["SIMULATOR_PLANT"]) if find else source


def make_binary(source: str, capability: str, *options: str) -> bytes:
    options = tuple(option for option in options if not option.startswith("-nv-"))
    text = clang([*OPENCL, "-E", "-include", str(HERE / "scalar.cl"), *options], source).decode()
    return f".target sm_{capability}\n{join_templates(text)}".encode()


def for_host(code: str) -> str:
    """Turns LLVM code for a GPU into code for this CPU."""
    code = re.sub(r'^target .*|"target-(cpu|features)"="[^"]*"', "", code, flags=re.MULTILINE)
    code = re.sub(r"\b(spir_kernel|ptx_kernel|nocallback|dso_local)\b", "", code)
    code = re.sub(r"@llvm\.(nvvm[\w.]+)", lambda name: "@" + name[1].replace(".", "_"), code)
    # A kernel's local variables are named KERNEL.VARIABLE, and go in a section of its own. They
    # are not left internal, or the optimiser would know that no twin can change them.
    return re.sub(
        r"^(@(\w+)\.[\w.]+) = internal (addrspace\(3\) global .*), align",
        r'\1 = hidden \3, section "local_\2", align',
        code,
        flags=re.MULTILINE,
    )


def make_library(binary: str) -> bytes:
    heading, source = binary.split("\n", 1)
    try:
        source = call_twins(source, target=heading.split()[1])
    except RejectedError as error:
        raise RejectedError(f"simulated ptxas: error: {error}") from error
    # Unrolled and inlined as for a GPU, a kernel would take longer to compile than to test.
    source = re.sub(r"^#pragma unroll.*", "", source, flags=re.MULTILINE)
    source = source.replace("__attribute__((always_inline))", "")
    # The standard header is in the source already, but for a macro that vload and vstore need.
    front_end = [*OPENCL, "-cl-no-stdinc", "-D__opencl_c_named_address_space_builtins"]
    front_end += ["-O2", "-S", "-emit-llvm"]
    for flag in "-fdeclare-opencl-builtins", "-disable-llvm-passes", "-mlink-builtin-bitcode":
        front_end += ["-Xclang", flag]
    code = clang([*front_end, "-Xclang", BUILTINS], with_entry_points(source)).decode()
    back_end = ["-x", "ir", "-O1", "-march=native", "-fPIC", "-shared", "-Wl,-Bsymbolic", "-lm"]
    return clang(back_end, for_host(code))


def cached(folder: Path, inputs: list[str], make: Callable[[], bytes]) -> Path:
    own_files = [*sorted(HERE.glob("*.py")), HERE / "scalar.cl", HERE.parent / "machine/twins.h"]
    key = repr([*inputs, *(file.read_text() for file in own_files)])
    path = folder / hashlib.sha256(key.encode()).hexdigest()
    if not path.exists():
        unfinished = path.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(make())
        unfinished.replace(path)
    return path


def main(step: str, cache: str, file: str, *settings: str) -> int:
    text = Path(file).read_text()
    try:
        if step == "binary":
            path = cached(Path(cache), [text], lambda: make_library(text))
        else:
            source = with_planted_error(text)
            path = cached(Path(cache), [source, *settings], lambda: make_binary(source, *settings))
    except RejectedError as error:
        print(error)
        return 1
    print(path, end="")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
