ARG BASE=python:3.12-slim-bookworm
ARG NODE=node:24-bookworm-slim

FROM ${NODE} AS node

FROM ${BASE}

# The workspace belongs to the runner's user, so git would refuse it to a suite's own commands.
# Debian drops superseded versions, so a pinned git would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system --add safe.directory /github/workspace

COPY --from=node /usr/local/ /usr/local/
# /usr/local/bin/yarn is a link into /opt.
COPY --from=node /opt/ /opt/

# HOME is a folder of the runner's, where root's caches would outlive the job.
ENV PIP_NO_CACHE_DIR=1 \
    PIP_ROOT_USER_ACTION=ignore \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    NPM_CONFIG_CACHE=/tmp/npm \
    NPM_CONFIG_UPDATE_NOTIFIER=false

# casegate's environment is not on PATH: `python` and `pip` are the suite's to use and to change.
COPY requirements.txt /src/
COPY host/install.py /src/host/
COPY templates /src/templates
COPY gate /src/gate
RUN python3 -I /src/host/install.py /opt/casegate --compile && rm -r /src

# No shell in between: it would drop the inputs with hyphenated names, and the signals.
ENTRYPOINT ["/opt/casegate/bin/python", "-I", "-X", "utf8", "-m", "gate", "action"]
