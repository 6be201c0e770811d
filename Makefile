PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

LIGHT_TESTS = tests/harness/data tests/harness/test_resuming.py tests/harness/test_api.py tests/plugins/test_openml.py

.PHONY: run test test-engine test-harness bench

# For instance: make run ARGS="-d churn.csv --target Churn"
run: .venv/runtime
	$(BIN)/python -m harness run $(ARGS)

# Two cores share the checks that keep to one each. Tests that measure, or fit with OpenMP, then have the machine alone.
test: .venv/development
	@$(MAKE) --no-print-directory --jobs=2 test-engine test-harness
	$(BIN)/pytest --ignore=tests/reference_impls $(addprefix --ignore=,$(LIGHT_TESTS)) $(ARGS)

test-engine: .venv/development
	$(BIN)/pytest -q tests/reference_impls $(ARGS)

test-harness: .venv/development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q $(LIGHT_TESTS) $(ARGS)

bench: .venv/development
	@$(INSTALL) '.[bench]'
	$(BIN)/pytest tests/benchmarks --benchmark-only --benchmark-columns=min,median,max,rounds $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or newer is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. This takes a minute or two, once."
	@$(INSTALL) .
	@touch $@

.venv/development: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, with the development tools. This takes a minute or two, once."
	@$(INSTALL) '.[dev]'
	@touch .venv/runtime $@
