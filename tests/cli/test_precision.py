"""Under l2, the command keeps the precision of float64 data that lies far from the origin."""

from pathlib import Path

import numpy as np
import pytest
from program import bitmill, written

STORED = Path(__file__).with_name("data") / "offset-version-2.bmx"  # never make it anew
NEAR = np.array([[0.5, 1], [20.5, 1], [45.5, 1], [50.5, 3]])
FAR = NEAR + np.array([1.7e9, 0])
QUERY = [44.25, 1]


@pytest.fixture(autouse=True)
def _files():
    for name, rows, shift in ("near", NEAR, 0), ("far", FAR, 1.7e9):
        np.save(f"{name}.npy", rows)
        np.save(f"{name}-head.npy", rows[:2])
        np.save(f"{name}-tail.npy", rows[2:])
        np.save(f"{name}-query.npy", [[QUERY[0] + shift, QUERY[1]]])
        written(f"{name}.csv", "x,y\n" + "".join(f"{x},{y + 0.25}\n" for x, y in rows))


@pytest.mark.parametrize(
    "lines",
    [
        "search @.npy --metric l2",
        "search @.csv @-query.npy --metric l2",
        "search @.npy @.csv --metric l2 --radius 500",
        "search @.npy --metric l2 --query-id 2",
        "cluster @.npy --metric l2 --radius 100",
        "pick @.npy --metric l2 -n 3",
        "index create @-head.npy @-tail.npy --metric l2 -o @.bmx; search @.bmx @-query.npy",
        "index create @-head.npy --metric l2 -o @.bmx; index add @.bmx @-tail.npy; search @.bmx",
        "index create @.npy --metric l2 -o @.bmx; index compact @.bmx; search @.bmx @.csv",
    ],
)
def test_results_do_not_depend_on_the_origin(lines):
    near, far = (
        [bitmill(*line.replace("@", name).split()).out for line in lines.split(";")][-1]
        for name in ("near", "far")
    )
    assert len(near.splitlines()) > 3
    assert far == near


def test_the_stored_file_with_an_offset_still_opens():
    run = bitmill("search", STORED, "far-query.npy", "-k", 2)
    assert run.out == "query\ttarget\tl2\n0\t2\t1.5625\n0\t3\t43.0625\n"
