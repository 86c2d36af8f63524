"""Text tables of rows, and what a hash means beside rows of other kinds."""

import gzip
import locale
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bitmill import Index

HASHES = [0xC83A7E8408903313, 0x083A7F8408903393, 0xE67EF2F7A5C3191F, 0xFE7EF2F5A5C3191F]
NAMES = ["pic 0.jpg", "007", "a, b; c #1", "1e5.png"]
PLAIN = ["mol0", "mol1", "mol2", "mol3"]
LABELS = ["0", "1", "2", "3"]


def bits_of(numbers, length=64):
    return np.array([[digit == "1" for digit in f"{n:0{length}b}"] for n in numbers])


BITS = bits_of(HASHES)


def file_of(text, name="rows.txt"):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return Path(name)


def lines(form, names=NAMES, numbers=HASHES):
    """A line for each hash. In `form`, h is the hash, s its signed twin and i the row's number."""
    return "".join(
        form.format(h=h, s=h - (h >> 63 << 64), name=name, i=i, b=",".join(f"{h:064b}")) + "\n"
        for i, (h, name) in enumerate(zip(numbers, names, strict=True))
    )


def contents(path, **keywords):
    index = Index.from_file(path, **keywords)
    return index.rows(range(len(index))), None if index.ids is None else list(index.ids)


NUMBERED = ",".join(map(str, range(64)))
SPELLINGS = {
    "csv": ("file,phash\n" + lines('"{name}",{h:016x}'), NAMES, {}),
    "tsv": (lines("{name}\t{h:016X}"), NAMES, {}),
    "name last": (lines('{h:016x};"{name}"'), NAMES, {}),
    "md5sum": (lines("{h:016x}  {name}"), NAMES, {"digits": "hex"}),
    "prefixed": (lines("{h:#x}"), None, {}),
    "zeros dropped": (lines("{h:x}"), None, {"digits": "hex"}),
    "decimal": (lines("{h}"), None, {"digits": "decimal"}),
    "signed": (lines("{name},{s}", PLAIN), PLAIN, {"digits": "decimal"}),
    "numeric ids": (lines("{i}\t{h}"), LABELS, {"digits": "decimal"}),
    "bit strings": (lines("{h:064b}\t{name}"), NAMES, {}),
    "bit strings last": (lines("{name},{h:064b}", PLAIN), PLAIN, {}),
    "bin()": (lines("{h:#b}"), None, {}),
    "ids first": (lines("{i}\t{h:064b}"), LABELS, {"id_column": 1}),
    "columns": (lines('"{name}",{b}'), NAMES, {}),
    "columns alone": (lines("{b}").replace(",", " "), None, {}),
    "columns, name last": (lines("{b},{name}", PLAIN), PLAIN, {}),
    "truths": (lines("{b}").replace("0", "False").replace("1", "TRUE"), None, {}),
    "pandas": (f",{NUMBERED}\n" + lines("{i},{b}"), LABELS, {}),
    "pandas, named": (f"name,{NUMBERED}\n" + lines("{name},{b}", PLAIN), PLAIN, {}),
    "pandas, no labels": (f"{NUMBERED}\n" + lines("{b}"), None, {"header": True}),
    "labels and names": (",file,hash\n" + lines("{i},{name},{h:016x}", PLAIN), PLAIN, {}),
    "R": ('"hash"\n' + lines('"{i}" "{h:016x}"'), LABELS, {"id_column": 1}),
    "chosen": (
        "id,ahash,phash,size,note\n" + lines("{name},{i:016x},{h:016x},{i}.5,x y", PLAIN),
        PLAIN,
        {"column": "phash", "id_column": "ID"},
    ),
    "marked ids": (lines("#{name},{h:016x}", PLAIN)[1:], ["mol0", "#mol1", "#mol2", "#mol3"], {}),
    "quotes": (lines('{h:016x},"""{name}"""', PLAIN), [f'"{name}"' for name in PLAIN], {}),
    "spreadsheet": (
        ("\ufeffHashes;;\n;;\nName;Hash;\n" + lines("{name};{h:016x};", PLAIN)).replace(
            "\n", "\r\n"
        ),
        PLAIN,
        {},
    ),
    "gzip": (gzip.compress(lines("{name},{h:016x}", PLAIN).encode()), PLAIN, {}),
}


@pytest.mark.parametrize("form", SPELLINGS)
def test_spellings_of_the_same_bits(form):
    text, ids, keywords = SPELLINGS[form]
    rows, found_ids = contents(file_of(text), **keywords)
    assert_array_equal(rows, BITS)
    assert found_ids == ids


