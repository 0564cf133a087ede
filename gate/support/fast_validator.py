"""pydantic's validator for the run record, built without pydantic's general schema generator.

Loading that generator takes a third of a small `compare`. A test holds this validator to the one that it would build.
"""

from dataclasses import MISSING, fields
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Required, Union, get_args, get_origin

from pydantic_core import CoreSchema, SchemaValidator
from pydantic_core import core_schema as core
from typing_extensions import is_typeddict

_PLAIN: dict[object, Any] = {str: "str", int: "int", float: "float", bool: "bool", Any: "any"}


class Unchecked:
    """Annotates a field whose value is let through as it is, for casegate's own rule to judge."""

    @staticmethod
    def __get_pydantic_core_schema__(*_: object) -> CoreSchema:
        return core.any_schema()


def validator(model: type) -> SchemaValidator:
    return SchemaValidator(_schema(model))


def _schema(hint: Any) -> CoreSchema:
    origin, args = get_origin(hint), get_args(hint)
    if origin is None:
        return {"type": _PLAIN[hint]} if hint in _PLAIN else _record(hint)
    if origin is Annotated and args[1:] == (Unchecked,):
        return core.any_schema()
    if origin is Literal:
        return core.literal_schema(list(args))
    if origin in (Union, UnionType) and args[1:] == (NoneType,):
        return core.nullable_schema(_schema(args[0]))
    parts = [_schema(arg) for arg in args]
    if origin is Required:
        return parts[0]
    if origin is dict:
        return core.dict_schema(*parts)
    return core.list_schema(parts[0]) if origin is list else core.tuple_schema(parts)


def _record(model: Any) -> CoreSchema:
    if is_typeddict(model):
        keys = model.__annotations__.items()
        typed = {
            key: core.typed_dict_field(_schema(hint), required=key in model.__required_keys__)
            for key, hint in keys
        }
        return core.typed_dict_schema(typed, config={"coerce_numbers_to_str": True})
    typed = {
        key.name: core.typed_dict_field(
            _schema(key.type), required=key.default is MISSING is key.default_factory
        )
        for key in fields(model)
    }
    return core.no_info_after_validator_function(
        lambda values: model(**values), core.typed_dict_schema(typed)
    )
