PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# The oldest and the newest Python that Prong supports, each with its NumPy.
PYTHON_oldest ?= python3.11
PYTHON_newest ?= python3.14
NUMPY_oldest := numpy==2.0.0
NUMPY_newest := numpy>=2.5

.PHONY: demo test test-oldest test-newest fuzz bench bench-cuda check-install

demo: $(VENV)/.installed
	$(BIN)/prong demo $(ARGS)

# With ARGS, such as "tests/dispatch/test_jit.py -k pickle", the runs on other versions are left out.
test: $(VENV)/.installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)
	$(if $(ARGS),,$(MAKE) test-oldest test-newest)

test-oldest test-newest: test-%: $(VENV)/%/.installed
	$(VENV)/$*/bin/python -c 'import sys, numpy; print("Python", sys.version.split()[0], "with NumPy", numpy.__version__)'
	$(VENV)/$*/bin/pytest -n 2 tests/conformance $(ARGS)

fuzz: $(VENV)/.installed-test
	PYTHONPATH=tests $(BIN)/python -m fuzz $(ARGS)

bench: $(VENV)/.installed-bench
	$(BIN)/python -m compileall -q src  # as an installed package has, or each first call would pay for it
	$(BIN)/python -m benchmarks $(ARGS)

bench-cuda: $(VENV)/.installed-bench-cuda
	$(BIN)/python -m benchmarks.gpu $(ARGS)

# ARGS names the Pythons to try, such as "python3.11 python3.14".
check-install:
	$(PYTHON) .ci/check_install.py $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

# pyenv runs only the version that is selected, and nothing else reads PYENV_VERSION.
$(VENV)/oldest/.installed $(VENV)/newest/.installed: $(VENV)/%/.installed: pyproject.toml Makefile
	PYENV_VERSION=$(PYTHON_$*:python%=%) $(PYTHON_$*) -m venv $(@D) \
		|| { echo "The tests need $(PYTHON_$*): install it, or give its path as PYTHON_$*=..." >&2; exit 1; }
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --upgrade '$(NUMPY_$*)' --editable '.[conformance]'
	@touch $@

# One stamp for each extra, so that the demo does not wait for the linters or for Numba.
$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
