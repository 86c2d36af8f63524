"""Exact search, clustering and low-bit arithmetic on any OpenCL device.

    index = bitmill.Index(rows, metric="cosine")
    scores, row_numbers = index.search(queries, k=10)

Importing touches no driver; the first call does.
"""

import importlib as _importlib
from types import ModuleType as _ModuleType

from . import _library
from ._bandwidth import bandwidth
from ._bitpack import bitpack, bitunpack
from ._bits import bitextract, bitinsert, bsmad
from ._devices import Device, devices, empty_cache
from ._factors import Packed, pack
from ._filters import Filter
from ._index import Index
from ._kmeans import kmeans
from ._library import DeviceError
from ._matmul import matmul
from ._popcount import popcount, popcount_positions
from ._programs import build_program

__all__ = [
    "Device",
    "DeviceError",
    "Filter",
    "Index",
    "Packed",
    "bandwidth",
    "bitextract",
    "bitinsert",
    "bitpack",
    "bitunpack",
    "bsmad",
    "build_program",
    "devices",
    "empty_cache",
    "kmeans",
    "matmul",
    "pack",
    "popcount",
    "popcount_positions",
]
__version__ = _library.text_of(_library.lib.bitmill_version())

# A pickle records its class's module, and only the public module's name is stable.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> _ModuleType:
    """Modules that need other packages are imported when they are first used."""
    if name in ("sklearn", "dask"):
        return _importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
