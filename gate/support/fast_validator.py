"""Builds pydantic's validator for a stored record without pydantic's general schema generator.

Loading that generator takes a third of a small `compare`. A test holds the two together.
"""

from dataclasses import MISSING, fields, is_dataclass
from functools import cache, lru_cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Required, Union, get_args, get_origin

from pydantic_core import CoreSchema, SchemaValidator
from pydantic_core import core_schema as core
from typing_extensions import is_typeddict

_PLAIN: dict[object, Any] = {str: "str", int: "int", float: "float", bool: "bool", Any: "any"}


class Unchecked:
    """Marks a field whose value is let through as it is, for casegate's own rule to judge."""

    @staticmethod
    def __get_pydantic_core_schema__(*_: object) -> CoreSchema:
        return core.any_schema()


@cache
def validator(model: Any) -> SchemaValidator:
    return SchemaValidator(_schema(model))


@lru_cache(maxsize=64)
def list_validator(model: Any, keys: frozenset[str]) -> SchemaValidator:
    """Return a validator for a list of typed dicts that have only these keys.

    It is the quicker for it: pydantic looks for each key of the schema in every dict.
    """
    return SchemaValidator(
        core.dict_schema(values_schema=core.list_schema(_typed_dict(model, keys)))
    )


def _schema(hint: Any) -> CoreSchema:
    origin, args = get_origin(hint), get_args(hint)
    if origin is None and hint in _PLAIN:
        return {"type": _PLAIN[hint]}
    if is_typeddict(hint):
        return _typed_dict(hint)
    if is_dataclass(hint):
        return _dataclass(hint)
    if origin is Annotated and args[1:] == (Unchecked,):
        return core.any_schema()
    if origin is Literal:
        return core.literal_schema(list(args))
    if origin in (Union, UnionType) and args[1:] == (NoneType,):
        return core.nullable_schema(_schema(args[0]))
    if origin is Required:
        return _schema(args[0])
    if origin is dict:
        return core.dict_schema(_schema(args[0]), _schema(args[1]))
    if origin is list:
        return core.list_schema(_schema(args[0]))
    if origin is tuple:
        return core.tuple_schema([_schema(arg) for arg in args])
    raise TypeError(f"The fast validator does not know the type {hint}.")


def _typed_dict(model: Any, only: frozenset[str] | None = None) -> CoreSchema:
    keys = {
        key: core.typed_dict_field(_schema(hint), required=key in model.__required_keys__)
        for key, hint in model.__annotations__.items()
        if only is None or key in only or key in model.__required_keys__
    }
    return core.typed_dict_schema(keys, config={"coerce_numbers_to_str": True})


def _dataclass(model: Any) -> CoreSchema:
    keys = {}
    for key in fields(model):
        required = key.default is MISSING and key.default_factory is MISSING
        keys[key.name] = core.typed_dict_field(_schema(key.type), required=required)
    return core.no_info_after_validator_function(
        lambda values: model(**values), core.typed_dict_schema(keys)
    )
