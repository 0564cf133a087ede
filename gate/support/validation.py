"""pydantic, as every reader here uses it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic_core import ValidationError

from gate.support.errors import Refusal

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Model = TypeVar("Model")


class Limits:
    """Bounds on a field, in pydantic's own words. Loading annotated-types would slow each start."""

    def __init__(self, **limits: float) -> None:
        self._limits = limits

    def __get_pydantic_core_schema__(self, source: object, handler: Callable[[object], Any]) -> Any:
        return handler(source) | self._limits


def adapter(model: type[Model]) -> "TypeAdapter[Model]":
    """Return pydantic's adapter for a type. It is built on first use, which takes a while."""
    return _adapter(model)  # type: ignore[arg-type]


@cache
def _adapter(model: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter  # slow to load, and comparing two runs never needs it

    return TypeAdapter(model)


def first_fault(error: ValidationError, first_index: int = 0) -> str:
    """Name the first bad field and what is wrong with it, but never its value.

    `first_index` is added to the first list index in the path, for a list validated in batches.
    """
    fault = error.errors(include_url=False, include_input=False)[0]
    path = list(fault["loc"])
    for place, step in enumerate(path):
        if isinstance(step, int):
            path[place] = step + first_index
            break
    return f"{'.'.join(map(str, path)) or 'top level'}: {fault['msg']}"


@contextmanager
def validating(name: object, cure: str, first_index: int = 0) -> Iterator[None]:
    """Turn a validation error into a refusal."""
    try:
        yield
    except ValidationError as error:
        raise Refusal(f"{name}: {first_fault(error, first_index)}. {cure}") from error
