"""Tables as pandas, Polars, NumPy and the csv module write them: each is read right, or refused."""

import csv
import io
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from bitmill import Index

TABLES_FOR_EACH_WRITER = 600

AWKWARD = [
    *["a, b", "x;y", "tab\there", "two words", "two\nlines", 'say "hi"', '"We', '5"', "it's"],
    *["#12", "# Installing", "% off", "NA", "null", "nan", "True", "1e5", "007", "12", "-3.5"],
    *[
        "run 1",
        "1,5",
        "[1, 2]",
        "cafe",
        "é ü",
        "数据",
        "=A1",
        "2024-01-01",
        "top 10 # hits",
        "1 2 3",
    ],
]
KINDS_OF_ID = {
    "plain": lambda rng, row: f"doc_{row}",
    "awkward": lambda rng, row: rng.choice(AWKWARD),
    "some awkward": lambda rng, row: rng.choice([f"doc{row}", rng.choice(AWKWARD)]),
    "sentences": lambda rng, row: " ".join(rng.choices(["In", "2020", "we", "saw,", "7"], k=5)),
    "marked": lambda rng, row: f"#tag{row}",
    "counting": lambda rng, row: row + 1,
    "integers": lambda rng, row: rng.randrange(10**6),
    "64 bits": lambda rng, row: rng.randrange(2**62, 2**63),
    "padded": lambda rng, row: f"{rng.randrange(1000):05}",
    "short hex": lambda rng, row: f"A{row:03}",
    "long hex": lambda rng, row: f"{rng.getrandbits(96):024x}",
    "dates": lambda rng, row: f"2024-01-{row + 1:02}",
    "arXiv": lambda rng, row: f"2101.{10001 + 10 * row}",
}
ID_NAMES = ["id", "ID", "_id", "doc_id", "Id", "item id", "userId"] * 3 + ["name", "title"]
TITLES = ["Embeddings", "Run 7", "Export of May", "# made by a script", "Results\n"]


@dataclass
class Table:
    columns: dict
    values: np.ndarray
    ids: list | None
    id_column: int | None
    separator: str
    has_header: bool


def random_table(rng):
    rows, width = rng.choice([2, 3, 8, 30]), rng.choice([2, 3, 5, 16])
    values = np.array(
        [[rng.randrange(-4000, 4000) * 2 + 1 for _ in range(width)] for _ in range(rows)]
    )
    values = values / 64
    form = rng.choice(["{}", "x{}", "f{}", "dim {}"])
    columns = [(form.format(i), values[:, i].tolist()) for i in range(width)]
    has_header, ids, place = rng.random() < 0.7, None, None
    if rng.random() < 0.85:
        kind = rng.choice([kind for kind in KINDS_OF_ID if has_header or kind != "arXiv"])
        ids = [KINDS_OF_ID[kind](rng, row) for row in range(rows)]
        place = rng.choice([0, width, rng.randrange(width + 1)])
        # With no header, nothing tells a fraction from a value, or a whole number among values.
        if not has_header and all(is_number(name) for name in ids):
            place, ids = rng.choice([0, width]), [1000 + 7 * row for row in range(rows)]
        columns.insert(place, (rng.choice(ID_NAMES), ids))
        ids = [str(name) for name in ids]
    return Table(dict(columns), values, ids, place, rng.choice(",,;\t "), has_header)


def is_number(name):
    try:
        float(str(name).replace(",", ".").replace("True", "1"))
    except ValueError:
        return False
    return True


def by_pandas(table, rng):
    pandas = pytest.importorskip("pandas")
    has_labels = table.has_header and table.separator != " " and rng.random() < 0.4
    if has_labels:
        table.id_column = 0 if table.ids is None else table.id_column + 1
        table.ids = table.ids or [str(row) for row in range(len(table.values))]
    return pandas.DataFrame(table.columns).to_csv(
        sep=table.separator,
        header=table.has_header,
        index=has_labels,
        decimal=rng.choice(".,") if table.separator == ";" else ".",
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC]),
    )


def by_polars(table, rng):
    return (
        pytest.importorskip("polars")
        .DataFrame(table.columns)
        .write_csv(
            separator=table.separator,
            include_header=table.has_header,
            quote_style=rng.choice(["necessary", "necessary", "always", "non_numeric"]),
        )
    )


def by_csv(table, rng):
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    writer = csv.writer(text, delimiter=table.separator, quoting=quoting)
    if table.has_header:
        writer.writerow(table.columns)
    for row in zip(*table.columns.values(), strict=True):
        writer.writerow(row)
        if rng.random() < 0.1:
            writer.writerow(rng.choice([[], [""] * len(row)]))
    return text.getvalue()


def by_numpy(table, rng):
    """It quotes nothing, so no cell may hold the separator, a quote or a line break."""

    def plain(cell):
        return "".join("_" if c in f'{table.separator}\t\n"' else c for c in cell)

    table.ids = table.ids and [plain(name) for name in table.ids]
    columns, formats = (
        list(table.columns.values()),
        [rng.choice(["%.18e", "%.6f"])] * len(table.columns),
    )
    if table.ids:
        columns[table.id_column], formats[table.id_column] = table.ids, "%s"
    text = io.StringIO()
    header = table.separator.join(map(plain, table.columns)) if table.has_header else ""
    cells = np.array(columns, object).T
    np.savetxt(
        text, cells, formats, table.separator, header=header, comments=rng.choice(["", "# "])
    )
    return text.getvalue()


def is_read(table, text, **keywords):
    """False if the table is refused. If it is read, its rows and ids must be right."""
    Path("table.txt").write_bytes(text.encode())
    try:
        index = Index.from_file("table.txt", **keywords)
    except (ValueError, OSError):
        return False
    assert index.rows(range(len(index))).tolist() == table.values.tolist(), text
    assert (None if index.ids is None else list(index.ids)) == table.ids, text
    return True


@pytest.mark.parametrize("write", [by_pandas, by_polars, by_csv, by_numpy])
def test_no_table_is_misread_and_few_with_a_header_need_an_option(write):
    rng = random.Random(write.__name__)
    with_header, refused = 0, []
    for _ in range(TABLES_FOR_EACH_WRITER):
        table = random_table(rng)
        text = write(table, rng)
        if rng.random() < 0.25:
            text = rng.choice(TITLES) + "\n" + text
        with_header += table.has_header
        if not is_read(table, text, **rng.choice([{}, {"metric": "l2"}])):
            refused += [text] * table.has_header
            id_column = "none" if table.ids is None else table.id_column + 1
            is_read(table, text, header=table.has_header, id_column=id_column)
    assert len(refused) <= with_header / 10, refused[:5]
