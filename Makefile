PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# `unspool run` would start programs in another environment that is active.
unexport VIRTUAL_ENV

.PHONY: demo test test-slow test-frameworks test-all test-team lint bench bench-peers bench-team

demo: $(VENV)/demo.installed
	$(BIN)/python examples/demo.py

test: lint
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8 -m "not slow"

test-slow: $(VENV)/test.installed
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8 -m slow

# It builds an environment for each framework in .frameworks/; see tests/frameworks.
test-frameworks: $(VENV)/test.installed
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadgroup tests/frameworks

# These start and stop OpenSearch themselves; see scripts/cluster.py. The fault test needs 3 nodes.
NODES ?= 3
test-all: test test-slow test-frameworks test-team

test-team: $(VENV)/test.installed
	OPENSEARCH_NODES=$(NODES) $(BIN)/python -m pytest -q tests/catalog tests/team tests/inspector -k "cluster or faults"

lint: $(VENV)/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/test.installed
	$(BIN)/python benchmarks/run.py $(if $(SAVE),--save) $(ONLY)

bench-peers: $(VENV)/test.installed
	$(BIN)/python benchmarks/run.py --peers --json .peers/figures.json $(if $(SAVE),--save) $(ONLY)

bench-team: $(VENV)/test.installed
	$(BIN)/python benchmarks/team.py $(if $(SAVE),--save)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/demo.installed: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(INSTALL) --editable . $$(grep -E '^openai(-agents)?==' requirements-dev.txt)
	$(BIN)/python -m compileall -q src
	touch $@

$(VENV)/test.installed: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(INSTALL) --editable '.[all]' --requirement requirements-dev.txt
	$(BIN)/python -m compileall -q src
	touch $@
