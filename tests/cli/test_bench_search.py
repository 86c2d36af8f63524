"""The cases that `bench search` can time. No test depends on how fast anything ran."""

from pathlib import Path

import numpy as np
import pytest
from program import bitmill, refusal, saved, shimmed

BENCH = ["bench", "search", "--quick"]


def timed(line, **env):
    """A small device keeps the measurement of its ceiling short."""
    env = shimmed(allocation_bytes=2**22) | env
    [result] = bitmill(*BENCH, *line.split(), "--json", env=env).json["results"]
    assert result["verified"] is True
    assert result["clock"] == "wall"
    return result


def work_of(result):
    return pytest.approx(result["rate"] * result["seconds"], rel=1e-4), result["unit"]


def test_a_changed_and_filtered_index_is_named_in_full():
    result = timed("--shape 3000x20x64 --data periodic --adds 20 --removed 10% --filter 0.5")
    assert result["case"] == (
        "3000x20x64,hamming,k=10,periodic,adds=20x100,removed=0.1,filter=0.5,host"
    )
    assert work_of(result) == (3000 * 20, "pair/s")
    assert result["streamed_bytes"] == 0
    assert 0 < result["code_bytes"] <= result["index_bytes"]


def test_rows_beyond_the_device_memory_stream():
    result = timed("--shape 8192x20x1024 --device-memory 256KiB")
    assert result["index_bytes"] <= 2**18
    assert 2**20 - 2**18 <= result["streamed_bytes"] <= 2**20


@pytest.mark.parametrize(
    ("step", "work"),
    [("create", (24000, "B/s")), ("load", (24000, "B/s")), ("add --add-size 7", (7, "row/s"))],
)
def test_making_an_index_is_timed_and_leaves_no_file(step, work):
    Path("temporary").mkdir()
    assert work_of(timed(f"--shape 3000x2x64 --time {step}", TMPDIR="temporary")) == work
    assert not list(Path("temporary").iterdir())


def test_a_shape_takes_the_first_rows_of_files():
    rows = np.random.default_rng(1).integers(0, 256, (500, 8), np.uint8)
    files = f"--data {saved('rows.npy', rows)} --queries {saved('queries.npy', rows[:30])}"
    assert timed(files)["case"] == "500x30x64,hamming,k=10,rows.npy,host"
    assert work_of(timed(f"{files} --shape 400x20x64")) == (8000, "pair/s")
    assert "the files hold 500x30x64" in refusal(*BENCH, *files.split(), "--shape", "501x1x64")


def test_only_one_bit_codes_have_a_recall_which_candidates_raise():
    line = "--metric cosine --shape 2000x20x64 --element float16"
    exact = timed(line)
    assert exact["case"] == "2000x20x64,cosine,k=10,float16,host"
    assert "recall" not in exact
    assert 0 < timed(f"{line} --code-bits 1 --candidates 10")["recall"] < 0.9
    assert timed(f"{line} --code-bits 1 --candidates 2000")["recall"] == 1


def test_vectors_from_files_keep_their_elements():
    rows = np.random.default_rng(2).standard_normal((500, 20))
    saved("rows.npy", rows.astype(np.float32))
    saved("queries.npy", rows[:30].astype(np.float16))
    result = timed("--metric l2 --radius 15.5 --data rows.npy --queries queries.npy")
    assert result["case"] == "500x30x20,l2<=15.5,rows.npy,lists,float16-queries,host"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--filter 1.5", "--filter is '1.5'"),
        ("--removed 0,1", "--removed is '0,1'"),
        ("--add-size 5", "--add-size needs --adds"),
        ("--shape 999x1x64 --adds 10", "10 adds of 100 rows are more than the shape's 999"),
        ("--time load --filter 0.5", "--filter is for --time search"),
        ("--time create --adds 2", "--adds cannot go with --time create"),
        ("--data huge-row", "--data huge-row is for vectors"),
        ("--metric dot --data periodic", "--data periodic is for bits"),
        ("--metric dot --shape 9x9x16385", "16385 dimensions"),
        ("--metric dot --candidates 50", "--code-bits 1"),
        ("--element int8", "--element needs --metric cosine"),
        ("--queries bytes.npy", "--queries needs --data"),
        ("--data bytes.npy", "needs --queries"),
        ("--data bytes.npy --queries wide.npy", "bytes.npy has 2 columns, but wide.npy has 3"),
        ("--data doubles.npy --all-pairs", "doubles.npy: holds float64"),
    ],
)
def test_bad_usage(line, words):
    saved("bytes.npy", np.zeros((4, 2), np.uint8))
    saved("wide.npy", np.zeros((4, 3), np.uint8))
    saved("doubles.npy", np.zeros((4, 2)))
    assert words in refusal(*BENCH, *line.split())


def test_rows_from_an_archive():
    rows = np.arange(64 * 8, dtype=np.uint8).reshape(64, 8)
    np.savez("both.npz", train=rows, test=rows[:3])
    result = timed("--data both.npz --queries both.npz --array train --array test")
    assert result["case"].startswith("64x3x64,")
    assert (
        ",64x64,"
        in bitmill("bench", "pick", "--quick", "--data", "both.npz", "--array", "train").out
    )
