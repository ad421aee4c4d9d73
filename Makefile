# `make demo` and `make test` set everything up first. PYTHON=python3.12 picks the interpreter for a new .venv.
SHELL := bash
.PHONY: setup demo test lint clean

setup:
	@bash scripts/setup.sh

demo: setup
	@source env.sh && oath-launch example:=pour_into

# Importing first, because the ROS tests skip themselves where the workspace is not built.
test: setup
	@source env.sh && python -c "import oath_msgs.msg, oath_ros" && \
		OMP_NUM_THREADS=1 python -m pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: setup
	@source env.sh && ruff check . && ruff format --check . && lint-imports --no-cache && mypy

clean:
	rm -rf build install log
