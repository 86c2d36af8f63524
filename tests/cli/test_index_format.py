"""The index file's bytes: as documented, readable for ever, and refused when they are wrong."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bit_rows import names
from index_format import (
    CENTRE,
    FIRST_OPTIONAL,
    HAS_IDS,
    METADATA,
    OFFSET,
    REMOVAL,
    ROWS,
    IndexFile,
    record,
)
from program import bitmill, refusal, written

STORED = Path(__file__).with_name("data")  # never make these files anew
ORIGIN = (
    b"#bitmill-origin\nencoding=FPS\ndtype=\ndeclared_length=yes\ndeclared_order=no\n"
    b"declared_metric=no\ntype=Example/1\n\0"
)
BITS = IndexFile(
    length=12,
    next_row=6,
    metric=1,
    flags=HAS_IDS,
    records=[
        record(METADATA, ORIGIN),
        record(ROWS, bytes.fromhex("0f00 ff00 ff0f"), ["low", "β", "full"], [(0, 1), (1, 2)]),
        record(ROWS, bytes.fromhex("0700 0008"), ["three", "top"], [(4, 2)]),
        record(REMOVAL, runs=[(3, 1), (1, 1)]),
    ],
)


def test_the_commands_write_what_the_manual_says():
    rows = "#num_bits=12\n#type=Example/1\n0f00\tlow\nf000\thigh\nff00\tβ\nff0f\tfull\n"
    bitmill("index", "create", written("a.fps", rows), "-o", "a.bmx")
    bitmill("index", "remove", "a.bmx", names("gone", ["high"]))
    bitmill("index", "compact", "a.bmx")
    bitmill("index", "add", "a.bmx", written("b.fps", "0700\tthree\n0008\ttop\n"))
    bitmill("index", "remove", "a.bmx", names("gone", ["top", "full"]))
    assert Path("a.bmx").read_bytes() == bytes(BITS)


@pytest.mark.parametrize("version", [1, 2])
def test_the_stored_file_of_bits_still_opens_and_changes(version):
    shutil.copy(STORED / f"bits-version-{version}.bmx", "a.bmx")
    bitmill("index", "add", "a.bmx", written("b.fps", "0300\ttwo\n0100\tone\n"))
    bitmill("index", "remove", "a.bmx", names("gone", ["one"]))
    assert Path("a.bmx").read_bytes()[8] == version  # so the release that made it can still read it
    run = bitmill("search", "a.bmx", "--query", "0f00")
    assert run.out.splitlines()[1:] == [
        "0\tlow\t1.000000",
        "0\tthree\t0.750000",
        "0\tβ\t0.500000",
        "0\ttwo\t0.500000",
    ]


def test_the_stored_file_of_floats_still_opens():
    run = bitmill("search", STORED / "floats-version-1.bmx", "--query-id", 3)
    assert run.out == "query\ttarget\tl2\n3\t3\t0\n3\t0\t0.3125\n3\t2\t19.0625\n"


def test_the_stored_file_of_one_bit_codes_gives_the_hits_that_it_always_gave():
    """With so few candidates they depend on the centre, the rotation and the estimate."""

    def nearest(candidates):
        options = "-k", 2, "--candidates", candidates, "--indices", "i.npy"
        bitmill("search", STORED / "one-bit-version-1.bmx", *options)
        return np.load("i.npy")[:, 1].tolist()

    always = (
        "11 13 23 11 20 24 28 0 23 17 28 3 4 16 28 14 11 6 22 0 6 19 29 5 15 19 2 14 19 21 17 15"
    )
    assert nearest(2) == [int(row) for row in always.split()]
    assert nearest(2) != nearest(40)


def test_a_grown_file_of_version_1_keeps_its_centre_until_it_is_compacted():
    rows = np.random.default_rng(0).normal(size=(60, 16)).astype("f4")

    def write(*parts):
        records = [record(CENTRE, (30 * rows[0]).tobytes())]
        records += [record(ROWS, rows[a:b].tobytes(), runs=[(a, b - a)]) for a, b in parts]
        file = IndexFile(16, 60, records, element=1, metric=18, code_bits=1, version=1)
        written("a.bmx", bytes(file))

    def hits():
        return bitmill("search", "a.bmx", "-k", 2, "--candidates", 2).out

    write((0, 60))
    with_stored_centre = hits()
    write((0, 1), (1, 60))
    assert hits() == with_stored_centre
    bitmill("index", "compact", "a.bmx")
    assert hits() != with_stored_centre


def test_what_a_killed_writer_left_is_ignored_and_then_dropped():
    written("a.bmx", bytes(BITS) + b"unfinished" * 100)
    assert bitmill("index", "info", "a.bmx", "--json").json["rows"] == 3
    bitmill("index", "remove", "a.bmx", names("gone", ["low"]))
    assert b"unfinished" not in Path("a.bmx").read_bytes()


def test_another_programs_index_is_taken_as_packed_bytes():
    records = [record(METADATA, b"mine\0"), record(ROWS, b"\x0f\xff", ["a\tb", 'c"\n'], [(0, 2)])]
    written("mine", bytes(IndexFile(8, 2, records, flags=HAS_IDS)))
    out = bitmill("search", "mine", "--query", "07").out
    assert out == 'query\ttarget\thamming\n0\t"a\tb"\t1\n0\t"c""\n"\t5\n'


def with_record(*args, **sections):
    return bytes(replace(BITS, next_row=9, records=[*BITS.records, record(*args, **sections)]))


def test_an_unknown_optional_record_is_skipped_and_compaction_drops_it():
    written("a.bmx", bytes(BITS))
    expected = bitmill("search", "a.bmx").out
    written("a.bmx", with_record(FIRST_OPTIONAL, b"a cache", ["x"], [(0, 1)]))
    assert bitmill("search", "a.bmx").out == expected
    bitmill("index", "compact", "a.bmx")
    assert b"a cache" not in Path("a.bmx").read_bytes()
    assert bitmill("search", "a.bmx").out == expected


def of_floats(*records, metric=18, version=2):
    return bytes(IndexFile(1, 1, records, element=1, metric=metric, code_bits=8, version=version))


ONE_ROW = record(ROWS, np.float32(1).tobytes(), runs=[(0, 1)])
AN_OFFSET = record(OFFSET, np.float64(1e9).tobytes())
WRONG = {
    "a later version": (bytes(replace(BITS, version=3)), "is from a later version of bitmill"),
    "cut at a record": (bytes(BITS)[:-128], "is cut short: it has"),
    "cut in the header": (bytes(BITS)[:20], "is cut short"),
    "empty": (b"", "is empty"),
    "a changed row": (bytes(BITS).replace(b"\xff\x0f", b"\xff\x0e"), "checksum does not match"),
    "line ends changed": (bytes(BITS).replace(b"\r\n", b"\n"), "its start is damaged"),
    "no such metric": (bytes(replace(BITS, metric=9)), "damaged, or from a later version"),
    "no such flag": (bytes(replace(BITS, flags=10)), "impossible values"),
    "integer ids without ids": (bytes(replace(BITS, flags=4)), "impossible values"),
    "integer ids in version 1": (bytes(replace(BITS, flags=6, version=1)), "impossible values"),
    "words as integer ids": (bytes(replace(BITS, flags=6)), "integer ids is not an integer"),
    "no such record": (with_record(0), "makes no sense"),
    "a later required record": (with_record(FIRST_OPTIONAL - 1), "is from a later version"),
    "optional in version 1": (of_floats(record(FIRST_OPTIONAL), version=1), "makes no sense"),
    "an offset in version 1": (of_floats(AN_OFFSET, ONE_ROW, version=1), "makes no sense"),
    "an offset after rows": (of_floats(ONE_ROW, AN_OFFSET), "makes no sense"),
    "two offsets": (of_floats(AN_OFFSET, AN_OFFSET, ONE_ROW), "makes no sense"),
    "an offset under cosine": (of_floats(AN_OFFSET, ONE_ROW, metric=16), "makes no sense"),
    "a short offset": (of_floats(record(OFFSET, b"four")), "makes no sense"),
    "an offset of NaN": (of_floats(record(OFFSET, np.float64("nan").tobytes())), "makes no sense"),
    "a number used twice": (with_record(ROWS, b"ab", ["x"], [(5, 1)]), "makes no sense"),
    "a number not yet given": (with_record(ROWS, b"ab", ["x"], [(9, 1)]), "makes no sense"),
    "too few numbers": (with_record(ROWS, b"abcd", ["x", "y"], [(6, 1)]), "makes no sense"),
    "too few ids": (with_record(ROWS, b"abcd", ["x"], [(6, 2)]), "makes no sense"),
    "removed twice": (with_record(REMOVAL, runs=[(2, 2)]), "removes a row that it does not"),
    "never there": (with_record(REMOVAL, runs=[(1, 1)]), "removes a row that it does not"),
}


@pytest.mark.parametrize("case", WRONG)
def test_a_wrong_file_is_refused_by_name_and_left_alone(case):
    content, words = WRONG[case]
    written("a.bmx", content)
    written("b.fps", "0300\ttwo\n")
    names("gone", ["low"])
    for command in [
        "search a.bmx",
        "index info a.bmx",
        "index add a.bmx b.fps",
        "index remove a.bmx gone",
        "index compact a.bmx",
    ]:
        message = refusal(*command.split())
        assert message.startswith("bitmill: a.bmx: ")
        assert words in message
    assert Path("a.bmx").read_bytes() == content
