#!/usr/bin/env bash
# Finds a Python that can run casegate, installs casegate privately, and becomes it, so that signals reach it.
set -euo pipefail

usable='import importlib.util as u, sys
sys.exit(sys.version_info < (3, 11) or not (u.find_spec("pip") or u.find_spec("ensurepip")))'

# The job's own Python may be older than casegate needs; hosted runners keep newer ones in the tool cache.
tool_cache=${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}
tool_cache=${tool_cache//\\//}
for candidate in python3 python python3.{14,13,12,11} "$tool_cache"/Python/3.*/*/{bin/python,python.exe}; do
  if "$candidate" -I -c "$usable" >/dev/null 2>&1; then
    python=$("$candidate" -I "$GITHUB_ACTION_PATH/install.py" "$RUNNER_TEMP/casegate-environment")
    exec "$python" -I -X utf8 -m gate action
  fi
done

echo "::error title=casegate::casegate needs Python 3.11 or later, with pip, and found none. Add actions/setup-python before this step."
exit 2
