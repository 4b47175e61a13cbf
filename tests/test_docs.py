"""Every example in the manual and the docstrings runs. Blocks marked `py` or `bash` need a cluster or a user's file."""

import doctest
import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

import fastk2
from fastk2.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python":
            exec(compile(code, page.name, "exec"), scope)
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("fastk2 "):
                assert main(shlex.split(line, comments=True)[1:]) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([\w./]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_reference_names_all_that_is_public():
    text = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in fastk2.__all__ if not re.search(rf"`{name}\b", text)] == []


def test_the_docstrings_examples_run():
    names = [module.name for module in pkgutil.walk_packages(fastk2.__path__, "fastk2.")]
    outcomes = [doctest.testmod(importlib.import_module(name), extraglobs={"fastk2": fastk2}) for name in names]
    assert sum(outcome.attempted for outcome in outcomes) > 20
    assert sum(outcome.failed for outcome in outcomes) == 0
