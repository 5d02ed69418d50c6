PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv-oldest

.PHONY: install setup demo test bench oldest oldest-install lock

# What a user needs, at the pinned versions. All of it comes as wheels, so no compiler is needed.
install: .venv/.installed

.venv/.installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock -e .
	touch $@

# That, and what the tests need. pysptk is built from source.
setup: .venv/.installed-dev

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet -r requirements.lock
	touch $@

demo: install
	$(BIN)/weakspeech demo

# One worker for each of two cores, with one thread each. Each folder of tests stays on one worker.
test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

bench: setup
	$(BIN)/python benchmarks/commands.py

# Test the lower bounds in pyproject.toml. The demo gets a cache of its own, so that it has to measure.
oldest: oldest-install
	$(OLDEST)/bin/pytest tests/corpus
	$(OLDEST)/bin/weakspeech train --help > /dev/null
	rm -rf $(OLDEST)/cache
	WEAKSPEECH_CACHE=$(OLDEST)/cache $(OLDEST)/bin/weakspeech demo $(OLDEST)/demo

oldest-install:
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/pip install --quiet uv hypothesis pytest
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST) --upgrade --resolution lowest-direct -e '.[wav2vec]'

# Pin the newest versions that pyproject.toml allows, keeping the pin of torch.
lock:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet "$$(grep '^torch==' requirements.lock)" -e '.[cluster,dev,wav2vec]'
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock
