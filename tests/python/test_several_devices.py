"""`devices=`, on two of PoCL's. tests/api/devices.c compares every kind of search."""

import os
import pickle

import numpy as np
import pytest

import bitmill
from bitmill._library import lib

os.environ |= {"OCL_ICD_VENDORS": "pocl.icd", "POCL_DEVICES": "pthread pthread"}

ROWS = np.random.default_rng(1).random((400, 8)) < 0.5


def rows_on_devices(index):
    return [lib.bitmill_index_rows_for_device(index._snapshot.handle, place) for place in (0, 1)]


def test_weights_divide_the_rows_and_survive_a_pickle():
    first, second = bitmill.devices()
    index = bitmill.Index(ROWS, devices={second: 3, "0:0": 1})
    index.save("a.bmx")
    loaded = bitmill.Index.load("a.bmx", devices="0:1=3,0:0=1")
    wanted = bitmill.Index(ROWS, device=first).search(k=20)
    for divided in index, loaded, pickle.loads(pickle.dumps(index)):
        assert (divided.device, rows_on_devices(divided)) == (second, [300, 100])
        np.testing.assert_array_equal(divided.search(k=20), wanted)
        np.testing.assert_array_equal(divided.scores(), bitmill.Index(ROWS, device=first).scores())


def test_lists_and_their_mistakes():
    assert bitmill.Index(ROWS, devices=bitmill.devices()[::-1]).device.index == "0:1"
    assert len(bitmill.Index(ROWS, devices="all")) == len(ROWS)
    with pytest.raises(ValueError, match="twice"):
        bitmill.Index(ROWS, devices=["0:0", "0:0"])
    with pytest.raises(ValueError, match="give one of them"):
        bitmill.Index(ROWS, device="0:0", devices="all")
