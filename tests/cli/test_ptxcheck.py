import subprocess
import sys

import pytest
from program import BUILD, ROOT, written

KERNEL = """
kernel void one(global uint *x) {
    __asm__("%s %%0, %%1;" : "=r"(x[0]) : "r"(x[1]));
}
"""


def run(*args, env=None):
    command = [sys.executable, ROOT / "tools/ptxcheck", "--build", BUILD, "--arch", "80", *args]
    return subprocess.run(command, capture_output=True, text=True, env=env, check=False)


def ptxcheck(*args):
    done = run(*args)
    if done.returncode == 77:
        pytest.skip(done.stdout)
    return done.returncode, done.stdout


def test_a_real_instruction_assembles():
    status, report = ptxcheck("--source", written("good.cl", KERNEL % "popc.b32"))
    assert (status, report.splitlines()[-1]) == (0, "ptxcheck: 1 assembled, 0 rejected")


def test_a_made_up_instruction_is_rejected():
    status, report = ptxcheck("--source", written("bad.cl", KERNEL % "bsmad.u32"))
    assert status == 1
    assert "Not a name of any known instruction" in report


def test_a_row_of_the_tables_gets_its_registers_counted():
    status, report = ptxcheck("popcount")
    *name, registers, spills = report.splitlines()[1].split()
    assert (status, name, spills) == (0, ["popcount", "ptx", "0", "sm_80"], "0")
    assert 0 < int(registers) < 256


def test_without_ptxas_it_skips_and_says_so():
    done = run(env={"PATH": ".", "XDG_CACHE_HOME": "."})
    assert done.returncode == 77
    assert "skipped, for lack of ptxas" in done.stdout
