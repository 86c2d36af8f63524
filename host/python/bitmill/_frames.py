"""Chooses the rows and ids of a data frame, an Arrow table, or a Parquet or Arrow file.

The rules are those of text tables. The rows are one column of vectors, or else all numeric columns.
A column that is named like an id is never a dimension. A table is refused, with the keyword that
resolves the ambiguity, if:
    several columns could be the rows, or the ids;
    the column of ids is a guess, and it repeats or the rows are for an add or an upsert;
    its first or last numeric column holds whole numbers beside fractions, or counts up by one;
    it has no column of vectors, and a column holds bytes, objects, or numbers as text.
"""

import enum
import functools
import numbers
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._columns import Array, column_values, common_length, is_arrow_list, is_instance, is_vector
from ._decoded import Hints
from ._library import log

ID_NAME = re.compile(r"(?i:(.*[_ ])?id)|.*[a-z]I[dD]")  # id, _id, doc_id, "Doc ID", docId
CERTAIN_ID_NAMES = ("id", "_id", "doc_id")  # any other column is only a guess at the ids

# What `read_csv` leaves as text although it was meant as numbers: a list, a fraction or a hash.
LIST_TEXT = re.compile(r"\s*\[\s*[-+]?\.?\d[-+\d\s.,eE]*\]\s*")
NUMBER_TEXT = re.compile(r"\s*([-+]?\d*[.,]?\d+(e[-+]?\d+)?|(0x)?[\da-f]{16,})\s*", re.IGNORECASE)
SAMPLED_CELLS = 100


class Kind(enum.Enum):
    VECTORS = enum.auto()
    NUMBERS = enum.auto()  # or booleans
    TEXT = enum.auto()
    OPAQUE = enum.auto()  # bytes or objects, which could be the rows
    OTHER = enum.auto()  # dates, lists of words, and so on


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    fetch: Callable[[], Any]  # returns the column; a file reads it only on this call
    is_label: bool = False  # part of a pandas index, and so never a dimension

    @property
    def holds_numbers(self) -> bool:
        return self.kind == Kind.NUMBERS

    def text_is_mostly(self, pattern: re.Pattern[str]) -> bool:
        if self.kind != Kind.TEXT:
            return False
        column = self.fetch()
        cells = [str(cell) for cell in getattr(column, "iloc", column)[:SAMPLED_CELLS]]
        return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)


def kind_of_arrow_type(arrow_type: Any) -> Kind:
    types = sys.modules["pyarrow"].types
    if getattr(arrow_type, "extension_name", None) == "arrow.uuid":
        return Kind.TEXT
    arrow_type = getattr(arrow_type, "storage_type", arrow_type)
    if types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    if is_arrow_list(arrow_type):
        inner = kind_of_arrow_type(arrow_type.value_type)
        return Kind.OTHER if inner in (Kind.TEXT, Kind.OTHER, Kind.OPAQUE) else Kind.VECTORS
    tests = (types.is_integer, types.is_boolean, types.is_floating, types.is_decimal)
    if any(test(arrow_type) for test in tests):
        return Kind.NUMBERS
    if types.is_temporal(arrow_type) or types.is_null(arrow_type):
        return Kind.OTHER
    is_text = str(arrow_type) in ("string", "large_string", "string_view")
    return Kind.TEXT if is_text else Kind.OPAQUE


def kind_of_polars_type(dtype: Any) -> Kind:
    polars = sys.modules["polars"]
    if dtype in (polars.List, polars.Array):
        inner = kind_of_polars_type(dtype.inner)
        return Kind.OTHER if inner in (Kind.TEXT, Kind.OTHER, Kind.OPAQUE) else Kind.VECTORS
    if dtype.is_numeric() or dtype == polars.Boolean:
        return Kind.NUMBERS
    if dtype.is_temporal() or dtype == polars.Null:
        return Kind.OTHER
    return Kind.TEXT if dtype in (polars.String, polars.Categorical, polars.Enum) else Kind.OPAQUE


