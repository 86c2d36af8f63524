"""What `cmake --install` installs."""

import re
import shutil

import pytest
from shell import ROOT, exported_symbols, find, options_by_command, run

HEADERS = sorted(path.name for path in (ROOT / "host/include/bitmill").iterdir())


@pytest.mark.parametrize("library", ["libbitmill.so", "libbitmill.a"])
def test_a_library_exports_what_the_headers_declare_and_no_more(prefix, library):
    text = run("cc", "-E", "-P", f"-I{prefix}/include", prefix / "include/bitmill/bitmill.h")
    declared = set(re.findall(r"\b(bitmill_\w+)\(", text))
    assert "bitmill_popcount" in declared
    assert exported_symbols(find(prefix, library)) == declared


def test_the_shared_library_is_versioned_and_needs_only_opencl_and_libc(prefix):
    dynamic = run("objdump", "--private-headers", find(prefix, "libbitmill.so"))
    assert re.findall(r"SONAME +(\S+)", dynamic) == ["libbitmill.so.0"]
    needed = set(re.findall(r"NEEDED +lib(\w+)\.so", dynamic))
    assert needed - {"pthread", "dl"} == {"OpenCL", "c"}


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize(("language", "standard"), [("c", "c11"), ("c++", "c++11")])
def test_a_header_compiles_alone_and_twice(prefix, header, language, standard):
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    compiler = ["cc", "-x", language, f"-std={standard}", f"-I{prefix}/include", *warnings]
    run(*compiler, "-fsyntax-only", "-", input=f"#include <bitmill/{header}>\n" * 2)


def test_the_man_page_has_every_command_and_option(prefix):
    page = run(
        *["sh", "-c", 'man --warnings --local-file "$0" 2>&1', find(prefix, "bitmill.1")],
        env={"MANWIDTH": "100", "LC_ALL": "C"},
    )
    assert "warning" not in page
    common, *sections = re.split(r"^   bitmill (?=\w+: )", page, flags=re.MULTILINE)
    texts = {"": common} | {section.split(":")[0]: section for section in sections}
    for command, options in options_by_command(prefix / "bin/bitmill").items():
        tags = re.findall(r"^ {7}(?:(-\w), )?(--[a-z-]+)", texts[command], re.MULTILINE)
        assert options <= {name for names in tags for name in names}


@pytest.mark.usefixtures("_on_the_paths")
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("index c", ["create", "compact"]),
        ("index add r", []),
        ("bit", ["bitextract", "bitinsert", "bitpack", "bitunpack"]),
        ("--quiet pop", ["popcount"]),
        ("--verb", ["--verbose"]),
        ("popcount --p", ["--per", "--portable"]),
        ("popcount --per ", ["element", "row", "position"]),
        ("bench --quick bs", ["bsmad"]),
        ("check km", ["kmeans"]),
        ("check popcount --device g", ["gpu"]),
        ("bench -o b", []),
        ("bench --baseline b", []),
        ("popcount b", []),
    ],
)
def test_bash_completion(prefix, line, expected):
    script = """source "$0"; COMP_WORDS=(bitmill "$@"); COMP_CWORD=$#
        _bitmill bitmill "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completion = prefix / "share/bash-completion/completions/bitmill"
    assert run("bash", "-c", script, completion, *line.split(" ")).split() == expected


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
@pytest.mark.parametrize("header", sorted(path.name for path in (ROOT / "cl/bitmill").iterdir()))
def test_an_opencl_header_compiles_alone_and_defines_only_prefixed_names(prefix, header):
    compiler = ["clang", "-x", "cl", "-cl-std=CL1.2", f"-I{prefix}/include", "-Wall", "-Werror"]
    source = f"#include <bitmill/{header}>\n" * 2
    run(*compiler, "-fsyntax-only", "-", input=source)
    text = run(*compiler, "-E", "-dD", "-P", "-cl-no-stdinc", "-", input="START\n" + source)
    names = re.findall(
        r"(?:^#define|always_inline\)\) (?:struct )?\w+) (\w+)", text.split("START\n")[1], re.M
    )
    assert names
    assert [name for name in names if not name.lower().startswith("bitmill_")] == []
