"""Converts keyword arguments to the structs of host/intake/settings.h."""

import functools
import logging
import numbers
import sys
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from ._arrays import whole_number
from ._library import CData, c_text, choose, exception_for, ffi, lib, log, names_of, text_of
from ._progress import interruptibly

Number = float | Fraction | Decimal | str
Scoring = tuple[int, bool]  # the fields of a struct scoring

# The keywords that say how rows are read, and that signatures show only as **file_keywords.
FileKeyword = str | int | bool | None
TEXT_KEYWORDS = ("array", "column", "columns", "id_column")
FILE_KEYWORDS = {*TEXT_KEYWORDS, "digits", "header", "decimal", "bits", "word", "ignore_type"}

METRICS = names_of("bitmill_metric", lib.bitmill_metric_name)
ENCODINGS = {
    text_of(lib.bridge_encoding_name(encoding)): encoding
    for encoding in (lib.BITS, lib.PACKED, lib.PACKED_128, lib.SIGN)
}
BIT_ORDERS = {"little": lib.LOW_BIT_FIRST, "big": lib.HIGH_BIT_FIRST}
DIGITS = {"hex": lib.DIGITS_HEX, "decimal": lib.DIGITS_DECIMAL, "binary": lib.DIGITS_BINARY}
DECIMAL_MARKS = {"point": ord("."), "comma": ord(",")}

MOST_BITS = 65536  # BITMILL_MAX_SEARCH_BITS; cffi cannot read macros
NO_SETTINGS = ffi.new("struct row_settings *")


def call_reader(function: Callable[..., int], *arguments: object, is_long: bool = False) -> None:
    """Calls a function whose last parameter is a bridge_messages."""
    messages = ffi.new("bridge_messages *", [log.isEnabledFor(logging.INFO)])
    if is_long:
        status = interruptibly(lambda: function(*arguments, messages))
    else:
        status = function(*arguments, messages)
    if status:
        raise exception_for(status, text_of(messages.error))
    if messages.wants_notes:
        for note in text_of(messages.notes).splitlines():
            log.info("%s", note)


def choice_or_zero(keyword: str, name: object, choices: dict[str, int]) -> int:
    return 0 if name is None else choose(keyword, name, choices)


def count_or_zero(keyword: str, value: Any, most: int = sys.maxsize) -> int:
    return 0 if value is None else whole_number(value, keyword, 1, most)


def size_or_zero(keyword: str, value: Any, sizes: tuple[int, ...]) -> int:
    if value is not None and value not in sizes:
        raise ValueError(f"{keyword} is {value!r}; it must be one of {', '.join(map(str, sizes))}")
    return int(value or 0)


def file_settings(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a struct file_settings."""
    fields = {
        name: ffi.new("char[]", c_text(str(keywords[name]), name))
        for name in TEXT_KEYWORDS
        if keywords.get(name) is not None
    }
    header = keywords.get("header")
    if header is not None:
        if not isinstance(header, bool | np.bool_):  # pandas' header=0 would mean the opposite
            raise TypeError(f"header is {header!r}; it must be True or False")
        fields["has_header" if header else "has_no_header"] = True
    fields["digits"] = choice_or_zero("digits", keywords.get("digits"), DIGITS)
    mark = choice_or_zero("decimal", keywords.get("decimal"), DECIMAL_MARKS)
    return fields | {"decimal_mark": bytes([mark])}


def settings_of(
    keywords: Mapping[str, Any],
    *,
    metric: str | None = None,
    code_bits: int | None = None,
    encoding: str | None = None,
    query_encoding: str | None = None,
    bit_order: str | None = None,
) -> CData:
    """A struct row_settings. `keywords` may have any of FILE_KEYWORDS."""
    if not keywords and (metric, code_bits, encoding, query_encoding, bit_order) == (None,) * 5:
        return NO_SETTINGS
    for name in keywords.keys() - FILE_KEYWORDS:
        raise TypeError(f"unexpected keyword argument {name!r}")
    fields = {
        "file": file_settings(keywords),
        "has_metric": metric is not None,
        "metric": choice_or_zero("metric", metric, METRICS),
        "code_bits": size_or_zero("code_bits", code_bits, (8, 1)),
        "encoding": choice_or_zero("encoding", encoding, ENCODINGS),
        "query_encoding": choice_or_zero("encoding", query_encoding, ENCODINGS),
        "bits": count_or_zero("bits", keywords.get("bits"), MOST_BITS),
        "word_bits": size_or_zero("word", keywords.get("word"), (8, 16, 32, 64)),
        "bit_order": choice_or_zero("bit_order", bit_order, BIT_ORDERS),
        "ignores_type": bool(keywords.get("ignore_type")),
    }
    # The struct points to the strings in `fields`, so its destructor keeps them alive.
    return ffi.gc(ffi.new("struct row_settings *", fields), lambda _: fields)


def with_metric(settings: CData, metric: str) -> CData:
    """A copy of a struct row_settings that names the metric. It keeps the original's texts."""
    copy = ffi.gc(ffi.new("struct row_settings *", settings[0]), lambda _: settings)
    copy.has_metric, copy.metric = True, METRICS[metric]
    return copy


def given_number(keyword: str, number: Number | None) -> dict[str, Any]:
    """The fields of a struct given_number. Text, decimals and fractions stay exact."""
    if number is None:
        return {}
    if isinstance(number, str | Decimal | Fraction):
        text = f"{number:f}" if isinstance(number, Decimal) else str(number)
        return {"is_given": True, "text": ffi.new("char[]", c_text(text, keyword))}
    if isinstance(number, bool) or not isinstance(number, numbers.Real):
        raise TypeError(f"{keyword} is {number!r}; it must be a number")
    epsilon = sys.float_info.epsilon
    if isinstance(number, np.floating):
        epsilon = max(epsilon, float(np.finfo(type(number)).eps))
    # A float32 such as 0.7 means its shortest decimal form, not its exact binary value.
    return {"is_given": True, "value": float(str(number)), "epsilon": epsilon}


@functools.lru_cache(maxsize=256, typed=True)
def criteria_of(
    usual: Scoring,
    metric: str | None = None,
    alpha: Number | None = None,
    beta: Number | None = None,
    threshold: Number | None = None,
    radius: Number | None = None,
    exclusive: bool = False,
    k: int | None = None,
    candidates: int | None = None,
) -> CData:
    """Builds a struct criteria. The result is cached, so callers must not change it."""
    fields = {
        "has_metric": metric is not None,
        "metric": choice_or_zero("metric", metric, METRICS),
        "k": count_or_zero("k", k),
        "candidates": count_or_zero("candidates", candidates),
        "radius": given_number("radius", radius),
        "threshold": given_number("threshold", threshold),
        "alpha": given_number("alpha", alpha),
        "beta": given_number("beta", beta),
        "is_exclusive": bool(exclusive),
    }
    settings = ffi.new("struct criteria_settings *", fields)
    criteria = ffi.new("struct criteria *")
    call_reader(lib.bridge_read_criteria, settings, ffi.new("struct scoring *", usual), criteria)
    return criteria
