"""The manual's links lead somewhere, its settings exist, and its Python runs."""

import inspect
import re
from pathlib import Path

import pytest
from typer.main import get_command

import cropaudit
from cropaudit.cli import JOBS, build_app
from cropaudit.design.settings import FIELDS, FLAGS
from tools import reference

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("*/README.md")])
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize(
    ("index", "pages"),
    [("README.md", "docs"), ("README.md", "docs/guides"), ("docs/evidence/README.md", "docs/evidence")],
)
def test_an_index_leads_to_every_page(index, pages):
    index = ROOT / index
    others = (page.relative_to(index.parent) for page in (ROOT / pages).glob("*.md") if page != index)
    assert not [page for page in others if f"({page})" not in index.read_text()]


def test_the_reference_is_what_the_code_says():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "Run: python -m tools.reference"
    assert {name for names in JOBS.values() for name in names} == set(get_command(build_app()).commands)


def test_every_setting_has_a_flag_and_a_keyword():
    keywords = inspect.signature(cropaudit.audit).parameters
    assert (set(FIELDS) - set(FLAGS), set(FIELDS) - set(keywords)) == ({"canvas"}, {"croppers"})


def test_the_python_examples(capfd):
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(code, {"__name__": "__main__"})
    printed = capfd.readouterr().out
    assert "cannot say whether center favours anyone" in printed
    assert printed.endswith("uninformative\n")
