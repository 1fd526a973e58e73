PYTHON ?= python3
VENV ?= .venv
BUILD ?= build
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint docs bench build test-tools

demo: build
	$(BIN)/sidechain demo --output-dir demo --overwrite

test: build test-tools lint
	$(BIN)/pytest -n 2 --dist loadfile

lint: test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	for platform in linux darwin win32; do $(BIN)/mypy --platform $$platform --cache-dir .mypy_cache/$$platform || exit; done
	$(BIN)/lint-imports

docs: build
	$(BIN)/python -m sidechain.server.reference > docs/tools.md

bench: build test-tools $(VENV)/.bench
	$(BIN)/python -m benchmarks

build: $(VENV)/.build
	$(BIN)/pip install -q --no-build-isolation -Cbuild-dir=$(BUILD) -Ccmake.define.SIDECHAIN_TEST_PLUGIN=ON -e .

test-tools: $(VENV)/.test
	scripts/system-packages.sh test

$(BIN)/pip: scripts/system-packages.sh
	scripts/system-packages.sh build
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q --upgrade 'pip>=25.1'
	touch $@

.PRECIOUS: $(VENV)/.%
$(VENV)/.%: pyproject.toml $(BIN)/pip
	$(BIN)/pip install -q --group $*
	touch $@
