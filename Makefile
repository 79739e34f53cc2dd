# Each target sets up its own environment in .venv. It needs only Python 3.10 or later.
PYTHON ?= python3
DEVICE ?= cuda
BIN := .venv/bin

.PHONY: demo test lint docs bench gpu

demo: .venv/base
	$(BIN)/rankgauge demo

test: .venv/with-test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 -m "not extras and not slow"

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/with-docs
	$(BIN)/python -m scripts.doc_tables
	$(BIN)/mkdocs build --strict

# A forced OpenBLAS kernel can halve the speed of the product that we are measured against.
bench: .venv/with-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ONLY)

# The device's tests and benchmarks. It installs PyTorch, unless .venv has a build already.
gpu: .venv/with-test
	$(BIN)/python -m pip install -q -e ".[torch]"
	$(BIN)/python -m benchmarks.gpu $(DEVICE)
	$(BIN)/python -m pytest -q tests/placement/test_torch_counter.py -k $(DEVICE)

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/with-%: .venv/base
	$(BIN)/python -m pip install -q --group $*
	touch $@
