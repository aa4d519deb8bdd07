PYTHON ?= python3
BIN := .venv/bin
# On Linux, torch comes with gigabytes of NVIDIA's libraries unless its CPU build is asked for.
CPU_TORCH ?= $(shell [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null && echo yes)
TORCH := torch==2.13.0+cpu

.PHONY: run test lint bench deep raw cluster torch

run: .venv/.installed
	$(BIN)/annotator app $(COLLECTION)

# Each worker has a core, so the peers' and torch's own threads would only wait for each other.
test: .venv/.test-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

lint: .venv/.lint-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.bench-installed .venv/.deep-installed
	$(BIN)/python -m benchmarks.speed $(COLLECTION) $(FEATURES)

deep raw cluster: %: .venv/.%-installed

# From wherever pip is set to look, or else from PyTorch's own index.
torch: | $(BIN)/python
ifeq ($(CPU_TORCH),yes)
	$(BIN)/python -m pip show -q torch 2>/dev/null || $(BIN)/python -m pip install -q $(TORCH) || \
		$(BIN)/python -m pip install $(TORCH) --index-url https://download.pytorch.org/whl/cpu
endif

.venv/.deep-installed: | torch

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

.venv/.%-installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e ".[$*]"
	touch $@
