"""Writes the OpenCL C through which ../driver/programs.c finds and calls a program's kernels."""

import re

from inline_ptx import LINE_MARKER, closing_bracket, split
from instructions import RejectedError

SLOT_BYTES = 128  # of `struct slot`
QUALIFIERS = ("global", "constant", "const", "restrict", "volatile")
KERNEL = r"\b(?:__)?kernel\b([^;{]*?)\bvoid\s+(\w+)\s*\("


def declarations(parameters: list[str]) -> str:
    """For clGetKernelArgInfo: each parameter's qualifiers, type and name, with a NUL after each."""
    texts = []
    for parameter in parameters:
        *words, name = re.findall(r"\w+|\*", re.sub(r"\bunsigned\s+", "u", parameter))
        qualifiers = [word.strip("_") for word in words if word.strip("_") in QUALIFIERS]
        kind = "".join(word for word in words if word.strip("_") not in QUALIFIERS)
        texts += [" ".join(qualifiers) + " ", kind, name]
    return "".join(f"{text}\\0" for text in texts)


def entry_points(name: str, attributes: str, parameters: list[str]) -> str:
    """NAME_run takes the arguments from their slots. NAME_describe fills a `struct signature`."""
    types = [re.sub(r"\w+$", "", parameter) for parameter in parameters]
    if any(re.search(r"\b(__)?local\b", kind) for kind in types):
        raise RejectedError(f"{name} has a local argument, which is not simulated")
    arguments = [f"*({kind} *)(slots + {i * SLOT_BYTES})" for i, kind in enumerate(types)]
    group = re.search(r"reqd_work_group_size\(([^,]+),", attributes)
    facts = [
        f"(ulong)__start_local_{name}",
        f"(ulong)__stop_local_{name}",
        group[1] if group else "0",
        str(len(types)),
        *(fact for kind in types for fact in (f"sizeof({kind})", str(int("*" in kind)))),
    ]
    stores = " ".join(f"facts[{i}] = {fact};" for i, fact in enumerate(facts))
    return f"""
extern constant char __start_local_{name}[] __attribute__((weak));
extern constant char __stop_local_{name}[] __attribute__((weak));
constant char {name}_declarations[] = "{declarations(parameters)}";
void {name}_run(uchar *slots) {{ {name}({", ".join(arguments)}); }}
void {name}_describe(ulong *facts) {{ {stores} }}
"""


def with_entry_points(source: str) -> str:
    plain = re.sub(LINE_MARKER, "", source)
    names, code = [], ""
    for kernel in re.finditer(KERNEL, plain):
        parameters = split(plain[kernel.end() : closing_bracket(plain, kernel.end())], ",")
        code += entry_points(kernel[2], kernel[1], [p for p in parameters if p not in ("", "void")])
        names.append(kernel[2])
    listing = "".join(f"{name}\\0" for name in names)
    return f'{source}{code}constant char kernel_names[] = "{listing}";\n'
