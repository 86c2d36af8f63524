"""The limits that others report of Apple's OpenCL. This says nothing about its compiler."""

import numpy as np
import pytest
from program import bitmill, every_variant, saved, shimmed

LOCAL_MEMORY = {"local_bytes": 32 * 2**10, "refuses_kernels": 1}
FOR_GPUS = {name for _, name in every_variant() if name.startswith("gpu")} | {"tiled", "thin"}
TOO_LARGE = {"gpu-medium"}  # it needs 36 KiB, so dispatch passes over it

# Only the variants for CPUs get this kernel.
OVERSIZED = """#ifdef NATIVE_CPU
kernel void oversized(global int *x) { local int a[9000]; a[x[0]] = 1; x[1] = a[x[2]]; }
#endif"""


@pytest.mark.parametrize("variant", sorted(FOR_GPUS - TOO_LARGE))
def test_a_variant_for_gpus_fits_and_is_right(variant):
    env = shimmed(**LOCAL_MEMORY, kernel_group=256, display=1) | {"BITMILL_DEVICE": "gpu"}
    results = bitmill("check", "--quick", "--variant", variant, "--json", env=env).json["results"]
    assert results
    assert all(result.get("verified") for result in results)


def test_a_kernel_that_cannot_be_created_gives_way_to_the_next_variant():
    a = np.random.default_rng(1).integers(-128, 128, (70, 70), np.int8)
    env = shimmed(**LOCAL_MEMORY, kernel_group=1, prologue=OVERSIZED)
    run = bitmill("matmul", saved("a.npy", a), "a.npy", "-o", "c.npy", env=env)
    assert "too much local memory; trying" in run.err
    assert np.array_equal(np.load("c.npy"), a.astype(int) @ a)
