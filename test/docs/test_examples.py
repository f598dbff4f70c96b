"""Runs the example scripts, and the Python blocks of each page from top to bottom.

The tutorials run in the documentation build instead.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = {
    ".md": re.compile(r"^```python\n(?P<code>.*?)^```", re.MULTILINE | re.DOTALL),
    ".rst": re.compile(
        r"^(?P<indent> *)\.\. code(?:-block)?:: python\n(?: +:.*\n)*"
        r"(?P<code>(?:(?P=indent) +.*\n|\n)+)",
        re.MULTILINE,
    ),
}


def code_of(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return text
    return "\n".join(textwrap.dedent(block["code"]) for block in BLOCKS[path.suffix].finditer(text))


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.rst"))]
EXAMPLES = [*filter(code_of, PAGES), *sorted(ROOT.glob("docs/examples/*.py"))]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_example_runs_without_warnings(path, tmp_path):
    script = tmp_path / "example.py"
    script.write_text(code_of(path), encoding="utf-8")
    run = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "Warning" not in run.stderr


def test_the_pages_with_examples_are_found():
    assert {"README.md", "simulation.rst", "learning.rst", "quickstart.py"} <= {
        path.name for path in EXAMPLES
    }


def test_ci_runs_the_test_command_of_the_readme():
    command = (ROOT / ".ci" / "run").read_text(encoding="utf-8").splitlines()[-1]
    assert command in (ROOT / "README.md").read_text(encoding="utf-8").splitlines()


def test_the_readme_links_to_every_page_and_to_nothing_missing():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    linked = {ROOT / target for target in re.findall(r"\]\((?!https:)(.*?)\)", text)}
    assert [path for path in linked if not path.exists()] == []
    pages = {*ROOT.glob("docs/*.rst"), *ROOT.glob("docs/tutorials/*.py")}
    assert {path.name for path in pages - linked} == {"index.rst", "release-notes.rst"}
