"""Every variant under Oclgrind, which sees the races and overruns that a CPU happens to survive."""

from pathlib import Path

import pytest
from program import NOTHING_TO_RUN, SHIM, bitmill, every_variant

# Oclgrind exits 0 whatever it finds, so its log decides. Optimising and inlining both leave
# LLVM intrinsics that it lacks.
OCLGRIND = [
    *("oclgrind", "--data-races", "--uniform-writes", "--check-api", "--log", "oclgrind.log"),
    *("--max-errors", 5, "--local-mem-size", 65536),
    *("--build-options", "-cl-opt-disable -Dalways_inline=noinline"),
]
THEN_SHIM = ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"', SHIM]
ANY_DEVICE = {"BITMILL_DEVICE": ""}


def needing_neither_nvidia_nor_amx():
    results = bitmill("check", "--ptx", "--json", "--device", "cpu", status=NOTHING_TO_RUN).json[
        "results"
    ]
    foreign = {(result["operation"], result["variant"]) for result in results}
    own_kernels = [row for row in every_variant() if row[0] not in ("cluster", "pick")]
    # Its groups of one cannot race, and its blocks of 256 queries take minutes to interpret.
    foreign.add(("search", "cpu-strips"))
    return [row for row in own_kernels if row not in foreign and "amx" not in row[1]]


@pytest.mark.parametrize(("operation", "variant"), needing_neither_nvidia_nor_amx())
def test_a_variant_is_clean(operation, variant):
    args = ["check", operation, "--quick", "--variant", variant, "--json"]
    # Oclgrind passes for a GPU, and some of the CPU's variants refuse those.
    env = ANY_DEVICE | ({"SHIM_CPU": "1"} if variant.startswith("cpu") else {})
    document = bitmill(*args, under=OCLGRIND + THEN_SHIM, env=env).json
    assert "Oclgrind" in document["device"]["name"]
    assert Path("oclgrind.log").read_text() == ""


def test_a_kernel_without_its_barriers_is_caught():
    Path("a.txt").write_text("1.5 2\n3 4\n")
    env = ANY_DEVICE | {"SHIM_PROLOGUE": "#define barrier(flags)", "BITMILL_SELF_TEST": "off"}
    bitmill("matmul", "a.txt", "a.txt", "--variant", "tiled", under=OCLGRIND + THEN_SHIM, env=env)
    assert "data race at local memory" in Path("oclgrind.log").read_text()
