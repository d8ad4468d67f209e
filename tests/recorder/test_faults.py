import pytest

import unspool
from unspool.recorder import faults
from unspool.this_process import State


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setattr(faults, "_warned", set())
    monkeypatch.setattr(State, "debug", False)


def fail():
    with faults.shielded("testing"):
        raise ValueError("some private" + " content")


def test_a_fault_is_one_line_that_quotes_nothing(capsys):
    fail()
    fail()
    (line,) = capsys.readouterr().err.splitlines()
    assert "UNSPOOL_DEBUG=1" in line and "private" not in line


def test_the_debug_variable_adds_a_traceback(monkeypatch, capsys):
    monkeypatch.setenv("UNSPOOL_DEBUG", "1")
    fail()
    said = capsys.readouterr().err
    assert "Traceback" in said and "ValueError: some private content" in said


def test_the_debug_argument_adds_a_traceback(capsys):
    with unspool.run(debug=True):
        fail()
    assert "Traceback" in capsys.readouterr().err
