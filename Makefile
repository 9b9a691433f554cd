# Everything is installed into .venv. Needs Python 3.11 or later, and a C and a Rust toolchain.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find src python -name '*.rs' -o -name '*.py' -o -name '*.pyi')

.PHONY: report test lint bench

report: .venv/.package
	$(BIN)/fourfold report examples/breast_cancer.csv --true truth --score score --threshold 0.5 --pos-label malignant

test: .venv/.package .venv/.test
	cargo test --locked
	$(BIN)/pytest

lint: .venv/.package .venv/.test .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest fourfold._core
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --all-targets --all-features -- -D warnings

bench: .venv/.package .venv/.test .venv/.peers
	$(BIN)/python -m benchmarks $(SUITES)

.venv/.made:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'
	touch $@

# A real wheel, so that the tests see what users get.
.venv/.package: .venv/.made $(SOURCES)
	$(BIN)/pip install --quiet '.[cli]'
	touch $@

.venv/.test .venv/.lint .venv/.peers: .venv/.%: .venv/.made pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@