@pytest.mark.parametrize("length", [1, 7, 42, 64, 65, 144, 1000])
def test_hashes_of_any_length(length):
    numbers = [(3**700 >> shift) % 2**length for shift in range(4)]
    for digits, form in {"hex": "{h:x}", "decimal": "{h}", "binary": "{h:b}"}.items():
        path = file_of(lines("{name}," + form, PLAIN, numbers))
        assert_array_equal(contents(path, digits=digits, bits=length)[0], bits_of(numbers, length))


def test_a_lone_column_ignores_the_columns_of_another_file():
    assert_array_equal(contents(file_of(lines("{h:016x}")), column="phash", id_column=2)[0], BITS)


def test_short_hashes_of_letters_are_no_header():
    rows, ids = contents(file_of("id,hash\nx,ff\ny,ab\nz,0f\n"))
    assert_array_equal(rows, bits_of([0xFF, 0xAB, 0x0F], 8))
    assert ids == ["x", "y", "z"]


def test_a_comment_among_the_rows_is_no_header():
    assert contents(file_of("x,ff\n# id,hash\ny,0f\n"))[1] == ["x", "y"]


VECTORS = np.array([[1.5, -2, 0.5], [3000, 0.25, 1]], np.float32)
A, B = "1.5,-2,0.5", "3000,0.25,1"
JSON_LINES = f'{{"id": "a", "n": 4, "v": [{A}]}}\n\n{{"v": [{B}], "id": "b, \\"c\\"", "x": 1}}\n'


@pytest.mark.parametrize(
    ("text", "ids", "keywords"),
    [
        ("1.5 -2 .5\n3e3 .25 1\n", None, {}),
        ("the 1.5 -2 .5\nof 3e3 .25 1\n", ["the", "of"], {}),
        ("the 1.5 -2 .5\n# 3e3 .25 1\n", ["the", "#"], {}),
        ('" 1.5 -2 .5\n5" 3e3 .25 1\n', ['"', '5"'], {}),
        (f",a,b,c\n7,{A}\n9,{B}\n", ["7", "9"], {}),
        ("Wort;a;b;c\neins, zwei;1,5;-2;0,5\ndrei;3000;0,25;1\n", ["eins, zwei", "drei"], {}),
        ("a1\t1.5\t-2\t.5\nb22\t3000\t0.25\t1\n", ["a1", "b22"], {}),
        ("A001\t1.5\t-2\t.5\nB007\t3000\t0.25\t1\n", ["A001", "B007"], {}),
        (f"17,{A}\n23,{B}\n", ["17", "23"], {"id_column": 1}),
        (f"deadbeef,{A}\nc83a7e84,{B}\n", ["deadbeef", "c83a7e84"], {"metric": "dot"}),
        (f"x,y,z,ID\n{A},1001\n{B},1002\n", ["1001", "1002"], {}),
        (f"id,x,y,z\n2101.01001,{A}\n2101.01010,{B}\n", ["2101.01001", "2101.01010"], {}),
        (f",doc_id,x,y,z,text\n0,7,{A},a\n1,8,{B},\n", ["7", "8"], {}),
        (f"id,x,y,z,note\n7.5,{A},\n8.5,{B},\n", ["7.5", "8.5"], {}),
        (f"0,1,2,id\n{A},u\n{B},v\n", ["u", "v"], {}),
        (f"# id,x,y,z\n7,{A}\n8,{B}\n", ["7", "8"], {}),
        (f"title,x,y,z\n# Installing,{A}\n# a note\n% off,{B}\n", ["# Installing", "% off"], {}),
        (f'title,x,y,z\n"two\nlines",{A}\n" a\tb",{B}\n', ["two\nlines", " a\tb"], {}),
        (f'id,stars,embedding\na,4,"[{A}]"\nb,2,"[{B}]"\n', ["a", "b"], {}),
        (
            f'_id,v\n507f1f77bcf86cd7,"[{A}]"\n507f191e,"[{B}]"\n',
            ["507f1f77bcf86cd7", "507f191e"],
            {},
        ),
        ('v\n"[ 1.5 -2.\n  0.5]"\n"[3.e+03 0.25 1.  ]"\n', None, {}),
        (f"a\t{{{A}}}\nb\t{{{B}}}\n", ["a", "b"], {}),
        (f"[{A}]\n[{B}]\n", None, {}),
        (f'id,u,v\na,"[1,2]","[{A}]"\nb,"[3,4]","[{B}]"\n', ["a", "b"], {"column": "v"}),
        (f"a,7,{A},9\nb,8,{B},3\n", ["a", "b"], {"columns": "3-5"}),
        (f"n,x-1,x-2,x-3,id\n7,{A},9\n8,{B},3\n", ["9", "3"], {"columns": "x-1-x-3"}),
        (JSON_LINES, ["a", 'b, "c"'], {}),
        (f'{{"id": 2101.01001, "v": [{A}]}}\n{{"id": 7, "v": [{B}]}}', ["2101.01001", "7"], {}),
        ('2 3\n"We 1.5 -2 .5 \nnew york 7 3e3 .25 1 \n', ['"We', "new york 7"], {}),
        ('2 3\n# 1.5 -2 .5\n"so" 3e3 .25 1\n', ["#", '"so"'], {}),
    ],
)
def test_tables_of_vectors(text, ids, keywords):
    rows, found_ids = contents(file_of(text), **keywords)
    assert_array_equal(rows, VECTORS)
    assert found_ids == ids


