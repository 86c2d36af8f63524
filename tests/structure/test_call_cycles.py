"""No calls run in a circle between the C files of host/, so they can be read from the bottom up.

A file uses another if its object file needs a symbol that the other's defines. So a table of
function pointers uses the files that it points into. A callback that is passed as an argument
makes no use of its file.
"""

import os
import subprocess
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BITMILL_BUILD", ROOT / "build"))


def symbols(objects, option):
    """Yields a file and a name for each symbol. One run of nm takes all, as it starts slowly."""
    files = {str(path): file for file, path in objects.items()}
    command = ["nm", "--portability", "--print-file-name", "--extern-only", option, *files]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for line in listing.splitlines():
        path, _, symbol = line.rpartition(": ")
        yield files[path], symbol.split()[0]


def uses_between(objects):
    """Maps each file to the files that it uses, and each of those to the symbols that it needs."""
    homes = {name: file for file, name in symbols(objects, "--defined-only")}
    uses = {file: {} for file in objects}
    for file, name in symbols(objects, "--undefined-only"):
        if name in homes:
            uses[file].setdefault(homes[name], []).append(name)
    return uses


def find_cycles(uses):
    """Describes a cycle, takes one of its uses out of `uses`, and goes on until none is left."""
    cycles = []
    while True:
        try:
            TopologicalSorter(uses).prepare()
        except CycleError as error:
            steps = list(pairwise(reversed(error.args[1])))
        else:
            return cycles
        cycles.append(sorted(f"{a} uses {b}: {', '.join(uses[a][b])}" for a, b in steps))
        user, used = min(steps, key=lambda step: len(uses[step[0]][step[1]]))
        del uses[user][used]


def host_objects():
    """Maps each source's path below host/ to its object file, such as TARGET.dir/ops/bsmad.c.o."""
    objects = {}
    for line in (BUILD / "host-objects.txt").read_text().splitlines():
        target, _, source = line.removesuffix(".o").rpartition(".dir/")
        folder = "python" if target.endswith("bitmill_bridge") else ""
        objects[str(Path(folder, source))] = line
    return objects


def test_every_c_file_of_the_host_is_examined():
    sources = {str(path.relative_to(ROOT / "host")) for path in (ROOT / "host").rglob("*.c")}
    for_windows = {source for source in sources if source.startswith("os/windows/")}
    assert sources - host_objects().keys() == for_windows


def test_the_host_has_no_cycle():
    uses = uses_between(host_objects())
    assert "job_begin" in uses["ops/popcount/popcount.c"]["runtime/job.c"]
    cycles = find_cycles(uses)
    assert not cycles, "\n\n".join("\n".join(cycle) for cycle in cycles)


def test_a_cycle_through_a_table_is_found(tmp_path):
    sources = {
        "a.c": "void b(void); void a(void) { b(); }",
        "b.c": "extern void (*table[])(void); void b(void) { table[0](); }",
        "table.c": "void a(void); void (*table[])(void) = {a};",
        "outside.c": "void a(void), b(void); void outside(void) { a(); b(); }",
    }
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    subprocess.run(["cc", "-c", *sources], cwd=tmp_path, check=True)
    uses = uses_between({name: (tmp_path / name).with_suffix(".o") for name in sources})
    assert find_cycles(uses) == [
        ["a.c uses b.c: b", "b.c uses table.c: table", "table.c uses a.c: a"]
    ]
