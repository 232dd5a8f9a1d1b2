# `make report` builds every spec in specs/ into reports/. `make test` runs lint, types and tests.
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do $$name $(NEW_ENOUGH) && echo $$name && break; done)
BIN := .venv/bin
# Libraries that only the tests use are compiled on first import. Unsaved, that would be repeated in every process.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: report verify test lowest bench pins

# An environment of too old a Python, or of one that is gone, is made again.
STALE := $(shell [ ! -f .venv/pyvenv.cfg ] || $(BIN)/python $(NEW_ENOUGH) || echo yes)
ifdef STALE
.PHONY: $(BIN)/uv .venv/.runtime
endif

# Always a full run: a file's date cannot tell whether the data, a template or a library changed.
report: .venv/.runtime
	$(BIN)/reportgen run specs/*.y*ml

# Every report is checked, and the gravest status is kept: a difference (1), then an error, then a partial check (3).
verify: .venv/.runtime
	@status=0; for report in reports/*/; do $(BIN)/reportgen verify "$$report"; found=$$?; \
		case $$status,$$found in *,0 | 1,*) ;; 0,* | 3,* | *,1) status=$$found ;; esac; done; exit $$status

test: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto --dist worksteal

# The oldest libraries that pyproject.toml allows, in an environment of their own. It can run beside `make test`.
lowest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --no-compile-bytecode --python .venv/lowest --resolution lowest-direct \
		--all-extras --group lowest --requirement pyproject.toml --editable .
	NUMBA_CACHE_DIR=.venv/lowest/numba .venv/lowest/bin/pytest -q -p no:cacheprovider tests/test_libraries.py

bench: .venv/.development
	$(BIN)/python benchmarks/run.py $(BENCH)

pins: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/uv:
	@$(or $(PYTHON),false) $(NEW_ENOUGH) || \
		{ echo "reportgen needs Python 3.11 or later. Install it, or name one: make PYTHON=/path/to/python3" >&2; exit 2; }
	$(if $(STALE),rm -rf .venv)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q reportgen
	@touch $@

.venv/.development: .venv/.runtime
	$(BIN)/uv pip install --quiet --no-compile-bytecode --python $(BIN)/python --constraint constraints.txt \
		--all-extras --group dev --requirement pyproject.toml
	@touch $@
