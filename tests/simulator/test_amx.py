"""The variants for AMX pass check's small cases with amx.c, and run only when they may."""

import errno
import os
import re
import subprocess

import numpy as np
import pytest
from simulated import BUILD, ROOT

# Each simulated instruction takes a signal, so these tests take a smaller sample than the others.
STRIDE = 5 * int(os.environ.get("BITMILL_SIMULATOR_STRIDE", "3"))


def with_amx(program, *args, **variables):
    libraries = ["libsimulated_amx.so", "libdriver_shim.so"]
    env = os.environ | {
        "BITMILL_DEVICE": "cpu",
        "OCL_ICD_VENDORS": "pocl.icd",
        "LD_PRELOAD": " ".join(str(BUILD / "tests" / name) for name in libraries),
        **{name: str(value) for name, value in variables.items()},
    }
    command = [BUILD / program, *map(str, args)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("operation", "variant"), [("igemm", "amx"), ("search", "amx"), ("search", "matrix-amx")]
)
def test_small_cases_pass_in_every_flavor(operation, variant):
    status, output = with_amx("small_cases", operation, variant, STRIDE)
    assert status == 0, output
    assert re.search(r"^[1-9]\d* cases passed, with (\d+) of \1 flavors$", output, re.MULTILINE)


@pytest.fixture
def product(tmp_path):
    """The arguments of a product that is large enough for AMX on two cores."""
    generator = np.random.default_rng(1)
    np.save(tmp_path / "a.npy", generator.integers(-128, 128, (1024, 192), np.int8))
    np.save(tmp_path / "b.npy", generator.integers(-128, 128, (192, 256), np.int8))
    files = [tmp_path / "a.npy", tmp_path / "b.npy", "-o", tmp_path / "c.npy"]
    return ["bitmill", "matmul", *files, "--verify", "-v"]


TWO_CORES = {"POCL_MAX_PTHREAD_COUNT": 2}


def test_a_large_product_takes_amx(product):
    status, output = with_amx(*product, **TWO_CORES)
    assert status == 0, output
    assert re.search(r"\bamx\b", output)
    assert "trying" not in output


def test_a_refusal_leaves_the_product_to_the_next_variant(product):
    status, output = with_amx(*product, SIMULATOR_REFUSES_AMX=errno.ENOSPC, **TWO_CORES)
    assert status == 0, output
    assert "alternate signal stack is too small; trying cpu" in output


def test_a_planted_error_is_caught(product):
    find = "MULTIPLY_TILES(2, 5, 6);"
    assert (ROOT / "cl/lib/amx.cl").read_text().count(find) == 1
    plant = {"SHIM_FIND": find, "SHIM_PLANT": "MULTIPLY_TILES(2, 5, 7);"}
    status, output = with_amx(*product, "--variant", "amx", BITMILL_SELF_TEST="off", **plant)
    assert status == 1, output
    assert "did not build" not in output


def test_the_probes_of_the_instructions_are_right():
    status, output = with_amx("small_cases", "instructions", "amx", 1)
    assert (status, "2 cases passed" in output) == (0, True), output
