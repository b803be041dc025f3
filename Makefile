# Each target sets up all that it needs: uv, the environment and a PostgreSQL server.
UV ?= $(or $(shell command -v uv),$(CURDIR)/.tools/bin/uv)
INSTALL = $(UV) pip install --quiet --python .venv --constraints constraints.txt --build-constraints constraints.txt
RUN = UV=$(UV) PATH="$(CURDIR)/.venv/bin:$$PATH"
PYTEST = PYTHONDONTWRITEBYTECODE= $(RUN) pytest --numprocesses auto --maxprocesses 4 --dist worksteal
TEST_GROUPS = .venv/dev.installed $(if $(filter testcontainers,$(FMINDEX_TEST_DSN)),.venv/containers.installed)
VERSIONS ?= 14 15 16 17 18
# The tests that the version of the server bears on most.
ON_THE_OLDEST = tests/production tests/store tests/test_access.py tests/test_freshness.py tests/test_index.py \
	tests/test_bits_and_sets.py tests/test_values.py --ignore tests/production/test_cluster.py

.PHONY: demo test test-oldest test-versions bench pins

demo: .venv/dev.installed
	$(RUN) fmindex demo

test: $(TEST_GROUPS)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports --no-logo
	$(PYTEST)

test-oldest: $(TEST_GROUPS)
	FMINDEX_TEST_POSTGRES=14 $(PYTEST) $(ON_THE_OLDEST)

test-versions: $(TEST_GROUPS)
	for version in $(VERSIONS); do FMINDEX_TEST_POSTGRES=$$version $(PYTEST) || exit; done

bench: .venv/dev.installed .venv/bench.installed
	$(RUN) python -m benchmarks $(ARGS)

# Renews the pinned versions to the newest of each library.
pins: | $(UV)
	$(UV) export --quiet --upgrade --all-extras --all-groups --no-emit-project --no-hashes --no-header --no-annotate \
		--output-file constraints.txt > /dev/null
	rm uv.lock

.venv/%.installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) --editable . --group $*
	touch $@

.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear .venv

# Some systems ship Python without pip, and others without venv.
$(CURDIR)/.tools/bin/uv:
	python3 -m pip install --quiet --constraint constraints.txt --target .tools uv \
		|| (python3 -m venv .tools && .tools/bin/pip install --quiet --constraint constraints.txt uv)
