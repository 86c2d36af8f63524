"""Every PTX variant passes check's small cases on the simulator, and fails them if it is spoilt."""

import json
import os
import re
import subprocess

import pytest
from simulated import BUILD, FAULT, ROOT, simulate

# These have the most cases, and the slowest.
SAMPLED = ("igemm", "search")
STRIDE = os.environ.get("BITMILL_SIMULATOR_STRIDE", "3")

# The variant to run, the file under cl/, the text to find in it, and what to plant in its place.
PLANTED_ERRORS = {
    "fragment index": ("igemm mma", "lib/fragment.cl", "QUAD_LANES * 2;", "QUAD_LANES;"),
    "wait for copies": ("igemm mma", "lib/mma_pipeline.cl", "(STAGES - 2);", "(STAGES - 1);"),
    "wait for a full stage": ("igemm wgmma", "lib/hopper.cl", "ring->phase);", "ring->phase ^ 1);"),
    "wait for wgmma": ("sgemm split-wgmma", "lib/hopper.cl", "aligned 0;", "aligned 1;"),
    "sieve": ("search mma", "search/sieve.cl", "most < bounds.least", "most <= bounds.least"),
}


def ptx_variants():
    listing = subprocess.run([BUILD / "list_builds", "90"], capture_output=True, check=True)
    builds = [json.loads(line) for line in listing.stdout.splitlines()]
    # A helper's table has no cases of its own, and runs within its operation's.
    checked = subprocess.run([BUILD / "bitmill", "check", "?"], capture_output=True, check=False)
    operations = checked.stderr.decode().split("choose from ")[1].strip().split(", ")
    return sorted({(b["operation"], b["variant"]) for b in builds if b["operation"] in operations})


def small_cases(operation, variant, stride, **settings):
    """With two compute units, a persistent group takes several tiles of even a small product."""
    done = simulate("small_cases", operation, variant, stride, units=2, **settings)
    return done.returncode, (done.stdout + done.stderr).decode()


@pytest.mark.parametrize(("operation", "variant"), ptx_variants())
def test_small_cases_pass_in_every_flavor(operation, variant):
    status, output = small_cases(operation, variant, STRIDE if operation in SAMPLED else 1)
    assert status == 0, output
    assert re.search(r"^[1-9]\d* cases passed, with (\d+) of \1 flavors$", output, re.MULTILINE)


@pytest.mark.parametrize(
    ("capability", "operation", "variant"),
    [
        (75, "igemm", "mma"),
        (75, "igemm", "thin-mma"),
        (75, "igemm", "thin-widening"),
        (75, "search", "mma"),
        (75, "instructions", "mma"),
        (120, "igemm", "flat-mma"),
        (120, "search", "mma"),
    ],
)
def test_turing_and_blackwell_multiply_in_their_own_ways(capability, operation, variant):
    status, output = small_cases(
        operation, variant, 3 * int(STRIDE) if operation in SAMPLED else 1, capability=capability
    )
    assert status == 0, output
    assert re.search(r"^[1-9]\d* cases passed, with (\d+) of \1 flavors$", output, re.MULTILINE)


@pytest.mark.parametrize(
    ("capability", "operation", "runs", "is_skipped"),
    [(75, "popcount", "ptx", None), (80, "sgemm", "split-mma", "split-wgmma")],
)
def test_an_older_card_runs_what_it_can(capability, operation, runs, is_skipped):
    done = simulate("bitmill", "check", operation, "--ptx", "--quick", capability=capability)
    table = done.stdout.decode()
    assert done.returncode == 0, table + done.stderr.decode()
    assert re.search(rf"{runs} +\d+  ok", table)
    assert re.findall(r"(\S+) +0  skipped", table) == ([is_skipped] if is_skipped else [])


@pytest.mark.parametrize("name", PLANTED_ERRORS)
def test_a_planted_error_is_caught(name):
    variant, file, find, plant = PLANTED_ERRORS[name]
    matches = (ROOT / "cl" / file).read_text().count(find)
    assert matches == 1, f"update PLANTED_ERRORS: cl/{file} has {find!r} {matches} times"
    status, output = small_cases(*variant.split(), 1, find=find, plant=plant)
    assert status in (1, FAULT), output
    assert "did not build" not in output
