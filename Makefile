PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml setup.py $(wildcard crbm/*.pyx crbm/*.pxd crbm/*.pxi csrc/*.[ch] csrc/*/*.h)

.PHONY: demo test test-blas test-c lint wheels bench clean

demo: .venv/built
	$(BIN)/crbm demo

test: .venv/built .venv/extra-test
	$(BIN)/python -m pytest -q

test-blas: .venv/built .venv/extra-test
	CRBM_PRODUCT=blas $(BIN)/python -m pytest -q

test-c:
	$(MAKE) -sC tests/c BUILD=address FLAGS="-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all"
	$(MAKE) -sC tests/c BUILD=thread FLAGS="-O1 -g -fsanitize=thread" ONLY=threads
	$(MAKE) -sC tests/c consumers

lint: .venv/extra-test .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheels:
	$(PYTHON) wheels/check.py $(ARGS)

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
