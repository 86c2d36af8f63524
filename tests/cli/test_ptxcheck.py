import subprocess
import sys
from pathlib import Path

import pytest
from program import BUILD, ROOT, written

KERNEL = """
kernel void one(global uint *x) {
    __asm__("%s %%0, %%1;" : "=r"(x[0]) : "r"(x[1]));
}
"""


BIT_PRODUCT = """
kernel void one(global uint *x) {
    __asm__("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.%s.popc"
            " {%%0, %%1}, {%%2}, {%%3}, {%%0, %%1};"
            : "+r"(x[0]), "+r"(x[1]) : "r"(x[2]), "r"(x[3]));
}
"""

LOCAL_ARRAY = """
kernel void one(global uint *x) {
    local uint kept[%d];
    kept[x[0]] = x[1];
    x[2] = kept[x[3]];
}
"""


def run(*args, arch=80, env=None):
    command = [sys.executable, ROOT / "tools/ptxcheck", "--build", BUILD, f"--arch={arch}", *args]
    return subprocess.run(command, capture_output=True, text=True, env=env, check=False)


def ptxcheck(*args, arch=80):
    done = run(*args, arch=arch)
    if done.returncode == 77:
        pytest.skip(done.stdout)
    return done.returncode, done.stdout


def test_a_real_instruction_assembles():
    status, report = ptxcheck(written("good.cl", KERNEL % "popc.b32"))
    assert (status, report.splitlines()[-1]) == (0, "ptxcheck: 1 assembled, 0 rejected")


def test_a_made_up_instruction_is_rejected():
    status, report = ptxcheck(written("bad.cl", KERNEL % "bsmad.u32"))
    assert status == 1
    assert "bad.cl:3: error   : Not a name of any known instruction" in report


def test_a_file_gets_the_public_headers_and_their_ptx():
    status, report = ptxcheck(ROOT / "tests/cli/data/helpers.cl", "--keep", "kept")
    assert status == 0, report
    ptx = Path("kept/file.helpers.cl.0.sm_80.ptx").read_text()
    for instruction in "bfe.s64", "bfi.b32", "dp4a.u32.s32", "redux.sync", "bfind.u32":
        assert instruction in ptx


def test_a_compilers_error_names_the_line_and_macros_reach_the_file():
    source = written("own.cl", "\ufeff\r\nkernel void one(global int *x) { *x = VALUE; }")
    status, report = ptxcheck(source)
    assert (status, "own.cl:2:" in report) == (1, True)
    assert ptxcheck(source, "-DVALUE=3")[0] == 0


def test_a_file_without_a_kernel_is_rejected():
    status, report = ptxcheck(written("empty.cl", ""))
    assert (status, "it has no kernel" in report) == (1, True)


@pytest.mark.parametrize(
    ("operation", "arch", "is_emulated"),
    [("xor", 75, False), ("xor", 90, True), ("and", 90, False), ("and", 120, True)],
)
def test_an_emulated_instruction_is_rejected(operation, arch, is_emulated):
    status, report = ptxcheck(written("bits.cl", BIT_PRODUCT % operation), arch=arch)
    assert (status, "would emulate mma.sync" in report) == (is_emulated, is_emulated)


@pytest.mark.parametrize(("words", "is_too_much"), [(12287, False), (12288, True)])
def test_all_48_kib_of_local_memory_are_too_much(words, is_too_much):
    status, report = ptxcheck(written("local.cl", LOCAL_ARRAY % words))
    assert (status, "takes 49152 bytes of local memory" in report) == (is_too_much, is_too_much)


def test_a_row_of_the_tables_gets_its_registers_counted():
    status, report = ptxcheck("popcount")
    *name, _, registers, spills = report.splitlines()[1].split()
    assert (status, name, spills) == (0, ["popcount", "ptx", "0", "sm_80"], "0")
    assert 0 < int(registers) < 256


def test_without_ptxas_it_skips_and_says_so():
    done = run(env={"PATH": ".", "XDG_CACHE_HOME": "."})
    assert done.returncode == 77
    assert "skipped, for lack of ptxas" in done.stdout
