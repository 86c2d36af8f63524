"""An id reads back from a .csv or .tsv file as the text that it was."""

import csv
from pathlib import Path

import pytest
from program import bitmill, written

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1,A2)", '=HYPERLINK("x")', "-1-1", "-inf", "-0x1F"]
TEXTS = ["plain", '"5-HT', '3" plate', "a,b", "1-1", "a=b", "-12", "+1.5e3", "-.5", "'quoted"]
IDS = FORMULAS + TEXTS
GUARDED = [f"'{name}" for name in FORMULAS] + TEXTS

# Each command, and the column that then lists every id in order.
COMMANDS = [
    (["search", "--query", "0f", "-k", len(IDS)], "target"),
    (["search", "--count", "--threshold", 1], "query"),
    (["cluster", "--threshold", 1, "--method", "leader"], "item"),
    (["pick", "-n", len(IDS)], "item"),
]


@pytest.fixture
def rows():
    return written("rows.fps", "#FPS1\n" + "".join(f"0f\t{name}\n" for name in IDS))


def column(path, name):
    with Path(path).open(newline="") as file:
        table = csv.DictReader(file, dialect="excel-tab" if path.endswith("tsv") else "excel")
        return [row[name] for row in table]


@pytest.mark.parametrize("path", ["out.csv", "out.tsv"])
@pytest.mark.parametrize(("command", "name"), COMMANDS)
def test_formulas_get_an_apostrophe_unless_ids_are_raw(rows, path, command, name):
    assert "--raw-ids" in bitmill(*command, rows, "-o", path).err
    assert column(path, name) == GUARDED
    assert "apostrophe" not in bitmill(*command, rows, "-o", path, "--raw-ids").err
    assert column(path, name) == IDS


def test_standard_output_and_other_files_get_ids_as_they_are(rows):
    command = [*COMMANDS[0][0], rows]
    run = bitmill(*command)
    assert [line.split("\t")[1] for line in run.out.splitlines()[1:]] == IDS
    assert "apostrophe" not in run.err + bitmill(*command, "-o", "out.txt").err
    assert Path("out.txt").read_text() == run.out