def kind_of_pandas_column(column: Any) -> Kind:
    dtype = column.dtype
    if hasattr(dtype, "pyarrow_dtype"):
        return kind_of_arrow_type(dtype.pyarrow_dtype)
    if dtype.kind != "O":
        return (
            Kind.NUMBERS
            if dtype.kind in "biuf"
            else Kind.OTHER
            if dtype.kind in "mM"
            else Kind.OPAQUE
        )
    cell: Any = next(iter(column.dropna()), None)
    if is_vector(cell):
        return Kind.OTHER if len(cell) and isinstance(cell[0], str | dict) else Kind.VECTORS
    if isinstance(cell, numbers.Number | np.bool_):
        return Kind.NUMBERS
    if cell is None or hasattr(cell, "isoformat"):
        return Kind.OTHER
    return Kind.TEXT if isinstance(cell, str) or is_instance(cell, "uuid", "UUID") else Kind.OPAQUE


def range_column(label: dict[str, Any], row_count: int) -> Column:
    """Rebuilds a pandas RangeIndex, which a file stores only as its start, stop and step."""

    def fetch() -> Any:
        values = np.arange(label["start"], label["stop"], label["step"])
        if len(values) != row_count:
            raise ValueError(
                f"pandas noted {len(values)} labels {label['name']!r}, but the table now has "
                f"{row_count} rows; pass ids=, or id_column='none'"
            )
        return sys.modules["pyarrow"].array(values)

    return Column(str(label["name"]), Kind.NUMBERS, fetch, is_label=True)


def arrow_columns(schema: Any, row_count: int, fetch: Callable[[int], Any]) -> list[Column]:
    """Lists a schema's columns, including a pandas index. `fetch` reads a column by position."""
    labels = (schema.pandas_metadata or {}).get("index_columns", ())
    ranges = [
        range_column(label, row_count)
        for label in labels
        if isinstance(label, dict) and label["name"] not in (None, *schema.names)
    ]
    stored = [
        Column(
            field.name,
            kind_of_arrow_type(field.type),
            functools.cache(functools.partial(fetch, position)),
            field.name in labels,
        )
        for position, field in enumerate(schema)
    ]
    return stored + ranges


def columns_of(frame: Any) -> list[Column] | None:
    """The columns of a table in memory, or None if it is not a table."""

    def held(name: object, kind: Kind, column: Any, is_label: bool = False) -> Column:
        return Column(str(name), kind, lambda: column, is_label)

    if is_instance(frame, "pyarrow", "Table", "RecordBatch"):
        return arrow_columns(frame.schema, frame.num_rows, frame.column)
    if is_instance(frame, "polars", "DataFrame"):
        return [held(each.name, kind_of_polars_type(each.dtype), each) for each in frame]
    if not is_instance(frame, "pandas", "DataFrame"):
        return None
    columns = [held(name, kind_of_pandas_column(each), each) for name, each in frame.items()]
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            labels = frame.index.get_level_values(level)
            columns.append(held(name, kind_of_pandas_column(labels), labels, is_label=True))
    return columns


def numbers_of(objects: Array, name: str) -> Array:
    """Converts Decimal objects to floats. Integers beyond int64 stay, since they may be hashes."""
    for row, cell in enumerate(objects):
        if not isinstance(cell, numbers.Number | np.bool_):
            raise TypeError(f"{name}: row {row} is {cell!r}, which is not a number")
    are_integers = all(isinstance(cell, numbers.Integral) for cell in objects)
    return objects if are_integers else objects.astype(np.float64)


def matrix_of(columns: Sequence[Column], table_name: str) -> Array:
    """Stacks numeric columns into a matrix, in a type that holds them all."""
    parts = []
    for column in columns:
        name = f"{table_name}, column {column.name!r}"
        values = column_values(column.fetch(), name)
        if values.dtype == object and column.holds_numbers:
            values = numbers_of(values, name)
        if not column.holds_numbers or values.ndim != 1:
            raise TypeError(f"{name} must have one number in each row")
        parts.append(values)
    return np.stack(parts).T if parts else np.empty((0, 0))


def are_whole(cells: Array) -> bool:
    return cells.dtype.kind != "f" or bool((cells == np.floor(cells)).all())


def listed(columns: Sequence[Column]) -> str:
    names = [repr(column.name) for column in columns]
    return ", ".join(names if len(names) <= 8 else [*names[:6], "...", names[-1]])


