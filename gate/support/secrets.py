"""Takes secrets out of text, before anything escapes or cuts it."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar, cast

from pydantic_core import to_json

from gate.support.hashing import digest
from gate.support.secret_forms import Form, forms_of
from gate.support.secret_shapes import KEY_BEGINS, KEY_ENDS, SHAPES, Shape
from gate.support.secret_variables import Secret, looks_random
from gate.support.text import COLOURS

Data = TypeVar("Data")

MASK = "[redacted]"
NAMED_MASK = r"\[redacted [^\[\]\s]+\]"

# What these hold identifies something, so it has to read the same in every environment.
_NAME_KEYS = {
    *("id", "legacy_id", "was", "selector", "group", "case", "tags", "name", "step", "model"),
    *("suite", "file", "path", "only", "baseline", "agent", "runner", "role", "kind", "status"),
    *("fingerprint", "digest", "definition", "change", "verdict"),
}
# What these hold is the suite's own, whatever its keys are called.
_FREE_KEYS = {"input", "output", "arguments"}
_COLOURS_IN_JSON = COLOURS.replace(r"\x1b", r"\\u001b")


class _Found(NamedTuple):
    start: int
    end: int
    by: Form | Shape


class Redactor:
    """Masks the given secrets, and anything in the shape of a secret."""

    def __init__(self, secrets: Iterable[Secret] = (), shapes: Iterable[Shape] = SHAPES) -> None:
        self._shapes = tuple(shapes)
        self._forms: dict[str, list[Form]] = {}  # by their clue
        self._hidden: dict[str, str] = {}  # what each mask in a name stands for
        self.add(secrets)

    def add(self, secrets: Iterable[Secret]) -> None:
        forms = {clue: list(alike) for clue, alike in self._forms.items()}
        for secret in secrets:
            self._hidden.setdefault(f"[redacted {secret.variable}]", secret.value)
            for form in forms_of(secret):
                if form not in forms.setdefault(form.clue, []):
                    forms[form.clue].append(form)
        self._forms = forms  # in one step, since other threads are masking

    def text(self, text: str) -> str:
        return self._masked(text, is_name=False)

    def name(self, text: str) -> str:
        """Redact an id or a path. Only a sure secret is masked, and no two names become one."""
        return self._masked(text, is_name=True)

    def file(self, text: str) -> str:
        """Redact a file of any format as a name is, so that it still reads as the same cases."""
        # An unfinished private key is masked to the end of the text, which would break the file.
        in_words = Redactor(shapes=(one for one in self._shapes if "BEGIN" not in one.start))
        in_words._forms, in_words._hidden = self._forms, self._hidden
        return in_words.name(text)

    def restored(self, name: str) -> str:
        """Return a name as its runner knows it, to select that case."""
        return re.sub(NAMED_MASK, lambda mask: self._hidden.get(mask[0], mask[0]), name)

    def data(self, data: Data) -> Data:
        """Redact JSON data. Return the same object if it holds no secret."""
        narrowed = self._narrowed(to_json(data).decode())
        return cast(Data, narrowed._within(data)) if narrowed else data

    def json(self, data: object, indent: int | None) -> str:
        text = to_json(data, indent=indent, inf_nan_mode="null").decode()
        if narrowed := self._narrowed(text):
            return to_json(narrowed._within(data), indent=indent, inf_nan_mode="null").decode()
        return text

    def _narrowed(self, document: str) -> "Redactor | None":
        """Return a redactor of only what the JSON text may hold, or None if it holds nothing.

        One search of the whole text is far quicker than one a string.
        """
        if "\\u001b" in document:
            document += re.sub(_COLOURS_IN_JSON, "", document)
        narrowed = Redactor(shapes=(one for one in self._shapes if any(one.spans(document))))
        narrowed._hidden = self._hidden
        for clue, forms in self._forms.items():
            if json.dumps(clue, ensure_ascii=False)[1:-1] in document:
                narrowed._forms[clue] = forms
        return narrowed if narrowed._shapes or narrowed._forms else None

    def _within(self, value: Any, is_name: bool = False, is_free: bool = False) -> Any:
        if isinstance(value, str):
            return self._masked(value, is_name and not is_free)
        if isinstance(value, list | tuple):
            return [self._within(item, is_name, is_free) for item in value]
        if isinstance(value, dict):
            return {
                self._within(key, True, is_free): self._within(
                    item, key in _NAME_KEYS, is_free or key in _FREE_KEYS
                )
                for key, item in value.items()
            }
        return value

    def _masked(self, text: str, is_name: bool) -> str:
        if "\x1b" in text:
            plain = re.sub(COLOURS, "", text)
            if any(self._search(plain, is_name)):
                text = plain
        parts, done = [], 0
        for found in _joined(self._search(text, is_name)):
            hidden = text[found.start : found.end]
            parts += [text[done : found.start], self._label(hidden, found) if is_name else MASK]
            done = found.end
        return "".join([*parts, text[done:]]) if parts else text

    def _search(self, text: str, is_name: bool) -> Iterator[_Found]:
        forms = (form for clue, alike in self._forms.items() if clue in text for form in alike)
        shapes = (shape for shape in self._shapes if shape.start in text)
        finders: list[Form | Shape] = [*forms, *shapes]
        for finder in finders:
            for start, end in finder.spans(text):
                if not is_name or _is_sure(text[start:end], finder):
                    yield _Found(start, end, finder)

    def _label(self, hidden: str, found: _Found) -> str:
        """Return a mask that stands for this text alone.

        A variable's value is named after it: that outlasts a new key, and gives no hash of a
        password to guess against.
        """
        mask = f"[redacted {found.by.secret.variable}]" if isinstance(found.by, Form) else ""
        if self._hidden.get(mask) != hidden:
            mask = f"[redacted {digest(hidden)[:8]}]"
            self._hidden[mask] = hidden
        return mask


class PrivateKeyFilter:
    """Hides the body of a private key in output that arrives a line at a time."""

    _LINES_BETWEEN = 4  # a key's headers, or its short last line

    def __init__(self) -> None:
        self._lines_left = 0

    def line(self, line: str) -> str:
        in_key = self._lines_left > 0
        self._lines_left -= 1
        if re.search(KEY_ENDS, line):
            self._lines_left = 0
        elif re.search(KEY_BEGINS, line) or (in_key and re.search(r"[A-Za-z0-9+/]{32}", line)):
            self._lines_left = self._LINES_BETWEEN
        return MASK if in_key else line


def _is_sure(text: str, finder: Form | Shape) -> bool:
    """Return True if what was found cannot be in a name by chance."""
    if isinstance(finder, Shape):
        return not finder.keeps_start or looks_random(text)
    return finder.secret.in_ids and (text == finder.text or looks_random(text))


def _joined(found: Iterable[_Found]) -> list[_Found]:
    """Return the finds in order, with those that overlap as one."""
    joined: list[_Found] = []
    for one in sorted(found, key=lambda one: (one.start, -one.end)):
        if joined and one.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(one.end, joined[-1].end))
        else:
            joined.append(one)
    return joined
