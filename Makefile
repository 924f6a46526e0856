# Needs only python3 (3.11 or newer) and make. Pass options on with ARGS, as in: make demo ARGS="--seconds 60"
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint generate install pins

demo: $(INSTALLED)
	$(BIN)/bem demo $(ARGS)

# Two files at a time, since many tests wait for Kafka or Ray.
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# JSON Schemas, the AsyncAPI document, the settings reference and the dashboards.
generate: $(INSTALLED)
	$(BIN)/python -m tools.generate

install: $(INSTALLED)

# Pins what pyproject.toml needs, keeping the versions that are pinned already. To raise them: ARGS=--upgrade
pins: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --python $(BIN)/python --quiet --no-header --no-annotate \
		--output-file constraints.txt $(ARGS)

# Compiled now, as pip does it: where Python may not write bytecode, every actor would compile Ray anew.
# pip is the fallback because it reads pip.conf, where a company's mirror is named, and uv does not.
$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --constraint constraints.txt \
		--editable ".[dev]" \
		|| $(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bem-stream needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
