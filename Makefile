# Any current Python will do here. It only installs uv, which then finds or downloads the one in .python-version.
PYTHON ?= python3
UV ?= .uv/bin/uv
BIN = .venv/bin
PINNED_PYTHON := $(shell cat .python-version)
ENVIRONMENT = .venv/python-$(PINNED_PYTHON)
INSTALL = $(UV) pip install --quiet --python $(BIN)/python --constraints constraints.txt --editable
PYTEST = $(BIN)/pytest -q --ignore=tests/benchmarks

# uv installs no bytecode, so with this set every new process would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test compile compile-cluster lint bench pins

# For instance: make run ARGS="-d churn.csv --target Churn"
run: .venv/runtime
	$(BIN)/python -m harness run $(ARGS)

# Some of the tests alone: make test ARGS="-k tuning"
test: .venv/development
ifdef ARGS
	$(BIN)/pytest $(ARGS)
else
	@$(MAKE) --no-print-directory --jobs=2 compile lint compile-cluster
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(PYTEST) --numprocesses=2 --dist=worksteal -m "not alone"
	$(PYTEST) -m alone
endif

compile: .venv/development
	$(BIN)/python -c "import reference_impls; reference_impls.compile_kernels()"

# Each worker of a test's cluster would otherwise compile the same kernels.
compile-cluster: .venv/development
	$(BIN)/python scripts/compile_cluster_kernels.py

lint: .venv/development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -qqq --collect-only tests/benchmarks

bench: .venv/development
	@$(INSTALL) '.[bench]'
	$(BIN)/pytest tests/benchmarks --benchmark-only --benchmark-columns=min,median,max,rounds $(ARGS)

# Pin the latest release of each library that the others allow.
pins: $(ENVIRONMENT)
	$(UV) pip compile --quiet --python $(BIN)/python --upgrade --all-extras --no-annotate \
		--custom-compile-command "make pins" --output-file constraints.txt pyproject.toml

# From inside this folder, pyenv's python3 would insist on the version in .python-version.
.uv/bin/uv:
	cd / && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

$(ENVIRONMENT): | $(filter .uv/%,$(UV))
	$(UV) venv --quiet --clear --seed --python $(PINNED_PYTHON) .venv
	@touch $@

.venv/runtime: pyproject.toml constraints.txt $(ENVIRONMENT) | $(filter .uv/%,$(UV))
	@echo "Installing into .venv, with Python $(PINNED_PYTHON)."
	@$(INSTALL) .
	@touch $@

.venv/development: pyproject.toml constraints.txt $(ENVIRONMENT) | $(filter .uv/%,$(UV))
	@echo "Installing into .venv, with Python $(PINNED_PYTHON) and the development tools."
	@$(INSTALL) '.[cluster,cuda,dev]'
	@touch .venv/runtime $@
