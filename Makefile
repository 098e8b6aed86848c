PYTHON ?= python3
COLAB_PYTHON ?= python3.13
BACKEND ?= auto
BIN := .venv/bin
# Each notebook, and many a test, starts a Python that would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: book serve test test-quick test-exact test-colab test-projects lint scripts benchmark libraries

book: .venv/installed
	$(BIN)/casebook build --backend $(BACKEND) $(if $(FRESH),--fresh) $(if $(REPOSITORY),--repository $(REPOSITORY))

serve: .venv/installed
	$(BIN)/casebook serve

test: .venv/installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

test-quick: .venv/installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m "not slow"

test-exact: .venv/installed
	CASEBOOK_EXHAUSTIVE=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 tests/checker/ptx/exact

test-colab: .venv/installed .venv-colab/installed
	$(BIN)/pytest tests/colab/test_colab.py

test-projects: .venv-projects/installed
	.venv-projects/bin/pytest tests/projects/test_projects.py

lint: .venv/installed node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python tools/check_dependencies.py
	npx biome ci --error-on-warnings
	npx tsc
	node tools/bundle.js --check

scripts: node_modules/.package-lock.json
	npx biome check --write
	node tools/bundle.js

libraries: .venv/libraries
	$(BIN)/casebook record --upstream --backend cpu --all

benchmark: book
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/cub_sort.py
	$(BIN)/python benchmarks/browser.py

.venv-colab/installed: tests/colab/requirements.txt
	$(COLAB_PYTHON) -m venv --clear .venv-colab
	.venv-colab/bin/pip install --quiet --requirement $<
	touch $@

.venv-projects/installed: tests/projects/requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv-projects
	.venv-projects/bin/pip install --quiet --requirement $<
	.venv-projects/bin/pip install --quiet --no-deps --editable .
	touch $@

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt --editable '.[cpp]'
	touch $@

.venv/libraries: .venv/installed
	$(BIN)/pip install --quiet --editable '.[libraries]'
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