def ids_in(values: Array, name: str) -> list[str] | Array:
    """Converts a column to ids. Integers stay integers, UUIDs become text, and bytes are UTF-8."""
    if values.ndim != 1 or values.dtype.kind not in "iuOSUT":
        raise TypeError(f"{name} holds {values.dtype}; ids must be strings or integers")
    if values.dtype.kind in "iu":
        ordered = np.sort(values)
        is_odd = (ordered < 0) | (ordered.astype(np.uint64) >> np.uint64(63) != 0)
        is_odd[1:] |= ordered[1:] == ordered[:-1]
        if is_odd.any():
            raise ValueError(
                f"{name} has the id {ordered[is_odd][0]}, but integer ids must be unique, and from "
                "0 to 2^63 - 1; pass id_column= with another column, id_column='none' to do "
                "without ids, or ids= with strings, which may repeat"
            )
        return values
    return [
        cell.decode("utf-8", "surrogateescape") if isinstance(cell, bytes) else str(cell)
        for cell in values.tolist()
    ]


def check_guessed_ids(ids: list[str] | Array, name: str, source: str, hints: Hints) -> None:
    """Checks the ids of a column that the caller did not choose, as intake's guessed_ids.h does.

    An upsert or a removal deletes every row that has an id. If the guess was a column such as
    tenant_id, it would delete other documents.
    """
    if name.lower() in CERTAIN_ID_NAMES or not len(ids):
        return
    if hints.changes_index:
        problem = "may hold the ids, but a change to an index does not guess them"
    elif isinstance(ids, list) and len(set(ids)) < len(ids):  # `ids_in` has checked integers
        problem = "repeats, so it may not hold the ids"
    else:
        return
    raise ValueError(
        f"{source} {name!r} {problem}; pass id_column={name!r} if it does, or else another "
        "column or id_column='none'"
    )


