"""Every form of popcount, bit fields, bsmad and matmul beside NumPy 2, from host memory to host
memory. Each cell is NumPy's time over bitmill's, and the two results are compared first.

A size is that of the largest array, whether it is read or written. Integer products are held
against NumPy's fp32 product. Its int8 factors are converted beforehand, and its int64 factors
within the time, as bitmill's are. The command is held against a Python process that loads the same
files, computes with NumPy and saves the result.
"""

import argparse
import math
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import Bitmill, figure, print_heading, print_row, wall_seconds

import bitmill as package

Array = Any
MB = 1 << 20
SECONDS = 0.05

# NumPy's side of each form is an expression, which a separate process can run too.
PRELUDE = """
import numpy as np
count = np.bitwise_count

def positions(x):
    bytes_ = x.view(np.uint8).reshape(-1, x.itemsize)
    table = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    return np.concatenate([np.bincount(column, minlength=256) @ table for column in bytes_.T])

def positions_by_masks(x):
    return np.array([np.count_nonzero(x & x.dtype.type(1 << bit)) for bit in range(8 * x.itemsize)])

def unpack_2(x):
    table = (np.arange(256, dtype=np.uint8)[:, None] >> np.uint8([0, 2, 4, 6])) & 3
    return table.view(np.uint32).ravel().take(x).view(np.uint8)

def unpack_12(x):
    values = np.empty(len(x) // 3 * 2, np.uint16)
    for first, shift in ((0, 0), (1, 4)):
        words = np.ndarray(len(x) // 3, np.uint16, x, first, (3,))
        values[first::2] = words >> shift & 0xFFF
    return values

def pack_2(x):
    return (x.view(np.uint32) * np.uint32(0x01041040) >> 24).astype(np.uint8)

def pack_12(x):
    pairs = x.view(np.uint32)
    return (pairs & 0xFFF | pairs >> 4 & 0xFFF000).view(np.uint8).reshape(-1, 4)[:, :3].ravel()

def bsmad_4(lanes):
    def narrow(x):
        return x >> np.maximum(np.frexp(x.astype(np.float64))[1] - 4, 0).astype(np.uint32)
    shifts = np.arange(0, 32, 4, dtype=np.uint32)
    digits = lanes[..., :4, None] >> shifts & 15
    sums = narrow(narrow(digits * lanes[..., 4, None, None]).sum(1, np.uint32))
    return (narrow(sums + (lanes[:, :4, 5, None] >> shifts & 15)) << shifts).sum(-1, np.uint32)
"""


@dataclass(frozen=True)
class Form:
    name: str
    operands: Callable[[int], list[Array]]  # a, b and so on, for a size in bytes
    python: str  # a call of the package
    numpy: str | tuple[str, ...]  # of several, the fastest counts
    command: str = ""  # its arguments, with a.npy and so on for the operands
    as_floats: bool = False  # NumPy gets the operands as float32
    most_bytes: int = sys.maxsize


