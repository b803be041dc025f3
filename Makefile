# Each target sets up all that it needs: uv, the environment and a PostgreSQL server.
UV ?= $(or $(shell command -v uv),.tools/bin/uv)
RUN = $(UV) run --quiet
PYTEST = PYTHONDONTWRITEBYTECODE= $(RUN) $(if $(filter testcontainers,$(FMINDEX_TEST_DSN)),--group containers) \
	pytest --numprocesses auto --maxprocesses 4 --dist worksteal
VERSIONS ?= 14 15 16 17 18
# The tests that the version of the server bears on most.
ON_THE_OLDEST = tests/production tests/store tests/test_access.py tests/test_freshness.py tests/test_index.py \
	tests/test_bits_and_sets.py tests/test_values.py --ignore tests/production/test_cluster.py

.PHONY: demo test test-versions bench

demo: | $(UV)
	$(RUN) fmindex demo

test: | $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports --no-logo
	$(PYTEST)
	$(if $(FMINDEX_TEST_DSN),,FMINDEX_TEST_POSTGRES=14 $(PYTEST) $(ON_THE_OLDEST))

test-versions: | $(UV)
	for version in $(VERSIONS); do FMINDEX_TEST_POSTGRES=$$version $(PYTEST) || exit; done

bench: | $(UV)
	$(RUN) --group bench python -m benchmarks $(ARGS)

# Some systems ship Python without pip, and others without venv.
.tools/bin/uv:
	python3 -m pip install --quiet --target .tools uv || (python3 -m venv .tools && .tools/bin/pip install --quiet uv)
