PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml setup.py $(wildcard crbm/*.pyx crbm/*.pxd crbm/*.pxi csrc/*.[ch] csrc/*/*.h)

.PHONY: demo test lint bench clean

demo: .venv/built
	$(BIN)/crbm demo

test: .venv/built .venv/extra-test
	$(BIN)/python -m pytest -q

lint: .venv/extra-test .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/built .venv/extra-peers
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv build dist wheelhouse *.egg-info crbm/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# An extra's packages alone, so that asking for them does not compile the project again.
.venv/extra-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -c "import tomllib; print(*tomllib.load(open('$<', 'rb'))['project']['optional-dependencies']['$*'], sep='\n')" > $@.txt
	$(BIN)/python -m pip install --quiet --requirement $@.txt
	mv $@.txt $@
