"""Runs a program of the build folder on the simulator."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BITMILL_BUILD", ROOT / "build")).resolve()

FAULT = 70  # the simulator's exit status


def simulate(program, *args, stdin=b"", **settings):
    env = os.environ | {
        "BITMILL_DEVICE": "gpu",
        "OCL_ICD_VENDORS": "pocl.icd",
        "LD_PRELOAD": str(BUILD / "tests/libsimulator.so"),
        **{f"SIMULATOR_{name.upper()}": str(value) for name, value in settings.items()},
    }
    command = [BUILD / program, *map(str, args)]
    return subprocess.run(command, input=stdin, env=env, capture_output=True, check=False)
