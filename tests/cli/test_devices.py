import ctypes.util
import os
import re
import subprocess
from pathlib import Path

import pytest
from program import BUILD, NO_DEVICE, bitmill, refusal, shimmed, without_opencl, written

TWO_DEVICES = {"POCL_DEVICES": "basic pthread"}
MADE_UP_DRIVER = BUILD / "tests/made-up/libnvidia-opencl.so.1"
SYSTEM_POCL = Path("/etc/OpenCL/vendors/pocl.icd")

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


@without_nvidia  # which clinfo lists only if it is registered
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


def test_a_limit_on_memory_is_named_when_no_driver_loads():
    limited = ["prlimit", f"--as={2**46}"]
    message = refusal("popcount", 1, env=without_opencl(), under=limited, status=NO_DEVICE)
    assert "the 64 TiB that ulimit -v allows" in message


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


def registered(**libraries):
    """The environment in which the loader has these drivers, and bitmill chooses the device."""
    Path("vendors").mkdir()
    for name, library in libraries.items():
        written(f"vendors/{name}.icd", f"{library}\n")
    return {"OCL_ICD_VENDORS": "./vendors/", "OCL_ICD_FILENAMES": "", "BITMILL_DEVICE": ""}


def pocl():
    return SYSTEM_POCL.read_text().strip()


def listed(env):
    return bitmill("devices", "--json", env=env).json["devices"]


FAULTS = {
    "silent": "clGetDeviceInfo failed",
    "old": "it has OpenCL C 1.1",
    "no-compiler": "has no compiler",
    "busy": "not available",
    "embedded": "no 64-bit integers",
    "big-endian": "big-endian",
}


@pytest.mark.parametrize(("name", "reason"), FAULTS.items())
def test_a_gpu_that_cannot_work_is_listed_with_the_reason_and_never_used(name, reason):
    env = registered(made_up=MADE_UP_DRIVER, pocl=pocl()) | {"MADE_UP_DEVICES": name}
    problems = {device["name"]: device.get("problem") for device in listed(env)}
    assert reason in problems.pop(name)
    assert list(problems.values()) == [None]
    assert re.search(f"passed over: .*{reason}", bitmill("devices", env=env).out)

    run = bitmill("popcount", 7, env=env)
    assert run.out == "7 has 3 bits set\n"
    assert re.search(rf"\({name}\) is passed over: .*{reason}", run.err)
    for spec in ["gpu", name]:
        assert reason in bitmill("popcount", 7, "--device", spec, env=env, status=NO_DEVICE).err


def test_a_faulty_device_does_not_hide_its_neighbours():
    names = ["silent", "sound", "embedded-int64", "llvmpipe"]
    env = registered(made_up=MADE_UP_DRIVER) | {"MADE_UP_DEVICES": " ".join(names)}
    devices = listed(env)
    assert [device["name"] for device in devices] == names
    assert ["problem" in device for device in devices] == [True, False, False, True]


@pytest.mark.parametrize(
    ("platform", "device", "problem"),
    [("rusticl", "llvmpipe", "ends long loops"), ("OpenCLOn12", "sound", "Direct3D")],
)
def test_an_unreliable_device_is_used_only_by_name(platform, device, problem):
    env = registered(made_up=MADE_UP_DRIVER)
    env |= {"MADE_UP_PLATFORM": platform, "MADE_UP_DEVICES": device}
    for kind in [], ["--device", "gpu"]:
        assert problem in refusal("popcount", 1, *kind, env=env, status=NO_DEVICE)
    # A made-up device gets no further than this.
    named = refusal("popcount", 1, "--device", device, env=env, status=NO_DEVICE)
    assert "clCreateContext failed" in named


def unregistered(devices):
    return {
        "LD_LIBRARY_PATH": str(MADE_UP_DRIVER.parent),
        "MADE_UP_DEVICES": devices,
        "OCL_ICD_VENDORS": "",
        "OCL_ICD_FILENAMES": "",
        "BITMILL_DEVICE": "",
    }


@without_nvidia
def test_an_unregistered_nvidia_driver_is_listed_last():
    *others, last = listed(unregistered("sound"))
    assert others == listed({"OCL_ICD_VENDORS": "", "OCL_ICD_FILENAMES": ""})
    assert last["name"] == "sound"
    assert last["index"] not in [device["index"] for device in others]


@without_nvidia
@pytest.mark.parametrize("registrations", [0, 1])
def test_kernels_run_on_nvidias_driver_and_it_is_listed_once(registrations):
    """PoCL stands in for it. OPENCL_VENDOR_PATH moves ocl-icd's own folder."""
    link = ["cc", "-shared", "-Wl,--no-as-needed", f"-l:{Path(pocl()).name}"]
    subprocess.check_call([*link, "-o", "libnvidia-opencl.so.1"])
    env = registered(**{"nvidia": "libnvidia-opencl.so.1"} if registrations else {})
    env |= {"OCL_ICD_VENDORS": "", "OPENCL_VENDOR_PATH": "./vendors", "LD_LIBRARY_PATH": "./"}
    assert [device["index"] for device in listed(env)] == ["0:0"]
    assert bitmill("popcount", 7, env=env).out == "7 has 3 bits set\n"


