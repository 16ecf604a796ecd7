PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
COUNT ?= 2000
SEED ?= 0
PYTEST ?= pytest
GOAL ?= tools

.PHONY: demo test test-all test-generated show-generated lint test-live bench

demo: $(VENV)/package-installed
	$(BIN)/python examples/demo.py

test: $(VENV)/installed
	$(BIN)/python -m $(PYTEST) -q -n auto --dist worksteal

test-all: $(VENV)/installed
	$(BIN)/python -m $(PYTEST) -q -n auto --dist worksteal --all

test-generated: $(VENV)/installed
	PYTHONPATH=tests $(BIN)/python -m migrate.sweep --goal $(GOAL) --seed $(SEED) --count $(COUNT)

show-generated: $(VENV)/installed
	@PYTHONPATH=tests $(BIN)/python -m migrate.sweep --goal $(GOAL) --seed $(SEED) --show

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-live: $(VENV)/installed
	$(if $(and $(BASE_URL),$(MODEL)),,$(error Usage: make test-live BASE_URL=http://127.0.0.1:8080/v1 MODEL=name))
	OPENAI_BASE_URL=$(BASE_URL) TOOLSCHEMA_MODEL=$(MODEL) $(BIN)/python -m pytest -q tests/live

bench: .venv-bench/installed
	$(subst $(VENV),.venv-bench,$(BIN))/python benchmarks/run.py $(ONLY)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

# The package and its own dependencies, which is all that the demo needs.
$(VENV)/package-installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/installed: pyproject.toml requirements-dev.txt | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -r requirements-dev.txt -e .
	$(BIN)/python -m pip install -q --upgrade --no-deps --target .venv/old-sdk openai==0.28.1 tqdm
	touch $@

.venv-bench/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	$(subst $(VENV),.venv-bench,$(BIN))/python -m pip install -q -r benchmarks/requirements.txt -e .
	touch $@