def noise(dtype: str, *shape: int, bits: int = 0) -> Array:
    """Random integers, of so many bits if that is given, or floats that are small integers."""
    if dtype[0] == "f":
        return noise("i1", *shape, bits=3).astype(dtype)
    size = np.dtype(dtype).itemsize
    words = np.random.PCG64(len(shape) + shape[0]).random_raw(math.prod(shape) * size // 8 + 1)
    values = words.view(dtype)[: math.prod(shape)].reshape(shape)
    return values >> 8 * size - bits if bits else values


def rows_of(dtype: str, *row: int, copies: int = 1, bits: int = 0) -> Callable[[int], list[Array]]:
    row_bytes = math.prod(row) * np.dtype(dtype).itemsize
    return lambda size: list(noise(dtype, copies, max(size // row_bytes, 1), *row, bits=bits))


def popcount_forms() -> Iterator[Form]:
    for dtype in ("u1", "u2", "u4", "u8"):
        make = rows_of(dtype)
        yield Form(
            f"popcount each {dtype}",
            make,
            "popcount(a, ())",
            "count(a)",
            "popcount a.npy --per element",
        )
        yield Form(
            f"popcount positions {dtype}",
            make,
            "popcount_positions(a)",
            ("positions(a)", "positions_by_masks(a)"),
            "popcount a.npy --per position",
        )
    yield Form("popcount total", rows_of("u8"), "popcount(a)", "count(a).sum()", "popcount a.npy")
    for dtype, width in (
        ("u1", 3),
        ("u1", 21),
        ("u8", 1),
        ("u8", 4),
        ("u8", 32),
        ("u1", 4096),
        ("u8", 4096),
    ):
        for axis in (0, 1):
            yield Form(
                f"popcount axis={axis} N x {width} {dtype}",
                rows_of(dtype, width),
                f"popcount(a, {axis})",
                f"count(a).sum({axis})",
                "popcount a.npy --per row" * axis,
            )
    for dtype in ("u1", "u8"):
        yield Form(
            f"popcount axis=0 8 x N {dtype}",
            lambda size, t=dtype: [noise(t, 8, size // 8 // np.dtype(t).itemsize)],  # type: ignore[misc]
            "popcount(a, 0)",
            "count(a).sum(0)",
        )
    for shape in ((8, 4), (256, 64)):
        for axes in ("1", "(0, 2)"):
            yield Form(
                f"popcount axis={axes} N x {shape} u4",
                rows_of("u4", *shape),
                f"popcount(a, {axes})",
                f"count(a).sum({axes})",
            )
    yield Form("popcount strided", rows_of("u8", 2), "popcount(a[:, 0])", "count(a[:, 0]).sum()")
    yield Form("popcount Fortran", rows_of("u8", 32), "popcount(a.T, 1)", "count(a.T).sum(1)")
    pairs = rows_of("u8", 4, copies=2)
    yield Form(
        "popcount xor",
        pairs,
        "popcount(a, other=b, op='xor')",
        "count(a ^ b).sum()",
        "popcount a.npy b.npy --op xor",
    )
    yield Form(
        "popcount and, rows with one",
        pairs,
        "popcount(a, 1, other=b[0], op='and')",
        "count(a & b[0]).sum(1)",
    )
    yield Form(
        "popcount xor, each with one",
        rows_of("u8"),
        "popcount(a, (), other=77, op='xor')",
        "count(a ^ 77)",
        "popcount a.npy 77 --op xor --per element",
    )


def field_forms() -> Iterator[Form]:
    for dtype, output in (("u1", 4), ("u2", 2), ("u4", 1), ("u8", 1)):
        yield Form(
            f"bitextract {dtype}",
            lambda size, t=dtype, n=output: rows_of(t)(size // n),  # type: ignore[misc]
            "bitextract(a, 2, 5)",
            "(a >> 2 & 31)" + ".astype(np.uint32)" * (output > 1),
            "bitextract a.npy --offset 2 --width 5",
        )
    yield Form(
        "bitextract signed", rows_of("i4"), "bitextract(a, 2, 5, signed=True)", "a << 25 >> 27"
    )
    yield Form(
        "bitextract own offsets",
        lambda size: [noise("u4", size // 4), noise("u1", size // 4, bits=4)],
        "bitextract(a, b, 5)",
        "a >> b & 31",
        "bitextract a.npy --offset b.npy --width 5",
    )
    yield Form(
        "bitextract broadcast",
        lambda size: [noise("u4", size // 32, 1), np.arange(0, 32, 4, dtype="u4")],
        "bitextract(a, b, 4)",
        "a >> b & 15",
    )
    yield Form(
        "bitinsert",
        rows_of("u4"),
        "bitinsert(a, 9, 4, 4)",
        "a & 0xFFFFFF0F | 0x90",
        "bitinsert a.npy --offset 4 --width 4 --field 9",
    )
    yield Form(
        "bitinsert own fields",
        rows_of("u4", copies=2),
        "bitinsert(a, b, 4, 4)",
        "a & 0xFFFFFF0F | b << 4 & 0xF0",
        "bitinsert a.npy --offset 4 --width 4 --field b.npy",
    )
    for width, dtype, unpack, pack in (
        (1, "u1", "np.unpackbits(a, bitorder='little')", "np.packbits(a, bitorder='little')"),
        (2, "u1", "unpack_2(a)", "pack_2(a)"),
        (12, "u2", "unpack_12(a)", "pack_12(a)"),
    ):
        share = width / 8 / np.dtype(dtype).itemsize
        yield Form(
            f"bitunpack {width}",
            lambda size, s=share: [noise("u1", int(size * s))],  # type: ignore[misc]
            f"bitunpack(a, {width})",
            unpack,
            f"bitunpack a.npy --width {width}",
        )
        yield Form(
            f"bitpack {width}",
            rows_of(dtype, bits=width),
            f"bitpack(a, {width})",
            pack,
            f"bitpack a.npy --width {width}",
        )
    yield Form(
        "bsmad",
        rows_of("u4", 32, 6),
        "bsmad(a, 4, 4)",
        "bsmad_4(a)",
        "bsmad a.npy --in-bits 4 --out-bits 4",
        most_bytes=64 * MB,
    )


def factors(dtype: str, shapes: Callable[[int], Any], size: int) -> list[Array]:
    bits = {"i1": 0, "i8": 7}.get(dtype, 0)
    return [noise(dtype, *shape, bits=bits) for shape in shapes(size // np.dtype(dtype).itemsize)]


def matmul_forms() -> Iterator[Form]:
    side = math.isqrt
    shapes: dict[str, Callable[[int], Any]] = {
        "1 row": lambda n: ((1, side(n)), (side(n), side(n))),
        "1 column": lambda n: ((side(n), side(n)), (side(n), 1)),
        "8 rows": lambda n: ((8, side(n)), (side(n), side(n))),
        "8 columns": lambda n: ((side(n), side(n)), (side(n), 8)),
        "32 rows": lambda n: ((32, side(n)), (side(n), side(n))),
        "tall 64": lambda n: ((n // 64, 64), (64, 16)),
        "short k": lambda n: ((side(n) // 2, 16), (16, side(n) // 2)),
        "square": lambda n: ((side(n) // 2, side(n) // 2),) * 2,
    }
    for each in (4, 16, 64, 256):
        shapes[f"batch {each}"] = lambda n, s=each: ((max(n // s // s // 4, 1), s, s),) * 2  # type: ignore[misc]
    for dtype in ("f4", "i1", "i8"):
        for name, shape in shapes.items():
            if dtype != "i8" or name in ("1 row", "square"):
                yield Form(
                    f"matmul {dtype} {name}",
                    partial(factors, dtype, shape),
                    "matmul(a, b)",
                    "a @ b",
                    "" if "batch" in name else "matmul a.npy b.npy",
                    as_floats=dtype == "i1",
                    most_bytes=64 * MB if name == "square" else sys.maxsize,
                )


def numpy_expressions(form: Form, operands: list[Array]) -> tuple[str, ...]:
    if form.name.startswith("matmul") and operands[0].dtype == np.int64:
        return ("a.astype(np.float32) @ b.astype(np.float32)",)
    return form.numpy if isinstance(form.numpy, tuple) else (form.numpy,)


def require_same(form: Form, ours: Array, theirs: Array) -> None:
    if form.name.startswith("matmul"):  # fp32 rounds long sums
        is_same = np.abs(ours - theirs).max() <= 1e-5 * np.abs(theirs).max()
    else:
        is_same = np.array_equal(ours, theirs)
    if not is_same:
        raise SystemExit(f"{form.name}: bitmill and NumPy differ")


def python_seconds(bitmill: Bitmill, form: Form, operands: list[Array]) -> tuple[float, float]:
    names: dict[str, Any] = dict(zip("ab", operands, strict=False))
    call = f"{form.python[:-1]}, device={bitmill.spec!r})"
    ours = eval("lambda: " + call, vars(package) | names)
    if form.as_floats:
        names = {name: operand.astype(np.float32) for name, operand in names.items()}
    exec(PRELUDE, names)
    theirs = [eval("lambda: " + each, names) for each in numpy_expressions(form, operands)]
    require_same(form, ours(), theirs[0]())
    if form.name.startswith("matmul"):
        time.sleep(0.2)  # OpenBLAS's threads keep the cores busy for a while after each call
    return wall_seconds(ours, SECONDS), min(wall_seconds(each, SECONDS) for each in theirs)


def command_seconds(bitmill: Bitmill, form: Form, operands: list[Array]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        script = PRELUDE
        for name, operand in zip("ab", operands, strict=False):
            np.save(Path(folder, name), operand)
            script += f"{name} = np.load('{name}.npy'){'.astype(np.float32)' * form.as_floats}\n"
        script += f"np.save('theirs.npy', {numpy_expressions(form, operands)[0]})"
        run = partial(subprocess.run, cwd=folder, check=True)
        ours = partial(run, [*bitmill.command, *form.command.split(), "-o", "ours.npy"])
        theirs = partial(run, [sys.executable, "-c", script])
        seconds = wall_seconds(ours, SECONDS), wall_seconds(theirs, SECONDS)
        require_same(form, np.load(Path(folder, "ours.npy")), np.load(Path(folder, "theirs.npy")))
        return seconds


def add_form_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("forms")
    group.add_argument("--megabytes", type=int, nargs="+", default=[1, 8, 64, 1024])
    group.add_argument("--forms", default="", help="a regular expression that names must match")
    group.add_argument("--command", action="store_true", help="time the command, and not Python")


def compare_forms(bitmill: Bitmill, args: argparse.Namespace) -> None:
    measure = command_seconds if args.command else python_seconds
    print_heading("form", *[f"{size} MB: ms (times NumPy)" for size in args.megabytes])
    for form in (*popcount_forms(), *field_forms(), *matmul_forms()):
        if not re.search(args.forms, form.name) or (args.command and not form.command):
            continue
        cells = []
        for size in args.megabytes:
            if size * MB > form.most_bytes:
                cells.append("")
                continue
            ours, theirs = measure(bitmill, form, form.operands(size * MB))
            cells.append(f"{figure(1e3 * ours)} ({theirs / ours:.2f}x)")
        print_row(form.name, *cells)
