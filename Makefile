PYTHON ?= python3
# Two workers share the cores, so each keeps to one thread where it can.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TF_NUM_INTEROP_THREADS=1 \
	.venv/$(1)/bin/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

.PHONY: demo test test-all test-versions api browser benchmark cuda-check

demo: .venv/demo/installed
	.venv/demo/bin/python scripts/train.py --model=scae

test: .venv/dev/installed api browser
	.venv/dev/bin/ruff check .
	.venv/dev/bin/ruff format --check .
	.venv/dev/bin/mypy
	.venv/dev/bin/lint-imports
	$(call PYTEST,dev) -m "not slow"

test-all: test
	$(call PYTEST,dev) -m slow

# All tests, on the oldest and on the newest TensorFlow that the package allows.
test-versions: .venv/oldest/installed test-all
	$(call PYTEST,oldest)

api: .venv/dev/installed
	.venv/dev/bin/python scripts/api_reference.py build/api

browser: .venv/dev/installed
	command -v chromium || .venv/dev/bin/playwright install chromium

benchmark: .venv/benchmark/installed
	.venv/benchmark/bin/python scripts/benchmark.py

# Needs a GPU, nvcc, NumPy and a CUDA build of PyTorch, but no TensorFlow.
cuda-check:
	PYTHONPATH=.:tests $(PYTHON) -m support.cuda_check

# Each environment holds the package and the extra of its name. `demo` is the bare package.
.PRECIOUS: .venv/%/installed
.venv/%/installed: pyproject.toml setup.py
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '.$(if $(filter demo,$*),,[$*])'
	touch $@
