"""Running other programs, for the tests of an installed bitmill."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BITMILL_BUILD", ROOT / "build"))


def run(*command, status=0, env=None, **options):
    """Returns standard output. `env` is added to the environment."""
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        check=False,
        **options,
    )
    assert done.returncode == status, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def find(folder, name):
    """The one file of this name, since systems differ on lib, lib64 and lib/ARCHITECTURE."""
    (path,) = folder.rglob(name)
    return path


def exported_symbols(library):
    table = "--dynamic" if ".so" in library.suffixes else "--extern-only"
    return set(run("nm", table, "--defined-only", "--just-symbols", library).split())


def options_by_command(program):
    """What --help lists. The options of all commands are under the name ''."""
    overview = run(program, "--help")
    commands = re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE)
    assert commands
    listed = re.compile(r"^  (?:(-\w), |    )(--[a-z-]+) ", re.MULTILINE)

    def options(text):
        return {name for names in listed.findall(text) for name in names if name}

    common = options(overview)
    return {"": common} | {c: options(run(program, c, "--help")) - common for c in commands}
