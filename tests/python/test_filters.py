"""Filters: masks, stored filters and one for each query, against NumPy."""

import copy
import pickle

import numpy as np
import pytest

from bitmill import Filter, Index

RANDOM = np.random.default_rng(5)


def random_rows(count):
    """Small whole numbers, whose distances are exact."""
    return RANDOM.integers(-20, 20, (count, 6)).astype(np.float32)


ROWS, QUERIES = random_rows(700), random_rows(5)
MASKS = RANDOM.random((5, 700)) < np.array([0.5, 0.001, 0.999, 0, 0.1])[:, None]
LISTS = [np.flatnonzero(mask) for mask in MASKS]


def nearest(rows, queries, passing, k=4):
    distances = np.where(passing, ((queries[:, None] - rows) ** 2).sum(-1), np.inf)
    order = np.argsort(distances, kind="stable")[:, :k]
    return np.where(np.take_along_axis(distances, order, 1) < np.inf, order, -1).tolist()


def padded(lists):
    table = np.full((len(lists), max(map(len, lists))), -1)
    for line, rows in zip(table, lists, strict=True):
        line[: len(rows)] = rows
    return table


def column_of(library):
    lists = [rows.tolist() for rows in LISTS]
    module = pytest.importorskip(library)
    return module.array(lists) if library == "pyarrow" else module.Series(lists)


