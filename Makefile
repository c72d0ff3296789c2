PYTHON ?= python3
BIN := .venv/bin
# `make UV=uv ...` installs with uv, which is faster than pip.
INSTALL := $(if $(UV),$(UV) pip install --python $(BIN)/python,$(BIN)/pip install) --quiet
# Where `make test-harnesses` installs the real coding agents.
HARNESS_PROGRAMS ?= .harnesses
unexport HARNESS_PROGRAMS

.PHONY: demo install test test-slow test-long test-harnesses lint bench pins

demo: $(BIN)/memcurator
	@rm -rf .demo && mkdir .demo && cp -R examples/email-assistant/memory .demo/email-assistant
	@cd .demo/email-assistant && env -u MEMCURATOR_DATABASE_URL -u MEMCURATOR_MODEL -u MEMCURATOR_PROVIDER MEMCURATOR_CONFIG=/dev/null \
		MEMCURATOR_HOME=../state ../../$(BIN)/memcurator curate --from ../../examples/email-assistant/conversations.jsonl < /dev/null
	@printf '\nTo review these proposals:\n  (cd .demo/email-assistant && MEMCURATOR_HOME=../state ../../$(BIN)/memcurator review)\n'

install: $(BIN)/pytest

# Slow tests are handed out first, and all a few at a time, so that the run ends with quick ones and no core waits.
test: $(BIN)/pytest
	$(BIN)/pytest -n auto --dist load --maxschedchunk 4 -m '$(if $(SLOW),,not slow and )not long'

test-slow: $(BIN)/pytest
	$(BIN)/pytest -n auto --dist worksteal -m 'slow and not long'

test-long: $(BIN)/pytest
	$(BIN)/pytest -n auto --dist worksteal -m long

test-harnesses: $(BIN)/pytest
	tests/harnesses/install.sh '$(HARNESS_PROGRAMS)'
	HARNESS_PROGRAMS='$(HARNESS_PROGRAMS)' tests/harnesses/isolated.sh $(BIN)/pytest -v tests/harnesses

lint: $(BIN)/pytest
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports

bench: $(BIN)/pytest
	status=0; for one in speed growth cost; do PYTHONPATH=tests $(BIN)/python -m benchmarks.$$one || status=1; done; exit $$status

# What the image installs. `make pins PINS=--upgrade` takes the newest versions. It needs uv.
pins:
	printf 'setuptools\nuv\n' | uv pip compile pyproject.toml - --extra otel --python-version 3.11 --python-platform linux \
		--generate-hashes --no-header --no-annotate --quiet $(PINS) --output-file deploy/requirements.txt

$(BIN)/memcurator: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	@touch $@

$(BIN)/pytest: $(BIN)/memcurator
	$(INSTALL) --editable '.[dev]'
	@touch $@
