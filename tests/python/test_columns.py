"""Columns and frames of pandas, Arrow and Polars, as rows, queries, ids and masks."""

import importlib
import logging
import uuid

import numpy as np
import pytest
from neighbours import assert_same
from oracles import random_array

import bitmill
from bitmill import Index

pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")
pl = pytest.importorskip("polars")

VECTORS = random_array((10, 6), "f4")
LISTS = VECTORS.tolist()
NAMES = list("abcdefghij")
X, Y = VECTORS[:, 0], VECTORS[:, 1]

COLUMNS = {
    "pandas": pd.Series,
    "pandas, nullable": lambda cells: pd.Series(cells).convert_dtypes(),
    "pandas on Arrow": lambda cells: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells))),
    "pandas of objects": lambda cells: pd.Series(cells, dtype=object),
    "Arrow": pa.array,
    "Arrow, chunked": lambda cells: pa.chunked_array([cells[:4], cells[4:]]),
    "Arrow, sliced": lambda cells: pa.array(cells[:3] + cells)[3:],
    "Polars": pl.Series,
    "Polars, sliced": lambda cells: pl.Series(cells[:3] + cells)[3:],
}
FIXED = pa.FixedSizeListArray.from_arrays(VECTORS.ravel(), 6)
VECTOR_COLUMNS = {name: make(LISTS) for name, make in COLUMNS.items()} | {
    "pandas of arrays": pd.Series(list(VECTORS), index=range(5, 15)),
    "array of arrays": pd.Series(list(VECTORS)).to_numpy(),
    "fixed size": FIXED,
    "fixed size, sliced": pa.concat_arrays([FIXED[5:], FIXED])[5:],
    "large list": pa.array(LISTS, pa.large_list(pa.float32())),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(VECTORS),
    "Polars array": pl.Series(VECTORS),
    "Polars array, sliced": pl.Series(np.vstack([VECTORS[5:], VECTORS]))[5:],
}
each_column = pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)


@pytest.fixture(params=["pandas", "pyarrow", "polars", "parquet"])
def frame(request):
    """Makes a table of the columns that it is given as keywords."""

    def make(**columns):
        columns = {name: list(cells) for name, cells in columns.items()}
        if request.param == "pandas":
            return pd.DataFrame(columns)
        table = pa.table(columns)
        if request.param == "parquet":
            path = request.getfixturevalue("tmp_path") / f"{uuid.uuid4()}.parquet"
            importlib.import_module("pyarrow.parquet").write_table(table, path, row_group_size=4)
            return path
        return table if request.param == "pyarrow" else pl.from_arrow(table)

    return make


def all_rows(index):
    return index.rows(np.ones(len(index), bool)).tolist()


@pytest.mark.parametrize("column", VECTOR_COLUMNS.values(), ids=VECTOR_COLUMNS)
def test_a_column_of_vectors_is_rows_and_queries(column):
    index = Index(column, "dot")
    assert all_rows(index) == LISTS
    assert_same(index.search(column, 3), index.search(VECTORS, 3))
    assert all_rows(index)[:10] == index.rows(index.add(column)).tolist()


@pytest.mark.parametrize(
    "column",
    [
        FIXED,
        FIXED[2:],
        FIXED.cast(pa.list_(pa.float32())),
        pa.chunked_array([FIXED]),
        pa.table({"v": FIXED}),
        pd.Series(pd.arrays.ArrowExtensionArray(FIXED)),
        pl.from_arrow(FIXED),
    ],
)
def test_an_arrow_column_reaches_the_library_without_a_copy(column, monkeypatch):
    addresses = []
    run = bitmill._creation.run

    def spy(progress, name, function, context, args, place):
        addresses.append(int(bitmill._library.ffi.cast("uintptr_t", args.input.host)))
        run(progress, name, function, context, args, place)

    monkeypatch.setattr(bitmill._creation, "run", spy)
    index = Index(column, "l2")
    assert addresses == [VECTORS[10 - len(index) :].ctypes.data]


def test_one_cell_or_one_row_of_a_table_is_one_query():
    index = Index(VECTORS, "l2")
    mixed = pd.DataFrame(VECTORS).assign(name=NAMES)
    for query in FIXED[3], pa.array(LISTS)[3], pl.Series(LISTS)[3], mixed.iloc[3].iloc[:6]:
        assert index.search(query, 1)[1].tolist() == [3]


