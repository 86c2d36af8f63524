"""Converts columns of pandas, Arrow and Polars to NumPy arrays.

A column of vectors becomes a matrix, and any other column becomes a 1-D array. NumPy has no null,
so a null raises an error that names its row. None of the three libraries is imported here, because
a caller who has such a column has already imported its library.
"""

import numbers
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def is_instance(value: object, module: str, *names: str) -> bool:
    """As `isinstance` for classes of a module, without importing that module."""
    imported = sys.modules.get(module)
    return any(isinstance(value, getattr(imported, name, ())) for name in names)


def is_column(value: object) -> bool:
    return (
        is_instance(value, "pandas", "Series", "Index")
        or is_instance(value, "pandas.api.extensions", "ExtensionArray")
        or is_instance(value, "pyarrow", "Array", "ChunkedArray")
        or is_instance(value, "polars", "Series")
    )


def column_values(column: Any, name: str) -> Array:
    """Converts a column that `is_column` accepts. The result may share the column's memory."""
    if is_instance(column, "pyarrow", "Array", "ChunkedArray"):
        return arrow_values(column, name)
    if is_instance(column, "polars", "Series"):
        return polars_values(column, name)
    return pandas_values(column, name)


def refuse_null(is_null: Any, name: str, width: int | None = None) -> NoReturn:
    """`is_null` has a boolean for each row, or with `width` for each element of each row."""
    row, element = divmod(int(np.argmax(np.asarray(is_null))), width or 1)
    place = f"row {row}" if width is None else f"row {row}, element {element}"
    raise ValueError(f"{name}: {place} is null; fill in the nulls, or drop their rows")


def common_length(lengths: Array, name: str) -> int:
    """The length that all vectors of a column must have."""
    width = int(lengths[0]) if len(lengths) else 0
    for row in np.flatnonzero(lengths != width)[:1]:
        raise ValueError(f"{name}: row {row} has {lengths[row]} elements, but row 0 has {width}")
    return width


def is_arrow_list(arrow_type: Any) -> bool:
    """Whether it is any of Arrow's list types: plain, large, fixed-size or a view."""
    return hasattr(arrow_type, "value_field")


def arrow_values(column: Any, name: str) -> Array:
    """Arrow stores the elements of all lists contiguously, which is a matrix in C order."""
    pyarrow = sys.modules["pyarrow"]
    if isinstance(column, pyarrow.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column, pyarrow.DictionaryArray):
        column = column.dictionary_decode()
    if column.null_count:
        refuse_null(column.is_null(), name)
    if isinstance(column, pyarrow.ExtensionArray):
        if column.type.extension_name == "arrow.uuid":
            return np.array(column.to_pylist(), object)
        column = column.storage  # for a tensor type, a fixed-size list
    shape: tuple[int, ...] = (len(column),)
    if is_arrow_list(column.type):
        width = getattr(column.type, "list_size", None)
        shape = (len(column), width or common_length(column.value_lengths().to_numpy(), name))
        column = column.flatten()
        if column.null_count:
            refuse_null(column.is_null(), name, shape[1])
    if pyarrow.types.is_decimal(column.type) or pyarrow.types.is_null(column.type):
        column = column.cast(pyarrow.float64())
    values: Array = column.to_numpy(zero_copy_only=False)
    return values.reshape(shape)


def polars_values(column: Any, name: str) -> Array:
    """Converts a Polars column without pyarrow, which may not be installed."""
    polars = sys.modules["polars"]
    if column.null_count():
        refuse_null(column.is_null(), name)
    shape: tuple[int, ...] = (len(column),)
    if column.dtype == polars.Object:
        return typed_cells(column.to_numpy(), name)
    if column.dtype == polars.List:
        shape = (len(column), common_length(column.list.len().to_numpy(), name))
    elif column.dtype == polars.Array:
        shape = (len(column), *column.dtype.shape)
    if 0 in shape[1:]:
        return np.empty(shape)
    if len(shape) > 1:
        column = column.reshape((-1,)) if column.dtype == polars.Array else column.explode()
        if column.null_count():
            refuse_null(column.is_null(), name, len(column) // shape[0])
    if column.dtype == polars.Decimal:
        column = column.cast(polars.Float64)
    values: Array = column.to_numpy()
    return values.reshape(shape)


def pandas_values(column: Any, name: str) -> Array:
    array = getattr(column, "array", column)
    if is_instance(column.dtype, "pandas", "ArrowDtype"):
        return arrow_values(array.__arrow_array__(), name)
    # In a plain column of numbers a NaN is a value, which the operation accepts or refuses.
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
    if not is_plain and array.isna().any():
        refuse_null(array.isna(), name)
    values: Array = np.asarray(array, getattr(column.dtype, "numpy_dtype", None))
    return typed_cells(values, name) if values.dtype == object else values


def typed_cells(cells: Array, name: str) -> Array:
    """Converts an array of objects to a typed array, if they are vectors, numbers or booleans.

    Other arrays are returned unchanged. That includes integers beyond int64, which NumPy might
    round.
    """
    if not len(cells):
        return np.empty(0)
    if not is_vector(cells[0]):
        are_numbers = all(isinstance(cell, numbers.Real | np.bool_) for cell in cells)
        are_integers = all(type(cell) is int or isinstance(cell, np.integer) for cell in cells)
        is_exact = not are_integers or all(-(2**63) <= int(cell) < 2**63 for cell in cells)
        return (
            np.array(cells.tolist(), np.int64 if are_integers else None)
            if are_numbers and is_exact
            else cells
        )
    require_equal_lengths(list(cells), name)
    matrix = np.array(list(cells))
    if matrix.dtype == object and np.equal(matrix, np.array(None)).any():
        refuse_null(np.equal(matrix, np.array(None)), name, matrix[0].size)
    return matrix


def is_vector(cell: object) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def require_equal_lengths(cells: Sequence[Any], name: str) -> None:
    for row, cell in enumerate(cells):
        if not is_vector(cell):
            raise ValueError(f"{name}: row {row} is {cell!r}, but row 0 is a vector")
    common_length(np.fromiter(map(len, cells), np.int64, len(cells)), name)
