# Every target installs what it needs. See docs/development.md.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-strip-extras \
	--custom-compile-command "make requirements"
WITH_TOOLS := PATH="$(BIN):$(CURDIR)/.tools/conda/bin:$$PATH"
OPENAPI := $(CURDIR)/.tools/node/node_modules/@octokit/openapi/generated/api.github.com.json

export DO_NOT_TRACK := 1
export NPM_CONFIG_UPDATE_NOTIFIER := false
export NPM_CONFIG_AUDIT := false
export NPM_CONFIG_FUND := false

.PHONY: demo test test-real test-runners test-offline test-contract test-wheels lint format requirements image cold-start clean

demo: .venv/.runtime
	PATH="$(BIN):$$PATH" sh examples/support-agent/demo.sh

test: .venv/.dev
	PATH="$(BIN):$$PATH" pytest -n auto tests --ignore tests/real $(ARGS)

test-real: test-runners test-offline test-contract test-wheels

# The eval frameworks install themselves from their registries.
test-runners: .venv/.dev .tools/.debian .tools/conda/.done
	$(WITH_TOOLS) pytest tests/real/runners $(ARGS)

test-offline: image .tools/npm-cache/.done $(OPENAPI)
	$(WITH_TOOLS) OPENAPI_DESCRIPTION=$(OPENAPI) .ci/offline pytest tests/real --ignore tests/real/runners $(ARGS)

test-contract: .venv/.dev $(OPENAPI)
	PATH="$(BIN):$$PATH" OPENAPI_DESCRIPTION=$(OPENAPI) \
		pytest -n auto -p tests.rig.selection tests --ignore tests/real $(ARGS)

# The host action installs only wheels, so each pin needs one for every kind of runner.
test-wheels: .venv/.dev
	for platform in x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-apple-darwin \
		aarch64-apple-darwin x86_64-pc-windows-msvc; do \
		for python in 3.11 3.14; do \
			$(BIN)/uv pip install --quiet --dry-run --reinstall --python $(BIN)/python \
				--python-platform $$platform --python-version $$python \
				--only-binary :all: --no-deps -r requirements.txt || exit; \
		done; \
	done

lint: .venv/.dev .tools/conda/.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict gate host
	$(BIN)/lint-imports --no-cache --no-logo
	$(WITH_TOOLS) actionlint
	$(WITH_TOOLS) shellcheck .ci/run .ci/offline .ci/stand-in-images .ci/tag-release host/start.sh \
		examples/support-agent/demo.sh
	$(BIN)/zizmor --offline --quiet .github action.yml host/action.yml
	$(BIN)/hadolint Dockerfile

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Keeps the current pins where it can. ARGS=--upgrade moves them all.
requirements: .venv/.dev
	$(PIN) pyproject.toml -o requirements.txt $(ARGS)
	$(PIN) pyproject.toml .ci/requirements-dev.in -c requirements.txt -o requirements-dev.txt $(ARGS)

image: .tools/images/.done .tools/wheels/.done
	$(BIN)/python -m tests.real.image

cold-start: .tools/images/.done .tools/wheels/.done
	$(BIN)/python -m benchmarks.cold_start

clean:
	rm -rf .venv .tools

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("casegate needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.runtime: requirements.txt pyproject.toml | .venv/pyvenv.cfg
	$(PIP) install --require-hashes -r requirements.txt
	$(PIP) install --no-deps --editable .
	@touch $@

.venv/.dev: requirements-dev.txt .venv/.runtime
	$(PIP) install --no-compile --require-hashes -r requirements-dev.txt
	@touch $@

.tools/.debian:
	@test "$$(id -u)" = 0 || { echo "This needs root on Debian or Ubuntu: it installs packages and builds images." >&2; exit 1; }
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
		buildah mmdebstrap debian-archive-keyring bubblewrap iproute2 chromium fonts-noto-color-emoji
	@mkdir -p .tools && touch $@

.tools/conda/.done:
	@command -v micromamba >/dev/null || { echo "This needs micromamba on PATH, to install from conda-forge." >&2; exit 1; }
	micromamba create -q -y -p "$(CURDIR)/.tools/conda" --override-channels -c conda-forge \
		nodejs=24 python=3.12 pip actionlint shellcheck act
	@touch $@

$(OPENAPI): | .tools/conda/.done
	$(WITH_TOOLS) npm install --silent --ignore-scripts --prefix .tools/node @octokit/openapi@24.0.0
	@test -s $@

# What the offline tests install from: wheels for both Pythons, and the vitest example's packages.
.tools/wheels/.done: requirements.txt | .venv/.dev .tools/conda/.done
	$(PIP) download --dest $(@D) --require-hashes -r requirements.txt
	$(PIP) download --dest $(@D) hatchling editables
	.tools/conda/bin/python -m pip --quiet download --dest $(@D) --require-hashes -r requirements.txt
	@touch $@

.tools/npm-cache/.done: examples/vitest/package.json | .tools/conda/.done
	rm -rf $(@D) && mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && $(WITH_TOOLS) npm install --silent --package-lock-only --cache cache
	cd $(@D) && $(WITH_TOOLS) npm ci --silent --ignore-scripts --cache cache && rm -r node_modules
	@touch $@

.tools/images/.done: .ci/stand-in-images | .tools/.debian .tools/conda/.done
	$(WITH_TOOLS) .ci/stand-in-images "$(CURDIR)/$(@D)"
	@touch $@
