# ONNX Runtime has no build for a later Python yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test lint docs wheel-check benchmark

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python scripts/install_torch.py
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python examples/demo.py

# Hundreds of tests start the command, which without bytecode would compile itself each time.
# Many also wait for a server or a lease, so they run more at once than there are cores, and
# idle BLAS threads must not spin beside them.
test: install
	$(BIN)/python -m compileall -q langlane tests benchmarks
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: install
	$(BIN)/python -m docs.generate

# Installs the built wheel apart from the checkout, and runs it there.
wheel-check: install
	$(BIN)/python -m tests.installed_copy

# The peer's libraries conflict with ours, so it gets an environment of its own.
.venv-peer/.installed: benchmarks/peer-requirements.txt
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --requirement $<
	touch $@

benchmark: install .venv-peer/.installed
	$(BIN)/python -m benchmarks $(ARGS)
