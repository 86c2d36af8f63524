"""Only host/os/ includes a header of POSIX or of Windows, so only it differs between systems."""

import re
from pathlib import Path

HOST = Path(__file__).resolve().parents[2] / "host"

STANDARD_C = "assert|ctype|errno|float|inttypes|limits|math|std[a-z]+|string|time"
COMPILERS = r"\w+intrin|arm_\w+|cpuid"
LIBRARIES = r"(CL|OpenCL|bitmill)/\w+|jansson|zip|zlib|getopt"  # all three systems have getopt_long
PORTABLE = re.compile(rf"({STANDARD_C}|{COMPILERS}|{LIBRARIES})\.h")

# A header of host/os/ may bring in the system's declarations, as os_threads.h does. And C's own
# functions for paths do not take UTF-8 on Windows.
SYSTEM_CALL = re.compile(r"(?<![\w.>])(pthread_\w+|fopen|freopen|tmpfile)\(")


def system_uses(text):
    headers = re.findall(r"^\s*#\s*include\s*<(.*)>", text, re.MULTILINE)
    return [name for name in headers if not PORTABLE.fullmatch(name)] + SYSTEM_CALL.findall(text)


def test_no_other_file_uses_the_system():
    files = [path for path in HOST.rglob("*.[ch]") if HOST / "os" not in path.parents]
    uses = {str(path.relative_to(HOST)): system_uses(path.read_text()) for path in files}
    assert "runtime/job.c" in uses
    assert {file: found for file, found in uses.items() if found} == {}


def test_uses_of_the_system_are_recognised():
    assert {"pthread_create", "unistd.h"} <= {
        *system_uses((HOST / "os/posix/threads.c").read_text())
    }
    assert system_uses("# include <windows.h>\n#include <stdio.h>\nfopen(") == [
        "windows.h",
        "fopen",
    ]
