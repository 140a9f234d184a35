PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# The oldest Python that Prong supports, with the lowest release of each dependency; and the newest.
PYTHON_oldest ?= python3.11
PYTHON_newest ?= python3.14
PACKAGES_oldest = $(shell $(PYTHON) tools/requirements.py --lowest demo conformance)
PACKAGES_newest := 'numpy>=2.5'

.PHONY: demo test lint other-versions test-oldest test-newest test-windows test-arm fuzz bench bench-cuda check-install

demo: $(VENV)/.installed
	$(BIN)/prong demo $(ARGS)

# With ARGS, such as "tests/dispatch/test_jit.py -k pickle", the runs on other versions are left out.
test: $(VENV)/.installed-test
	$(MAKE) -j 2 lint $(if $(ARGS),,other-versions)
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)
	$(if $(ARGS),,$(MAKE) test-oldest test-newest)

lint: $(VENV)/.installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# One after the other, since each writes the package's metadata.
other-versions:
	$(MAKE) $(VENV)/oldest/.installed
	$(MAKE) $(VENV)/newest/.installed

test-oldest test-newest: test-%: $(VENV)/%/.installed
	$(VENV)/$*/bin/python -c 'import sys, numpy; print("Python", sys.version.split()[0], "with NumPy", numpy.__version__)'
	$(VENV)/$*/bin/pytest -n 2 tests/conformance $(ARGS)
	$(VENV)/$*/bin/prong demo --out $(VENV)/$*/edges.png > /dev/null

# Under Wine and under qemu, from a wheel. ARGS takes the place of the tests.
test-windows test-arm: test-%: build/%/.installed $(BIN)/pip
	rm -rf build/lib build/$*/*.whl
	$(BIN)/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir build/$* .
	tools/platforms/$*.sh build/$* --no-deps --no-compile build/$*/*.whl
	build/$*/python -m prong demo --out build/$*/edges.png
	build/$*/python -m pytest -n 2 --dist worksteal -q $(or $(ARGS),@tests/portable.txt)

build/windows/.installed build/arm/.installed: build/%/.installed: pyproject.toml tools/platforms/%.sh
	tools/platforms/$*.sh $(@D) $(patsubst %,'%',$(shell $(PYTHON) tools/requirements.py conformance))
	@touch $@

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
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --upgrade $(PACKAGES_$*) --editable '.[conformance]'
	@touch $@

# One stamp for each extra, so that the demo does not wait for the linters or for Numba.
$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
