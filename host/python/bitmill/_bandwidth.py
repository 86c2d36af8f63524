"""The function bandwidth, which runs `bitmill bandwidth` in a child process."""

import json
import subprocess
from collections.abc import Iterable
from typing import Any

import _bitmill

from ._arrays import whole_number
from ._devices import DeviceLike, prepare_drivers, spec_of
from ._library import DeviceError

EXIT_USAGE = 2


def listed(numbers: Iterable[int] | None, name: str, least: int) -> str | None:
    if numbers is None:
        return None
    return ",".join(str(whole_number(number, f"one of {name}", least)) for number in numbers)


def bandwidth(
    *,
    size: int | str | None = None,
    offsets: Iterable[int] | None = None,
    strides: Iterable[int] | None = None,
    device: DeviceLike = None,
) -> dict[str, Any]:
    """Measures the device's memory bandwidth. It takes some seconds, in a separate process.

    Args:
        size: The size of each buffer, in bytes or as text such as "1GiB". The default is much
            larger than the cache.
        offsets: The offsets to measure, in floats.
        strides: The strides to measure, in floats.

    Returns:
        The document that `bitmill bandwidth --json` prints.
    """
    prepare_drivers()
    options = {
        "size": size,
        "offsets": listed(offsets, "offsets", 0),
        "strides": listed(strides, "strides", 1),
        "device": spec_of(device),
    }
    words = [f"--{name}={value}" for name, value in options.items() if value is not None]
    command = [str(_bitmill.PROGRAM), "bandwidth", "--json", "--quiet", *words]
    process = subprocess.run(
        command, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if process.returncode != 0:
        message = process.stderr.strip().removeprefix("bitmill: ")
        kind = ValueError if process.returncode == EXIT_USAGE else DeviceError
        raise kind(message or "a measurement failed; the command `bitmill bandwidth` shows which")
    document: dict[str, Any] = json.loads(process.stdout)
    return document
