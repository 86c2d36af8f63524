"""Integer ids, upserts, and the names that could be mistaken for other names."""

import numpy as np
import pytest

import bitmill

LINE = np.arange(12, dtype=np.float32).reshape(-1, 1) * [1, 0]  # row i is at distance i from row 0
IDS = [2**63 - 1, 3, 0, 1, 77]


@pytest.fixture
def index():
    return bitmill.Index(LINE[:5], "l2", ids=IDS)


def test_integer_ids_take_the_place_of_row_numbers(index):
    assert index.search(LINE[0], k=6)[1].tolist() == [*IDS, -1]
    assert index.search(LINE[:1].tolist(), k=2, return_ids=True)[1].tolist() == [IDS[:2]]
    assert index.search(k=1)[1].ravel().tolist() == [3, IDS[0], 3, 0, 1]
    assert index.search(LINE[0], k=2, only=[77, 1])[1].tolist() == [1, 77]
    assert index.search(LINE[0], k=1, exclude=IDS[0])[1].tolist() == [3]
    assert index.range_search(LINE[4], radius=1)[2].tolist() == [77, 1]
    assert index.pick(3, first=[77]).tolist() == [77, IDS[0], 0]
    assert index.cluster(radius=1, method="leader")[1].tolist() == [IDS[0], 0, 77]
    assert index.rows([0, 77]).tolist() == LINE[[2, 4]].tolist()
    assert index.add(LINE[5:7], ids=np.uint8([9, 8])).tolist() == [9, 8]
    assert index.add(LINE[7], ids=2).tolist() == [2]
    assert index.remove(3) == index.remove(rows=[2]) == 1
    assert index.ids.tolist() == [IDS[0], -1, -1, 1, 77, 9, 8, 2]
    assert index.ids_of([[77, 3, -1]]).tolist() == [[77, -1, -1]]
    assert index.numbers_of([8, 9]).tolist() == [8, 9]
    assert index.numbers_of(8).tolist() == [8]


@pytest.mark.parametrize(
    ("ids", "kind", "words"),
    [
        ([5, 5], ValueError, "must be unique"),
        ([5, 77], ValueError, "the id 77 already"),
        ([77], ValueError, "the id 77 already"),
        ([-1], ValueError, "from 0 to 2"),
        ([2**63], ValueError, "from 0 to 2"),
        ([5, -(2**70)], ValueError, "from 0 to 2"),
        (np.uint64([5, 2**63]), ValueError, "from 0 to 2"),
        ([5, "6"], TypeError, "all strings or all integers"),
        ([True], TypeError, "all strings or all integers"),
        (np.float64([5]), TypeError, "all strings or all integers"),
        (["5"], TypeError, "the index's ids are integers"),
    ],
)
def test_bad_integer_ids_change_nothing(index, ids, kind, words):
    with pytest.raises(kind, match=words):
        index.add(LINE[: len(ids)], ids=ids)
    assert index.ids.tolist() == IDS


def test_membership(index):
    texts, plain = bitmill.Index(LINE[:3], ids=["a", "é", "a"]), bitmill.Index(LINE[:3])
    plain.remove(1)
    names = [77, np.int8(0), 2, 1, -77, 2**70, "77", "a", "é".encode(), True, None]
    assert [name for name in names if name in index] == [77, 0, 1]
    assert [name for name in names if name in texts] == [0, 2, 1, "a", "é".encode()]
    assert [name for name in names if name in plain] == [0, 2]


@pytest.mark.parametrize("count", [1, 2])
def test_upsert_replaces_all_rows_of_an_id_or_fails_whole(count):
    index = bitmill.Index(LINE[:3], "l2", ids=["a", "b", "a"])
    ids = ["a", "c"][:count]
    with pytest.raises(ValueError, match=r"(?i)nan"):
        index.upsert(np.full((count, 2), np.nan), ids=ids)
    with pytest.raises(ValueError, match="upsert needs an id"):
        index.upsert(LINE[:count])
    with pytest.raises(TypeError, match="the index's ids are strings"):
        index.upsert(LINE[:count], ids=[7, 8][:count])
    assert index.upsert(LINE[9 : 9 + count], ids=ids).tolist() == [3, 4][:count]
    found = index.search(LINE[0], k=4, return_ids=True)[1].tolist()
    assert found == ["b", *ids, None, None][:4]
    assert index.range_search(LINE[9], radius=0, return_ids=True)[2].tolist() == ["a"]


def test_return_ids_needs_ids():
    with pytest.raises(ValueError, match="has no ids"):
        bitmill.Index(LINE).search(LINE[0], return_ids=True)


@pytest.mark.parametrize(
    ("ids", "there", "gone"), [(None, 1, 9), (IDS, 3, 9), (list("abcde"), "b", "z")]
)
def test_removal_may_ignore_what_is_missing(ids, there, gone):
    index = bitmill.Index(LINE[:5], "l2", ids=ids)
    with pytest.raises(ValueError, match=str(gone)):
        index.remove([there, gone])
    assert index.remove([there, gone, there], missing="ignore") == 1
    assert index.remove(there, missing="ignore") == 0
    assert index.remove(rows=[-1, 1, 2, 99], missing="ignore") == 1
    assert index.remove(np.arange(5) < 4, missing="ignore") == 2
    assert index.rows(np.arange(5) == 4).tolist() == [[4, 0]]
    with pytest.raises(ValueError, match="one of error, ignore"):
        index.remove(there, missing="skip")
    with pytest.raises(TypeError, match="either"):
        index.remove(there, rows=[4])


@pytest.mark.parametrize("form", [bytes, lambda text: [text], lambda text: np.array([text])])
def test_bytes_are_ids(form):
    index = bitmill.Index(np.ones((200, 2)), ids=[f"d{i}".encode() for i in range(200)])
    assert index.remove(form(b"d1")) == 1
    assert index.ids[:3].tolist() == ["d0", None, "d2"]


@pytest.mark.parametrize("ids", [None, IDS, list("abcde")])
def test_a_mask_of_integers_is_refused(ids):
    index, mask = bitmill.Index(LINE[:5], "l2", ids=ids), np.uint8([0, 0, 1, 0, 1])
    for call in index.remove, index.rows, lambda names: index.search(LINE[0], only=names):
        with pytest.raises(ValueError, match="probably a mask"):
            call(mask)
    assert index.remove(mask.astype(bool)) == 2
    assert len(bitmill.Index(LINE[:2]).rows([1, 0])) == 2


def test_a_number_that_is_another_rows_id_is_not_removed():
    index = bitmill.Index(LINE[:4], ids=["0", "2", "3", "x"])
    with pytest.raises(ValueError, match="2 could be a row number, or the id of row 1"):
        index.remove([0, 2])
    assert index.remove(0) == index.remove(rows=2) == index.remove("2") == 1
    assert index.ids.tolist() == [None, None, None, "x"]


def test_a_frames_integer_ids_stay_integers():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"id": [7, 5], "embedding": list(LINE[:2])})
    index, texts = bitmill.Index(frame, "l2"), bitmill.Index(frame, "l2", ids=["7", "x"])
    assert index.upsert(frame.assign(id=[5, 6])).tolist() == [5, 6]
    assert index.ids.tolist() == [7, -1, 5, 6]
    texts.upsert(frame)
    assert texts.ids.tolist() == [None, "x", "7", "5"]
    for odd in [7, 7], [7, -1]:
        with pytest.raises(ValueError, match=r"must be unique.*ids= with strings"):
            bitmill.Index(frame.assign(id=odd))