FORMS = {
    "2-D mask": lambda: MASKS,
    "list of masks": lambda: list(MASKS),
    "list of arrays": lambda: LISTS,
    "nested lists": lambda: [rows.tolist() for rows in LISTS],
    "generator of sets": lambda: (set(rows.tolist()) for rows in LISTS),
    "padded array": lambda: padded(LISTS),
    "pandas": lambda: column_of("pandas"),
    "Arrow": lambda: column_of("pyarrow"),
    "Polars": lambda: column_of("polars"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_query_has_its_own_filter(form):
    index = Index(ROWS, "l2")
    assert index.search(QUERIES, 4, only=form())[1].tolist() == nearest(ROWS, QUERIES, MASKS)
    assert index.search(QUERIES, 4, exclude=form())[1].tolist() == nearest(ROWS, QUERIES, ~MASKS)
    assert index.count(QUERIES, radius=1e9, only=form()).tolist() == MASKS.sum(1).tolist()


def test_only_and_exclude_combine():
    index = Index(ROWS, "l2")
    stored = [index.filter(only=mask) for mask in MASKS]
    for only, exclude, passing in [
        (stored, LISTS[0], MASKS & ~MASKS[0]),
        (stored[0], LISTS, MASKS[0] & ~MASKS),
        (MASKS[2], MASKS[0], MASKS[2] & ~MASKS[0]),
        (index.filter(only=stored[2], exclude=LISTS[0]), None, MASKS[2] & ~MASKS[0]),
    ]:
        found = index.search(QUERIES, 4, only=only, exclude=exclude)[1]
        assert found.tolist() == nearest(ROWS, QUERIES, passing)


def test_among_all_pairs_each_row_has_its_own_filter():
    rows, groups = ROWS[:50], np.arange(50) % 3
    index = Index(rows, "l2")
    others = [index.filter(exclude=groups == group) for group in range(3)]
    index.remove(7)
    found = index.search(k=4, only=[others[group] for group in groups])[1]
    is_live = np.arange(50) != 7
    passing = (groups[:, None] != groups) & is_live & is_live[:, None]
    assert found.tolist() == nearest(rows, rows, passing)


@pytest.mark.parametrize("keyword", ["only", "exclude"])
def test_no_row_passes_beyond_a_mask(keyword):
    found = Index(ROWS, "l2").search(QUERIES, 4, **{keyword: MASKS[0, :99]})[1]
    passing = (MASKS[0] == (keyword == "only")) & (np.arange(700) < 99)
    assert found.tolist() == nearest(ROWS, QUERIES, passing)


def test_filters_name_rows_by_their_integer_ids():
    index = Index(ROWS, "l2", ids=np.arange(700) + 1000)
    found = index.search(QUERIES, 4, only=[rows + 1000 for rows in LISTS])[1]
    assert np.maximum(found - 1000, -1).tolist() == nearest(ROWS, QUERIES, MASKS)


def test_the_ids_of_one_search_can_filter_the_next():
    index = Index(ROWS, "l2", ids=[f"row {row}" for row in range(700)])
    ids = index.search(QUERIES, 4, only=MASKS, return_ids=True)[1]
    assert None in ids
    assert index.search(QUERIES, 4, only=ids)[1].tolist() == nearest(ROWS, QUERIES, MASKS)


@pytest.mark.parametrize("count", [700, 40_000])
def test_stored_filters_outlive_changes_and_pass_no_later_row(count):
    rows = random_rows(count)
    index, is_live = Index(rows, "l2"), np.ones(count, bool)
    filters, masks = [], []
    for share in [0.5, 0.0005, 0.9995, 0.05] * 3:
        masks.append(RANDOM.random(len(rows)) < share)
        by_exclusion = len(masks) % 3 == 0
        filters.append(
            index.filter(exclude=np.flatnonzero(~masks[-1]))
            if by_exclusion
            else index.filter(only=masks[-1])
        )
        removed = is_live & (RANDOM.random(len(rows)) < RANDOM.choice([0.002, 0.2]))
        index.remove(removed)
        added = random_rows(RANDOM.choice([1, 300]))
        index.add(added)
        rows = np.concatenate([rows, added])
        is_live = np.concatenate([is_live & ~removed, np.ones(len(added), bool)])
        passing = np.array([np.pad(mask, (0, len(rows) - len(mask))) for mask in masks]) & is_live
        queries = random_rows(len(filters))
        expected = nearest(rows, queries, passing)
        assert index.search(queries, 4, only=filters)[1].tolist() == expected
        for query, stored, hits in zip(queries, filters, expected, strict=True):
            assert index.search(query, 4, only=stored)[1].tolist() == hits


def test_a_filter_serves_no_other_index():
    index = Index(ROWS, "l2")
    stored = index.filter(only=[1])
    assert isinstance(stored, Filter)
    for other in Index(ROWS, "l2"), copy.copy(index), pickle.loads(pickle.dumps(index)):
        for only in stored, [stored] * 5:
            with pytest.raises(ValueError, match="another index"):
                other.search(QUERIES, only=only)


@pytest.mark.parametrize(
    ("mistake", "error", "text"),
    [
        (
            lambda index: index.search(QUERIES, only=[[1], [2]]),
            ValueError,
            "5 queries, but it has 2",
        ),
        (lambda index: index.search(QUERIES[0], only=[[1], [2]]), ValueError, "but it has 2"),
        (lambda index: index.search(QUERIES[:2], only=[None, [1]]), TypeError, "None"),
        (lambda index: index.search(QUERIES[:2], only=[1, [2]]), (TypeError, ValueError), None),
        (lambda index: index.search(QUERIES, only=MASKS[0] * 1), ValueError, "probably a mask"),
        (lambda index: index.search(QUERIES, only=MASKS * 1), ValueError, "probably a mask"),
        (
            lambda index: index.search(QUERIES, exclude=index.filter(only=1)),
            TypeError,
            "not a Filter",
        ),
        (lambda index: index.filter(only=LISTS), ValueError, "nested"),
        (lambda index: index.filter(), TypeError, "needs"),
        (lambda index: pickle.dumps(index.filter(only=1)), TypeError, "pickled"),
    ],
)
def test_mistakes(mistake, error, text):
    with pytest.raises(error, match=text):
        mistake(Index(ROWS, "l2"))


@pytest.mark.parametrize("keyword", ["only", "exclude"])
def test_an_integer_that_spells_another_rows_id_is_refused(keyword):
    index = Index(np.float32([[0], [1], [2]]), "l2", ids=["1", "2", "x"])
    for names in [1], [[0], [1]]:
        with pytest.raises(ValueError, match="1 could be a row number, or the id of row 0"):
            index.search([[0], [1]], **{keyword: names})
    assert index.search([0], k=1, **{keyword: [0]})[1] == (0 if keyword == "only" else 1)


def test_a_mask_from_a_sorted_frame_is_refused():
    pd = pytest.importorskip("pandas")
    index = Index(np.float32([[0], [1], [2]]), "l2")
    mask = pd.Series([30, 20, 10]).sort_values() < 15
    for use in (lambda: index.search([0], only=mask), lambda: index.remove(mask)):
        with pytest.raises(ValueError, match=r"labels do not count up from 0.*pass the ids"):
            use()
    assert index.search([0], k=1, only=mask.sort_index())[1] == 2


@pytest.fixture(params=["in memory", "open"])
def store(request):
    """Four documents, the first added as a batch and the last on its own."""
    index = Index(np.float32([[0], [1], [2]]), "l2", ids=[101, 102, 201])
    if request.param == "open":
        index.save("store.bmx")
        index = Index.open("store.bmx")
    index.add(np.float32([3]), ids=[202])
    return index


@pytest.mark.parametrize("keyword", ["only", "exclude"])
def test_a_mask_that_skips_the_removed_rows_is_refused(store, keyword):
    store.remove([101])
    mask = np.array([False, True, True])  # for 102, 201 and 202
    store.save("copy.bmx")
    for index in store, Index.load("copy.bmx"):
        for chosen in mask, [mask]:
            with pytest.raises(ValueError, match=r"3 rows that remain.*pass the ids"):
                index.search([[0]], **{keyword: chosen})
        with pytest.raises(ValueError, match="3 rows that remain"):
            index.filter(**{keyword: mask})
    store.add([[4], [5]], ids=[203, 204])
    with pytest.raises(ValueError, match="5 rows that remain"):
        store.search([0], **{keyword: np.ones(5, bool)})


def test_a_mask_from_before_an_upsert_or_an_add_still_applies(store):
    def hits(mask):
        return store.search([0], k=3, only=mask)[1].tolist()

    first = store.ids > 200
    store.upsert(np.float32([9]), ids=[201])
    second = store.ids > 200
    assert (len(first), hits(first)) == (len(store), [202, -1, -1])
    store.add([[5]], ids=[203])
    assert (len(second), hits(second)) == (len(store), [202, 201, -1])


@pytest.mark.parametrize("ids", [None, [0, 1, 2], ["a", "b", "c"]])
def test_a_filter_may_ignore_missing_ids(ids):
    index = Index(np.float32([[0], [1], [2]]), "l2", ids=ids)
    names = ["b", "z"] if ids and ids[0] == "a" else [1, 9]
    for keyword, expected in ("only", [1, -1]), ("exclude", [0, 2]):
        with pytest.raises(ValueError, match=r"no row has the id (9|'z')|9, which is not a row"):
            index.filter(**{keyword: names})
        chosen = index.filter(**{keyword: names}, missing="ignore")
        assert index.search([0], k=2, only=chosen)[1].tolist() == expected
    nothing = index.filter(only=names[1:], missing="ignore")
    assert index.search([0], k=1, only=nothing)[1] == -1
