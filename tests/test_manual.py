"""The Python examples of each page run, one after another, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def script_of(text):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def scripts():
    """Of each page, and of each page of the last release whose examples have changed since."""
    found = {script_of(page.read_text()): page.name for page in PAGES}
    for section in (ROOT / "tests/released/examples.md").read_text().split("\n## ")[1:]:
        found.setdefault(script_of(section), f"released {section.split()[0]}")
    return [pytest.param(script, id=name) for script, name in found.items() if script]


@pytest.mark.parametrize("text", scripts())
def test_examples(text, tmp_path, gpu):
    (script := tmp_path / "example.py").write_text(text)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=300, env=os.environ)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in (re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings)
