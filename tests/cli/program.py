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

FAILED, BAD_INPUT, NO_DEVICE, NOTHING_TO_RUN = 1, 2, 3, 77


@dataclass
class Run:
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def bitmill(*args, status=0, stdin=b"", env=None, under=()):
    """Runs `bitmill ARGS`, after the words of `under` if any, and checks its exit status."""
    done = subprocess.run(
        [*map(str, under), PROGRAM, *map(str, args)],
        input=stdin,
        env=os.environ | (env or {}),
        capture_output=True,
        check=False,
    )
    run = Run(done.stdout.decode(), done.stderr.decode(errors="replace"))
    assert done.returncode == status, run.err + run.out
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
