# Every target does its own set-up. `make FLAGS="-O performance"` passes flags to the build.
PYTHON ?= python3
FLAGS ?=
BENCH ?=
TORCH ?= torch==2.13.0
BIN := .venv/bin
# Runs a command with the system programs that the tests need, installing them first.
WITH_SYSTEM := sh scripts/with-system.sh

.PHONY: build check test lint test-kernels test-torch bench clean

build: .venv/.installed
	$(BIN)/shadergen build $(FLAGS)

# Fails if a shader or a promised look-up is broken, or if an existing output is out of date.
check: .venv/.installed
	test -e generated/manifest.json || $(BIN)/shadergen build $(FLAGS)
	$(BIN)/shadergen build --check $(FLAGS)

test: lint
	$(WITH_SYSTEM) $(BIN)/pytest -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every shader of the kernel library against its NumPy reference.
test-kernels: .venv/.installed-dev
	$(WITH_SYSTEM) $(BIN)/shadergen test

test-torch: .venv/.installed-dev
	$(BIN)/python -c "import torch" 2>/dev/null || $(BIN)/pip install -q "$(TORCH)"
	$(WITH_SYSTEM) $(BIN)/pytest -m torch

bench: .venv/.installed
	$(BIN)/python tests/benchmarks/build.py $(BENCH)
	$(if $(BENCH),,$(BIN)/python tests/benchmarks/build.py --jinja)

clean: .venv/.installed
	$(BIN)/shadergen clean

$(BIN)/pip:
	$(PYTHON) -m venv .venv || { sh scripts/apt-install.sh python3-venv && $(PYTHON) -m venv .venv; }

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
