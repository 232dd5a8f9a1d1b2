# `make report` builds every spec in specs/ into reports/. `make test` runs lint, types and tests.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: report verify test bench pins

# Always a full run: a file's date cannot tell whether the data, a template or a library changed.
report: .venv/.runtime
	$(BIN)/reportgen run specs/*.y*ml

verify: .venv/.runtime
	@status=0; for report in reports/*/; do $(BIN)/reportgen verify "$$report" || status=1; done; exit $$status

test: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto

bench: .venv/.development
	$(BIN)/python benchmarks/run.py $(BENCH)

pins: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q reportgen
	@touch $@

.venv/.development: .venv/.runtime
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --all-extras --group dev \
		--requirement pyproject.toml
	@touch $@
