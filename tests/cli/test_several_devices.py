"""--devices, on two of PoCL's devices. tests/api/devices.c compares every kind of search."""

import re
from pathlib import Path

import numpy as np
import pytest
from program import NO_DEVICE, bitmill, refusal, saved, shimmed

TWO = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_DEVICES": "pthread pthread", "BITMILL_DEVICE": "0:0"}


def tied_rows(count):
    rng = np.random.default_rng(1)
    return rng.integers(2, size=(200, 24), dtype="u1")[rng.integers(200, size=count)]


def rows_on_devices(run):
    return [int(rows) for rows in re.findall(r"device 0:. \(.*\) has (\d+) rows", run.err)]


@pytest.mark.parametrize(
    "command",
    [
        "search -k 20",
        "cluster --radius 6",
        "cluster --radius 6 --method leader",
        "cluster --radius 4 --method components",
        "cluster --method kmeans -k 9",
        "pick -n 30",
    ],
)
def test_the_output_is_one_devices(command):
    words = [*command.split(), saved("rows.npy", tied_rows(900))]
    divided = bitmill(*words, "--devices", "0:1=2,0:0=1", "-v", env=TWO)
    assert rows_on_devices(divided) == [600, 300]
    assert " and 1 more, variant" in divided.err
    assert divided.out == bitmill(*words, env=TWO).out


def test_speeds_are_measured_once_the_first_device_is_full():
    rows = tied_rows(5000)
    words = ["search", saved("rows.npy", rows), saved("queries.npy", rows[:5]), "-k", 40]
    divided = bitmill(*words, "--devices", "all", "--device-memory", "64KiB", "-v", env=TWO)
    assert "built igemm" in divided.err
    assert sum(rows_on_devices(divided)) == len(rows)
    assert divided.out == bitmill(*words, env=TWO).out


def test_bench_verifies_a_divided_index():
    words = ["bench", "search", "--quick", "--shape", "3000x8x64", "--devices", "all=1", "--json"]
    report = bitmill(*words, env=TWO).json
    assert report["device"]["name"].endswith(" and 1 more")
    assert [result["verified"] for result in report["results"]] == [True]


def test_a_failing_device_is_named_and_the_index_is_untouched():
    bitmill("index", "create", saved("rows.npy", tied_rows(900)), "-o", "rows.bmx")
    before = Path("rows.bmx").read_bytes()
    broken = TWO | shimmed(broken_device=1)
    line = refusal("search", "rows.bmx", "--devices", "all=1", status=NO_DEVICE, env=broken)
    assert "device 0:1 (pthread" in line
    assert Path("rows.bmx").read_bytes() == before


def test_bad_lists_are_refused():
    words = ["search", saved("rows.npy", tied_rows(9)), "-q", "--devices"]
    assert "twice" in refusal(*words, "0:1,all", env=TWO)
    assert "give one of them" in refusal(*words, "all", "--device", "0:0", env=TWO)
    assert "'0:2' matches none" in refusal(*words, "0:0,0:2", status=NO_DEVICE, env=TWO)