def test_the_word_total_is_an_id_like_any_other():
    assert contents(file_of("a 0.5 1.5\nb 1.25 2.5\ntotal 0.25 0.5\n"))[1] == ["a", "b", "total"]


def test_whole_numbers_are_vectors_under_a_metric_of_vectors():
    assert_array_equal(contents(file_of("12\t34\n56\t78\n"), metric="l2")[0], [[12, 34], [56, 78]])


MANY = "id,x,y\n" + "".join(f"doc_{i},{i % 7}.5,{i % 5}.25\n" for i in range(900))
REFUSALS = {
    "could be hex or decimal; pass digits='hex'": lines("{h}"),
    "column 2 .'14427983461779256083'. has decimal digits": lines("{name},{h}", PLAIN),
    "column 1 .'17'. holds whole numbers beside fractions": "17,0.5,1.5\n23,1.5,2.5\n",
    "column 3 .'1001'. holds whole numbers": "1.5,0.1,1001\n-1.5,2.5,1007\n",
    "column 1 .'1.7e.01'. holds whole numbers": "1.7e+01,0.5,1.5\n2.3e+01,1.5,2.5\n",
    "column 2 .'stars'. holds whole numbers": "id,stars,x,y\na,4,0.5,1.5\nb,2,1.5,2.5\n",
    "column 1 .'5'. counts up by one": "5,10,30\n6,40,20\n7,10,10\n",
    "column 2 .'key'. has the name of a label": "x,key,y\n0.5,7.5,1.5\n1.5,9.5,2.5\n",
    "column 2 .'007'. is written as text": "0.5,007,1.5\n1.5,123,2.5\n",
    "column 1 .'pdq'. is the same in each row": lines("pdq {h:016x}"),
    "seems to hold a value too": "doc0,1.5 0.1 2.5\ndoc1,-1.5 2.5 0.5\n",
    "line 902, .* has 1 cell, but line 2 has 3": MANY + "doc_900\t0.5\t0.25\n",
    "line 902, '0.5,0.25', has 2 cells": MANY + "0.5,0.25\n",
    "line 1, 'a,0.5', has 2 cells": "a,0.5\nb,0.5,1.5\nc,1.5,2.5\n",
    "line 1, 'a,,', has 1 cell": "a,,\nb,0.5,1.5\nc,1.5,2.5\n",
    "line 3 is the total of the rows": "a,0.5,1.5\nb,1.25,2.5\nTotal,1.75,4\n",
    "line 3, cell 2: 'oops' is not": "a,0.5,1.5\nb,1.5,2.5\n#c,oops,1.5\n",
    "line 1, 'id,x,y', has 3 cells": "id,x,y\n0.5,1.5\n1.5,2.5\n",
    "line 3 repeats the header": "id,0,1\na,0.5,1.5\nid,0,1\nb,1.5,2.5\n",
    "line 2, .* could be a whole row": 'a\t.5\t.5\n"We\t.5\t1.5\nso"\t1.5\t2.5\n',
    "could both hold the hashes or vectors; pass column": lines("{h:016x},{h:016x}"),
    "could both hold the ids; pass id_column": lines("{name},CCO,{h:016x}", PLAIN),
    "and 2 .'.3,4.'. could both hold": '"[1,2]","[3,4]"\n',
    "could be hashes, or the ids of the numbers": lines("{h:016x},0.5,1.5"),
    "line 2 has a list of 3 numbers, but the first has 2": "[1.5, 2]\n[1, 2, 3]\n",
    "line 1: '...' in the list is not a number": 'a,"[1.5 ... 2]"\n',
    "line 2, cell 2 is empty": '{"id": "a", "v": [1.5, 2]}\n{"id": "b"}\n',
    "line 1 has null or text": '{"id": "a", "v": null}\n' + 3 * '{"id": "b", "v": [1.5, 2]}\n',
    "line 1 has null": '{"id": "a", "v": null}\n{"id": "b", "v": [1.5, 2]}\n',
    "line 2, column .*JSON Lines": '{"v": [1.5, 2]}\n{"v": [1.5,\n',
    "line 2 has the key 'id'": '{"v": [1.5, 2]}\n{"id": 3, "v": [1.5, 2]}\n',
    "promises 3 words, but it holds 2": "3 2\na 0.5 1.5\nb 1.5 2.5\n",
    "line 3 must end in 2 numbers": "2 2\na 0.5 1.5\nb c 2.5\n",
    "line 2: .* has 15 digits, but the first has 16": lines("{name},{h:x}", PLAIN),
    "line 1: 'c83a7e840890331z' is not a number in hex": lines("{name},{h:016x}", PLAIN).replace(
        "313", "31z"
    ),
    "line 5, cell 2 is empty": lines("{name},{h:016x}", PLAIN) + "mol4,\n",
    "line 2, cell 3: 'x' is not a number": "a,1,1\nb,1,x\nc,1,1\n",
    "line 2, 'x,', has 1, so the table has no clear start": "id,hash\nx,\n"
    + lines("{name},{h:016x}", PLAIN),
    "line 2, 'x,failed', has 2, so": "id,hash\nx,failed\n" + lines("{name},{h:016x}", PLAIN),
    "line 1: 'None' is not a number in hex": "x,None\n" + lines("{name},{h:016x}", PLAIN),
    "'1.44E.19'. holds no hashes": "x,1.44E+19\ny,1.66E+19\n",
    "column 2 .'16608979621240838431'. has decimal": "a1,16608979621240838431\n",
    "pass header=True or header=False": f"{NUMBERED}\n" + lines("{b}"),
    "line 1 has 65537 values": "0," * 65536 + "1\n",
    "line 1: .* has more than 65536 bits": "x," + "f" * 16385,
}


