PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PROTOC := $(BIN)/python -m grpc_tools.protoc -I proto $(wildcard proto/stook/proto/v1/*.proto)
SERVICES := $(shell grep -l "^service" proto/stook/proto/v1/*.proto)
export PATH := $(BIN):$(PATH)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint fuzz bench faults soak proto state pins reference

demo: .venv/runtime
	rm -rf .demo
	sh examples/university/demo.sh .demo

test: .venv/dev
	$(MAKE) --no-print-directory -j 2 lint suite

.PHONY: suite
suite: .venv/dev
	sh tests/install_servers.sh
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/buf lint proto
	$(BIN)/buf format --diff --exit-code proto
	$(BIN)/lint-imports

fuzz: .venv/dev
	STOOK_TEST_FUZZ=$(or $(DEPTH),200) $(BIN)/pytest tests/fuzzing
	$(BIN)/python benchmarks/limits.py

bench: .venv/dev .venv-peers/ready
	$(BIN)/python benchmarks/sync.py --peer-python .venv-peers/bin/python $(ARGS)
	sh tests/install_servers.sh
	$(BIN)/python benchmarks/services.py
	$(BIN)/python benchmarks/annotate.py --peer-python .venv-peers/bin/python
	$(BIN)/python benchmarks/mappings.py --peer-python .venv-peers/bin/python
	$(BIN)/python benchmarks/matching.py
	$(BIN)/python benchmarks/pubmed.py
	$(BIN)/python benchmarks/xslt.py
	$(BIN)/python benchmarks/steps.py
	$(BIN)/python benchmarks/publish.py
	$(BIN)/python benchmarks/tables.py
	$(BIN)/python benchmarks/streams.py
	$(BIN)/python benchmarks/console.py
	$(BIN)/python benchmarks/shapes.py
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/link.py --peer-python .venv-peers/bin/python

faults: .venv/dev
	sh tests/install_servers.sh
	$(BIN)/python benchmarks/faults $(ARGS)

soak: .venv/dev
	sh tests/install_servers.sh
	$(BIN)/python benchmarks/soak.py $(ARGS)

proto: .venv/dev
	$(PROTOC) --python_out=shared --mypy_out=shared
	$(BIN)/python -m grpc_tools.protoc -I proto $(SERVICES) --grpc_python_out=shared --mypy_grpc_out=shared

state: .venv/dev
	PYTHONPATH=tests $(BIN)/python tests/safety/make_state.py

reference: .venv/dev
	$(BIN)/python docs/reference.py > docs/commands.md

pins: .venv/bin/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet -o constraints.txt

.venv/bin/uv:
	test -x $(BIN)/pip || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet -c constraints.txt uv

.venv/runtime: pyproject.toml constraints.txt | .venv/bin/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e '.[all]'
	touch $@

.venv/dev: .venv/runtime
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt --group dev
	touch $@

# Morph-KGC needs older libraries than Stook does, so the peers have an environment of their own.
.venv-peers/ready: Makefile | .venv/bin/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-peers
	$(BIN)/uv pip install --quiet --python .venv-peers/bin/python --compile-bytecode \
		"morph-kgc[postgresql]==2.10.0" splink==5.0.0 flashtext==2.7 oaklib==0.7.5
	touch $@
