"""The API reference has a page for each public module, whose tables list its names."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = {
    re.search(r"^\.\. automodule:: (.+)", text, re.MULTILINE)[1]: text
    for text in (path.read_text(encoding="utf-8") for path in ROOT.glob("docs/api/*.rst"))
}
# The top level exports what users need of these.
INTERNAL = {"reservoir", "simulation", "storage", "sweeps"}


def test_every_package_with_exports_has_a_page():
    exporting = {
        path.parent.name
        for path in ROOT.glob("qiskit_reservoir/*/__init__.py")
        if "__all__" in path.read_text(encoding="utf-8")
    }
    expected = {"qiskit_reservoir", *(f"qiskit_reservoir.{name}" for name in exporting - INTERNAL)}
    assert set(PAGES) == expected
    overview = (ROOT / "docs" / "api.rst").read_text(encoding="utf-8")
    assert expected <= set(overview.split())


@pytest.mark.parametrize("name", sorted(PAGES))
def test_the_tables_list_each_public_name_once(name):
    module = importlib.import_module(name)
    listed = re.findall(r"^ {6}(\w+)$", PAGES[name], re.MULTILINE)
    assert sorted(listed) == sorted(module.__all__)
    # Sphinx leaves out whatever has no docstring.
    assert [entry for entry in listed if not getattr(module, entry).__doc__] == []
