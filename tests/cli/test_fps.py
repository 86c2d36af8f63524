"""FPS files, as programs write them and as people then save them."""

import gzip

import numpy as np
import pytest
from program import assert_same, bitmill, computed, refusal, written

CLEAN = "#FPS1\n#num_bits=12\n#type=Test/1\n0f01\t007\nab0c\ttwo words\n0000\t1e5\n"
COUNTS = "5\n7\n0\n"
HITS = "query\ttarget\thamming\n0\t007\t0\n0\t1e5\t5\n0\ttwo words\t6\n"

SAME_AS_CLEAN = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n \t\n"),
    "blanks around fields": CLEAN.replace("\t", " \t ").replace("\n", " \n "),
    "blanks for tabs": CLEAN.replace("\t", "  "),
    "empty columns": CLEAN.replace("\n", "\t\t\n"),
    "more fields": CLEAN.replace("007", "007\tCCO\t46.07"),
    "upper case": CLEAN.replace("ab0c", "AB0c"),
    "no header": CLEAN[CLEAN.index("0f01") :],
    "spaced header": CLEAN.replace("#num_bits=12", "# num_bits = 12"),
    "joined files": CLEAN.replace("ab0c", "\ufeff#FPS1\n#num_bits=12\n# a remark\nab0c"),
    "gzip": gzip.compress(CLEAN.encode()),
    "joined gzip": gzip.compress(CLEAN[:40].encode()) + gzip.compress(CLEAN[40:].encode()),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_forms_of_one_file(form):
    name = written("a.fps.gz" if "gzip" in form else "a.FPS", SAME_AS_CLEAN[form])
    assert bitmill("popcount", name, "--per", "row").out == COUNTS


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_ids_come_out_as_they_went_in(form):
    name = written("a.txt", SAME_AS_CLEAN[form])
    assert bitmill("search", name, "--query", "0f01", "--metric", "hamming").out == HITS


def test_a_pipe_is_known_by_its_first_line():
    assert bitmill("popcount", stdin=CLEAN.encode()).out == "12\n"


@pytest.mark.parametrize("text", ["", "#FPS1\n", "#FPS1\n#num_bits=166\n"])
def test_no_fingerprints(text):
    name = written("a.fps", text)
    assert bitmill("popcount", name).out == "0\n"
    assert_same(computed("popcount", name, "--per", "row"), np.zeros(0, np.uint64))


def test_a_file_of_many_pieces():
    """Rows of 1,001 bytes straddle both the reader's buffer and the pieces that are counted."""
    block = np.random.default_rng(1).integers(0, 256, (100, 1001), np.uint8)
    name = written("a.fps", "".join(f"{row.tobytes().hex()}\tid\r\n" for row in block) * 340)
    counts = np.tile(np.unpackbits(block, axis=1).sum(axis=1), 340)
    assert_same(computed("popcount", name, "--per", "row"), counts)
    assert int(bitmill("popcount", name).out) == counts.sum()


ZIPPED = gzip.compress(CLEAN.encode())
BAD_FILES = {
    "line 5: 'g' after 2 hex digits": CLEAN.replace("ab0c", "abgc"),
    "line 5: the fingerprint has 3 hex digits": CLEAN.replace("ab0c", "ab0"),
    "line 5: the fingerprint has 6 hex digits, but #num_bits=12 needs 4": CLEAN.replace(
        "ab0c", "ab0c00"
    ).replace("\n", "\r\n"),
    "line 3: the fingerprint has 2 hex digits, but the first has 4": "0f01\n\n0f\n",
    "line 5: a bit is set beyond #num_bits=12": CLEAN.replace("ab0c", "ab1c"),
    "line 1: '0f 01 ab' has blanks among its hex digits": "0f 01 ab\n",
    "line 6: it looks like two lines that ran together": CLEAN.rstrip() + "ab0c\tnext\n",
    "line 6: it runs into the #FPS1 of another file": CLEAN.rstrip() + CLEAN,
    "line 4: ',' after 4 hex digits": CLEAN.replace("\t", ","),
    "line 5: '\\x09two words' does not start": CLEAN.replace("ab0c", ""),
    "line 1: 'hex\\x09id' does not start": "hex\tid\n0f\ta\n",
    "line 2: #num_bits is '0'": CLEAN.replace("=12", "=0"),
    "line 2: #num_bits is '12.5'": CLEAN.replace("=12", "=12.5"),
    "line 2: #num_bits is '99999999999999999999'": CLEAN.replace("12", "9" * 20),
    "line 8: #num_bits is 13, but the lines before it have 12": CLEAN + CLEAN.replace("12", "13"),
    "line 1: the format is #FPC1": "#FPC1\n1:2,5\ta\n",
    "line 1 holds NUL bytes, as UTF-16": CLEAN.encode("utf-16"),
    "line 2 is longer than": "#FPS1\n" + "0" * 2**21,
    "the gzip data is truncated after line": gzip.compress(CLEAN.encode() * 2000)[:-3],
    "the gzip data is truncated": ZIPPED[:-14],
    "the gzip data is damaged": ZIPPED[:-8] + bytes(8),
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_a_bad_file_is_named_with_its_line(words):
    assert f"a.fps: {words}" in refusal("popcount", written("a.fps", BAD_FILES[words]), "--quiet")


def test_fingerprints_have_no_elements():
    assert "--per row" in refusal("popcount", written("a.fps", CLEAN), "--per", "element")


def test_joined_files_of_two_types_can_be_counted_but_not_compared():
    joined = written("a.fps", CLEAN + CLEAN.replace("Test/1", "Test/2"))
    assert bitmill("popcount", joined).out == "24\n"
    assert "line 9: #type changes from 'Test/1' to 'Test/2'" in refusal("search", joined)
    assert bitmill("search", joined, "--ignore-type").out


def test_a_table_is_not_taken_for_fps_in_silence():
    assert "--encoding" in refusal("search", written("a.tsv", "12\t34\n56\t78\n"))
    assert "a.tsv: taken as FPS" in bitmill("search", written("a.tsv", "1f\t34\n56\t78\n")).err
