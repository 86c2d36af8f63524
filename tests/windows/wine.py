"""Runs the command and the package that the Windows wheel has installed."""

import os
import subprocess
from pathlib import Path

from program import ROOT, Run

INSTALLED = Path(os.environ["WINDOWS_BUILD"], "installed")
PROGRAM = ["wine", INSTALLED / "_bitmill/bitmill.exe"]
PYTHON = ["wine", os.environ["WINDOWS_PYTHON"]]
FOR_PYTHON = os.environ | {"PYTHONPATH": f"Z:{INSTALLED};Z:{ROOT}/tests/cli"}


def windows(*args, status=0, stdin=b""):
    done = subprocess.run(
        [*PROGRAM, *map(str, args)], input=stdin, capture_output=True, check=False
    )
    run = Run(done.stdout.decode(errors="surrogateescape"), done.stderr.decode())
    assert done.returncode == status, run.err
    return run


def start(command, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, **(pipes | options))


def start_python(*args):
    return start([*PYTHON, "-B", *args], env=FOR_PYTHON)
