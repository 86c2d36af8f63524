"""Rows by name: --ids, --query-id and the filters, on a file of rows and on an index."""

from pathlib import Path

import numpy as np
import pytest
from bit_rows import bit_rows, fps, names, ranking, table
from program import bitmill, computed, refusal, saved, written

DATABASE, QUERIES = bit_rows(60, 40), bit_rows(3, 40)
IDS = [f"β {row % 50}" for row in range(60)]  # the first ten come twice


@pytest.fixture(params=["array", "index"])
def database(request):
    """The arguments for DATABASE with IDS."""
    given = [saved("db.npy", DATABASE), "--ids", names("ids.txt", IDS)]
    if request.param == "array":
        return given
    bitmill("index", "create", *given, "-o", "db.bmx")
    return ["db.bmx"]


def test_a_query_id_stands_for_every_row_that_has_it(database):
    run = bitmill("search", *database, "--query-id", "β 31", "--query-id", "β 2", "--verify")
    lists = ranking(DATABASE, DATABASE[[31, 2, 52]], k=10)
    assert run.out == table(lists, queries=["β 31", "β 2", "β 2"], targets=IDS)


@pytest.mark.parametrize(
    ("options", "among"),
    [
        ("--only a", {1, 51, 20, 30}),
        ("--except a", set(range(60)) - {1, 51, 20, 30}),
        ("--only a --only b", {1, 51, 20, 30, 40}),
        ("--only a --except b", {1, 51, 20}),
        ("--only empty", set()),
    ],
)
def test_filters(database, options, among):
    names("a", ["β 30", "β 1", "β 20", "β 1"])
    names("b", ["β 30", "β 40"])
    names("empty", [])
    run = bitmill("search", *database, saved("q.npy", QUERIES), *options.split(), "--verify")
    assert run.out == table(ranking(DATABASE, QUERIES, k=10, among=among), targets=IDS)
    assert ("empty lists no ids or row numbers" in run.err) == ("empty" in options)


@pytest.mark.parametrize(
    ("options", "among"),
    [
        ("--only-pairs pairs.csv", [{1, 51, 20}, set(), {30}]),
        ("--only-pairs pairs.csv --except a", [{1, 51}, set(), {30}]),
        ("--except-pairs pairs.csv --only a", [{40}, {20, 40}, {20, 40}]),
        ("--only-pairs pairs.csv --except-pairs pairs.csv", [set()] * 3),
    ],
)
def test_pairs_give_each_query_its_own_filter(database, options, among):
    written("pairs.csv", "target,query,grade\r\nβ 30,2,1\r\nβ 1,0,1\r\nβ 20,0,2\r\n")
    names("a", ["β 20", "β 40"])
    run = bitmill("search", *database, saved("q.npy", QUERIES), *options.split(), "--verify")
    lists = [ranking(DATABASE, QUERIES, k=10, among=rows)[i] for i, rows in enumerate(among)]
    assert run.out == table(lists, targets=IDS)


def test_the_hits_of_one_search_can_be_left_out_of_the_next():
    rows = saved("db.npy", DATABASE)
    bitmill("search", rows, "-k", 2, "-o", "first.tsv")
    run = bitmill("search", rows, "-k", 3, "--except-pairs", "first.tsv", "--verify")
    assert run.out == table([hits[2:] for hits in ranking(DATABASE, k=5)])


def test_pairs_name_queries_by_their_ids(database):
    pairs = written("pairs.tsv", "query\ttarget\nβ 2\tβ 40\n")
    queries = ["--query-id", "β 31", "--query-id", "β 2"]
    run = bitmill("search", *database, *queries, "--only-pairs", pairs)
    lists = ranking(DATABASE, DATABASE[[2, 52]], among={40})
    assert run.out == table(lists, queries=["β 2", "β 2"], targets=IDS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("query,target\n3,1\n", "no query is named '3'"),
        ("query,target\n0,60\n", "has no row 60"),
        ("query,target\n0,\n1,2\n", "line 2"),
        ("0,1\n1,2\n", "headed 'query'"),
    ],
)
def test_bad_pairs_are_refused(text, cause):
    files = saved("db.npy", DATABASE), saved("q.npy", QUERIES)
    assert cause in refusal("search", *files, "-q", "--only-pairs", written("pairs.csv", text))


def test_in_all_pairs_a_filter_restricts_the_targets(database):
    only = names("only", ["β 3", "β 17"])
    counts = computed("search", *database, "--only", only, "--radius", 18, "--count", "--verify")
    assert list(counts) == [len(hits) for hits in ranking(DATABASE, cutoff=18, among={3, 17, 53})]


def test_rows_without_ids_go_by_number():
    np.savetxt("only", [4, 0, 59])
    run = bitmill("search", saved("db.npy", DATABASE), "--query-id", 7, "--only", "only")
    assert run.out == table(ranking(DATABASE, DATABASE[[7]], among={0, 4, 59}), queries=["7"])


