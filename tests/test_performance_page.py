"""The page on performance shows the figures that the benchmarks kept, and no others."""

import importlib
from pathlib import Path


def test_the_tables_are_those_of_the_saved_figures(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "benchmarks")
    tables = importlib.import_module("tables")
    assert "| instructions added to a call" in tables.page()
    assert tables.PAGE.read_text() == tables.page(), "run `python benchmarks/tables.py`"
