"""Locates and starts the compiled parts. The command uses this without importing NumPy."""

import os
import sys
from pathlib import Path

LIBRARY = Path(__file__).with_name("libbridge.dll" if sys.platform == "win32" else "libbridge.so")
PROGRAM = Path(__file__).with_name("bitmill.exe" if sys.platform == "win32" else "bitmill")


def offer_cpu_runtime() -> None:
    """Tells the library where the `cpu` extra's driver is, because pip cannot register it."""
    from importlib import metadata

    try:
        files = metadata.files("intel-opencl-rt") or []
    except metadata.PackageNotFoundError:
        return
    for file in files:
        if file.name == "libintelocl.so":
            os.environ.setdefault("BITMILL_EXTRA_DRIVER", os.path.realpath(str(file.locate())))


def run_program() -> None:
    """The `bitmill` command."""
    from . import loader

    if loader.replace_missing_loader():
        print(f"bitmill: {loader.ADVICE}", file=sys.stderr)
        sys.exit(3)  # as when there is no device
    offer_cpu_runtime()
    if sys.platform == "win32":
        # Windows has no exec. The child receives Ctrl-C too, and reports it.
        import signal
        import subprocess

        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGBREAK, signal.SIG_IGN)
        status = subprocess.call([PROGRAM, *sys.argv[1:]], close_fds=False)
        sys.exit(status - (status >> 31 << 32))  # as a signed number
    os.execv(PROGRAM, ["bitmill", *sys.argv[1:]])
