PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest
# Files go out in their own order. By default those with the fewest tests go last, and they include the slowest.
WORKERS := --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
LOADING_TESTS := tests/hub_audit/test_publishing.py $(addprefix tests/end_to_end/test_,main_job.py faults.py hub.py frozen.py mirrors.py releases.py)
LOADING_TESTS += tests/end_to_end/test_records.py::test_an_artifacts_own_code_does_the_same
LOADING_TESTS += tests/end_to_end/test_records.py::test_what_the_stock_trainer_makes_names_its_parent_and_not_its_recipe
LOADING_TESTS += $(addprefix tests/hub_audit/test_,hub_protocol.py lock_file.py lock_choices.py)
LOADING_TESTS += tests/hf_sedd/test_stock_saving.py tests/hf_sedd/test_decoder.py::test_a_published_conversion_gives_its_authors_numbers_with_no_package
LOADING_TESTS += tests/system_one/backends/test_contract.py tests/devices/test_kernels.py

QUICK_TESTS := tests/hub_audit/checkpoints $(patsubst %,tests/hub_audit/test_%.py,bundle differences lock_file publishing weights)
QUICK_TESTS += $(patsubst %,tests/system_one/test_%.py,answers commands extract files formats intake lists metrics new_type parsing values)
QUICK_TESTS += $(patsubst %,tests/hf_sedd/test_%.py,convert corpus generation legacy pipeline reference successors)
QUICK_TESTS += $(patsubst %,tests/end_to_end/test_%.py,frozen main_job released_names releases)

.PHONY: demo playground quick test test-current test-oldest lint docs bench-gpu

demo: .venv/installed
	$(BIN)/python scripts/demo.py

playground: build/demo/inference_metadata.json build/demo-writer/inference_metadata.json
	$(BIN)/system-one playground build/demo build/demo-writer --folder build/taught

build/demo/inference_metadata.json: | .venv/installed
	$(BIN)/system-one wrap google/flan-t5-large $(@D) --overwrite

build/demo-writer/inference_metadata.json: | .venv/installed
	$(BIN)/hf-sedd wrap answerdotai/ModernBERT-base $(@D) --overwrite

quick: lint
	$(PYTEST) $(WORKERS) --quiet $(QUICK_TESTS)

docs: .venv/installed
	$(BIN)/mkdocs build

# The other steps take turns beside the main run, and use the time in which its workers wait.
test: .venv/old/installed
	$(MAKE) --jobs 2 test-current lint docs test-oldest

test-current: .venv/old/installed
	$(PYTEST) $(WORKERS)

test-oldest: .venv/old/installed
	PYTHONPATH=$(CURDIR)/.venv/old $(PYTEST) --quiet $(LOADING_TESTS)

bench-gpu: .venv/installed
	$(BIN)/pytest --quiet tests/end_to_end/test_cuda.py
	HF_HUB_OFFLINE=1 $(BIN)/python -m benchmarks.gpu

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python scripts/install.py --requirement requirements-dev.txt
	touch $@

.venv/old/installed: requirements-old.txt | .venv/installed
	$(BIN)/python scripts/install.py --no-deps --upgrade --target .venv/old --requirement requirements-old.txt
	touch $@
