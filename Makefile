CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sealbench
export UV_PROJECT_ENVIRONMENT ?= $(CACHE)/checkouts/$(shell pwd | sha256sum | cut -c1-12)
# Looked up late, since `setup` may be what installs it.
UV = $(shell command -v uv || echo '$(CACHE)/uv/bin/uv')
BIN := $(UV_PROJECT_ENVIRONMENT)/bin
# `uv tool install` does not read uv.lock.
LOCKED := $(UV_PROJECT_ENVIRONMENT)/locked.txt
BENCHMARKS := throughput dialogue kills replay replay_speed scoring overhead suites huge_pages threads slow_grader startup verify scale leaderboard key_latency
DEMO := demo-$(shell date +%Y%m%d-%H%M%S)

# `make install EXTRA=ray` adds what --cluster needs.
EXTRAS := $(EXTRA:%=--extra %)

.PHONY: demo test test-quick lint bench bench-sandbox bench-cluster check-model check-study check-autopatch check-gpu pack-gpu-check stack-demo install setup

demo: setup
	"$(BIN)/sealbench" run --profile smoke --limit 5 --out runs/$(DEMO)
	"$(BIN)/sealbench" reproduce runs/$(DEMO)/$(DEMO).zip

stack-demo:
	./stack --cpu run --profile smoke --limit 2 --out runs/stack-$(DEMO)
	./stack reproduce runs/stack-$(DEMO)/stack-$(DEMO).zip

test: setup
	"$(BIN)/sealbench" setup --profile smoke
	"$(BIN)/pytest" -n auto --maxprocesses 4 -m "not slow"
	"$(BIN)/pytest" -m slow

test-quick: setup
	"$(BIN)/pytest" -n auto --maxprocesses 4 -m "not slow"

lint: setup
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

bench: setup
	for name in $(BENCHMARKS); do "$(BIN)/python" -m tests.benchmarks.$$name; done

bench-sandbox: setup
	"$(BIN)/python" -m tests.benchmarks.sandbox_speed

bench-cluster: EXTRAS := --extra ray
bench-cluster: setup
	"$(BIN)/python" -m tests.benchmarks.cluster

check-model: setup
	"$(BIN)/python" -m tests.checks.real_model "$(GGUF)" "$(PURPLELLAMA)"

check-autopatch: setup
	"$(BIN)/python" -m tests.checks.autopatch_repeats

check-study: setup
	"$(BIN)/python" -m tests.checks.published_study

check-gpu: setup
	"$(BIN)/python" -m tests.checks.gpu $(OPTIONS)

pack-gpu-check: setup
	"$(BIN)/python" -m tests.checks.gpu.pack "$(PYTHON_VERSION)"

install: setup
	"$(UV)" export --quiet --frozen --no-dev $(EXTRAS) --no-emit-project --output-file "$(LOCKED)"
	"$(UV)" tool install --reinstall --compile-bytecode --constraints "$(LOCKED)" \
		$(if $(EXTRA),--with-executables-from ray ".[$(EXTRA)]",.)

setup: system-packages
	@"$(UV)" sync --frozen --compile-bytecode $(EXTRAS)

.PHONY: system-packages
system-packages:
	@bash scripts/system-packages.sh "$(CACHE)"
