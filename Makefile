# Each target sets up all that it needs: uv, the environment and a PostgreSQL server.
UV ?= $(or $(shell command -v uv),.tools/bin/uv)
RUN = $(UV) run --quiet

.PHONY: demo test bench

demo: | $(UV)
	$(RUN) fmindex demo

test: | $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports --no-logo
	$(RUN) pytest --numprocesses auto --maxprocesses 4

bench: | $(UV)
	$(RUN) --group bench python -m benchmarks $(ARGS)

# Some systems ship Python without pip, and others without venv.
.tools/bin/uv:
	python3 -m pip install --quiet --target .tools uv || (python3 -m venv .tools && .tools/bin/pip install --quiet uv)
