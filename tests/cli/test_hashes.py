"""Hashes as they are typed and listed. tests/python/test_tables.py has the forms of a table."""

import numpy as np
import pytest
from program import bitmill, refusal, saved, written

HASHES = [0xC83A7E8408903313, 0x083A7F8408903393, 0xE67EF2F7A5C3191F]
BITS = np.array([[digit == "1" for digit in f"{h:064b}"] for h in HASHES])
FINDS_ROW_1 = "query\ttarget\thamming\n0\t1\t0\n"


def listed(name, form, numbers=HASHES):
    return written(name, "".join(form.format(number) + "\n" for number in numbers))


def nearest(*args):
    return bitmill("search", *args, "-k", 1, "--metric", "hamming")


DATABASES = {
    "bools": lambda: [saved("a.npy", BITS)],
    "bytes": lambda: [saved("a.npy", np.packbits(BITS, axis=1)), "--bit-order", "little"],
    "words": lambda: [saved("a.npy", np.array(HASHES, ">u8"))],
    "FPS": lambda: [listed("a.fps", "{:016x}")],
    "hex": lambda: [listed("a.txt", "{:016x}")],
    "bit strings": lambda: [listed("a.txt", "{:064b}")],
}


@pytest.mark.parametrize("form", DATABASES)
def test_a_typed_hash_finds_its_own_row(form):
    database = DATABASES[form]()
    assert nearest(*database, "--query", f"{HASHES[1]:x}", "--digits", "hex").out == FINDS_ROW_1
    assert nearest(*database, "--query", HASHES[1], "--digits", "decimal").out == FINDS_ROW_1


@pytest.mark.parametrize("form", ["bools", "words", "hex", "bit strings"])
def test_a_typed_bit_string_finds_its_own_row(form):
    typed = ["--query", f"{HASHES[1]:064b}", "--digits", "binary"]
    assert nearest(*DATABASES[form](), *typed).out == FINDS_ROW_1


def test_a_table_of_hex_and_its_index_take_a_query_as_it_is_written():
    table = written("a.csv", "hash\n" + "".join(f"{h:016x}\n" for h in HASHES))
    bitmill("index", "create", table, "-o", "a.bmx")
    for database in table, "a.bmx":
        assert nearest(database, "--query", f"{HASHES[1]:016x}").out == FINDS_ROW_1
        assert nearest(database, saved("q.npy", BITS[1].reshape(8, 8))).out == FINDS_ROW_1


def test_a_hash_that_fills_no_whole_digits():
    typed = ["--query", f"{HASHES[1] % 2**42:011x}", "--digits", "hex"]
    assert nearest(saved("a.npy", BITS[:, -42:]), *typed).out == FINDS_ROW_1
    assert "has 44" in refusal("search", "a.npy", "--query", "f" * 11, "--digits", "hex", "-q")


def test_hashes_of_two_sizes_do_not_meet():
    longer = listed("long.txt", "{0:016x}{0:016x}")
    shorter = listed("a.txt", "{:016x}")
    assert "128 bits" in refusal("search", longer, shorter, "--digits", "hex", "-q")


def test_digits_of_0_and_1_are_hex_beside_fps_of_that_length():
    database = written("a.fps", "f0ff\n0110\n")
    assert nearest(database, written("q.txt", "0110\n")).out == FINDS_ROW_1
    assert nearest(written("a.txt", "1001\n0110\n"), "--query", "0110").out == FINDS_ROW_1
    assert nearest("a.txt", saved("q.npy", np.array([0, 1, 1, 0], bool))).out == FINDS_ROW_1


def test_an_encoding_for_the_database_leaves_a_table_of_queries_as_hashes():
    database = [saved("a.npy", np.array(HASHES, np.uint64)[:, None]), "--encoding", "packed"]
    assert nearest(*database, written("q.csv", f"hash\n{HASHES[1]:016x}\n")).out == FINDS_ROW_1


def test_clusters_of_a_table():
    table = written("a.csv", f"id,hash\n10,{HASHES[0]}\n20,{HASHES[2]}\n30,{HASHES[1]}\n")
    assert "--digits decimal" in refusal("cluster", table, "--radius", 4)
    options = ["--radius", 4, "--method", "leader", "--column", "hash", "--digits", "decimal"]
    assert bitmill("cluster", table, *options).out.split()[3:] == [
        "10",
        "0",
        "10",
        "20",
        "1",
        "20",
        "30",
        "0",
        "10",
    ]


def test_popcount_of_digits():
    counts = [number.bit_count() for number in HASHES]
    path = listed("a.txt", "{:016x}")
    assert bitmill("popcount", path, "--digits", "hex").out == f"{sum(counts)}\n"
    table = listed("a.csv", "name,x y,{}")
    each = bitmill("popcount", table, "--digits", "decimal", "--per", "row").out
    assert list(map(int, each.split())) == counts
    assert bitmill("popcount", "f" * 33, "--digits", "hex").out == f"{'f' * 33} has 132 bits set\n"
    assert "not a number in decimal" in refusal("popcount", path, "--digits", "decimal")
    assert "--digits hex" in refusal("popcount", "0x" + "f" * 33)
