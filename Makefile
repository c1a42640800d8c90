PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
JOBS ?= auto
FUZZ_SECONDS ?= 600
DEMO_WHEEL := jaxlib-0.10.2-cp311-cp311-manylinux_2_27_x86_64.whl

export PATH := $(abspath $(BIN)):$(PATH)
# The tests start hundreds of interpreters, which should not each compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test coverage test-real lint format bench fuzz policies symbols compat docs

setup: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(READY)
	@wheel=$$($(BIN)/python -m tools.published $(DEMO_WHEEL)) && \
	$(BIN)/wheelcheck check "$$wheel" && echo && $(BIN)/wheelcheck why "$$wheel" GLIBC_2.27

test: $(READY)
	$(BIN)/python -m pytest -q -n $(JOBS) --ignore tests/real $(TESTS)

coverage: $(READY)
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -q -n $(JOBS) --ignore tests/real
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage html --quiet
	$(BIN)/coverage report

test-real: $(READY)
	tools/install-real-tier.sh
	$(BIN)/python -m pytest -q -n $(JOBS) tests/real

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: $(READY)
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.limits
	$(BIN)/python -m benchmarks.environment
	$(BIN)/python -m benchmarks.hand_written
	$(BIN)/python -m benchmarks.backport
	$(BIN)/python -m benchmarks.locks
	$(BIN)/python -m benchmarks.images
	$(BIN)/python -m benchmarks.stripping

fuzz: $(READY)
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python -m tools.fuzz $(FUZZ_SECONDS)

policies: $(READY)
	$(BIN)/python -m tools.make_policies

symbols: $(READY)
	$(BIN)/python -m tools.make_symbols
	$(BIN)/python -m tools.make_python_symbols

compat: $(READY)
	$(BIN)/python -m tools.make_compat

docs: $(READY)
	$(BIN)/python -m tools.make_rule_reference
	$(BIN)/python -m tools.make_command_reference
	$(BIN)/python -m tools.make_json_reference