@pytest.mark.parametrize("variable", ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"])
def test_the_users_choice_of_drivers_leaves_nvidias_out(variable):
    choice = SYSTEM_POCL.parent if variable == "OCL_ICD_VENDORS" else pocl()
    env = unregistered("sound") | {variable: str(choice)}
    if Path(SYSTEM_POCL.parent, "nvidia.icd").exists():
        pytest.skip("NVIDIA's driver is registered")
    assert "sound" not in [device["name"] for device in listed(env)]
    assert f"unset {variable}" in bitmill("popcount", 1, env=env).err
    assert "unset" not in bitmill("popcount", 1, "--device", "cpu", env=env).err


@without_nvidia
@pytest.mark.parametrize("variable", ["BITMILL_EXTRA_DRIVER", "OCL_ICD_FILENAMES"])
@pytest.mark.parametrize("registrations", [0, 1])
def test_a_driver_that_a_variable_names_is_listed_once(variable, registrations):
    env = registered(**{"pocl": pocl()} if registrations else {})
    env |= {"OCL_ICD_VENDORS": "", "OPENCL_VENDOR_PATH": "./vendors", variable: pocl()}
    assert [device["index"] for device in listed(env)] == ["0:0"]
    assert bitmill("popcount", 7, env=env).out == "7 has 3 bits set\n"


@without_nvidia
def test_the_list_of_drivers_survives_a_loader_that_cuts_it():
    env = registered() | shimmed(cuts_filenames=1) | {"OCL_ICD_FILENAMES": f"absent.so:{pocl()}"}
    assert bitmill("popcount", 7, env=env).out == "7 has 3 bits set\n"


def test_nvidias_driver_without_a_gpu():
    problems = bitmill("devices", "--json", env=unregistered("")).json["problems"]
    assert [problem for problem in problems if "NVIDIA" in problem and "finds no GPU" in problem]


def test_a_driver_without_hardware_is_mentioned_only_on_request():
    Path("libidle.so").symlink_to(MADE_UP_DRIVER)
    env = registered(idle="./libidle.so", pocl=pocl())
    assert "idle.icd names finds no device" in bitmill("devices", env=env).err
    assert "idle.icd" not in bitmill("popcount", 1, env=env).err


@without_nvidia
@pytest.mark.parametrize(
    ("library", "words"),
    [
        ("libgone.so", "does not load: libgone.so: cannot open"),
        ("libm.so.6", "undefined symbol: clGetExtensionFunctionAddress"),
        ("", "is empty"),
    ],
)
def test_a_registered_driver_that_does_not_load(library, words):
    env = registered(broken=library)
    for line in ["devices", "popcount 1"]:
        message = refusal(*line.split(), env=env, status=NO_DEVICE)
        assert "broken.icd" in message
        assert words in message
    written("vendors/pocl.icd", pocl())
    assert words in bitmill("devices", "--json", env=env).json["problems"][0]
    assert words in bitmill("popcount", 1, env=env).err


@without_nvidia
@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("POCL_CACHE_DIR", "file/x"),
        ("XDG_CACHE_HOME", "file/x/pocl/kcache"),
        ("HOME", "file/x/.cache/pocl/kcache"),
    ],
)
def test_a_kernel_cache_that_cannot_be_made(variable, folder, monkeypatch):
    written("file", "")
    monkeypatch.delenv("POCL_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    for line in ["devices", "popcount 1"]:
        message = refusal(*line.split(), env={variable: "file/x"}, status=NO_DEVICE)
        assert f"kernel cache, {folder}: Not a directory; set POCL_CACHE_DIR" in message


def test_a_kernel_cache_that_is_read_only():
    Path("cache").mkdir(mode=0o555)
    # Root writes anywhere, unless it gives that up.
    under = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    env = {"POCL_CACHE_DIR": "cache", "BITMILL_DEVICE": "cpu"}
    words = "kernel cache, cache: Permission denied"
    assert words in refusal("popcount", 1, env=env, under=under, status=NO_DEVICE)
    assert words in bitmill("devices", env=env, under=under).err


@pytest.mark.parametrize("limit", [1000, 200_000], ids=["PoCL fails", "LLVM exits"])
def test_a_kernel_cache_that_cannot_grow(limit):
    env = {"POCL_CACHE_DIR": "cache", "BITMILL_DEVICE": "cpu"}
    under = ["prlimit", f"--fsize={limit}"]
    run = bitmill("popcount", 1, "-o", "count.npy", env=env, under=under, status=NO_DEVICE)
    assert "set POCL_CACHE_DIR" in run.err
    assert [path.name for path in Path().iterdir()] == ["cache"]