def test_ids_that_look_like_numbers_are_text():
    database = fps("db.fps", DATABASE[:4], ids=["3", "007", "", "1e3"])
    run = bitmill("search", database, "--query-id", 3, "--only", "-", stdin=b"007\n2\n1e3")
    lists = ranking(DATABASE, DATABASE[:1], "tanimoto", among={1, 2, 3})
    assert run.out == table(lists, "tanimoto", queries=["3"], targets=["3", "007", "2", "1e3"])
    assert "'7'" in refusal("search", database, "--query-id", 7)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", '\ufeffone\r\n2,4-D\r\n"q" x\r\n'),
        ("a.txt", 'one\r2,4-D\r"q" x'),
        ("a.txt", '\n  one\t\n \n\n\ufeff2,4-D \n"q" x\n\n'),
        ("a.csv", '\ufeffone\r\n"2,4-D"\r\n"""q"" x"\r\n'),
    ],
)
def test_names_as_people_save_them(name, text):
    ids = ["one", "2,4-D", '"q" x']
    rows = saved("db.npy", DATABASE[:3])
    expected = table(ranking(DATABASE[:3]), queries=ids, targets=ids)
    assert bitmill("search", rows, "--ids", written(name, text)).out == expected
    assert bitmill("search", rows, "--ids", names("clean", ids), "--only", name).out == expected


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.txt", "id\na\nb, c\n7\n", ""),
        ("a.txt", "fruit\na\nb, c\n7\n", "--header yes"),
        ("a.csv", 'name\na\n"b, c"\n7\n', ""),
        ("a.csv", ',text,doc_id\n0,"two\nlines",a\n1,,"b, c"\n2,x,7\n', ""),
        ("a.csv", "n;fruit\n1;a\n2;b, c\n3;7\n", "--id-column fruit"),
        ("a.tsv", "1\ta\ty\n2\tb, c\tx\n3\t7\t\n", "--id-column 2"),
    ],
)
@pytest.mark.parametrize("rows", ["db.npy", "db.csv"])
def test_ids_from_one_column_of_a_table(name, text, options, rows):
    ids = ["a", "b, c", "7"]
    saved("db.npy", DATABASE[:3])
    np.savetxt("db.csv", DATABASE[:3], "%d", ",", header=",".join(["bit"] * 40), comments="")
    run = bitmill("search", rows, "--ids", written(name, text), *options.split())
    assert run.out == table(ranking(DATABASE[:3]), queries=ids, targets=ids)


@pytest.mark.parametrize(
    ("options", "content", "words"),
    [
        ("--ids f", "fruit\na\nb\nc\n", "f: has 4 ids, but there are 3 rows; if its first line"),
        ("--ids f", "id\na\nb\n", "has 2 ids, but there are 3 rows; if its first line is no"),
        ("--ids f", "fruit\na\n\nc\n", "could be a missing id below a header"),
        ("--ids f.csv", 'fruit\na\n""\nc\n', "line 3 has an empty id"),
        ("--ids f.csv", "x,y\n1,a\n2,b\n3,c\n", "choose the column with --id-column"),
        ("--ids f.csv", "x,id\n1,a\n2\n3,c\n", "line 3 is not as wide as the first"),
        ("--ids f", "a\n\nc\n", "a blank line is not an id"),
        ("--ids f", "a\nb\t2\nc\n", "f: line 2 is not one column"),
        ("--ids f.csv", "a\nb\nc,3\n", "f.csv: line 3 is not one column"),
        ("--ids f", "a\nb\nc\n".encode("utf-16"), "save it as UTF-8"),
        ("--ids f --ids f", "a\nb\nc\n", "--ids is given twice"),
        ("--ids db.npy", "", "is a .npy array; names must be text"),
        ("--ids f --query-id d", "a\nb\nc\n", "'d'"),
        ("--only f", "0\n\nrow\n", "f: line 3: 'row' is not a row number, and db.npy has no ids"),
        ("--only f", "1.5\n", "'1.5' is not a row number"),
        ("--only f", "1.000\n", "'1.000' is not a row number"),
        ("--only f", "-1\n", "'-1' is not a row number"),
        ("--except f", "2\n3\n", "f: line 2: db.npy has no row 3"),
        ("--except f -o f", "2\n", "f: is also an input"),
        ("--only absent", "", "absent: cannot be opened"),
        ("--query-id 3", "", "--query-id: db.npy has no row 3"),
        ("--query-id 0 --query 00", "", "cannot go with --query"),
        ("--query-id 0 --unique-pairs", "", "without queries"),
    ],
)
def test_bad_names_are_refused(options, content, words):
    saved("db.npy", DATABASE[:3])
    written("f", content)
    written("f.csv", content)
    before = set(Path().iterdir())
    assert words in refusal("search", "db.npy", "-o", "hits.tsv", *options.split(), "--quiet")
    assert set(Path().iterdir()) == before
