PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint bench bench-peers

demo: $(VENV)/demo.installed
	$(BIN)/python examples/demo.py

test: lint
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8

lint: $(VENV)/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/test.installed
	$(BIN)/python benchmarks/run.py $(ONLY)

bench-peers: $(VENV)/test.installed
	$(BIN)/python benchmarks/run.py --peers $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/demo.installed: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(INSTALL) --editable . $$(grep -E '^openai(-agents)?==' requirements-dev.txt)
	touch $@

$(VENV)/test.installed: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(INSTALL) --editable '.[all]' --requirement requirements-dev.txt
	touch $@
