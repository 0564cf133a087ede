"""What a path's name says of it."""

import posixpath
import re

from gate.init.repository import folders_above

_EVAL_NAME = re.compile(r"(?:^|[-_.])eval(?:s|uations?)?(?:$|[-_.])", re.IGNORECASE)
_TEST_FILE = re.compile(r"(?:^|/)test_[^/]*\.py$|_test\.py$|\.(?:test|spec)\.[cm]?[jt]sx?$")
FIXTURE = re.compile(r"(?:^|/)(?:_*fixtures?_*|test[-_]?data|templates?|vendor|third_party)/")
EXAMPLE = re.compile(r"(?:^|/)(?:examples?|docs?|cookbooks?|tutorials?)/")


def is_test(file: str) -> bool:
    return bool(_TEST_FILE.search(file))


def is_named_for_evals(name: str) -> bool:
    return bool(_EVAL_NAME.search(re.sub(r"\W", "-", name)))


def has_eval_name(file: str) -> bool:
    return any(is_named_for_evals(part) for part in file.split("/"))


def home(path: str) -> str:
    """Return the folder whose other files are taken for a suite's helpers and data."""
    named = [
        folder
        for folder in (path, *folders_above(path))
        if is_named_for_evals(posixpath.basename(folder))
    ]
    return named[-1] if named else path
