"""An id column that the user did not choose must never let a change delete other documents."""

from pathlib import Path

import numpy as np
import pytest

from bitmill import Index, kmeans

pd = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")

TENANTS = ["acme", "acme", "globex", "globex"]
KEYS = ["a", "b", "c", "d"]
VECTORS = [[1.5, 0], [0, 1.5], [1.5, 0.5], [0.5, 1.5]]


@pytest.fixture(params=["frame", "parquet", "csv", "jsonl"])
def table(request):
    """Makes a table of the first rows of VECTORS, beside the given columns."""

    def make(**columns):
        frame = pd.DataFrame(columns)
        frame["embedding"] = VECTORS[: len(frame)]
        path = Path(f"rows.{request.param}")
        if request.param == "parquet":
            frame.to_parquet(path)
        elif request.param == "csv":
            frame.to_csv(path, index=False)
        elif request.param == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        return frame if request.param == "frame" else path

    return make


@pytest.mark.parametrize("name", ["tenant_id", "tenantId", "tenant"])
def test_a_guessed_column_that_repeats_is_refused(table, name):
    rows = table(**{name: TENANTS})
    with pytest.raises(ValueError, match=r"repeats.*pass id_column="):
        Index(rows)
    assert Index(rows, id_column=name).ids.tolist() == TENANTS
    assert Index(rows, id_column="none").ids is None
    assert Index(np.float32(VECTORS)).search(rows, 1)[1].ravel().tolist() == [0, 1, 2, 3]
    assert kmeans(rows, 4, init=VECTORS)[1].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["id", "_id", "DOC_ID"])
def test_a_certain_name_wins_and_may_repeat(table, name):
    index = Index(table(tenant_id=KEYS, **{name: TENANTS}))
    index.upsert(table(tenant_id=["e"], **{name: ["acme"]}))
    assert index.ids.tolist() == [None, None, "globex", "globex", "acme"]


@pytest.mark.parametrize("change", [Index.add, Index.upsert])
@pytest.mark.parametrize("tenants", [["acme", "globex"], [7, 9]])
def test_a_change_never_guesses(table, change, tenants):
    """The column is unique in each batch, but the second is another document of one tenant."""
    index = Index(table(tenant_id=tenants))
    with pytest.raises(ValueError, match="does not guess them; pass id_column="):
        change(index, table(tenant_id=tenants[:1]))
    assert index.next_row == len(index) == 2
    index.upsert(table(tenant_id=tenants[:1]), id_column="tenant_id")
    assert (index.next_row, len(index)) == (3, 2)


def test_a_pandas_index_that_repeats_is_refused():
    frame = pd.DataFrame({"tenant": TENANTS, "embedding": VECTORS}).set_index("tenant")
    with pytest.raises(ValueError, match="id_column='tenant'"):
        Index(frame)


def test_an_hdf5_array_that_repeats_is_refused():
    with pytest.importorskip("h5py").File("rows.h5", "w") as file:
        file["rows"], file["tenant_ids"] = VECTORS, np.array(TENANTS, "S")
    with pytest.raises(ValueError, match="id_column='tenant_ids'"):
        Index.from_file("rows.h5")
    assert Index.from_file("rows.h5", id_column="tenant_ids").ids.tolist() == TENANTS
