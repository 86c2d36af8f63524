"""The PTX instructions that the simulator knows, and the OpenCL C that stands in for each.

A new instruction is one more line at the end. Its twin goes in scalar.cl or in ../machine/.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

Operand = str | list[str]  # an expression, or those of a {vector}
TERM_BITS = {"b1": 1, "s4": 4, "u8": 8, "s8": 8, "e4m3": 8, "f16": 16, "bf16": 16, "tf32": 32}


class RejectedError(Exception):
    """The source cannot be built."""


@dataclass(frozen=True)
class Twin:
    opcode: str  # a regular expression
    operand_count: int
    # A format of the operands and of the opcode's named groups, each also in capitals; or a
    # function of the same.
    code: str | Callable[[list[Operand], dict[str, str]], str]
    capability: int = 0  # the lowest that has the instruction
    needs_sm_90a: bool = False


def vector(operand: Operand, length: int) -> list[str]:
    if not isinstance(operand, list) or len(operand) != length:
        raise RejectedError(f"an operand must be a vector of {length} registers")
    return operand


def words(registers: list[str]) -> str:
    return "{" + ", ".join(f"__builtin_astype({name}, uint)" for name in registers) + "}"


def assign(registers: list[str], array: str) -> str:
    return " ".join(
        f"{name} = __builtin_astype({array}[{i}], __typeof__({name}));"
        for i, name in enumerate(registers)
    )


def product_of(parts: dict[str, str]) -> tuple[str, int]:
    """The `enum twin_product`, and the bytes of terms in a line."""
    term_bits = TERM_BITS[parts["a"]]
    name = f"{parts['op']}_popc" if parts["a"] == "b1" else f"{parts['a']}_{parts['b']}"
    return f"TWIN_PRODUCT_{name.upper()}", int(parts["k"]) * term_bits // 8


def mma(operands: list[Operand], parts: dict[str, str]) -> str:
    product, line_bytes = product_of(parts)
    m = int(parts["m"])
    d = vector(operands[0], m // 4)
    a = vector(operands[1], m * line_bytes // 128)
    b = vector(operands[2], line_bytes // 16)
    c = vector(operands[3], m // 4)
    return (
        f"struct twin_fragments twin_held = {{{words(a)}, {words(b)}, {words(c)}}};"
        f"twin_mma({product}, {m}, {line_bytes}, &twin_held); {assign(d, 'twin_held.c')}"
    )


def ldmatrix(operands: list[Operand], parts: dict[str, str]) -> str:
    count = int(parts["count"])
    registers = vector(operands[0], count)
    return f"uint twin_rows[{count}]; twin_ldmatrix(twin_rows, {count}, {operands[1]});" + assign(
        registers, "twin_rows"
    )


def wgmma(operands: list[Operand], parts: dict[str, str]) -> str:
    d, a, b, accumulates, *scales = operands
    product, _ = product_of(parts)
    n = int(parts["n"])
    # Past 32, the integer forms go up in steps of 16.
    if n not in range(8, 257, 8) or (not scales and n > 32 and n % 16):
        raise RejectedError(f"this wgmma has no form with n = {n}")
    if scales != ["1", "1", "0", "0"][: len(scales)]:
        raise RejectedError("wgmma is simulated only with scales of 1, and without transposing")
    first, *others = vector(d, n // 2)
    strays = " | ".join(f"(&{name} != &{first} + {i})" for i, name in enumerate(others, 1))
    if isinstance(a, list):
        a_fields = f".a_in_registers = 1, .a = {words(vector(a, 4))}"
    else:
        a_fields = f".a_descriptor = {a}"
    return (
        f"if ({strays}) twin_scattered_accumulators();"
        f"struct twin_wgmma twin_given = {{.product = {product}, .n = {n}, .b_descriptor = {b},"
        f".accumulates = {accumulates}, .accumulators = (uint *)&{first}, {a_fields}}};"
        "twin_wgmma(&twin_given);"
    )


def setp(operands: list[Operand], parts: dict[str, str]) -> str:
    sign = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}[parts["test"]]
    kind = "int" if parts["type"] == "s32" else "uint"
    return f"{operands[0]} = ({kind}){operands[1]} {sign} ({kind}){operands[2]};"


BYTES = r"(?P<a>[us]8)\.(?P<b>[us]8)"
TF32 = r"(?P<a>tf32)\.(?P<b>tf32)"
HALVES = r"(?P<a>b?f16)\.(?P<b>(?P=a))"
MMA = r"mma\.sync\.aligned\.m(?P<m>{})n8k(?P<k>{})\.row\.col\."
MMA_BYTES = rf"s32\.{BYTES}\.s32"
MMA_BITS = r"s32\.(?P<a>b1)\.b1\.s32\.(?P<op>{})\.popc"
WGMMA = r"wgmma\.mma_async\.sync\.aligned\.m64n(?P<n>\d+)k(?P<k>{})\."
SHARED = r"shared(::cta)?"
CP_ASYNC = rf"cp\.async\.c[ag]\.{SHARED}\.global(\.L2::\d+B)?"
ARRIVE = r"mbarrier\.arrive(\.release\.cta)?"

TWINS = [
    # Arithmetic and predicates.
    Twin(r"mov\.[bu](32|64)", 2, "{0} = {1};"),
    Twin(r"setp\.(?P<test>eq|ne|lt|le|gt|ge)\.(?P<type>[bus]32)", 3, setp),
    Twin(r"selp\.[bus]32", 4, "{0} = {3} ? {1} : {2};"),
    Twin(r"popc\.b32", 2, "{0} = popcount((uint){1});"),
    Twin(r"popc\.b64", 2, "{0} = popcount((ulong){1});"),
    Twin(r"bfind\.u32", 2, "{0} = 31 - clz((uint){1});"),
    Twin(r"bfe\.(?P<type>[us](32|64))", 4, "{0} = twin_bfe_{type}({1}, {2}, {3});"),
    Twin(r"bfi\.(?P<type>b32|b64)", 5, "{0} = twin_bfi_{type}({1}, {2}, {3}, {4});"),
    Twin(r"lop3\.b32", 5, "{0} = twin_lop3({1}, {2}, {3}, {4});"),
    Twin(r"prmt\.b32", 4, "{0} = twin_prmt({1}, {2}, {3});"),
    Twin(
        r"dp4a\.(?P<a>[us]32)\.(?P<b>[us]32)",
        4,
        "{0} = twin_dp4a(twin_bytes_{a}({1}), twin_bytes_{b}({2}), {3});",
        61,
    ),
    Twin(r"trap", 0, "twin_trap();"),
    # Warps and barriers.
    Twin(r"bar\.sync", 1, "twin_bar_sync({0}, 0);"),
    Twin(r"bar\.sync", 2, "twin_bar_sync({0}, {1});"),
    Twin(r"bar\.warp\.sync", 1, "twin_bar_warp({0});"),
    Twin(
        r"shfl\.sync\.(?P<mode>idx|bfly|up|down)\.b32",
        5,
        "{0} = twin_shfl(TWIN_SHUFFLE_{MODE}, {1}, {2}, {3}, {4});",
    ),
    Twin(r"vote\.sync\.ballot\.b32", 3, "{0} = twin_ballot({1}, {2});"),
    Twin(r"vote\.sync\.any\.pred", 3, "{0} = twin_ballot({1}, {2}) != 0;"),
    Twin(r"vote\.sync\.all\.pred", 3, "{0} = twin_ballot({1}, {2}) == ~0u;"),
    Twin(r"redux\.sync\.add\.[us]32", 3, "{0} = twin_redux(TWIN_REDUCE_ADD, {1}, {2});", 80),
    Twin(
        r"redux\.sync\.(?P<op>and|or|xor)\.b32",
        3,
        "{0} = twin_redux(TWIN_REDUCE_{OP}, {1}, {2});",
        80,
    ),
    Twin(
        r"redux\.sync\.(?P<op>min|max)\.(?P<type>[us]32)",
        3,
        "{0} = twin_redux(TWIN_REDUCE_{OP}_{TYPE}, {1}, {2});",
        80,
    ),
    # mma.sync and the copies that feed it.
    Twin(MMA.format(8, 16) + MMA_BYTES, 4, mma, 75),
    Twin(MMA.format(8, 128) + MMA_BITS.format("xor"), 4, mma, 75),
    Twin(MMA.format(8, 128) + MMA_BITS.format("and"), 4, mma, 80),
    Twin(MMA.format(16, "16|32") + MMA_BYTES, 4, mma, 80),
    Twin(MMA.format(16, "128|256") + MMA_BITS.format("and|xor"), 4, mma, 80),
    Twin(MMA.format(16, "4|8") + rf"f32\.{TF32}\.f32", 4, mma, 80),
    Twin(MMA.format(8, 32) + r"s32\.(?P<a>s4)\.(?P<b>s4)\.s32", 4, mma, 75),
    Twin(MMA.format(16, 64) + r"s32\.(?P<a>s4)\.(?P<b>s4)\.s32", 4, mma, 80),
    Twin(MMA.format(16, 8) + r"f32\.(?P<a>f16)\.(?P<b>f16)\.f32", 4, mma, 75),
    Twin(MMA.format(16, 16) + rf"f32\.{HALVES}\.f32", 4, mma, 80),
    Twin(rf"ldmatrix\.sync\.aligned\.m8n8\.x(?P<count>[124])\.{SHARED}\.b16", 2, ldmatrix, 75),
    Twin(CP_ASYNC, 3, "twin_cp_async({0}, {1}, {2}, {2});", 80),
    Twin(CP_ASYNC, 4, "twin_cp_async({0}, {1}, {2}, {3});", 80),
    Twin(r"cp\.async\.commit_group", 0, "twin_cp_async_commit();", 80),
    Twin(r"cp\.async\.wait_group", 1, "twin_cp_async_wait({0});", 80),
    Twin(r"cp\.async\.wait_all", 0, "twin_cp_async_commit(); twin_cp_async_wait(0);", 80),
    # Hopper's pipeline.
    Twin(rf"mbarrier\.init\.{SHARED}\.b64", 2, "twin_mbarrier_init({0}, {1});", 80),
    Twin(rf"{ARRIVE}\.{SHARED}\.b64", 2, "twin_mbarrier_arrive({1}, 1);", 80),
    Twin(rf"{ARRIVE}\.{SHARED}\.b64", 3, "twin_mbarrier_arrive({1}, {2});", 90),
    Twin(rf"mbarrier\.expect_tx\.{SHARED}\.b64", 2, "twin_mbarrier_expect({0}, {1});", 90),
    Twin(
        rf"mbarrier\.arrive\.expect_tx\.{SHARED}\.b64",
        3,
        "twin_mbarrier_expect({1}, {2}); twin_mbarrier_arrive({1}, 1);",
        90,
    ),
    Twin(
        rf"mbarrier\.try_wait\.parity\.{SHARED}\.b64",
        3,
        "twin_mbarrier_wait({1}, {2}); {0} = true;",
        90,
    ),
    Twin(
        r"cp\.async\.bulk\.shared::cluster\.global\.mbarrier::complete_tx::bytes",
        4,
        "twin_cp_async_bulk({0}, {1}, {2}, {3});",
        90,
    ),
    Twin(
        r"cp\.async\.bulk\.shared::cluster\.global\.mbarrier::complete_tx::bytes\.L2::cache_hint",
        5,
        "twin_cp_async_bulk({0}, {1}, {2}, {3});",
        90,
    ),
    Twin(WGMMA.format(32) + rf"s32\.{BYTES}", 4, wgmma, needs_sm_90a=True),
    Twin(WGMMA.format(256) + r"s32\.(?P<a>b1)\.b1\.(?P<op>and)\.popc", 4, wgmma, needs_sm_90a=True),
    Twin(WGMMA.format(8) + rf"f32\.{TF32}", 6, wgmma, needs_sm_90a=True),
    Twin(WGMMA.format(16) + rf"f32\.{HALVES}", 8, wgmma, needs_sm_90a=True),
    Twin(WGMMA.format(32) + r"f32\.(?P<a>e4m3)\.(?P<b>e4m3)", 6, wgmma, needs_sm_90a=True),
    Twin(r"wgmma\.fence\.sync\.aligned", 0, "twin_wgmma_fence();", needs_sm_90a=True),
    Twin(r"wgmma\.commit_group\.sync\.aligned", 0, "twin_wgmma_commit();", needs_sm_90a=True),
    Twin(r"wgmma\.wait_group\.sync\.aligned", 1, "twin_wgmma_wait({0});", needs_sm_90a=True),
    # Memory here is sequentially consistent, and registers are not rationed.
    Twin(rf"fence\.proxy\.async(\.{SHARED})?", 0, "", 90),
    Twin(r"setmaxnreg\.(inc|dec)\.sync\.aligned\.u32", 1, "", needs_sm_90a=True),
    # Nor is there a cache, or a clock.
    Twin(r"createpolicy\.fractional\.L2::evict_first\.b64", 1, "{0} = 0;", 80),
    Twin(r"nanosleep\.u32", 1, "", 70),
]


def translate(opcode: str, operands: list[Operand], target: str) -> str:
    """The OpenCL C for one instruction, on a target such as "sm_80"."""
    capability = int(target.removeprefix("sm_").removesuffix("a"))
    for twin in TWINS:
        match = re.fullmatch(twin.opcode, opcode)
        if not match or len(operands) != twin.operand_count:
            continue
        if capability < twin.capability or (twin.needs_sm_90a and target != "sm_90a"):
            raise RejectedError(f"{target} does not have {opcode}")
        parts = match.groupdict()
        if not isinstance(twin.code, str):
            return twin.code(operands, parts)
        capitals = {name.upper(): text.upper() for name, text in parts.items()}
        return twin.code.format(*operands, **parts, **capitals)
    raise RejectedError(f"no twin for {opcode} with {len(operands)} operands in {__file__}")