@pytest.mark.parametrize("words", REFUSALS)
def test_a_refusal_names_the_cause(words):
    with pytest.raises((ValueError, OSError), match=words):
        Index.from_file(file_of(REFUSALS[words]))


@pytest.mark.parametrize("header", ["", "id,embedding\n"])
@pytest.mark.parametrize("cell", ["[null, 1]", "[None None]", "{NULL,1}", "['x', 1]", "[]", "[ ]"])
def test_a_first_row_with_a_malformed_list_is_not_taken_for_a_header(header, cell):
    path = file_of(f'{header}a,"{cell}"\nb,"[1.5, 2]"\nc,"[3, 4]"\n')
    with pytest.raises(OSError, match=f"line {2 if header else 1}, cell 2: .* is not a list"):
        Index.from_file(path)


def test_a_name_in_brackets_is_a_header():
    index = Index.from_file(file_of('[id],[embedding]\nb,"[1.5, 2]"\nc,"[3, 4]"\n'))
    assert list(index.ids) == ["b", "c"]


def test_an_unknown_keyword():
    with pytest.raises(TypeError, match="'colum'"):
        Index.from_file(file_of("0 1\n"), colum=1)


def test_the_locale_makes_no_difference():
    try:
        before = locale.setlocale(locale.LC_NUMERIC)
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("no German locale is installed")
    try:
        assert_array_equal(contents(file_of("1.5e0 -2 .5\n3e3 .25 1\n"))[0], VECTORS)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


def forms_of_the_hashes():
    return {
        "hex": (file_of(lines("{name},{h:016x}", PLAIN), "hex.csv"), {}),
        "decimal": (file_of(lines("{h}"), "decimal.txt"), {"digits": "decimal"}),
        "stack": (BITS.reshape(4, 8, 8), {}),
        "bytes": (np.packbits(BITS, axis=1), {}),
        "words": (np.array(HASHES, np.uint64), {}),
        "signed words": (np.array(HASHES, np.uint64).view(np.int64), {}),
        "fps": (file_of(lines("{h:016x}"), "a.fps"), {}),
    }


@pytest.mark.parametrize("form", ["hex", "stack", "bytes", "words", "signed words", "fps"])
def test_a_hash_finds_its_own_row_and_is_found_by_it(form):
    forms = forms_of_the_hashes()
    distances = [sorted((a ^ b).bit_count() for b in HASHES) for a in HASHES]
    for (database, settings), (queries, keywords) in [
        (forms[form], forms["decimal"]),
        (forms["decimal"], forms[form]),
    ]:
        scores, rows = Index(database, "hamming", **settings).search(queries, k=4, **keywords)
        assert_array_equal(scores, distances)
        assert_array_equal(rows[:, 0], range(4))


def test_a_flat_array_of_bits_stays_one_row():
    assert len(Index(np.array([0, 1, 1]), "hamming")) == 1
    assert len(Index(np.array([0, 1, 1]), "hamming", encoding="packed")) == 3
