"""Prints the Python package's public names and their parameters, one promise a line."""

# ruff: noqa: E402

import dataclasses
import inspect
import sys
from unittest import mock

# Signatures need no Dask, and the system's Python may have none that is new enough.
for module in "dask", "dask.array", "distributed", "distributed.system", "tornado.ioloop":
    sys.modules[module] = mock.MagicMock()

import bitmill
import bitmill.dask
import bitmill.sklearn
from bitmill._options import FILE_KEYWORDS

PROMISED_METHODS = {"__init__", "__len__"}


def parameters(path, function):
    """The place of one that can be given by position is a promise too."""
    for number, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name == "self":
            continue
        facts = [parameter.kind.description]
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            facts = [f"number {number}"]
        if parameter.default is not parameter.empty:
            facts.append(f"default {parameter.default!r}")
        yield f"python {path}({parameter.name}): {', '.join(facts)}"


def promises(path, value):
    yield f"python {path}"
    if dataclasses.is_dataclass(value):
        yield from (f"python {path}.{field.name}" for field in dataclasses.fields(value))
    elif inspect.isclass(value):
        own_classes = [base for base in value.__mro__ if base.__module__.startswith("bitmill")]
        for name in dict.fromkeys(name for base in own_classes for name in vars(base)):
            if not name.startswith("_") or name in PROMISED_METHODS:
                yield from promises(f"{path}.{name}", getattr(value, name))
    elif callable(value):
        yield from parameters(path, value)


for module in (bitmill, bitmill.dask, bitmill.sklearn):
    for public_name in module.__all__:
        print(*promises(f"{module.__name__}.{public_name}", getattr(module, public_name)), sep="\n")

# Signatures show these only as **file_keywords.
for keyword in sorted(FILE_KEYWORDS):
    print(f"python file keyword {keyword}")
