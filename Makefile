PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# A process for each core, so each gets one thread. A file's fixtures are made once.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --dist loadscope

.PHONY: run quick test lint docs package

run: $(VENV)/.has-run
	$(BIN)/dcviz $(ARGS)

quick: $(VENV)/.has-test
	$(PYTEST) tests/core tests/data tests/io tests/test_layout.py $(ARGS)

test: $(VENV)/.has-test
	$(PYTEST) $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.has-docs
	$(BIN)/mkdocs build --strict

package: $(VENV)/.has-test
	$(BIN)/python -m tests.installs

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "dcviz needs Python 3.11 or newer. Try: make run PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[figures]'
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@ $(VENV)/.has-run
