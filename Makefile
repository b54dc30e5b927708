PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TEXT ?= Although it was late, we kept working to finish the roof that the storm had damaged. But the rain came back. As a result, we had to stop.

.PHONY: demo install test quick page browser lint

demo: $(VENV)/.inference
	@$(BIN)/lmgc parse --scope document --text "$(TEXT)"

install: $(VENV)/.development

test: browser
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m ""

quick: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

page: browser
	$(BIN)/pytest -m browser

# The tests take a chromium from the PATH, or else Playwright's own.
browser: install
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ] && ! grep -qi ubuntu /etc/os-release; then \
		apt-get update -qq && \
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium >/dev/null; \
	else $(BIN)/playwright install --only-shell chromium; fi

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno lint
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno fmt --check

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.inference: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@
