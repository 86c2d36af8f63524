"""The index file as docs/index-files.md describes it, sharing nothing with the library."""

import struct
from dataclasses import dataclass, field

MAGIC = b"\x89BMX\r\n\x1a\n"
HEADER = struct.Struct("<8sIIQQQIIIII")
METADATA, CENTRE, ROWS, REMOVAL, OFFSET = 1, 2, 3, 4, 5
FIRST_OPTIONAL = 256
HAS_IDS = 2


def crc32c(data):
    state = 0xFFFFFFFF
    for byte in data:
        state ^= byte
        for _ in range(8):
            state = state >> 1 ^ 0x82F63B78 * (state & 1)
    return state ^ 0xFFFFFFFF


def leb128(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + leb128(number >> 7)


def padded(data, unit):
    return data + bytes(-len(data) % unit)


def record(kind, data=b"", ids=(), runs=()):
    """`runs` are pairs of a gap and a length."""
    texts = [text.encode() + b"\0" for text in ids]
    starts = b"".join(struct.pack("<Q", sum(map(len, texts[:i]))) for i in range(len(texts)))
    sections = [data, starts, b"".join(texts), b"".join(leb128(n) for run in runs for n in run)]
    head = struct.pack("<5Q24x", kind, *map(len, sections))
    return padded(head + padded(data, 8) + b"".join(sections[1:]), 64)


@dataclass
class IndexFile:
    length: int
    next_row: int
    records: list = field(default_factory=list)
    element: int = 0
    metric: int = 0
    code_bits: int = 0
    flags: int = 0
    version: int = 2

    def __bytes__(self):
        body = b"".join(self.records)
        header = HEADER.pack(
            *(MAGIC, self.version, crc32c(body), 64 + len(body), self.next_row, 0),
            *(self.element, self.length, self.metric, self.code_bits, self.flags),
        )
        return header + struct.pack("<I", crc32c(header)) + body
