PYTHON ?= python3
BIN := .venv/bin
# Python compiles only the modules that are used, and the tests start it hundreds of times.
PIP := $(BIN)/pip install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: pack test test-all lint toolchain clean

pack: toolchain
	$(BIN)/shadergen build specs/

test: .venv/dev
	$(MAKE) --jobs 2 lint toolchain
	$(BIN)/pytest -n auto --dist worksteal -m "not heavy"

# Adds the slow tests: a pairwise sample of the library, packaging, Chromium and the Rust consumer.
test-all: test
	tests/install-heavy.sh
	$(BIN)/shadergen toolchain install --gpus
	$(BIN)/pytest -n auto --dist worksteal -m heavy

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

toolchain: .venv/base
	$(BIN)/shadergen toolchain install $(TOOLCHAIN_FLAGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(PIP) --editable ".[run,toolchain]"
	touch $@

.venv/dev: pyproject.toml | $(BIN)/pip
	$(PIP) --editable ".[run,toolchain,dev]"
	touch .venv/base $@

clean:
	rm -rf .venv .shadergen-cache
