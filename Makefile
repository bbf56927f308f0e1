# Every target does its own set-up. `make FLAGS="-O performance"` passes flags to the build.
PYTHON ?= python3
FLAGS ?=
BENCH ?=
TORCH ?= torch==2.13.0
PYTHONS ?= 3.10 3.14
BIN := .venv/bin
# Runs a command with the system programs that the tests need, installing them first.
WITH_SYSTEM := sh scripts/with-system.sh

.PHONY: build check test lint test-kernels test-torch test-swiftshader test-windows test-pythons bench clean

build: .venv/.installed
	$(BIN)/shadergen build $(FLAGS)

# Fails if a shader or a promised look-up is broken, or if an existing output is out of date.
check: .venv/.installed
	test -e generated/manifest.json || $(BIN)/shadergen build $(FLAGS)
	$(BIN)/shadergen build --check $(FLAGS)

test: lint
	$(WITH_SYSTEM) $(BIN)/pytest -n auto

lint: .venv/.installed-dev .venv/actionlint/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	.venv/actionlint/bin/actionlint .github/workflows/*.yml

# Every shader of the kernel library against its NumPy reference.
test-kernels: .venv/.installed-dev
	$(WITH_SYSTEM) $(BIN)/shadergen test

test-torch: .venv/.installed-dev
	$(BIN)/python -c "import torch" 2>/dev/null || $(BIN)/pip install -q "$(TORCH)"
	$(WITH_SYSTEM) $(BIN)/pytest -m torch

test-swiftshader: .venv/.installed-dev
	sh scripts/install-swiftshader.sh
	$(BIN)/pytest -m swiftshader tests/simulator

# Only the files that have the marker are read: others import what Wine's Python lacks.
test-windows: .venv/.installed-dev
	bash scripts/wine-python.sh -m pytest -n auto -m windows \
	  $$(grep -rl --include='test_*.py' 'mark\.windows' tests)

# The oldest and the newest Python: the unit tests, and the same output as the usual Python gives.
test-pythons: .venv/.installed-dev
	for version in $(PYTHONS); do $(WITH_SYSTEM) sh scripts/test-python.sh $$version || exit 1; done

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

.venv/actionlint/.installed: | .venv/.installed
	$(BIN)/python codegen/shadergen/toolchain/conda_install.py $(@D) actionlint=1.7
	touch $@
