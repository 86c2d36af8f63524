"""Drivers that give no more than OpenCL 1.2 promises. tests/api/lax_drivers.c has more."""

import numpy as np
import pytest
from program import bitmill, choices, shimmed

NO_BUILT_INS = shimmed(prologue="#ifdef NATIVE_CPU\n#error planted\n#endif")


def test_portable_takes_everything_with_small_groups_and_no_null_buffers():
    env = shimmed(kernel_group=48, no_null_buffers=1)
    run = bitmill("check", "--quick", "--variant", "portable", "--json", env=env)
    matrix = bitmill("check", "scores", "--quick", "--variant", "matrix", "--json", env=env)
    results = run.json["results"] + matrix.json["results"]
    assert all(result.get("verified") for result in results)
    assert {result["operation"] for result in results} == set(choices("check"))


def test_a_kernel_that_needs_its_whole_group_says_so():
    np.save("a.npy", np.ones((3, 3), np.float32))
    args = ["matmul", "a.npy", "a.npy", "--variant", "tiled"]
    run = bitmill(*args, env=shimmed(kernel_group=48), status=2)
    assert "needs groups of 256 work-items; the driver allows its kernel 48" in run.err


@pytest.mark.parametrize("variant", [[], ["--variant", "portable"]])
def test_search_works_where_the_cpu_built_ins_do_not_compile(variant):
    np.save("rows.npy", np.random.default_rng(1).integers(0, 256, (300, 16), np.uint8))
    args = ["search", "rows.npy", "-k", 3, "--verify", *variant]
    run = bitmill(*args, env=NO_BUILT_INS)
    assert run.out == bitmill(*args).out
    notes = [line for line in run.err.splitlines() if "planted" in line]
    assert len({note.split()[2] for note in notes}) == len(notes)
