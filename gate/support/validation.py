"""pydantic, as every reader here uses it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic_core import ValidationError

from gate.support.errors import Refusal

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Model = TypeVar("Model")

_adapters: "dict[type, TypeAdapter[Any]]" = {}


def adapter(model: type[Model]) -> "TypeAdapter[Model]":
    """Built on first use, since many commands never need it."""
    from pydantic import TypeAdapter

    if model not in _adapters:
        _adapters[model] = TypeAdapter(model)
    return _adapters[model]


@contextmanager
def validating(name: object, cure: str, first_index: int = 0) -> Iterator[None]:
    """Turns pydantic's complaint into a refusal that names the first bad field, but never its value."""
    try:
        yield
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        path = list(first["loc"])
        if indices := [place for place, step in enumerate(path) if isinstance(step, int)]:
            path[indices[0]] = int(path[indices[0]]) + first_index
        raise Refusal(
            f"{name}: {'.'.join(map(str, path)) or 'top level'}: {first['msg']}. {cure}"
        ) from error
