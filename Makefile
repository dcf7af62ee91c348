PYTHON ?= python3
PIP = -m pip install --quiet --disable-pip-version-check
OLD_FLEXLOCKS = .venv/flexlock-0.8.2/.installed .venv/flexlock-0.9.0/.installed
# Only from the command line: many shells export a ROOT of their own.
DEMO_ROOT = $(if $(filter command line,$(origin ROOT)),"$(ROOT)")
OLD_SQLITE = .venv/sqlite-3.34
SECONDS = 180
FULL = $(filter-out 0,$(ALL))

.PHONY: test test-old-sqlite lint docs demo mermaid bench fuzz real-trees

# The quick suite. With ALL=1, every test. Quick tests often wait for a clock tick or the disk, so a
# third worker keeps two cores busy.
test: .venv/.installed $(if $(FULL),$(OLD_FLEXLOCKS) .venv/producers/.installed)
	.venv/bin/pytest $(if $(FULL),-n 2 --all,-n 3 --dist worksteal) $(ARGS)

# The quick suite on the oldest SQLite that runlens supports. It needs Linux, micromamba and cc.
test-old-sqlite: .venv/.installed $(OLD_SQLITE)/.installed
	scripts/old_sqlite.sh run $(OLD_SQLITE) -m pytest -n 2 $(ARGS)

$(OLD_SQLITE)/.installed: scripts/old_sqlite.sh | .venv/.installed
	scripts/old_sqlite.sh install $(@D)
	@touch $@

# ESLint needs npm.
lint: .venv/.installed .venv/node/.installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/node/node_modules/.bin/eslint --config scripts/eslint.config.mjs runlens/web/static

docs: .venv/.installed
	.venv/bin/python scripts/write_docs.py
	RUNLENS_WRITE_DOCS=1 .venv/bin/pytest -q tests/test_recipes.py

# Has the real tools write tests/real_trees/ again: all of them, or those in TOOLS="dvclive hydra".
real-trees:
	$(PYTHON) scripts/write_real_trees.py $(TOOLS)

# The real Mermaid parser, for the tests of `graph`. It needs npm.
mermaid: .venv/node/.installed

.venv/node/.installed: Makefile | .venv/.installed
	npm install --silent --no-fund --no-audit --prefix $(@D) mermaid@11 jsdom@26 eslint@9 globals@16
	@touch $@

demo: .venv-demo/.installed
	@.venv-demo/bin/python scripts/demo.py $(DEMO_ROOT)

# runlens is installed as a user would have it, beside its peers.
bench: .venv-bench/.installed $(if $(RUNLENS_BASELINE),,.venv-release/.installed)
	rm -rf build
	.venv-bench/bin/python $(PIP) --no-deps --force-reinstall .
	.venv-bench/bin/python scripts/benchmark.py $(ARGS)

.venv-bench/.installed: pyproject.toml Makefile | .venv-bench/bin/pip
	.venv-bench/bin/python $(PIP) '.[parquet,postgres]' duckdb flexlock==0.10.0 mlflow pandas playwright signac tensorboard
	@touch $@

# The first release, as one more peer. pip byte-compiles it, as it does today's runlens.
.venv-release/.installed: | .venv-release/bin/pip
	git archive --prefix=runlens/ --output=$(@D)/runlens.tar.gz bbad1b6
	$(@D)/bin/python $(PIP) --compile '$(@D)/runlens.tar.gz[parquet]'
	@touch $@

# Each target gets SECONDS. The inputs that it finds stay in .venv-fuzz, with any that fails.
fuzz: .venv-fuzz/.installed
	for target in scripts/fuzz/*.py; do \
	    found=.venv-fuzz/found/$$(basename $$target .py); mkdir -p $$found; \
	    PYTHONPATH=. .venv-fuzz/bin/python $$target $$found -max_total_time=$(SECONDS) \
	        -timeout=20 -verbosity=0 -print_final_stats=1 -artifact_prefix=$$found- || exit; \
	done

.venv-fuzz/.installed: pyproject.toml | .venv-fuzz/bin/pip
	.venv-fuzz/bin/python $(PIP) -e . atheris
	@touch $@

.venv/bin/pip .venv-fuzz/bin/pip .venv-demo/bin/pip .venv-bench/bin/pip .venv-release/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("runlens needs Python 3.11 or later: name one with PYTHON=python3.11")'
	$(PYTHON) -m venv $(@:/bin/pip=)

.venv/.installed: pyproject.toml | .venv/bin/pip
	.venv/bin/python $(PIP) -e '.[dev]'
	@touch $@

# Without the development tools, so that a first demo starts soon.
.venv-demo/.installed: pyproject.toml | .venv-demo/bin/pip
	.venv-demo/bin/python $(PIP) -e . flexlock==0.10.0
	@touch $@

# The real Hydra, MLflow and TensorBoard write the tests' trees. Apart, since Hydra needs an older OmegaConf.
.venv/producers/.installed: | .venv/.installed
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) 'hydra-core==1.3.*' 'mlflow-skinny==3.18.*' tensorboard tensorboardX
	@touch $@

# The tests choose one of these by PYTHONPATH.
.venv/flexlock-%/.installed: | .venv/.installed
	.venv/bin/python $(PIP) --no-deps --upgrade --target $(@D) flexlock==$*
	@touch $@
