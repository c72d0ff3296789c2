PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: $(BIN)/memcurator
	@rm -rf .demo && mkdir .demo && cp -R examples/email-assistant/memory .demo/email-assistant
	@cd .demo/email-assistant && env -u MEMCURATOR_DATABASE_URL -u MEMCURATOR_MODEL MEMCURATOR_CONFIG=/dev/null \
		MEMCURATOR_HOME=../state ../../$(BIN)/memcurator curate --from ../../examples/email-assistant/conversations.jsonl < /dev/null
	@printf '\nTo review these proposals:\n  (cd .demo/email-assistant && MEMCURATOR_HOME=../state ../../$(BIN)/memcurator review)\n'

test: $(BIN)/pytest
	$(BIN)/pytest -n auto --dist worksteal

lint: $(BIN)/pytest
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports

bench: $(BIN)/pytest
	status=0; for one in speed cost; do PYTHONPATH=tests $(BIN)/python -m benchmarks.$$one || status=1; done; exit $$status

$(BIN)/memcurator: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(BIN)/pytest: $(BIN)/memcurator
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
