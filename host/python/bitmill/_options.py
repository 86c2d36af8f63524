"""Keywords as the command's options, and its messages back in terms of keywords."""

import functools
import logging
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction

import numpy as np

from ._library import CData, c_text, exception_for, ffi, lib, log, text_of, warn
from ._progress import interruptibly

Number = float | Fraction | Decimal | str
FileKeyword = str | int | bool | None
FILE_KEYWORDS = {"array", "column", "id_column", "digits", "header", "decimal"}

# No score of bits has a larger one: Tversky's counts 65,536 bits in thousandths.
LARGEST_DENOMINATOR = 1000 * 65536

# In this order, from the command's words to Python's.
REWORDINGS = [
    (r"--k-nearest|(?<= )-k\b", "k"),
    (r"--query-encoding", "--encoding"),
    (r"--(metric) (cosine), (dot) or (l2)", r"\1='\2', '\3' or '\4'"),
    (r"--bit-order big if(.*)or little", r"bit_order='big' if\1or 'little'"),
    (r"--(metric|encoding|math) (cosine|dot|l2|tversky|sign|fma)\b", r"\1='\2'"),
    (r"--(digits|decimal) (hex|decimal|binary|point|comma)\b", r"\1='\2'"),
    (r"--header yes\b", "header=True"),
    (r"--header no\b", "header=False"),
    (r"--id-column none\b", "id_column='none'"),
    (r"--(radius|threshold|bits|column) (?=[-\d])", r"\1="),
    (r"--id-column (?=\d)", "id_column="),
    (r"--(bit|code|unique|id)-(order|bits|pairs|column)\b", r"\1_\2"),
    (r"--array NAME", "array=NAME"),
    (r"--(array|column|digits)\b", r"\1"),
    (
        r"--(metric|encoding|bits|radius|threshold|exclusive|alpha|beta|candidates|size|offsets|strides)\b",
        r"\1",
    ),
    (r"\.npy arrays", "arrays"),
]


def reworded(message: str) -> str:
    for pattern, replacement in REWORDINGS:
        message = re.sub(pattern, replacement, message)
    return message


def call_reader(function: Callable[..., int], *arguments: object, is_long: bool = False) -> None:
    """Calls a function whose last parameter is a bridge_messages."""
    messages = ffi.new("bridge_messages *")
    if is_long:
        status = interruptibly(lambda: function(*arguments, messages))
    else:
        status = function(*arguments, messages)
    if status:
        raise exception_for(status, reworded(text_of(messages.error)))
    if messages.has_warning or log.isEnabledFor(logging.INFO):
        pass_on(text_of(messages.notes))


def pass_on(notes: str) -> None:
    for note in notes.splitlines():
        if note.startswith("warning: "):
            warn(reworded(note.removeprefix("warning: ")))
        else:
            log.info("%s", note)


def option_text(value: object) -> str:
    if isinstance(value, float | np.floating):
        return np.format_float_positional(value, trim="-")
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def meant_threshold(threshold: Number | None) -> Number | None:
    """The float 5/6 is a little above five sixths, yet a score of five sixths should meet it."""
    if isinstance(threshold, float) and 0 < threshold < 1:
        fraction = Fraction(threshold).limit_denominator(LARGEST_DENOMINATOR)
        if float(fraction) == threshold and fraction != Fraction(option_text(threshold)):
            return fraction
    return threshold


@functools.lru_cache(maxsize=256, typed=True)
def options_of(**keywords: object) -> bytes:
    """As bridge.h has them. None leaves an option out."""
    pairs = (
        name.replace("_", "-").encode() + b"\0" + c_text(option_text(value), name) + b"\0"
        for name, value in keywords.items()
        if value is not None
    )
    return b"".join(pairs)


def file_options(keywords: Mapping[str, FileKeyword]) -> bytes:
    """The options that say how a file is read. They may follow those of `options_of`."""
    for name in keywords.keys() - FILE_KEYWORDS:
        raise TypeError(f"unexpected keyword argument {name!r}")
    header = keywords.get("header")
    if isinstance(header, bool):
        keywords = {**keywords, "header": "yes" if header else "no"}
    return options_of(**keywords)


@functools.lru_cache(maxsize=256, typed=True)
def criteria_of(
    usual_metric: int,
    metric: str | None = None,
    alpha: Number | None = None,
    beta: Number | None = None,
    threshold: Number | None = None,
    radius: Number | None = None,
    exclusive: bool = False,
    k: int | None = None,
    candidates: int | None = None,
) -> CData:
    """A bridge_criteria, which calls share and must not change."""
    options = options_of(
        metric=metric,
        alpha=alpha,
        beta=beta,
        threshold=meant_threshold(threshold),
        radius=radius,
        exclusive="" if exclusive else None,
        k_nearest=k,
        candidates=candidates,
    )
    criteria = ffi.new("bridge_criteria *")
    call_reader(lib.bridge_read_criteria, options, usual_metric, criteria)
    return criteria
