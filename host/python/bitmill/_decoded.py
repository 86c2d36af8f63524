"""The input (Hints) and the output (Decoded) of the decoders that `_decoding` chooses from."""

from collections.abc import Callable
from dataclasses import dataclass

from ._columns import Array

TABLE_KEYWORDS = ("array", "column", "columns", "id_column")


@dataclass
class Hints:
    """The caller's keywords, and what is known of the index that the rows are for."""

    array: str | None = None
    column: str | None = None
    columns: str | None = None
    id_column: str | None = None

    are_queries: bool = False
    needs_ids: bool = False  # False for queries, and where the caller passes ids
    changes_index: bool = False  # the rows are for an add or an upsert
    needs_metric: bool = False  # a new index, for which the caller has named no metric or encoding
    has_encoding: bool = False  # the caller has said how numbers become bits
    are_numbers: bool = False  # the metric compares vectors, which rules out hashes
    hash_bits: int = 0  # the length of the index's rows, or the caller's `bits`
    expects_hashes: bool = False  # even small integers are then hashes
    width: int = 0  # the index's dimensions

    def refuse_all_but(self, *allowed: str, source: str) -> None:
        """Refuses keywords that do not apply, since ignoring one could select the wrong rows."""
        for keyword in TABLE_KEYWORDS:
            if keyword not in allowed and getattr(self, keyword) is not None:
                raise ValueError(f"{source}, so {keyword} does not apply")


@dataclass
class Decoded:
    """Rows as an array, with the ids, metric and other facts that their source provides."""

    rows: Array
    ids: list[str] | Array | None = None
    metric: str | None = None
    column_names: list[str] | None = None
    fingerprint_bits: int = 0  # if not 0, the rows are bytes with the low bit first, as in FPS
    hash_bits: int = 0  # if not 0, each row is the bytes of one number, high bit first
    is_single: bool = False  # the source was a single row, not a list of one row
    describe_cell: Callable[[int, int], str] | None = None  # where a table holds rows[i, j]
