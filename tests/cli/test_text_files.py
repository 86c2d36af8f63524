"""Text tables on their way through the commands. tests/unit/table.c has the spellings."""

import numpy as np
import oracles
import pytest
from oracles import random_array
from program import assert_same, bitmill, computed, refusal, written

LOW_BITS = ["bitextract", "--offset", 0, "--width", 16]


@pytest.mark.parametrize("separator", [" ", ",", ";", "\t"])
def test_what_numpy_saves(separator):
    array = random_array((4, 3), "f4")
    np.savetxt("a.txt", array, delimiter=separator, header="x y z", footer="end")
    assert_same(computed("matmul", "a.txt", written("i.txt", "1 0 0\n0 1 0\n0 0 1")), array)


def test_integers_that_numpy_saves_as_floats():
    warp = random_array((32, 6), "u4")
    np.savetxt("warp.txt", warp)
    actual = computed("bsmad", "--in-bits", 8, "--out-bits", 8, "warp.txt")
    assert_same(actual, oracles.bsmad(warp, 8, 8))


def test_a_european_spreadsheet_in_any_locale():
    sheet = written("a.csv", "\ufeffMaße\r\nLänge;Höhe;\r\n1,5;-2,25;\r\n;;\r\n")
    run = bitmill("matmul", sheet, sheet, "--transb", env={"LC_ALL": "de_DE.UTF-8"})
    assert run.out == "7.3125\n"
    assert "a.csv: the title" in run.err


def test_an_ambiguous_mark_is_resolved_by_the_option_that_the_message_names():
    path = written("a.tsv", "7\t8.000\n")
    assert "a.tsv: line 1: '8.000'" in refusal(*LOW_BITS, path)
    assert bitmill(*LOW_BITS, path, "--decimal", "point").out == "7 8\n"


def test_the_header_of_pandas_is_resolved_by_the_option_that_the_message_names():
    gram = ["matmul", written("a.csv", "0,1\n1.5,2.0\n"), "a.csv", "--transb"]
    assert "--header yes or --header no" in refusal(*gram)
    assert bitmill(*gram, "--header", "yes").out == "6.25\n"
    assert bitmill(*gram, "--header", "no").out == "1 2\n2 6.25\n"


def test_standard_input_serves_only_one_file():
    assert "only one file can be standard input" in refusal("matmul", "-", "-", stdin=b"1\n")


def test_a_fraction_is_no_word():
    assert "is 2.5; it must be a whole number" in refusal(*LOW_BITS, stdin=b"1 2.5\n")


def test_control_characters_in_a_file_or_its_name_do_not_reach_the_terminal():
    message = refusal(*LOW_BITS, written("a\nb.txt", "1\n2\x1b[2J\n"))
    assert "a?b.txt: line 2, cell 1: '2\\x1B[2J'" in message


def test_a_whole_number_that_fp32_rounds_gets_a_note():
    one = written("one.txt", "1\n")
    assert "which rounds" in bitmill("matmul", written("a.txt", "16777217\n"), one).err
    assert "which rounds" not in bitmill("matmul", written("a.txt", "0.1\n"), one).err


def test_row_labels_are_left_out_by_option():
    path = written("a.csv", "10,5,2\n20,3,4\n")
    assert bitmill(*LOW_BITS, path, "--id-column", 1).out == "5 2\n3 4\n"


def targets(*arguments):
    lines = bitmill("search", *arguments, "-k", 1).out.splitlines()[1:]
    return [line.split("\t")[1] for line in lines]


def test_columns_of_queries_are_matched_by_name():
    rows = written("a.csv", "id,x,y\neast,1.5,0.1\nnorth,0.1,1.5\n")
    assert targets(rows, written("q.csv", "y,x\n0.1,1.5\n")) == ["east"]


@pytest.mark.parametrize("queries", ["0.1\t1.4\n", "0\t2\n", "0.1\t1.4\t9\n"])
@pytest.mark.parametrize("options", [["--id-column", 3], ["--id-column", 3, "--columns", "1-2"]])
def test_queries_need_no_id_column(queries, options):
    rows = written("a.tsv", "1.5\t0.1\t501\n0.1\t1.5\t502\n")
    assert targets(rows, written("q.tsv", queries), "--metric", "l2", *options) == ["502"]


def test_a_range_of_columns_serves_a_matrix_too():
    path = written("a.csv", "n,x,y,text\n10,5,2,a\n20,3,4,b\n")
    assert bitmill(*LOW_BITS, path, "--columns", "x-y").out == "5 2\n3 4\n"
    assert "give FIRST-LAST, each a number from 1 to 4" in refusal(
        *LOW_BITS, path, "--columns", "3-5"
    )
