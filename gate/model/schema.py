"""Introspection's schema 10: the JSON layout that run records and baselines share."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeVar, cast

from pydantic_core import ValidationError, to_json

from gate.model.case import AnyCase, Case
from gate.model.migrations import Document, Format
from gate.model.salvage import salvaged
from gate.model.scoring import are_normal, normalize
from gate.support.errors import Refusal
from gate.support.fast_validator import list_validator, validator
from gate.support.files import MAX_CASES, decode, parse_json
from gate.support.secrets import Redactor
from gate.support.validation import validating

Model = TypeVar("Model")

SCHEMA = 10
OLDEST_SCHEMA = 9
_BATCH = 500
_REPAIR = "Repair that field or write the file again."
_CASES = '\n "result": {\n  "cases": ['


def is_record(document: Document) -> bool:
    return "schema_version" in document and "result" in document


def load_document(data: bytes, name: object) -> Document:
    document = parse_json(decode(data, name), name)
    if not isinstance(document, dict) or not is_record(document):
        raise Refusal(f"{name} is not a run record (schema {OLDEST_SCHEMA} or {SCHEMA}).")
    return document


def up_to_date(document: Document, stored_as: Format, name: object) -> Document:
    """Check the document's outline and versions, and migrate it if it is older."""
    schema = document.get("schema_version")
    if not isinstance(schema, int) or schema < OLDEST_SCHEMA:
        raise Refusal(
            f"{name} is not schema {OLDEST_SCHEMA} or {SCHEMA}, the ones casegate reads. "
            "Run the suite again."
        )
    if schema > SCHEMA:
        raise Refusal(
            f"{name} is schema {schema}, newer than the {SCHEMA} that this casegate reads. "
            "Upgrade casegate."
        )
    result = document.get("result")
    if not isinstance(result, dict) or not isinstance(result.get("cases"), list):
        raise Refusal(f"{name} has no list at result.cases. Write the file again.")
    document = {key: value for key, value in document.items() if value is not None}
    own = document.get("casegate")
    if not isinstance(own, dict) or "format" not in own:
        return document  # another tool wrote it
    return stored_as.upgrade(document, own["format"], name)


def validated(model: Callable[..., Model], document: Mapping[str, Any], name: object) -> Model:
    with validating(name, _REPAIR):
        value: Model = validator(model).validate_python(document)
    return value


def parse_cases(raw: list[Any], kind: type[AnyCase], name: object) -> list[AnyCase]:
    """Validate and normalize the cases, in place. Cases from every source come in this way.

    A run was paid for, so a bad field costs it one case at most. A baseline must be whole.
    """
    if len(raw) > MAX_CASES:
        raise Refusal(f"{name} holds more than the limit of {MAX_CASES:,} cases. Split the suite.")
    # In batches, so that each batch's copy takes the memory that the last one freed.
    for start in range(0, len(raw), _BATCH):
        batch = raw[start : start + _BATCH]
        keys = frozenset[str]().union(*[case for case in batch if type(case) is dict])
        validate = list_validator(cast(Hashable, kind), keys).validate_python
        with validating(name, _REPAIR, first_index=start):
            try:
                (batch,) = validate({"result.cases": batch}).values()
            except ValidationError:
                if kind is not Case:
                    raise
                batch = [salvaged(case, number) for number, case in enumerate(batch, start + 1)]
                keys |= {"error"}
        raw[start : start + _BATCH] = batch if are_normal(batch, keys) else map(normalize, batch)
    return raw


def without_blanks(record: Any) -> Document:
    """Return a dataclass as a dict, without the fields that are None."""
    return asdict(record, dict_factory=lambda items: {k: v for k, v in items if v is not None})


def dump(envelope: Document, cases: Sequence[Case], redactor: Redactor) -> str:
    """Write JSON with one case a line, so that a diff shows the cases that changed."""
    envelope = dict(envelope)
    envelope["casegate"] = {key: value for key, value in envelope["casegate"].items() if value}
    envelope["result"] = {"cases": []} | envelope.pop("result", {})
    text = to_json(redactor.data(envelope), indent=1, inf_nan_mode="null").decode()
    opening, _, closing = text.partition(_CASES + "]")
    lines = b",\n".join(to_json(case, inf_nan_mode="null") for case in redactor.data(cases))
    return f"{opening}{_CASES}\n{lines.decode()}\n  ]{closing}\n"
