import ctypes.util
import os
import re
import subprocess

import pytest
from program import BUILD, NO_DEVICE, bitmill, refusal, without_opencl

TWO_DEVICES = {"POCL_DEVICES": "basic pthread"}
UNREGISTERED_NVIDIA = {"LD_LIBRARY_PATH": str(BUILD / "tests/unregistered")}

without_nvidia = pytest.mark.skipif(
    ctypes.util.find_library("nvidia-opencl") is not None, reason="NVIDIA's driver is installed"
)


def clinfo_devices(env):
    listing = subprocess.check_output(["clinfo", "-l"], env=os.environ | env, text=True)
    return [
        (f"{platform}:{number}", name)
        for platform, section in enumerate(listing.split("Platform #")[1:])
        for number, name in re.findall(r"Device #(\d+): (.*)", section)
    ]


@pytest.mark.parametrize("env", [{}, TWO_DEVICES], ids=["as it is", "two devices"])
def test_numbers_and_names_are_those_of_clinfo(env):
    expected = clinfo_devices(env)
    assert expected
    document = bitmill("devices", "--json", env=env).json
    assert document["schema"] == 1
    assert [(device["index"], device["name"]) for device in document["devices"]] == expected
    assert (
        re.findall(r"^(\d+:\d+)  (.*)", bitmill("devices", env=env).out, re.MULTILINE) == expected
    )


def test_the_option_or_else_the_environment_picks_a_device():
    for index, name in clinfo_devices(TWO_DEVICES):
        chosen = TWO_DEVICES | {"BITMILL_DEVICE": index}
        overruled = TWO_DEVICES | {"BITMILL_DEVICE": "abacus"}
        assert name in bitmill("popcount", 1, env=chosen).err
        assert name in bitmill("popcount", 1, "--device", index, env=overruled).err


@without_nvidia
def test_a_name_that_fits_none_or_several():
    assert "'abacus'" in refusal("popcount", 1, "--device", "abacus", status=NO_DEVICE)
    assert "give the number" in refusal("popcount", 1, "--device", "-", env=TWO_DEVICES)


@without_nvidia
@pytest.mark.parametrize("line", ["devices", "popcount 1", "check"])
def test_without_a_platform_it_says_what_to_install(line):
    assert "pocl-opencl-icd" in refusal(*line.split(), env=without_opencl(), status=NO_DEVICE)


@without_nvidia
@pytest.mark.parametrize("line", ["devices", "popcount 1 --device cpu"])
def test_a_platform_without_devices(line):
    run = bitmill(*line.split(), env={"POCL_DEVICES": "none"}, status=NO_DEVICE)
    assert "(Portable Computing Language) has no devices; unset POCL_DEVICES" in run.err


@without_nvidia
def test_a_driver_that_is_installed_but_not_registered():
    fix = "/etc/OpenCL/vendors/nvidia.icd"
    env = UNREGISTERED_NVIDIA | {"BITMILL_DEVICE": ""}
    assert fix in bitmill("devices", env=env).err
    assert fix in bitmill("devices", "--json", env=env).json["problems"][0]
    assert fix in refusal("devices", env=env | without_opencl(), status=NO_DEVICE)
    assert fix in bitmill("popcount", 1, env=env).err
    assert fix not in bitmill("popcount", 1, "--device", "cpu", env=env).err
    assert fix not in bitmill("popcount", 1).err