@each_column
def test_columns_of_ids_and_masks(make):
    index = Index(VECTORS, "l2", ids=make(NAMES))
    assert index.ids.tolist() == NAMES
    odd = [row % 2 == 1 for row in range(10)]
    expected = index.search(VECTORS, 3, only=odd)
    for names in odd, NAMES[1::2], [1, 3, 5, 7, 9]:
        assert_same(index.search(VECTORS, 3, only=make(names)), expected)
    assert_same(index.search(make(NAMES), 3), index.search(VECTORS, 3))
    assert index.numbers_of(make(NAMES[::-1])).tolist() == list(range(10))[::-1]
    assert index.remove(make(odd)) == 5


@each_column
def test_nulls_and_ragged_rows_are_named(make):
    for row, message in [
        (None, "row 7 is null"),
        ([1.0, 2.0, None, 4.0, 5.0, 6.0], "row 7, element 2 is null"),
        ([1.0], "row 7 has 1 elements, but row 0 has 6"),
    ]:
        with pytest.raises(ValueError, match=message):
            Index(make([*LISTS[:7], row, *LISTS[8:]]))
    with pytest.raises(ValueError, match="row 9 is null"):
        Index(VECTORS, ids=make([*NAMES[:9], None]))
    with pytest.raises(ValueError, match="only: row 9 is null"):
        Index(VECTORS).search(only=make([*[True] * 9, None]))


def test_nullable_frames():
    for backend in "numpy_nullable", "pyarrow":
        nullable = pd.DataFrame(VECTORS).convert_dtypes(dtype_backend=backend)
        assert all_rows(Index(nullable, "l2")) == LISTS
        assert_same([bitmill.matmul(nullable, VECTORS.T)], [bitmill.matmul(VECTORS, VECTORS.T)])
        nullable.iloc[4, 2] = pd.NA
        with pytest.raises(ValueError, match="column '2': row 4 is null"):
            Index(nullable, "l2")


@pytest.mark.parametrize("name", ["id", "_id", "DOC_ID"])
@pytest.mark.parametrize("ids", [NAMES, range(1001, 1011), [2**63 - 1 - row for row in range(10)]])
def test_an_id_column_is_never_a_dimension(frame, name, ids):
    table = frame(x=X, **{name: ids}, y=Y)
    index = Index(table, "l2")
    assert all_rows(index) == VECTORS[:, :2].tolist()
    assert index.ids.tolist() == list(ids)
    assert index.search(table, 1, return_ids=True)[1].ravel().tolist() == list(ids)
    without = Index(table, "l2", id_column="none")
    assert (without.dimensions, without.ids) == (2, None)
    assert Index(table, "l2", ids=NAMES[::-1]).ids.tolist() == NAMES[::-1]


def test_a_column_of_vectors_is_the_rows_of_a_frame(frame, caplog):
    table = frame(stars=range(10), tags=[["a"]] * 10, embedding=LISTS, title=NAMES)
    with caplog.at_level(logging.INFO, "bitmill"):
        index = Index(table, "dot")
    assert (all_rows(index), index.ids.tolist()) == (LISTS, NAMES)
    assert "left out the columns 'stars', 'tags'" in caplog.text


def test_vectors_that_a_csv_file_left_as_text(frame):
    assert all_rows(Index(frame(stars=range(10), embedding=map(str, LISTS)), "dot")) == LISTS


