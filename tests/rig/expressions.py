"""GitHub's `${{ }}` expressions, with their loose equality and case-blind strings."""

import json
import math
import operator
import re

EMBEDDED = re.compile(r"\$\{\{((?:'[^']*'|[^'])*?)\}\}")
TOKEN = re.compile(r"'(?:[^']|'')*'|-?\d+(?:\.\d+)?|[A-Za-z_][\w-]*|[=!<>]=|&&|\|\||\S")
STATUS_FUNCTION = re.compile(r"\b(always|success|failure|cancelled)\(")
LITERALS = {"true": True, "false": False, "null": None}


def text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def truthy(value: object) -> bool:
    return isinstance(value, dict | list) or bool(value)


def expand(value, contexts: dict):
    """Fill in the expressions in a YAML value. One that is a whole expression keeps its type."""
    if isinstance(value, dict):
        return {key: expand(item, contexts) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, contexts) for item in value]
    if not isinstance(value, str):
        return value
    if (first := EMBEDDED.match(value)) and first.end() == len(value):
        return evaluate(first[1], contexts)
    return EMBEDDED.sub(lambda match: text(evaluate(match[1], contexts)), value)


def expand_to_text(values: dict | None, contexts: dict) -> dict[str, str]:
    return {key: text(value) for key, value in expand(values or {}, contexts).items()}


def condition_holds(condition: object, contexts: dict, *, succeeded: bool, failed: bool) -> bool:
    """An `if:`, which implies `success()` unless it calls a status function."""
    source = text(condition) or "success()"
    if not succeeded and not STATUS_FUNCTION.search(source):
        return False
    status = {
        "always": lambda: True,
        "cancelled": lambda: False,
        "success": lambda: succeeded,
        "failure": lambda: failed,
    }
    return truthy((expand if "${{" in source else evaluate)(source, contexts | status))


def evaluate(source: str, contexts: dict):
    parser = _Parser(TOKEN.findall(source), FUNCTIONS | contexts)
    value = parser.binary()
    if parser.tokens:
        raise SyntaxError(f"unexpected {parser.tokens[0]} in {source}")
    return value


def _number(value: object) -> float:
    try:
        return float(value or 0)
    except (TypeError, ValueError):
        return math.nan


def _comparing(compare):
    def apply(left, right) -> bool:
        if isinstance(left, str) and isinstance(right, str):
            return compare(left.lower(), right.lower())
        return compare(_number(left), _number(right))

    return apply


def _contains(whole, part) -> bool:
    if isinstance(whole, list):
        return any(_comparing(operator.eq)(item, part) for item in whole)
    return text(part).lower() in text(whole).lower()


def _member(value, key):
    if key == "*":
        return list(value.values()) if isinstance(value, dict) else value or []
    if isinstance(value, list):
        return value[key] if isinstance(key, int) else [_member(item, key) for item in value]
    return value.get(key) if isinstance(value, dict) else None


FUNCTIONS = {
    "contains": _contains,
    "startsWith": lambda whole, part: text(whole).lower().startswith(text(part).lower()),
    "endsWith": lambda whole, part: text(whole).lower().endswith(text(part).lower()),
    "format": lambda template, *values: template.format(*map(text, values)),
    "join": lambda values, separator=",": separator.join(map(text, values)),
    "fromJSON": json.loads,
    "toJSON": json.dumps,
}
LOOSEST_FIRST = [
    {"||": lambda left, right: left if truthy(left) else right},
    {"&&": lambda left, right: right if truthy(left) else left},
    {"==": _comparing(operator.eq), "!=": _comparing(operator.ne)},
    {
        "<": _comparing(operator.lt),
        "<=": _comparing(operator.le),
        ">": _comparing(operator.gt),
        ">=": _comparing(operator.ge),
    },
]


class _Parser:
    """Recursive descent that evaluates as it goes. An unknown context or function is a KeyError."""

    def __init__(self, tokens: list[str], names: dict) -> None:
        self.tokens = tokens
        self.names = names

    def take(self, *wanted: str) -> str | None:
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in wanted else None

    def binary(self, level: int = 0):
        if level == len(LOOSEST_FIRST):
            return self.unary()
        value = self.binary(level + 1)
        while symbol := self.take(*LOOSEST_FIRST[level]):
            value = LOOSEST_FIRST[level][symbol](value, self.binary(level + 1))
        return value

    def unary(self):
        if self.take("!"):
            return not truthy(self.unary())
        value = self.atom()
        while symbol := self.take(".", "[", "("):
            if symbol == ".":
                value = _member(value, self.tokens.pop(0))
            else:
                value = (
                    _member(value, *self.until("]")) if symbol == "[" else value(*self.until(")"))
                )
        return value

    def until(self, closing: str) -> list:
        values = []
        while not self.take(closing):
            values.append(self.binary())
            self.take(",")
        return values

    def atom(self):
        token = self.tokens.pop(0)
        if token == "(":
            [value] = self.until(")")
            return value
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if token.lstrip("-")[:1].isdigit():
            return json.loads(token)
        return LITERALS[token] if token in LITERALS else self.names[token]
