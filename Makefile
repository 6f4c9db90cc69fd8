PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements-dev.txt

.PHONY: demo test lowest lint benchmark docs pin clean

demo: $(VENV)/.product  ## Run the main job on a synthetic sample
	$(BIN)/elicitlab demo

test: $(VENV)/.dev  ## Tests that lack a program or a dataset skip, and say which
	@# All at the lowest priority: workers lower their own, and other tests would starve them.
	nice -n 19 $(BIN)/pytest --numprocesses 3 --dist loadfile

lowest: $(BIN)/uv  ## A smoke test on the oldest libraries allowed, and on the Pythons that `test` omits
	$(BIN)/uv venv --quiet --clear --no-project --python 3.15 $(VENV)-lowest
	$(BIN)/uv pip install --quiet --python $(VENV)-lowest --resolution lowest-direct --only-binary :all: \
		--editable . 'pytest>=9'
	$(BIN)/uv venv --quiet --clear --no-project --python 3.11 $(VENV)-client
	$(BIN)/uv pip install --quiet --python $(VENV)-client --resolution lowest-direct ./client
	$(VENV)-lowest/bin/python -m tests.smoke $(VENV)-client

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.dev  ## The table in docs/benchmarks.md
	$(INSTALL) --group benchmarks
	$(BIN)/python -m benchmarks

docs: $(VENV)/.product  ## Generate docs/reference.md from the code
	$(BIN)/python docs/reference.py > docs/reference.md
	$(BIN)/python docs/schema.py > docs/questionnaire.schema.json

pin: $(BIN)/uv  ## Pin the latest release of each dependency
	$(BIN)/uv pip compile --quiet --universal --python-version 3.14 --upgrade --no-header --no-annotate \
		pyproject.toml --group dev --group benchmarks --output-file requirements-dev.txt

clean:  ## Drop the compiled kernels, too
	find app worker lib -name __pycache__ -prune -exec rm -r {} +

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint requirements-dev.txt uv

$(VENV)/.product: pyproject.toml requirements-dev.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.product
	$(INSTALL) --group dev
	touch $@
