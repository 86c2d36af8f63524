"""Nothing that interface.txt records may go away or change. Additions pass."""

import shutil
import sys
from pathlib import Path

import pytest
from interface import (
    INCLUDE,
    ask_compiler,
    interface,
    layouts,
    may_grow,
    read_headers,
    recorded,
    structs,
)

pytestmark = pytest.mark.skipif(sys.maxsize < 2**32, reason="the record is of 64-bit layouts")


def test_every_recorded_promise_is_kept():
    kinds = {line.split()[0] for line in recorded()}
    assert kinds >= {"function", "field", "command", "json", "python"}
    present = set(interface())
    assert [line for line in recorded() if line not in present] == []


def test_no_struct_that_may_grow_ends_in_padding():
    """The next field would land there, on bytes that older callers never cleared."""
    questions = [
        (f"{name} %zu", f"sizeof({name}) - offsetof({name}, {last}) - sizeof(({name}){{0}}.{last})")
        for name, members in structs(read_headers(INCLUDE)).items()
        if may_grow(members)
        for last, _ in members[-1:]
    ]
    assert questions
    assert [line for line in ask_compiler(INCLUDE, questions) if not line.endswith(" 0")] == []


@pytest.mark.parametrize(
    ("header", "old", "new", "breaks"),
    [
        ("popcount.h", "} bitmill_popcount_args", "size_t more; } bitmill_popcount_args", False),
        ("status.h", "} bitmill_status", "BITMILL_MORE = 99 } bitmill_status", False),
        ("popcount.h", "size_t rows;", "", True),
        ("popcount.h", "size_t rows;", "double rows;", True),
        ("bitfield.h", "bool is_signed;", "bool is_signed; bool more;", True),
        ("call.h", "} bitmill_output", "size_t more; } bitmill_output", True),
        ("status.h", "BITMILL_NO_DEVICE = 3", "BITMILL_NO_DEVICE = 9", True),
    ],
)
def test_the_record_tells_additions_from_breaks(header, old, new, breaks):
    include = Path(shutil.copytree(INCLUDE, "include")).resolve()
    path = include / "bitmill" / header
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert bool(set(layouts(INCLUDE)) - set(layouts(include))) == breaks
