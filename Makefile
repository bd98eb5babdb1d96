# Each target sets up .venv first. Pass options like this: make report OPTIONS="--only 3"
PYTHON ?= python3
BIN := .venv/bin

.PHONY: report lab test results benchmarks

report: .venv/has-base
	$(BIN)/ssmlib report $(OPTIONS)

lab: .venv/has-base
	$(BIN)/jupyter lab notebooks $(OPTIONS)

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses auto -m "not book" $(OPTIONS)
	$(BIN)/pytest -m book

results: .venv/has-peers
	$(BIN)/ssmlib report --profile full --data thesis --export reports $(OPTIONS)

benchmarks: .venv/has-test
	$(BIN)/python benchmarks/run.py $(OPTIONS)

.venv/has-%: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ssmlib needs Python 3.11 or later: set PYTHON")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