class Table:
    """Decides which columns are the rows, and which one holds the ids.

    Attributes:
        values: One column of vectors, hashes or fingerprints, or any number of columns of numbers.
    """

    def __init__(self, name: str, all_columns: list[Column], hints: Hints) -> None:
        column, columns, id_column = hints.column, hints.columns, hints.id_column
        self.name = name
        self.all_columns = all_columns
        self.wants_no_ids = id_column == "none"
        self.id_column = (
            None if id_column is None or self.wants_no_ids else self.find(id_column, "id_column")
        )
        if column is not None and columns is not None:
            raise ValueError("column and columns both choose the rows; pass one of them")
        if column is not None:
            self.values = [self.find(column, "column")]
        elif columns is not None:
            self.values = self.find_range(columns)
        else:
            self.values = self.default_values()
        is_guessed = (column, columns, id_column) == (None, None, None)
        self.has_certain_ends = not is_guessed or len(self.values) == hints.width
        if self.id_column in self.values:
            raise ValueError(f"{name}: column {id_column!r} cannot be both the ids and the rows")

    def find(self, key: str, keyword: str) -> Column:
        """Finds a column by its name, or else by its position from 1."""
        found = [column for column in self.all_columns if column.name == key]
        if not found and key.isdecimal() and 1 <= int(key) <= len(self.all_columns):
            return self.all_columns[int(key) - 1]
        if len(found) != 1:
            raise ValueError(
                f"{self.name} has {'more than one' if found else 'no'} column {key!r}; it has "
                f"{listed(self.all_columns)}; pass {keyword}= with a name, or a position from 1"
            )
        return found[0]

    def find_range(self, keys: str) -> list[Column]:
        """Finds the columns "FIRST-LAST". Numbers are positions, even if names are numbers."""
        ends = [
            int(end) - 1 if end.isdecimal() else self.all_columns.index(self.find(end, "columns"))
            for end in keys.split("-", 1)
        ]
        if not 0 <= ends[0] <= ends[-1] < len(self.all_columns):
            raise ValueError(
                f"columns is {keys!r}; it must be 'FIRST-LAST', within the "
                f"{len(self.all_columns)} columns of {self.name}"
            )
        return self.all_columns[ends[0] : ends[-1] + 1]

    def default_values(self) -> list[Column]:
        candidates = [
            column
            for column in self.all_columns
            if not (column.is_label or column is self.id_column or ID_NAME.fullmatch(column.name))
        ]
        vectors = [column for column in candidates if column.kind == Kind.VECTORS]
        vectors = vectors or [column for column in candidates if column.text_is_mostly(LIST_TEXT)]
        if len(vectors) > 1:
            raise ValueError(
                f"{self.name} has several columns of vectors: {listed(vectors)}; choose one with "
                f"column={vectors[0].name!r}"
            )
        if vectors:
            return vectors
        for column in candidates:
            if column.kind == Kind.OPAQUE or column.text_is_mostly(NUMBER_TEXT):
                held = "bytes or objects" if column.kind == Kind.OPAQUE else "numbers as text"
                raise ValueError(
                    f"{self.name}: column {column.name!r} holds {held}; pass "
                    f"column={column.name!r} if it is the rows, id_column={column.name!r} if it "
                    "is the ids, or else name the columns of numbers with columns="
                )
        values = [column for column in candidates if column.holds_numbers]
        if not values:
            raise ValueError(
                f"{self.name} has no column of vectors or of numbers, other than ids, among "
                f"{listed(self.all_columns)}"
            )
        return values

    def refuse_doubtful_ends(self, matrix: Array) -> None:
        """Refuses a first or last column that looks like ids or class numbers."""
        if len(self.values) < 2 or matrix.dtype.kind not in "iuf":
            return
        for column, cells in (self.values[0], matrix[:, 0]), (self.values[-1], matrix[:, -1]):
            if not are_whole(cells) or (cells == cells[:1]).all():
                continue
            counts_up = len(cells) > 2 and (cells[1:] == cells[:-1] + 1).all()
            if counts_up or not all(map(are_whole, matrix.T)):
                doubt = "counts up by one" if counts_up else "holds whole numbers beside fractions"
                raise ValueError(
                    f"{self.name}: column {column.name!r} {doubt}, so it may not be a dimension; "
                    f"pass id_column={column.name!r} if it is the ids, id_column='none' if it is "
                    "a dimension, or name the dimensions with columns='FIRST-LAST'"
                )

    def rows(self) -> Array:
        """Returns a matrix, or a 1-D array if a single column holds bytes or objects."""
        first = self.values[0]
        if len(self.values) > 1 or first.holds_numbers:
            matrix = matrix_of(self.values, self.name)
            if not self.has_certain_ends:
                self.refuse_doubtful_ends(matrix)
            return matrix
        name = f"{self.name}, column {first.name!r}"
        cells = column_values(first.fetch(), name)
        return parse_lists(cells, name) if first.kind == Kind.TEXT else cells

    def describe_cell(self, row: int, element: int) -> str:
        """For messages: where the table holds an element of `rows()`."""
        if self.values[0].holds_numbers:
            return f"{self.name}, column {self.values[element].name!r}: row {row}"
        return f"{self.name}, column {self.values[0].name!r}: row {row}, element {element}"

    def ids(self, hints: Hints) -> list[str] | Array | None:
        """Returns the ids. Skip this for queries, whose id column is allowed to be ambiguous."""
        column = self.id_column or self.default_id_column()
        left_out = [each for each in self.all_columns if each not in (*self.values, column)]
        if left_out:
            log.info("%s: left out the columns %s", self.name, listed(left_out))
        if column is None:
            return None
        name = f"{self.name}, ids from column {column.name!r} (see id_column)"
        ids = ids_in(column_values(column.fetch(), name), name)
        if self.id_column is None:
            check_guessed_ids(ids, column.name, f"{self.name}: column", hints)
        log.info("%s: column %r holds the ids", self.name, column.name)
        return ids

    def default_id_column(self) -> Column | None:
        if self.wants_no_ids:
            return None
        others = [column for column in self.all_columns if column not in self.values]
        named = [column for column in others if ID_NAME.fullmatch(column.name)]
        texts = [column for column in others if column.kind == Kind.TEXT]
        found = (
            [column for column in named if column.name.lower() in ("id", "_id")]
            or [column for column in named if column.name.lower() in CERTAIN_ID_NAMES]
            or named
            or [column for column in texts if column.is_label]
            or texts
        )
        if len(found) > 1:
            raise ValueError(
                f"{self.name}: any of the columns {listed(found)} could be the ids; pass "
                f"id_column={found[0].name!r} or another of them, or id_column='none'"
            )
        return found[0] if found else None


def parse_lists(cells: Array, name: str) -> Array:
    """Reads cells such as "[1.5, 2]", which is what a column of vectors becomes in a CSV file."""
    for row, cell in enumerate(cells):
        if not LIST_TEXT.fullmatch(str(cell)):
            raise ValueError(
                f"{name}: row {row} is the text {str(cell)[:40]!r}, which is not a list of "
                "numbers; convert hashes to integers first, as with int(text, 16)"
            )
    vectors = [np.array(re.findall(r"[^][\s,]+", cell), float) for cell in cells]
    common_length(np.array([len(vector) for vector in vectors]), name)
    return np.array(vectors)
