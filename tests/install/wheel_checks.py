"""What cibuildwheel runs on each wheel that it has installed. Some runners have no device."""

import subprocess

import numpy as np
import pytest

import bitmill


def command(*arguments):
    return subprocess.run(["bitmill", *arguments], capture_output=True, text=True, check=False)


try:
    HAS_DEVICE = any(device.problem is None for device in bitmill.devices())
except bitmill.DeviceError:
    HAS_DEVICE = False
needs_device = pytest.mark.skipif(not HAS_DEVICE, reason="there is no OpenCL device")


@pytest.mark.skipif(HAS_DEVICE, reason="there is an OpenCL device")
def test_without_a_device_both_front_ends_say_so():
    with pytest.raises(bitmill.DeviceError, match="OpenCL"):
        bitmill.popcount(np.uint32([17]))
    run = command("popcount", "0x11")
    assert run.returncode == 3
    assert "OpenCL" in run.stderr


@needs_device
def test_the_command_passes_its_own_check():
    run = command("check", "--quick")
    assert run.returncode == 0, run.stdout + run.stderr


@needs_device
def test_a_saved_index_finds_the_nearest_rows(tmp_path):
    rows = np.random.default_rng(1).integers(-50, 50, (3000, 48)).astype(np.float32)
    np.savez_compressed(tmp_path / "rows.npz", rows)
    bitmill.Index(tmp_path / "rows.npz", metric="dot").save(tmp_path / "rows.bmx")
    scores, _ = bitmill.Index.load(tmp_path / "rows.bmx").search(rows[:100], k=5)
    assert np.array_equal(scores, -np.sort(-rows[:100] @ rows.T)[:, :5])
