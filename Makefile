PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test fuzz bench bench-cuda check-install

demo: $(VENV)/.installed
	$(BIN)/prong demo $(ARGS)

test: $(VENV)/.installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest -n 2 $(ARGS)

fuzz: $(VENV)/.installed-test
	PYTHONPATH=tests $(BIN)/python -m fuzz $(ARGS)

bench: $(VENV)/.installed-bench
	$(BIN)/python -m compileall -q src  # as an installed package has, or each first call would pay for it
	$(BIN)/python -m benchmarks $(ARGS)

bench-cuda: $(VENV)/.installed-bench-cuda
	$(BIN)/python -m benchmarks.gpu $(ARGS)

# ARGS names the Pythons to try, such as "python3.11 python3.13".
check-install:
	$(PYTHON) .ci/check_install.py $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

# One stamp for each extra, so that the demo does not wait for the linters or for Numba.
$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
