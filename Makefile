PYTHON ?= python3
# An environment that already holds the package, such as conda's, is used with `make test BIN=<its bin folder>`.
BIN ?= .venv/bin
READY := $(if $(filter .venv/bin,$(BIN)),.venv/ready)
PROFILE ?= quick
export PATH := $(abspath $(BIN)):$(PATH)
# The tests' models are too small to use several threads, so each core takes tests of its own.
PYTEST := OMP_NUM_THREADS=1 "$(BIN)/pytest" -q -n auto --maxprocesses 3

.PHONY: example book html lab test test-all gpu-check colab lock

book: $(READY)
	"$(BIN)/tefspan" book --profile $(PROFILE)

example: $(READY)
	test -d mine || "$(BIN)/tefspan" example mine
	"$(BIN)/tefspan" measure mine/posts.csv --codebook mine/codebook.yaml --out mine/labels.csv --report mine/posts.html

html: $(READY)
	"$(BIN)/jupyter-book" build . --all --warningiserror --keep-going -q

lab: $(READY)
	"$(BIN)/jupyter" lab notebooks/start/index.ipynb --ServerApp.root_dir=.

test: $(READY)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	$(PYTEST) --dist worksteal
	$(PYTEST) --dist loadfile --nbval --nbval-current-env notebooks

test-all: test
	$(PYTEST) --dist loadfile -m slow

gpu-check: $(READY)
	"$(BIN)/python" -m tefspan.book.gpu_check

colab: $(READY)
	"$(BIN)/python" -m tefspan.book.colab

# Needs uv. It keeps each version that pyproject.toml still allows; delete a line to take the newest.
lock:
	uv pip compile -q pyproject.toml --extra test --universal --python-version 3.11 --no-header --no-annotate \
	  -o requirements.lock

# On Linux, PyPI's torch brings gigabytes of CUDA. Without an NVIDIA card, take the CPU build: from a
# wheel that pip already knows of, or else from PyTorch's own index.
# The lock file is given as constraints, so that it fixes every version and the CPU build still needs no CUDA.
TORCH := 2.13.0
.venv/ready: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	if [ "$$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then \
	  .venv/bin/pip install -q -c requirements.lock "torch==$(TORCH)+cpu" 2>/dev/null || \
	  .venv/bin/pip install -q "torch==$(TORCH)" --index-url https://download.pytorch.org/whl/cpu; \
	fi
	.venv/bin/pip install -q -c requirements.lock -e ".[test]"
	touch $@
