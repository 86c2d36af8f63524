"""The manual's `pycon` examples print what it shows. A page's blocks run in order, as doctests.

tools/test-wheel runs this, with the packages that the examples import.
"""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^```pycon\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if FENCE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples(page):
    examples = "\n".join(FENCE.findall(page.read_text()))
    test = doctest.DocTestParser().get_doctest(examples, {}, page.name, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted > 0
    assert failed == 0
