"""Exact search, clustering and low-bit arithmetic on any OpenCL device."""

from ._devices import Device, devices, empty_cache
from ._index import Index
from ._library import DeviceError, lib, text_of

__all__ = ["Device", "DeviceError", "Index", "devices", "empty_cache"]
__version__ = text_of(lib.bitmill_version())
