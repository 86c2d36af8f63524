"""The code that differs between Linux, macOS and Windows."""

import contextlib
import ctypes
import os
import sys
import tempfile
from pathlib import Path
from typing import IO


def keep_loaded(library: Path) -> None:
    """Loads a library for the rest of the process: ctypes never closes one."""
    ctypes.CDLL(str(library))


def large_temporary_file(size: int) -> IO[bytes]:
    """Opens an unnamed temporary file. It avoids /tmp, which many systems keep in RAM.

    The blocks are allocated at once. Otherwise a full disk would kill the process at a later write
    to a mapping of the file.
    """
    folder = os.environ.get("TMPDIR") or (None if sys.platform == "win32" else "/var/tmp")
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    try:
        if sys.platform == "linux":
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            zeros = bytes(1 << 20)
            file.writelines(zeros[: size - start] for start in range(0, size, len(zeros)))
            file.flush()
    except OSError:
        file.close()
        raise
    return file


def try_to_lock(name: str) -> bool:
    """Tries to take a named lock of this user on this machine, until the process ends."""
    folder = Path(tempfile.gettempdir())
    if sys.platform == "win32":  # where each user has such a folder
        import msvcrt

        descriptor = os.open(folder / f"bitmill-{name}.lock", os.O_RDWR | os.O_CREAT)
        with contextlib.suppress(OSError):
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            return True
    else:
        import fcntl

        path = folder / f"bitmill-{os.getuid()}-{name}.lock"
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    os.close(descriptor)
    return False
