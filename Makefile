PYTHON ?= python3
OLDER_PYTHON ?= python3.13
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
DATA = $(if $(DATA_DIR),--data-dir "$(DATA_DIR)")

.PHONY: run install test test-all test-slow test-extras lint reproduce-all reproduce-quick bench

run: install
	$(BIN)/credal-exp task=setvalued distance=kl

install: $(VENV)/has-core

# The idle threads of one process's BLAS would spin on the other's core.
test: $(VENV)/has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal -m "not extras and not slow"

test-all: test test-slow test-extras

test-slow: $(VENV)/has-test
	$(BIN)/pytest -n 2 --dist worksteal -m "slow and not extras"

test-extras: $(VENV)/has-test $(VENV)/has-dask $(VENV)/has-llm
	$(BIN)/pytest -m extras

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reproduce-all: install
	$(BIN)/python scripts/reproduce.py $(DATA)

reproduce-quick: install
	$(BIN)/python scripts/reproduce.py --quick

bench: $(VENV)/has-bench $(VENV)/has-deep $(VENV)/rivals/installed
	$(BIN)/python -m scripts.bench $(DATA) $(ONLY)

# AutoGluon needs an older Python and pandas than the package does.
$(VENV)/rivals/installed:
	$(OLDER_PYTHON) -m venv $(VENV)/rivals
	$(VENV)/rivals/bin/pip install --quiet 'autogluon.tabular[lightgbm,xgboost]==1.6.3' skrub==0.11.0
	@touch $@

$(VENV)/has-core: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	@touch $@

$(VENV)/has-%: $(VENV)/has-core
	$(INSTALL) --editable ".[$*]"
	@touch $@
