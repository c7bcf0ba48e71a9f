PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
export PATH := $(BIN):$(PATH)
export LC_ALL := C.UTF-8
SUDO := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI,GPUFABRIC_LAB_CACHE)
# The lab makes namespaces and mounts, so it runs as root.
LAB := $(SUDO) env PATH="$(PATH)" PYTHONPATH=tests PYTHONDONTWRITEBYTECODE=1 $(BIN)/python
LAB_PYTEST := $(LAB) -m pytest -p no:cacheprovider -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: check lint types unit unit-oldest-python test sanity test-lab test-faults test-gpu test-upstream bench bench-gpu lab demo docs manual

check: lint types unit

test: $(VENV)/ready
	$(MAKE) --jobs=3 --output-sync=target lab sanity check unit-oldest-python
	$(LAB_PYTEST) -m 'not thorough' tests/lab tests/integration

lint: $(VENV)/ready
	ruff check .
	ruff format --check .
	PYTHONPATH=. lint-imports --no-cache --no-logo
	ansible-lint --offline </dev/null
	python tools/reference.py --check

types: $(VENV)/ready
	mypy

unit: $(VENV)/ready
	pytest -q -n 2 tests/unit

# Python 3.8 comes from micromamba, into the lab's cache.
unit-oldest-python: $(VENV)/ready
	$(LAB) -m support.oldest_python

sanity: $(VENV)/ready
	python tools/sanity.py

test-lab: lab
	$(LAB_PYTEST) tests/lab $(if $(K),-k '$(K)')

GPUFABRIC_FAULT_SEED ?= $(shell date +%s)
test-faults: lab
	$(subst env PATH=,env GPUFABRIC_FAULT_SEED=$(GPUFABRIC_FAULT_SEED) PATH=,$(LAB_PYTEST)) -rP tests/lab/test_faults*.py $(if $(K),-k '$(K)')

# Downloads and compiles the real upstream sources.
test-upstream: lab
	$(subst env PATH=,env GPUFABRIC_UPSTREAM=1 PATH=,$(LAB)) -m pytest -p no:cacheprovider -s tests/upstream $(if $(K),-k '$(K)')

# Uses the Python that has your torch; it needs pytest and requirements.txt. Changes no GPU setting.
test-gpu:
	PATH="$(subst $(BIN):,,$(PATH))" $(PYTHON) -m pytest -s tests/gpu $(if $(K),-k '$(K)')

bench: lab
	mkdir -p build
	$(subst PYTHONPATH=,PYTHONPATH=collections:,$(LAB)) -m bench -k '$(K)'

# Needs nvcc, idle NVIDIA GPUs, and the Python of test-gpu. Changes no GPU setting.
bench-gpu:
	PATH="$(subst $(BIN):,,$(PATH))" PYTHONPATH=collections:tests $(PYTHON) -m bench --gpu -k '$(K)'

demo: lab
	$(LAB) -m support.lab.demo

# Writes what the commands of the manual print on lab nodes into its pages.
manual: lab
	$(LAB) -m support.lab.manual $(PAGE)

docs: $(VENV)/ready
	python tools/reference.py

lab: $(VENV)/ready
	$(SUDO) sh tools/apt-install.sh $(shell cat tests/support/lab/packages.txt)
	$(LAB) -m support.lab.prepare

$(VENV)/ready: requirements.txt requirements-dev.txt
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(SUDO) sh tools/apt-install.sh python3-venv
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@
