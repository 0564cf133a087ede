"""Finds a known secret in text: whole, encoded, or a piece that a cut or a line break left."""

import json
import re
from binascii import b2a_base64
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from gate.support.secret_variables import Secret, looks_random

_CLUE = 8  # characters
_STRIDE = 32  # between the clues of one key, so that a piece of its middle holds one
_LONG_PIECE = 16


class Form(NamedTuple):
    """One way in which a secret may be written, and one place in it to search for."""

    text: str
    secret: Secret
    offset: int = 0
    size: int = _CLUE  # a longer clue is quicker to search for, and misses shorter pieces

    @property
    def clue(self) -> str:
        return self.text[self.offset : self.offset + self.size]

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        found = text.find(self.clue)
        while found >= 0:
            start, end = self._grown(text, found)
            if end - start == len(self.text) or self._gives_away(text[start:end]):
                yield start, end
            found = text.find(self.clue, found + 1)

    def _grown(self, text: str, found: int) -> tuple[int, int]:
        """Return as much of the text around the clue as agrees with this form."""
        origin = found - self.offset
        if origin >= 0 and text.startswith(self.text, origin):
            return origin, origin + len(self.text)
        start, end = found, found + len(self.clue)
        while start > max(origin, 0) and text[start - 1] == self.text[start - 1 - origin]:
            start -= 1
        limit = min(origin + len(self.text), len(text))
        while end < limit and text[end] == self.text[end - origin]:
            end += 1
        return start, end

    def _gives_away(self, piece: str) -> bool:
        """Return True for a piece that is more than a word which the secret happens to hold."""
        is_mixed = re.search(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z]", piece)
        return self.secret.in_ids and (len(piece) >= _LONG_PIECE or bool(is_mixed))


def forms_of(secret: Secret) -> list[Form]:
    """Return the forms to search for, the plain value first."""
    value = secret.value
    lines = [line.strip() for line in value.splitlines() if len(line.strip()) >= _LONG_PIECE]
    # Other URLs start as this one does, so only the keys inside it are sought in pieces.
    size = len(value) if "://" in value else _CLUE
    forms = [Form(text, secret, size=size) for text in (value, *_escaped(value))]
    # A line such as `"type": "service_account",` is no reason to change an id.
    forms += [
        Form(line, secret._replace(in_ids=False), size=len(line)) for line in lines if line != value
    ]
    if secret.in_ids:
        keys = filter(looks_random, re.findall(r"[\w+][\w+/~-]{15,}", _after_host(value)))
        for key in keys:
            forms += [Form(key, secret, at) for at in range(0, len(key) - _CLUE, _STRIDE)]
            forms.append(Form(key, secret, len(key) - _CLUE))
        forms.append(Form(value, secret, max(len(value) - size, 0), size))
        forms += [
            Form(text, secret, size=_STRIDE) for text in _in_base64(value) if len(text) >= _CLUE
        ]
    return list(dict.fromkeys(forms))


def _after_host(value: str) -> str:
    return re.sub(r"://[^\s/@]*/", " ", value)


def _escaped(value: str) -> Iterator[str]:
    for in_json in (json.dumps(value, ensure_ascii=False)[1:-1], json.dumps(value)[1:-1]):
        yield in_json
        yield in_json.replace("/", "\\/")
        yield json.dumps(in_json, ensure_ascii=False)[1:-1]
    yield repr(value)[1:-1]
    yield quote(value, errors="replace")
    yield quote(value, safe="", errors="replace")
    yield quote(value, safe="!'()*", errors="replace")  # as JavaScript does it
    yield quote_plus(value, errors="replace")
    in_xml = value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    yield in_xml
    yield in_xml.replace('"', "&quot;")


def _in_base64(value: str) -> Iterator[str]:
    """Yield the characters that the value alone decides, at each of its three alignments."""
    data = value.encode(errors="replace")
    for lead, shared in ((0, 0), (1, 2), (2, 3)):
        encoded = b2a_base64(bytes(lead) + data).decode()
        yield encoded[shared : (lead + len(data)) * 4 // 3]