SCATTERED = [5, 3, 8, 1, 9, 2, 7, 4, 6, 0]
DOUBTS = {
    "two vectors": ({"a": -VECTORS, "b": VECTORS}, "column='a'", {"column": "b"}, 6),
    "two texts": ({"a": NAMES, "b": NAMES, "v": VECTORS}, "id_column='a'", {"id_column": 2}, 6),
    "whole first": ({"n": SCATTERED, "x": X, "y": Y}, "id_column='n'", {"id_column": "n"}, 2),
    "whole last": ({"x": X, "y": Y, "n": SCATTERED}, "id_column='none'", {"id_column": "none"}, 3),
    "a label": ({"id": NAMES, "x": X, "y": Y, "n": SCATTERED}, "columns=", {"columns": "2-3"}, 2),
    "whole floats": ({"n": np.float32(SCATTERED), "x": X}, "whole numbers", {"columns": "2-2"}, 1),
    "counting": ({"n": range(10), "x": SCATTERED}, "counts up", {"columns": "2-2"}, 1),
    "spoiled": ({"x": X, "y": ["n/a", *map(str, Y[1:])]}, "as text", {"id_column": "y"}, 1),
    "bytes": ({"x": X, "y": Y, "blob": [b"ab"] * 10}, "column='blob'", {"columns": "x-y"}, 2),
}


@pytest.mark.parametrize(("columns", "advice", "keywords", "width"), DOUBTS.values(), ids=DOUBTS)
def test_ambiguous_input_is_refused_until_a_keyword_resolves_it(
    frame, columns, advice, keywords, width
):
    with pytest.raises(ValueError, match=advice):
        Index(frame(**columns), "l2")
    assert Index(frame(**columns), "l2", **keywords).dimensions == width


def test_queries_need_no_ids(frame):
    index = Index(VECTORS, "l2")
    assert_same(index.search(frame(a=NAMES, b=NAMES, v=VECTORS), 2), index.search(VECTORS, 2))
    index = Index(np.c_[SCATTERED, X], "l2")
    assert index.search(frame(n=SCATTERED, x=X), 1)[1].ravel().tolist() == list(range(10))


def test_columns_are_matched_by_name(frame):
    index = Index(frame(id=NAMES, x=X, y=Y), "l2")
    assert index.search(frame(y=Y, x=X), 1)[1].ravel().tolist() == list(range(10))
    assert index.rows(index.add(frame(y=Y, id=NAMES, x=X))).tolist() == VECTORS[:, :2].tolist()


def test_a_column_of_hashes_or_of_bytes(frame):
    by_word = Index(frame(id=NAMES[:3], hash=[5, 4, -1]), "hamming")
    by_bytes = Index(frame(id=NAMES[:3], fp=[b"\5", b"\4", b"\xff"]), "hamming", column="fp")
    assert by_word.search(k=1)[0].ravel().tolist() == [1, 1, 62]
    assert by_bytes.search(k=1)[0].ravel().tolist() == [1, 1, 6]
    with pytest.raises(ValueError, match="type of number is unknown"):
        Index(frame(embedding=map(bytes, VECTORS)), "l2", column="embedding")


def test_a_pandas_column_of_long_hashes():
    table = pd.DataFrame({"file": NAMES[:3], "hash": [2**100 + 5, 2**100 + 4, 7]})
    for rows in table, table["hash"]:
        assert Index(rows, "hamming").search(k=1)[0].ravel().tolist() == [1, 1, 2]


def test_uuids_are_ids():
    ids = [uuid.UUID(int=row) for row in range(10)]
    as_arrow = pa.array([each.bytes for each in ids], pa.uuid())
    for table in pd.DataFrame({"id": ids, "v": LISTS}), pa.table({"id": as_arrow, "v": LISTS}):
        assert Index(table).ids.tolist() == [str(each) for each in ids]


def test_the_index_of_a_pandas_frame_is_never_a_dimension():
    plain = pd.DataFrame(VECTORS, index=SCATTERED)
    named = plain.rename_axis("doc_id")
    plain.to_parquet("plain.parquet")
    named.to_parquet("named.parquet")
    for index in Index(plain), Index.from_file("plain.parquet"):
        assert (all_rows(index), index.ids) == (LISTS, None)
    for index in Index(named), Index.from_file("named.parquet"):
        assert (all_rows(index), index.ids.tolist()) == (LISTS, list(SCATTERED))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"column": "z"}, "has no column 'z'; it has 'id', 'x'"),
        ({"id_column": 3}, "position from 1"),
        ({"column": "x", "id_column": "x"}, "both the ids and the rows"),
        ({"array": "x"}, "array does not apply"),
    ],
)
def test_keywords_that_do_not_fit(frame, keywords, message):
    with pytest.raises(ValueError, match=message):
        Index(frame(id=NAMES, x=X), **keywords)


