"""Keywords reach the C layer as typed values, and its messages name them as Python does."""

import logging
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from neighbours import assert_same
from oracles import random_array

import bitmill
from bitmill import Index
from bitmill._library import lib
from bitmill._options import NO_SETTINGS
from bitmill._rows import Rows

BITS = random_array((20, 64), "?")
PACKED = np.packbits(BITS, axis=1)
HASHES = PACKED.view(">u8").astype(np.uint64).ravel()


def file_of(name, text):
    Path(name).write_text(text)
    return Path(name)


def test_a_file_keeps_its_name_in_a_message():
    with pytest.raises(ValueError, match=r"^a--bits -k\.fps is FPS"):
        Index.from_file(file_of("a--bits -k.fps", "ff\n"), "l2")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Index(BITS * np.uint8(3), "dice"), "metric='l2', 'dot' or 'cosine' .*='sign'"),
        (lambda: Index(BITS).search(BITS * 3), "what they mean with encoding: packed"),
        (lambda: Index(BITS).search(metric="dice", radius=2), "^radius=2 is a Hamming"),
        (lambda: Index(BITS - 0.5, encoding="sign").count(threshold=0.5), "metric='tanimoto'"),
        (lambda: Index(BITS - 0.5).search(k=9, candidates=5), "at least k, which is 9"),
        (lambda: Index(BITS, word=12), "^word is 12"),
        (lambda: bitmill.pack(np.uint8([[1]]), "u1", axis=1, bits=3), "check bits and bit_order"),
    ],
)
def test_a_refusal_names_keywords(call, message):
    with pytest.raises(ValueError, match=message) as caught:
        call()
    assert "--" not in str(caught.value)


@pytest.mark.parametrize("keywords", [{"bits": "64"}, {"header": 0}, {"threshold": True}])
def test_a_keyword_of_the_wrong_type(keywords):
    with pytest.raises(TypeError, match=f"^{next(iter(keywords))} is"):
        Index(BITS).search(BITS, **keywords)


def test_notes_go_to_the_log(caplog):
    with caplog.at_level(logging.INFO, "bitmill"):
        Index(BITS - 0.5)
    assert "compared by cosine; see metric" in caplog.text


def test_search_and_add_take_the_keywords_that_decide_a_doubt():
    index = Index.from_file(file_of("a.fps", "#num_bits=167\n#type=A\n" + "02" * 21 + "\n"))
    other = file_of("b.fps", "#type=B\n" + "06" * 21 + "\n")
    for call in index.search, index.add:
        with pytest.raises(ValueError, match="pass ignore_type=True"):
            call(other)
        with pytest.raises(ValueError, match="pass bits=167"):
            call(other, ignore_type=True)
    assert index.search(other, 1, ignore_type=True, bits=167)[0].tolist() == [[0.5]]
    assert index.add(other, ignore_type=True, bits=167).tolist() == [1]


def test_a_word_size_narrows_lists_of_integers():
    index = Index(PACKED.tolist(), word=8)
    assert_same(index.search(PACKED.tolist(), 3, word=8), Index(BITS).search(BITS, 3))


@pytest.mark.parametrize("rows", [BITS, BITS.reshape(-1, 8, 8), PACKED, HASHES])
def test_one_square_hash_is_one_row(rows):
    index, square = Index(rows, "hamming", bit_order="big"), BITS[7].reshape(8, 8)
    assert_same(index.search(square, 3), Index(BITS).search(BITS[7], 3))
    assert index.add(square).tolist() == [20]


def test_eight_rows_of_eight_bytes_are_no_square():
    assert Index(PACKED, "hamming").search(PACKED[:8] & 1, 3)[1].shape == (8, 3)


def test_every_hash_of_a_list_is_a_query():
    index = Index(HASHES, "hamming", ids=[f"h{row}" for row in range(20)])
    assert index.ids_of(index.search(HASHES[[4, 2]], 1)[1]).tolist() == [["h4"], ["h2"]]


@pytest.mark.parametrize(
    ("threshold", "count"),
    [
        (1 - 0.7, 1),
        (np.float32(1) - np.float32(0.7), 1),
        (np.nextafter(np.float32(0.3), np.float32(1)), 1),
        (Fraction(3, 10), 1),
        (0.3 + 1e-12, 0),
        (Decimal("0.30000000000000004"), 0),
    ],
)
def test_a_float_near_a_short_decimal_means_it(threshold, count):
    rows = np.zeros((2, 16), bool)
    rows[0, :6] = rows[1, 3:10] = True  # three bits of ten in common
    assert Index(rows[:1]).count(rows[1], threshold=threshold) == count


def test_a_tiny_threshold_is_above_zero():
    assert Index([[1, 0]]).count([0, 1], threshold=1e-20) == 0


def test_a_weight_near_a_short_decimal_means_it():
    index = Index(BITS, "tversky")
    assert_same(index.search(alpha=1 - 0.7, beta=1 - 0.999), index.search(alpha="0.3", beta=0.001))
    with pytest.raises(ValueError, match="at most three decimals"):
        index.search(alpha=1 / 3, beta=0)


@pytest.mark.parametrize(("kind", "size"), [(b"f", 1), (b"V", 2), (b"i", 3), (b"b", 2)])
def test_the_bridge_refuses_an_element_type_that_it_does_not_know(kind, size):
    rows = Rows(np.ones((2, 2), np.float32), b"rows")
    rows.source.kind, rows.source.item_bytes = kind, size
    with pytest.raises(ValueError, match="which bitmill cannot read"):
        rows.read(lib.bridge_read_database, NO_SETTINGS)


def test_columns_are_matched_by_name():
    pandas = pytest.importorskip("pandas")
    rows = pandas.DataFrame({"x": [1.5, 0.0], "y": [0.0, 2.5], "z": [0.5, 0.5]})
    Index(rows, "l2").save("a.bmx")
    index = Index.load("a.bmx")
    assert index.search(rows[["z", "x", "y"]].rename(columns=str.upper), 1)[0].max() == 0
    assert index.search(rows.set_axis(["a", "b", "c"], axis=1), 1)[0].max() == 0
    assert index.rows(index.add(rows[["y", "z", "x"]])).tolist() == rows.to_numpy().tolist()
    with pytest.raises(ValueError, match="the column 'x' in different places"):
        index.search(rows.set_axis(["w", "x", "z"], axis=1))
