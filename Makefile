# Everything is installed into .venv. Needs Python 3.11 or later, and a C and a Rust toolchain.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find src python -name '*.rs' -o -name '*.py' -o -name '*.pyi')

WHEEL := .venv/wheel/*.whl
FLOOR_TESTS := $(wildcard $(foreach name,arrow cli* containers conversion float_types label_identity layouts pandas polars times,tests/test_$(name).py))

.PHONY: report test test-torch test-spark test-floors lint docs bench bench-torch

report: .venv/.package
	$(BIN)/fourfold report examples/breast_cancer.csv --true truth --score score --threshold 0.5 --pos-label malignant

test: .venv/.package .venv/.test
	cargo test --locked
	$(BIN)/pytest --ignore tests/test_spark.py

# Spark needs Java 17 or later.
test-spark: .venv/.package .venv/.test .venv/.spark
	$(BIN)/pytest --no-skips tests/test_spark.py

test-torch: .venv/torch/.package
	.venv/torch/bin/python -m pytest --no-skips tests/test_torch*.py tests/test_training.py tests/test_coming_from.py::test_torchmetrics_agrees 'tests/test_docs.py::test_page[README.md]' 'tests/test_docs.py::test_page[training.md]' 'tests/test_docs.py::test_docstrings[fourfold.torch]'

test-floors: .venv/floors/.package
	.venv/floors/bin/python -m pytest $(FLOOR_TESTS)

lint: .venv/.package .venv/.test .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest fourfold._core
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --all-targets --all-features -- -D warnings

# Sphinx repeats no warning for a page that it has cached, so each build starts afresh.
docs: .venv/.package .venv/.docs
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site . site

bench: .venv/.package .venv/.test .venv/.peers .venv/.spark
	$(BIN)/python -m benchmarks $(SUITES)

bench-torch: .venv/torch/.package
	.venv/torch/bin/python -m benchmarks torch

.venv/.made:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'
	touch $@

# PyPI's PyTorch for Linux brings several GB of CUDA.
.venv/torch/.made: .venv/.made pyproject.toml
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --override-channels --channel conda-forge 'python=3.11' pytorch-cpu torchmetrics numpy pip pytest
	$(@D)/bin/python -m pip install --quiet --no-compile --group training
	touch $@

.venv/floors/.made: .venv/.made pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	$(BIN)/pip --python $(@D)/bin/python install --quiet --only-binary :all: --group floors
	touch $@

# One real wheel for every environment, so that the tests see what users get.
.venv/.wheel: .venv/.made $(SOURCES)
	rm -f $(WHEEL)
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir .venv/wheel .
	touch $@

.venv/.package: .venv/.wheel
	$(BIN)/pip install --quiet --force-reinstall --no-deps $(WHEEL)
	$(BIN)/pip install --quiet "$$(echo $(WHEEL))[cli]"
	touch $@

# With no index, pip fails if the wheel asks for more than the environment has.
.venv/torch/.package .venv/floors/.package: %/.package: %/.made .venv/.wheel
	$*/bin/python -m pip install --quiet --force-reinstall --no-deps $(WHEEL)
	$*/bin/python -m pip install --quiet --no-index "$$(echo $(WHEEL))$(EXTRAS)"
	touch $@

.venv/floors/.package: EXTRAS := [cli]
.venv/torch/.package: EXTRAS := [torch]

.venv/.test .venv/.lint .venv/.docs .venv/.peers .venv/.spark: .venv/.%: .venv/.made pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@
