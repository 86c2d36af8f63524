import re
import subprocess
import sys

import pytest
from program import BUILD, ROOT, written

pytestmark = pytest.mark.parametrize("target", ["gfx1100", "dg2"])

# An array that is indexed by data, and too large for registers.
HUNGRY = """
kernel void one(global uint *x) {
    uint kept[600];
    for (uint i = 0; i < 600; i++)
        kept[i] = x[i + get_global_id(0)];
    kept[x[1] % 600]++;
    x[get_global_id(0)] = kept[x[0] % 600];
}
"""


def gpucheck(target, *args):
    command = [sys.executable, "-B", ROOT / "tools/gpucheck", "--build", BUILD, "--target", target]
    done = subprocess.run([*command, *args], capture_output=True, text=True, check=False)
    if done.returncode == 77:
        pytest.skip(done.stdout)
    return done.returncode, done.stdout


def test_the_rows_for_any_gpu_are_compiled_and_no_others(target):
    status, report = gpucheck(target, "popcount")
    rows = [line.split() for line in report.splitlines()[1:-1]]
    assert (status, {row[1] for row in rows}) == (0, {"portable"})
    assert all(int(registers) > 0 and spills == "0" for *_, registers, spills in rows)


def test_a_kernel_that_spills_is_rejected(target):
    status, report = gpucheck(target, written("hungry.cl", HUNGRY))
    assert status == 1
    assert int(re.search(r"it spills (\d+) bytes", report)[1]) >= 600 * 4


def test_a_kernel_that_takes_48_kib_of_local_memory_is_rejected(target):
    source = HUNGRY.replace("uint kept[600]", "local uint kept[12288]").replace("% 600", "")
    status, report = gpucheck(target, written("greedy.cl", source))
    assert status == 1
    assert "it takes 49152 bytes of local memory" in report


@pytest.mark.parametrize("statement", ["x[0] = absent;", "x[0] = declared(x[1]);"])
def test_a_kernel_that_does_not_build_is_rejected(target, statement):
    source = f"uint declared(uint x); kernel void one(global uint *x) {{ {statement} }}"
    status, report = gpucheck(target, written("bad.cl", source))
    assert (status, report.splitlines()[-1]) == (1, "gpucheck: 0 assembled, 1 rejected")
    assert "absent" in report or "declared" in report
