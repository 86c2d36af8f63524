"""The manual's examples do what it shows, against an installed bitmill.

A page's blocks run in order, in one empty folder:

- In a `console` block, a line that starts with "$ " is a command, and the lines after it are its
  standard output. "..." stands for any text.
- A `c` block whose first line is a comment that names a file is saved under that name.
- So is such a `python` block. The rest of the page is skipped unless its imports are installed.
- `pycon` blocks are left to tests/python/manual.py.
- Other blocks are not run. Use `sh` for what needs a GPU, root or much time.
"""

import re
from pathlib import Path

import pytest
from interface import INCLUDE, read_headers, recorded
from shell import ROOT, options_by_command, run

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_RUN_HERE = {"performance.md"}  # it needs its hardware
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run_session(block):
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, expected = step.split("\n", 1)
        actual = run("bash", "-e", "-o", "pipefail", "-c", command)
        pattern = ".*".join(map(re.escape, expected.split("...")))
        assert re.fullmatch(pattern, actual, re.DOTALL), f"{command} printed:\n{actual}"


@pytest.mark.usefixtures("_on_the_paths")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name not in NOT_RUN_HERE and "```console" in page.read_text()],
    ids=lambda page: page.name,
)
def test_examples(page):
    for language, block in FENCE.findall(page.read_text()):
        if language == "console":
            run_session(block)
        elif language == "c" and (name := re.match(r"/\* (\w+\.cl?) \*/", block)):
            Path(name[1]).write_text(block)
        elif language == "python" and (name := re.match(r"# (\w+\.py)", block)):
            for module in re.findall(r"^(?:from|import) (\w+)", block, re.MULTILINE):
                pytest.importorskip(module)
            Path(name[1]).write_text(block)


@pytest.mark.parametrize("block", ["$ echo 1\n2\n", "$ echo 1\n", "$ false | cat\n"])
def test_an_untrue_example_fails(block):
    with pytest.raises(AssertionError):
        run_session(block)


def test_the_command_reference_and_help_have_the_same_options(prefix):
    listed = options_by_command(prefix / "bin/bitmill")
    text = (ROOT / "docs/commands.md").read_text()
    documented = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))
    assert documented == {name for names in listed.values() for name in names if name[1] == "-"}
    assert set(listed) - {""} <= set(" ".join(re.findall(r"^## (.*)", text, re.MULTILINE)).split())


def test_the_manual_names_only_what_the_library_has():
    headers = read_headers(INCLUDE)
    headers += "".join(path.read_text() for path in (ROOT / "cl/bitmill").iterdir())
    for page in PAGES:
        names = set(re.findall(r"`(bitmill_[a-z_]+)`", page.read_text()))
        assert names <= set(re.findall(r"\w+", headers)), page.name


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_source_paths_exist(page):
    prose = FENCE.sub("", page.read_text())
    for path in re.findall(r"`((?:cl|host|tests|tools)/[\w./-]+)", prose):
        assert (ROOT / path).exists(), path


def broken_links(page, manual):
    """The page's links and images that lead to no file or heading in the folder `manual`."""
    prose = re.sub("`.*?`", "", FENCE.sub("", page.read_text()))
    broken = []
    for link in re.findall(r'(?:\]\(|\bsrc=")(?!http)([^)"]*)', prose):
        path, _, anchor = link.partition("#")
        target = (page.parent / path if path else page).resolve()
        is_installed = target.is_file() and target.is_relative_to(manual.resolve())
        if not is_installed or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_in_the_installed_manual(prefix, page):
    manual = prefix / "share/doc/bitmill"
    assert broken_links(manual / page.relative_to(ROOT), manual) == []


def test_broken_links_are_found(tmp_path):
    (tmp_path / "source.c").touch()
    page = tmp_path / "manual/page.md"
    page.parent.mkdir()
    page.write_text("# A\n[a](#a) [b](page.md#b) ![plot](plot.svg) [`source.c`](../source.c)\n")
    assert broken_links(page, page.parent) == ["page.md#b", "plot.svg", "../source.c"]


def test_every_json_field_is_documented():
    text = (ROOT / "docs/json.md").read_text()
    fields = re.findall(r"^json .*\.(\w+):", "\n".join(recorded()), re.MULTILINE)
    assert fields
    assert [field for field in fields if f"`{field}`" not in text] == []
