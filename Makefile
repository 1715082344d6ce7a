PYTHON ?= python3
BIN := .venv/bin

.PHONY: pack test test-all lint toolchain clean

pack: toolchain
	$(BIN)/shadergen build specs/

# The tests start Python hundreds of times, so compile the package first, even where
# PYTHONDONTWRITEBYTECODE is set.
test: lint toolchain
	$(BIN)/python -m compileall -q codegen
	$(BIN)/pytest -n auto --dist worksteal -m "not heavy"

# Adds the slow tests: every variant of the library, packaging, Chromium and the Rust consumer.
test-all: test
	tests/install-heavy.sh
	$(BIN)/pytest -n auto --dist worksteal -m heavy

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

toolchain: .venv/base
	$(BIN)/shadergen toolchain install $(TOOLCHAIN_FLAGS)

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[run,toolchain]"
	touch $@

.venv/dev: .venv/base
	$(BIN)/pip install --quiet --editable ".[run,toolchain,dev]"
	touch $@

clean:
	rm -rf .venv .shadergen-cache
