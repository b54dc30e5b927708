PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TEXT ?= Although it was late, we kept working to finish the roof that the storm had damaged. But the rain came back. As a result, we had to stop.

.PHONY: demo install test quick page lint

demo: $(VENV)/.inference
	@$(BIN)/lmgc parse --scope document --text "$(TEXT)"

install: $(VENV)/.development

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

quick: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

# It needs a chromium on the PATH.
page: install
	$(BIN)/python -m pip install --quiet --constraint constraints.txt playwright==1.66.1
	$(BIN)/pytest -m browser

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.inference: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@
