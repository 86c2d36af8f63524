"""Decodes rows from Python objects, and from files of other libraries, into a Decoded.

The C code in host/intake/, which the command uses too, then decides whether the rows are bits or
vectors.
"""

import os
from typing import Any

import numpy as np

from . import _bit_rows, _foreign_files
from ._arrays import as_array
from ._columns import Array, column_values, is_column, is_instance, is_vector
from ._decoded import TABLE_KEYWORDS, Decoded, Hints
from ._frames import Column, Table, columns_of
from ._library import CData, c_path, lib, text_of


def hints_of(settings: CData, index: Any, *, are_queries: bool, has_ids: bool) -> Hints:
    """Builds Hints from a struct row_settings, and the snapshot that the rows are for, if any."""
    hints = Hints(are_queries=are_queries, needs_ids=not (are_queries or has_ids))
    for keyword in TABLE_KEYWORDS:
        text = getattr(settings.file, keyword)
        setattr(hints, keyword, text_of(text) if text else None)
    hints.has_encoding = bool(settings.encoding or settings.query_encoding or settings.word_bits)
    if index is None:
        hints.needs_metric = not (settings.has_metric or hints.has_encoding)
        hints.are_numbers = settings.has_metric and settings.metric >= lib.BITMILL_COSINE
        hints.hash_bits = settings.bits
        hints.expects_hashes = not hints.has_encoding and settings.bits not in (
            0,
            _bit_rows.WORD_BITS,
        )
    else:
        hints.are_numbers = index.info.dimensions > 0
        hints.hash_bits = index.info.bits
        hints.expects_hashes = not hints.has_encoding and index.model.encoding == lib.HASHES
        hints.width = index.info.dimensions
        hints.changes_index = not are_queries
    return hints


def decode_file(path: os.PathLike[str], hints: Hints) -> Decoded | None:
    """Decodes a file of another library. Returns None for a file that the C readers handle."""
    name = os.fsdecode(path)
    foreign_format = text_of(lib.bridge_foreign_format(c_path(path)))
    if foreign_format == "parquet":
        return decode_table(_foreign_files.parquet_columns(name), name, hints)
    if foreign_format == "arrow":
        return decode_table(_foreign_files.arrow_file_columns(name), name, hints)
    if foreign_format == "hdf5":
        return _foreign_files.read_hdf5(name, hints)
    return _foreign_files.read_faiss(name, hints) if foreign_format == "faiss" else None


def is_integer(value: object) -> bool:
    """Whether a value could be a hash. NumPy's narrower integers are elements of a row."""
    return type(value) is int or (isinstance(value, np.integer) and value.itemsize == 8)


def is_row_of_frame(value: Any, hints: Hints) -> bool:
    """Whether a value is a pandas Series that holds one row, indexed by column names."""
    return (
        is_instance(value, "pandas", "Series")
        and len(value) == hints.width > 0
        and all(isinstance(label, str) for label in value.index)
        and not is_vector(value.iloc[0])
    )


def decode(value: Any, name: str, hints: Hints) -> Decoded:
    """Decodes rows that are in memory."""
    if type(value) is not np.ndarray and (columns := columns_of(value)) is not None:
        return decode_table(columns, name, hints)
    hints.refuse_all_but(source=f"{name} is neither a table nor a file")
    if _bit_rows.is_rdkit_vector(value):
        decoded = _bit_rows.decode_rdkit_vectors([value], name, hints)
    elif is_row_of_frame(value, hints):
        return Decoded(as_array(value, name), column_names=list(value.index))
    elif is_integer(value) and not hints.are_numbers:
        decoded = _bit_rows.decode_hashes([int(value)], name, hints)
    else:
        return decode_cells(column_values(value, name) if is_column(value) else value, name, hints)
    decoded.is_single = True
    return decoded


def decode_cells(cells: Any, name: str, hints: Hints) -> Decoded:
    """Decodes a matrix, one row of numbers, or a sequence with one object for each row."""
    holds_objects = isinstance(cells, np.ndarray) and cells.dtype == object and cells.ndim == 1
    if (holds_objects or isinstance(cells, list | tuple)) and len(cells):
        if _bit_rows.is_rdkit_vector(cells[0]):
            return _bit_rows.decode_rdkit_vectors(cells, name, hints)
        if all(map(is_integer, cells)):
            return _bit_rows.decode_integers(list(map(int, cells)), name, hints)
        if all(type(cell) is bytes for cell in cells):
            return _bit_rows.decode_byte_strings(cells, name, hints)
    return Decoded(as_array(cells, name))


def are_hashes(numbers: Array, hints: Hints) -> bool:
    """Whether a table's numbers are one column of wide integers that are to be compared as bits."""
    is_wide_column = numbers.size == len(numbers) and numbers.dtype in (np.int64, np.uint64, object)
    return is_wide_column and not (hints.are_numbers or hints.needs_metric or hints.has_encoding)


def decode_table(columns: list[Column], name: str, hints: Hints) -> Decoded:
    hints.refuse_all_but("column", "columns", "id_column", source=f"{name} is a table")
    table = Table(name, columns, hints)
    cells = table.rows()
    is_scalar = all(column.holds_numbers for column in table.values)
    if is_scalar and are_hashes(cells, hints):
        decoded = _bit_rows.decode_hashes([int(cell) for cell in cells.ravel()], name, hints)
    else:
        decoded = decode_cells(cells, name, hints)
        decoded.describe_cell = table.describe_cell
        names = [column.name for column in table.values]
        if is_scalar and not all(map(str.isdecimal, names)):  # 0, 1, 2 are default names
            decoded.column_names = names
    if hints.needs_ids:
        decoded.ids = table.ids(hints)
    return decoded
