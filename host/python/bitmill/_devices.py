"""Lists OpenCL devices, and keeps one bitmill context for each device that is used."""

import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import _bitmill.loader

from ._columns import is_instance
from ._library import (
    LACKS_LOADER,
    CData,
    DeviceError,
    c_text,
    call,
    ffi,
    lib,
    new_handle,
    new_struct,
    pending_notes,
    text_of,
)

KINDS = {lib.BITMILL_DEVICE_CPU: "cpu", lib.BITMILL_DEVICE_GPU: "gpu"}


@dataclass(frozen=True)
class Device:
    """An OpenCL device. Pass it, or its `index`, as `device=`."""

    index: str  #: "platform:device", as `clinfo -l` numbers them
    name: str
    type: str  #: "cpu", "gpu" or "other"
    vendor: str
    platform: str
    driver: str
    compute_units: int
    memory_bytes: int
    max_allocation_bytes: int
    unified_memory: bool  # : whether the device uses the host's memory
    problem: str | None  # : why bitmill never chooses the device by default, or None


@dataclass(frozen=True)
class DeviceList:
    """Several devices, as bitmill_context_options.devices spells them."""

    text: str


class CommandQueue(Protocol):
    """A pyopencl.CommandQueue."""

    @property
    def int_ptr(self) -> int: ...


DeviceLike = Device | DeviceList | CommandQueue | str | None
DevicesLike = str | Iterable[Device | str] | Mapping[Device | str, int] | None


@functools.cache
def prepare_drivers() -> None:
    if LACKS_LOADER:
        raise DeviceError(_bitmill.loader.ADVICE)
    _bitmill.offer_cpu_runtime()


def device_of(info: CData) -> Device:
    return Device(
        index=text_of(info.index),
        name=text_of(info.name),
        type=KINDS.get(info.type, "other"),
        vendor=text_of(info.vendor),
        platform=text_of(info.platform),
        driver=text_of(info.driver),
        compute_units=info.compute_units,
        memory_bytes=info.memory_bytes,
        max_allocation_bytes=info.max_allocation_bytes,
        unified_memory=info.unified_memory,
        problem=text_of(info.problem) or None,
    )


def describe_devices() -> list[CData]:
    prepare_drivers()
    count = ffi.new("size_t *")
    call(lib.bitmill_device_count, count)
    infos = [new_struct("bitmill_device_info") for _ in range(count[0])]
    for position, info in enumerate(infos):
        call(lib.bitmill_device_describe, position, info)
    return infos


def devices() -> list[Device]:
    """Lists the OpenCL devices. If one is missing, the command `bitmill devices` says why."""
    return [device_of(info) for info in describe_devices()]


@functools.cache
def device_of_cuda_gpu(gpu: int) -> Device | None:
    """The device that CUDA knows by this number, if bitmill can use it."""
    for info in describe_devices():
        if not text_of(info.problem) and lib.bitmill_cuda_ordinal(info) == gpu:
            return device_of(info)
    return None


on_note = ffi.callback(
    "void(void *, const char *)", lambda user, note: pending_notes.append(text_of(note))
)


class Context:
    """A bitmill_context: one device's compiled kernels and scratch memory."""

    def __init__(self, **options: object) -> None:
        place = new_handle("bitmill_context", lib.bitmill_context_destroy)
        settings = new_struct("bitmill_context_options", on_note=on_note, **options)
        call(lib.bitmill_context_create, settings, place)
        self.place = place
        self.process = os.getpid()
        self.handle = place[0]
        info = new_struct("bitmill_device_info")
        call(lib.bitmill_context_device, self.handle, info)
        self.device = device_of(info)
        self.info = info
        self.is_one_device = lib.bitmill_context_device_count(self.handle) == 1
        self.is_one_nvidia_gpu = info.ptx and self.is_one_device
        self.may_share_memory = True  # with CUDA, until the drivers have refused
        self.idle_shared_memory: dict[CData, int] = {}  # blocks with their sizes, oldest first

    @functools.cached_property
    def cuda_gpu(self) -> int | None:
        """CUDA's number for the device. None if it has none, or if there are several devices."""
        ordinal = int(lib.bitmill_cuda_ordinal(self.info)) if self.is_one_device else -1
        return ordinal if ordinal >= 0 else None


# Each context is stored under every name that was used to ask for it. setdefault makes racing
# threads agree on one context.
contexts: dict[object, Context] = {}


def is_queue(device: DeviceLike) -> bool:
    return device is not None and is_instance(device, "pyopencl", "CommandQueue")


def spec_of(device: DeviceLike) -> DeviceList | str | None:
    if isinstance(device, Device):
        return device.index
    if device is None or isinstance(device, DeviceList | str):
        return device
    if is_queue(device):
        return context_of_queue(device).device.index
    raise TypeError(
        f"device is {device!r}; it must be 'cpu', 'gpu', a number such as '0:1', part of a name, "
        "or one of bitmill.devices()"
    )


def one_or_several(device: DeviceLike, devices: DevicesLike) -> DeviceLike:
    if devices is None:
        return device
    if device is not None:
        raise ValueError(f"device is {device!r} and devices is {devices!r}; give one of them")
    if isinstance(devices, Mapping):
        items = [f"{spec_of(item)}={weight}" for item, weight in devices.items()]
    elif isinstance(devices, Iterable) and not isinstance(devices, str):
        items = [str(spec_of(item)) for item in devices]
    else:
        items = [str(spec_of(devices))]
    return DeviceList(",".join(items))


def context_for(device: DeviceLike) -> Context:
    if is_queue(device):
        return context_of_queue(device)
    spec = spec_of(device)
    if spec in contexts:
        return contexts[spec]
    prepare_drivers()
    if isinstance(spec, DeviceList):
        contexts.setdefault(spec, Context(devices=ffi.new("char[]", c_text(spec.text, "devices"))))
    else:
        name = ffi.NULL if spec is None else ffi.new("char[]", c_text(spec, "device"))
        context = Context(device=name)
        contexts.setdefault(spec, contexts.setdefault(context.device.index, context))
    return contexts[spec]


def context_of_queue(queue: Any) -> Context:
    """The context that shares its buffers with a pyopencl queue."""
    key = (queue.context.int_ptr, queue.device.int_ptr)
    if key not in contexts:
        context = Context(
            opencl_context=ffi.cast("void *", key[0]), opencl_device=ffi.cast("void *", key[1])
        )
        contexts.setdefault(key, context)
    return contexts[key]


def empty_cache() -> None:
    """Frees the scratch memory that bitmill keeps on each device between calls."""
    for context in list(contexts.values()):
        lib.bitmill_context_trim(context.handle)
        context.idle_shared_memory.clear()