def test_evenly_spaced_ids_survive_parquet_and_arrow(tmp_path):
    frame = pd.DataFrame({"embedding": LISTS}, index=pd.RangeIndex(5, 25, 2, name="id"))
    frame.to_parquet(tmp_path / "rows.parquet")
    for index in Index.from_file(tmp_path / "rows.parquet"), Index(pa.table(frame)):
        assert index.ids.tolist() == list(range(5, 25, 2))
    with pytest.raises(ValueError, match="now has 3 rows"):
        Index(pa.table(frame).slice(0, 3))


def test_text_that_repeats_is_not_guessed_to_be_the_ids():
    frame = pd.DataFrame({"tenant": list("ab") * 5, "embedding": LISTS})
    with pytest.raises(ValueError, match="id_column='tenant'"):
        Index(frame)
    assert Index(frame, id_column="tenant").ids.tolist() == list("ab") * 5


def test_a_mask_from_part_of_a_frame_is_refused():
    frame = pd.DataFrame({"year": range(10), "embedding": LISTS})
    index = Index(frame)
    assert index.count(VECTORS[0], threshold=-1, only=frame[:4].year > 0) == 3
    with pytest.raises(ValueError, match="labels do not count up from 0"):
        index.search(VECTORS, only=frame[6:].year > 0)


def test_one_row_of_a_frame_is_matched_by_name():
    frame = pd.DataFrame({"x": X, "y": Y})
    index = Index(frame, "l2")
    row = frame[["y", "x"]].iloc[3]
    assert_same(index.search(row), index.search(VECTORS[3, :2]))
    assert index.rows(index.add(row)).tolist() == [VECTORS[3, :2].tolist()]


def test_kmeans_takes_the_keywords_that_its_messages_name(frame):
    table = frame(customer=range(10), x=X, y=Y)
    with pytest.raises(ValueError, match="id_column='customer'"):
        bitmill.kmeans(table, 2)
    start = pd.DataFrame({"customer": [0, 1], "x": X[:2], "y": Y[:2]})
    expected = bitmill.kmeans(VECTORS[:, :2], 2, init=VECTORS[:2, :2])
    for keywords in {"id_column": "customer"}, {"columns": "2-3"}:
        for init in start, start[["y", "x"]]:
            assert_same(bitmill.kmeans(table, 2, init=init, **keywords), expected)
    assert_same(bitmill.kmeans(frame(id=[7] * 10, x=X, y=Y), 2, init=VECTORS[:2, :2]), expected)
    with pytest.raises(ValueError, match="x is an index, so column does not apply"):
        bitmill.kmeans(Index(VECTORS, "l2"), 2, column="x")


def test_parquet_parts_get_advice_that_works(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    parts = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for part, rows in zip(parts, (LISTS[:4], LISTS[4:]), strict=True):
        parquet.write_table(pa.table({"embedding": rows}), part)
    for source, error in (tmp_path, IsADirectoryError), (parts, TypeError):
        with pytest.raises(error, match=r"pyarrow\.parquet\.read_table"):
            Index.from_file(source)
        assert all_rows(Index(parquet.read_table(source))) == LISTS


def test_a_nan_is_located_in_its_table():
    pd.DataFrame({"v": [[1.5, 2], [3, np.inf]]}).to_parquet("docs.parquet")
    with pytest.raises(ValueError, match=r"docs\.parquet, column 'v': row 1, element 1 is inf"):
        Index.from_file("docs.parquet")
    with pytest.raises(ValueError, match="rows, column 'y': row 0 is nan"):
        Index(VECTORS[:, :2]).add(pd.DataFrame({"x": [1.5], "y": [np.nan]}))


def test_a_path_or_an_id_as_the_query_gets_advice():
    index = Index(VECTORS, ids=range(100, 110))
    with pytest.raises(ValueError, match=r"pass a pathlib\.Path"):
        index.search("queries.parquet")
    for ids in 101, [101, 102], np.array([101, 102]):
        with pytest.raises(ValueError, match=r"pass index\.rows\(ids\)"):
            index.search(ids)
    with pytest.raises(ValueError, match=r"queries has 2$"):
        index.search([1, 2])
