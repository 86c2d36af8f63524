"""The kernels' paths for CPUs that the test machine need not be. tests/unit/cpu_features.c has the
host's half of the choice."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from program import FAILED, ROOT, bitmill, saved, shimmed

HASWELL = "--target=x86_64-linux-gnu -march=haswell"
SKYLAKE = "--target=x86_64-linux-gnu -march=skylake-avx512"
NEHALEM = "--target=x86_64-linux-gnu -march=nehalem"
# LLVM has no kernels for Arm, so PoCL makes them ordinary functions.
ARM = "--target=aarch64-linux-gnu -mcpu=cortex-a53 -Dkernel= -Dreqd_work_group_size(...)="
SPIR = "--target=spir64 -emit-llvm"
X86_OFFER = "-DHOST_AVX2 -DHOST_VNNI -DHOST_VPOPCNTDQ"

INSTRUCTIONS = (
    r"\b(vpdpbusd|vpopcntd|vpmaddwd|vpshufb|udot|umull|cnt|pmadd\.wd|pshuf\.b|ctpop\.v16i32)\b"
)


def as_llvm(version):
    return f"-U__clang_major__ -D__clang_major__={version}"


def instructions(target, options):
    """Those that igemm's kernel for CPUs multiplies with."""
    geometry = "-DGROUP=1 -DTILE_M=32 -DTILE_N=128"
    words = f"clang -x cl -cl-std=CL1.2 -O1 -S -w -o - {target} {geometry} {options}".split()
    command = [*words, "-I", ROOT / "cl", ROOT / "cl/igemm/cpu.cl"]
    code = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    # Arm's scalar multiply has the name of its vector one.
    code = re.sub(r"umull\s+x", "", code)
    code = re.sub(r"\.inst\s+0x6e[89].9[4-7]..", "udot", code)
    return set(re.findall(INSTRUCTIONS, code))


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
@pytest.mark.parametrize(
    ("target", "offer", "for_bytes", "for_bits"),
    [
        (SKYLAKE, X86_OFFER, {"vpdpbusd"}, {"vpopcntd"}),
        (SKYLAKE, "-DHOST_AVX2 -DHOST_VNNI", {"vpdpbusd"}, {"vpshufb"}),
        (SKYLAKE, "", {"vpmaddwd"}, {"vpshufb"}),
        (HASWELL, X86_OFFER, {"vpmaddwd"}, {"vpshufb"}),
        (HASWELL, "-DHOST_AVX2 -DHOST_AVX_VNNI", {"vpdpbusd"}, {"vpshufb"}),
        (SPIR, "-DHOST_AVX2 -DHOST_AVX_VNNI", {"pmadd.wd"}, {"pshuf.b"}),
        (NEHALEM, X86_OFFER, set(), set()),
        (SPIR, "-DHOST_AVX2", {"pmadd.wd"}, {"pshuf.b"}),
        (f"{SPIR} {as_llvm(22)}", X86_OFFER, {"pmadd.wd"}, {"ctpop.v16i32"}),
        (SPIR, "", set(), set()),
        (ARM, "-DHOST_DOTPROD", {"udot"}, {"cnt"}),
        (ARM, "", {"umull"}, {"cnt"}),
    ],
)
def test_a_path_needs_both_the_host_and_the_compiler(target, offer, for_bytes, for_bits):
    assert instructions(target, f"-DNATIVE_CPU {offer} -DBYTES") == for_bytes
    assert instructions(target, f"-DNATIVE_CPU {offer}") == for_bits


def test_the_host_offers_what_linux_says_that_it_has():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    macros = {
        "avx2": "-DHOST_AVX2",
        "avx_vnni": "-DHOST_AVX_VNNI",
        "avx512_vnni": "-DHOST_VNNI",
        "avx512_vpopcntdq": "-DHOST_VPOPCNTDQ",
        "asimddp": "-DHOST_DOTPROD",
    }
    bitmill("popcount", 7, "--device", "cpu", "--dump-kernels", "kernels")
    (options,) = Path("kernels").glob("popcount.cpu.*.options")
    offered = set(re.findall(r"-DHOST_\w+", options.read_text()))
    assert offered == {macro for flag, macro in macros.items() if flag in flags}


# AVX-512's instructions in plain C, by Intel's manual, so that any CPU can run lib/core_512.cl.
TWINS = """
INLINE uint16 dot_twin(uint16 sums, uint16 a, uint16 b) {
    for (uint shift = 0; shift < 32; shift += 8)
        sums += (a >> shift & 255) * as_uint16(as_int16(b << (24 - shift)) >> 24);
    return sums;
}
#define vpdpbusd dot_twin
#define vpopcntd popcount
#define vpermt2d shuffle2
#define CORE_512
"""
CHOICE_OF_CORE = "#ifdef CORE_512"


def with_twins(twins):
    return shimmed(find=CHOICE_OF_CORE, plant=twins + CHOICE_OF_CORE)


def test_the_wide_kernels_give_exact_results():
    generator = np.random.default_rng(1)
    # Eight lines at once, then five at once or three singly, over more than one set of blocks.
    a, b = (generator.integers(-128, 128, shape, np.int8) for shape in [(43, 1100), (1100, 21)])
    product = ["matmul", saved("a.npy", a), saved("b.npy", b), "-o", "c.npy"]
    saved("floats.npy", generator.standard_normal((701, 40), np.float32))
    saved("bits.npy", generator.integers(0, 256, (299, 140), np.uint8))
    for command in (
        product,
        ["search", "bits.npy", "-k", 3],
        ["search", "floats.npy", "--metric", "dot", "-k", 3],
    ):
        bitmill(*command, "--variant", "cpu", "--verify", env=with_twins(TWINS))

    unsigned = with_twins(TWINS.replace("as_int16", "as_uint16"))
    bitmill(*product, "--variant", "cpu", "--verify", env=unsigned, status=FAILED)


def test_sums_of_16_bits_hold_the_largest_products():
    """Vectors of signs have codes whose every term is as large as it may be."""
    generator = np.random.default_rng(2)
    signs = generator.choice(np.float32([-1, 1]), (300, 96))
    rows, queries = saved("rows.npy", np.concatenate([signs, -signs])), saved("signs.npy", signs)
    search = ["search", rows, queries, "--metric", "dot", "--threshold", 90]
    search += ["--variant", "cpu-strips", "--verify"]
    bitmill(*search, "--device", "cpu")

    flags = set(Path("/proc/cpuinfo").read_text().split())
    if "avx2" in flags and not flags & {"avx_vnni", "avx512_vnni"}:
        too_fine = shimmed(find="RUN_LEVELS (258 - 16 / 2)", plant="RUN_LEVELS 272")
        bitmill(*search, env=too_fine, status=FAILED)
