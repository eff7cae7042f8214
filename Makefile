PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test check format bench soak accuracy models pins

demo: $(VENV)/device-ready
	$(BIN)/gaugelet demo bar $(ARGS)

test: $(VENV)/dev-ready $(VENV)/runtimes/ready
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

check: $(VENV)/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/dev-ready
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: $(VENV)/peers-ready
	$(BIN)/python -m tests.benchmarks.speed $(ARGS)

soak: $(VENV)/dev-ready
	$(BIN)/python -m tests.benchmarks.soak $(ARGS)

accuracy: $(VENV)/dev-ready
	$(BIN)/python -m tests.benchmarks.accuracy $(ARGS)

models: $(VENV)/dev-ready
	$(BIN)/python -m gaugelet_host.demo_models models/gaugelet_models $(ARGS)

pins: $(VENV)/dev-ready
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

# pybotics asks for an old NumPy, but runs on ours.
$(VENV)/peers-ready: $(VENV)/dev-ready
	$(BIN)/pip install --quiet --constraint constraints.txt pin==4.1.0 vqf==2.1.2 filterpy==1.4.5 attrs==26.2.0
	$(BIN)/pip install --quiet --no-deps pybotics==3.1.2
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/device-ready: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/dev-ready: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[host,dev]"
	touch $@ $(VENV)/device-ready

# The other TFLite runtimes need NumPy 1. If they cannot be installed, their tests say so.
$(VENV)/runtimes/ready: tests/networks/runtimes.txt | $(BIN)/pip
	$(BIN)/python -m venv $(@D)
	-$(@D)/bin/pip install --quiet --only-binary :all: --no-deps --requirement $< && touch $@
