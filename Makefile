OUT ?= out/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo test lint setup

demo: setup
	.venv/bin/simgen render demo --out "$(OUT)"

test: setup
	.venv/bin/python -m pytest --numprocesses 2 --dist loadfile

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

setup:
	@bash scripts/setup.sh
