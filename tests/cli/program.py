"""Runs the program as a user would."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BITMILL_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "bitmill"

SHIM = BUILD / "tests/libdriver_shim.so"

FAILED, BAD_INPUT, NO_DEVICE, NOTHING_TO_RUN = 1, 2, 3, 77


@dataclass
class Run:
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def failures_in(output):
    """The output, or for a long JSON report just its failed results."""
    if len(output) < 10_000 or not output.startswith("{"):
        return output[:10_000]
    return str([r for r in json.loads(output)["results"] if r.get("verified") is False][:10])


def bitmill(*args, status=0, stdin=b"", env=None, under=()):
    """Runs `bitmill ARGS`, after the words of `under` if any, and checks its exit status."""
    env = os.environ | (env or {})
    if status:
        # A failure ends the program at once, and frees nothing first.
        env["ASAN_OPTIONS"] = env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    done = subprocess.run(
        [*map(str, under), PROGRAM, *map(str, args)],
        input=stdin,
        env=env,
        capture_output=True,
        check=False,
    )
    run = Run(done.stdout.decode(), done.stderr.decode(errors="replace"))
    assert done.returncode == status, run.err + failures_in(run.out)
    return run


def computed(*args, **options):
    """The array that a command writes with -o."""
    bitmill(*args, "-o", "result.npy", **options)
    return np.load("result.npy")


def refusal(*args, status=BAD_INPUT, **options):
    """The one line with which a command fails."""
    run = bitmill(*args, status=status, **options)
    assert run.out == ""
    assert len(run.err.splitlines()) == 1, run.err
    return run.err


def shimmed(**settings):
    """The environment in which tests/shims/driver.c disguises the CPU device.

    Self-tests would be in the way of planted faults and of counting launches, and need more
    memory than the smallest disguise has.
    """
    in_the_way = {"idle", "find", "prologue", "list_launches", "allocation_bytes"}
    return {
        **({"BITMILL_SELF_TEST": "off"} if in_the_way & settings.keys() else {}),
        "BITMILL_DEVICE": "cpu",
        "LD_PRELOAD": str(SHIM),
        **{f"SHIM_{name.upper()}": str(value) for name, value in settings.items()},
    }


def without_opencl():
    """The environment in which the loader finds no driver."""
    Path("no-vendors").mkdir(exist_ok=True)
    return {"OCL_ICD_VENDORS": "./no-vendors/", "OCL_ICD_FILENAMES": ""}


def choices(*args):
    """What the program offers in place of an unknown last argument."""
    return refusal(*args, "?").split("choose from ")[1].strip().split(", ")


def every_variant():
    """Each row of the variant tables, as (operation, variant)."""
    return [(op, name) for op in choices("check") for name in choices("check", op, "--variant")]


def saved(name, array):
    np.save(name, array)
    return name


def written(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def assert_same(actual, expected):
    """Equal in type, shape and every element."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual, expected)
