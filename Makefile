# Needs only make and the Python of .python-version. Pass options on with ARGS, as in: make demo ARGS="--seconds 60"
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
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
$(INSTALLED): pyproject.toml constraints.txt .python-version | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --constraint constraints.txt \
		--editable ".[dev]" \
		|| $(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	@touch $@

$(BIN)/uv: .python-version
	@$(PYTHON) --version | grep -qF "Python $(VERSION)." \
		|| { echo "bem-stream needs Python $(VERSION): make PYTHON=/path/to/python$(VERSION)" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet uv
