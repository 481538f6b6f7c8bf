PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
PIP := $(BIN)/python -m pip --quiet

CXX_FILES := $(shell find csrc -name '*.cpp' -o -name '*.hpp')
CXX_TESTS := $(wildcard tests/native/*.cpp)
BUILD := build/dev

.PHONY: demo test lint format docs examples bench wheel sanitize portability drop-in spark aarch64 windows macos build clean

demo: $(VENV)/.demo build
	$(BIN)/python examples/demo.py

test: $(VENV)/.dev build
	$(BIN)/python -m pytest $(or $(ARGS),-n auto --maxprocesses 4 --dist worksteal)

bench: $(VENV)/.dev $(VENV)/.peers $(VENV)-adelie build
	ADELIE_PYTHON=$(abspath $(VENV)-adelie)/bin/python $(BIN)/python -m pytest benchmarks -q -rN --benchmark-quiet $(ARGS)
	$(if $(ARGS),,$(BIN)/python benchmarks/chart.py)

docs: $(VENV)/.dev $(VENV)/.docs build
	$(BIN)/zensical build --strict --clean

examples: $(VENV)/.dev build
	$(BIN)/python tools/run_examples.py

lint: $(VENV)/.dev build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES) $(CXX_TESTS)
	tools/check_exports.sh $(BUILD)
	find csrc -name '*.cpp' | xargs -P $$(getconf _NPROCESSORS_ONLN) -n 1 $(BIN)/clang-tidy --quiet -p $(BUILD)

wheel: $(VENV)/.dev
	$(PIP) install --group release
	tools/wheel.sh

sanitize: $(VENV)/.dev
	tools/sanitize.sh $(ARGS)

portability: wheel
	tools/portability.sh

drop-in: $(VENV)/.dev build
	tools/drop_in/run.sh $(ARGS)

spark: $(VENV)/.dev build
	$(PIP) install --group spark
	command -v java || (apt-get update && apt-get install --yes default-jre-headless)
	$(BIN)/python -m pytest -m slow tests/test_spark.py $(ARGS)

aarch64 windows macos: $(VENV)/.tools
	tools/cross/$@.sh $(ARGS)

format: $(VENV)/.dev
	$(BIN)/clang-format -i $(CXX_FILES) $(CXX_TESTS)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

build: $(VENV)/.built

clean:
	rm -rf build dist $(VENV) $(VENV)-adelie

$(VENV)/.tools: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) install 'pip>=25.1'
	$(PIP) install --group build
	touch $@

# Python files are used in place; this repeats only when compiled code changes.
INSTALL := $(PIP) install --no-build-isolation -C build-dir=$(BUILD) \
	-C cmake.define.FASTFIT_WERROR=$(if $(CI),ON,OFF) --editable

$(VENV)/.built: $(VENV)/.tools CMakeLists.txt src/fastfit/_blas.pyx $(CXX_FILES)
	$(INSTALL) .
	touch $@

$(VENV)/.dev: $(VENV)/.tools
	$(INSTALL) '.[dev]'
	touch $@ $(VENV)/.built

$(VENV)/.demo: $(VENV)/.tools
	$(INSTALL) '.[all]'
	touch $@ $(VENV)/.built

$(VENV)/.docs: $(VENV)/.tools
	$(PIP) install --group docs
	touch $@

$(VENV)/.peers: $(VENV)/.tools
	$(PIP) install --group peers
	touch $@

# adelie pins NumPy below 2. If it does not install, the benchmarks report it as absent.
$(VENV)-adelie:
	$(PYTHON) -m venv $@
	$@/bin/python -m pip --quiet install adelie || rm -rf $@
