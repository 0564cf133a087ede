"""What GitHub accepts: its limits, and its OpenAPI description if OPENAPI_DESCRIPTION names it."""

import functools
import json
import os
from collections.abc import Iterator
from pathlib import Path

# Read once, so that a test which scrubs its environment cannot switch the checks off.
DESCRIPTION_PATH = os.environ.get("OPENAPI_DESCRIPTION", "")

COMMENT_CHARACTERS = 65_536
STATUS_DESCRIPTION_CHARACTERS = 140
STATUSES_PER_CONTEXT = 1_000
INLINE_CONTENT_BYTES = 1024 * 1024
SUMMARY_BYTES = 1024 * 1024
OUTPUT_BYTES = 1024 * 1024
RERUN_DAYS = 30
RERUNS = 50


def violations(method: str, template: str, query: dict[str, str], body: object) -> list[str]:
    """Everything wrong with a request to the route with this path template."""
    found = list(_over_limits(body))
    if DESCRIPTION_PATH and template != "/graphql":
        found += _against_description(_description(), method, template, query, body)
    return found


def _over_limits(body: object) -> Iterator[str]:
    limits = {
        "body": COMMENT_CHARACTERS,
        "description": STATUS_DESCRIPTION_CHARACTERS,
        "title": 256,
    }
    for key, limit in limits.items():
        if isinstance(body, dict) and len(body.get(key) or "") > limit:
            yield f"{key} is too long (maximum is {limit} characters)"


@functools.cache
def _description() -> dict:
    return json.loads(Path(DESCRIPTION_PATH).read_bytes())


def _against_description(
    description: dict, method: str, template: str, query: dict, body: object
) -> Iterator[str]:
    from openapi_schema_validator import OAS30Validator  # slow to import, and only needed here

    def resolve(node: dict) -> dict:
        if "$ref" not in node:
            return node
        return functools.reduce(dict.__getitem__, node["$ref"].split("/")[1:], description)

    def errors(schema: dict, value: object) -> list[str]:
        validator = OAS30Validator({**schema, "components": description["components"]})
        return [error.message[:200] for error in validator.iter_errors(value)]

    operation = description["paths"].get(template, {}).get(method.lower())
    if operation is None:
        yield "not in GitHub's description"
        return
    parameters = map(resolve, operation.get("parameters", []))
    schemas = {
        each["name"]: resolve(each["schema"]) for each in parameters if each["in"] == "query"
    }
    for name, text in query.items():
        if name not in schemas:
            yield f"unknown query parameter {name}"
        else:
            is_number = schemas[name].get("type") == "integer" and text.isdigit()
            yield from errors(schemas[name], int(text) if is_number else text)
    if "requestBody" in operation:
        schema = resolve(operation["requestBody"]["content"]["application/json"]["schema"])
        if body is not None or operation["requestBody"].get("required"):
            yield from errors({"additionalProperties": False, **schema}, body)
    elif body is not None:
        yield "takes no body"
