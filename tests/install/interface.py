#!/usr/bin/env python3
"""Prints the public interface of the build, one promise a line.

To record additions: tests/install/interface.py > tests/install/interface.txt
Any line that this removes from the file is a promise broken.
"""

import json
import re
import tempfile
from pathlib import Path

from shell import BUILD, ROOT, exported_symbols, options_by_command, run

INCLUDE = ROOT / "host/include"
# Promised too, but a run has them only if its times fall out so.
CHANCE_FIELDS = {"above_ceiling"}


def read_headers(include):
    """bitmill's own declarations, without comments, macros or line breaks."""
    text = run("cc", "-E", "-DBITMILL_API=", "-w", f"-I{include}", include / "bitmill/bitmill.h")
    pieces = re.findall(r'^# \d+ "(.*)".*\n((?:(?!#).*\n)*)', text, re.MULTILINE)
    ours = "".join(piece for path, piece in pieces if path.startswith(str(include)))
    return " ".join(re.sub(r"__attribute__\(\(.*?\)\)\)", "", ours).split())


def functions(headers):
    """Prototypes without the parameters' names, which may change."""
    for result, name, parameters in re.findall(r"([\w *]+?)\b(bitmill_\w+)\((.*?)\);", headers):
        types = re.sub(r"(?<=[ *])\w+(?=,|$)", "", parameters)
        yield name, f"function {name}({types.replace(' ,', ',').strip()}) -> {result.strip()}"


def fields(body):
    """(name, type) in order, with `size_t m, n, k` taken apart."""
    for declaration in filter(None, map(str.strip, body.split(";"))):
        if callback := re.fullmatch(r"(.*?)\(\*(\w+)\)(.*)", declaration):
            yield callback[2], f"{callback[1]}(*){callback[3]}"
        else:
            kind, names = re.fullmatch(r"(.*?[ *])((?:\w+, )*\w+)(?:\[.*\])?", declaration).groups()
            yield from ((name, kind.strip()) for name in names.split(", "))


def ask_compiler(include, questions):
    """Answers each (printf format, its arguments as C) with one line."""
    prints = "".join(f'printf("{form}\\n", {values});\n' for form, values in questions)
    source = f"#include <bitmill/bitmill.h>\n#include <stdio.h>\nint main(void) {{\n{prints}}}\n"
    with tempfile.TemporaryDirectory() as folder:
        run("cc", f"-I{include}", "-x", "c", "-", "-o", f"{folder}/ask", input=source)
        return run(f"{folder}/ask").splitlines()


def structs(headers):
    found = re.findall(r"typedef struct (\w+) \{(.*?)\}", headers)
    return {name: list(fields(body)) for name, body in found}


def may_grow(members):
    return members[0][0] == "struct_size"


def layouts(include):
    """A field's number is recorded too, so that none can be slipped into padding before it."""
    headers, questions = read_headers(include), []
    for kind, body in re.findall(r"typedef enum (\w+) \{(.*?)\}", headers):
        names = re.findall(r"(?:^|,) ?(\w+)", body)
        questions += [(f"enum {kind} {name} = %d", name) for name in names]
    for struct, members in structs(headers).items():
        if not may_grow(members):
            questions.append((f"struct {struct}: %zu bytes", f"sizeof({struct})"))
        for number, (name, kind) in enumerate(members):
            form = f"field {struct}.{name}: number {number}, %zu bytes at %zu, {kind}"
            questions.append((form, f"sizeof((({struct} *)0)->{name}), offsetof({struct}, {name})"))
    return ask_compiler(include, questions)


def json_fields(path, value):
    yield f"json {path}: {'number' if type(value) in (int, float) else type(value).__name__}"
    if isinstance(value, dict):
        for key, member in value.items():
            if key not in CHANCE_FIELDS:
                yield from json_fields(f"{path}.{key}", member)
    elif isinstance(value, list):
        for member in value:
            yield from json_fields(f"{path}[]", member)


def index_documents(program):
    """Of an index of each kind."""
    header = b"{'descr': '|u1', 'fortran_order': False, 'shape': (2,)}\n"
    array = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + b"\7\11"
    sources = [(array, "--bit-order=big"), (array, "--metric=l2"), (b"#type=A\nff\n", "--quiet")]
    with tempfile.TemporaryDirectory() as folder:
        rows, index = Path(folder, "rows"), Path(folder, "index")
        for content, option in sources:
            rows.write_bytes(content)
            run(program, "index", "create", rows, "-o", index, option)
            document = run(program, "index", "info", index, "--json")
            yield from json_fields("index", json.loads(document))


def json_documents(program):
    """Runs that between them bring out the fields, those of failures included."""

    def document(line, **options):
        return json.loads(run(program, *line.split(), "--json", "--device=cpu", **options))

    bench = "bench sgemm --shape 16x16x16"
    baseline = document(bench)
    baseline["results"][0]["seconds"] = 1000
    yield from json_fields("devices", document("devices"))
    yield from index_documents(program)
    for report in [
        baseline,
        document(f"{bench} --baseline -", input=json.dumps(baseline)),
        document("bench search --shape 16x1x8"),
        document("bandwidth --size 64KiB --offsets 0 --strides 1"),
        document("check popcount --ptx", status=77),
        # PoCL's popcount built-in, replaced by another, gives wrong results.
        document(
            "check popcount --quick --variant portable",
            status=1,
            env={"POCL_EXTRA_BUILD_FLAGS": "-D_cl_popcount=_cl_clz"},
        ),
    ]:
        yield from json_fields("report", report)


def python_names():
    python = re.search(r"^BITMILL_PYTHON:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
    script = Path(__file__).with_name("python_interface.py")
    return run(python, "-B", script, env={"PYTHONPATH": str(BUILD / "python")}).splitlines()


def interface():
    program, symbols = BUILD / "bitmill", exported_symbols(BUILD / "libbitmill.so")
    lines = [line for name, line in functions(read_headers(INCLUDE)) if name in symbols]
    lines += layouts(INCLUDE)
    for command, options in options_by_command(program).items():
        lines += [f"command {command or '*'} {option}" for option in sorted(options)]
    return lines + sorted(set(json_documents(program))) + python_names()


def recorded():
    return Path(__file__).with_name("interface.txt").read_text().splitlines()


if __name__ == "__main__":
    print(*interface(), sep="\n")
