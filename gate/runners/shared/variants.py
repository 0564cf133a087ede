"""Tells apart the runs of one case with several models, agents or arguments."""

import json
from collections.abc import Mapping, Sequence
from typing import Any


def suffixes(variants: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return what to add to each variant's name, such as ` [model=small]`.

    Only the settings that differ are named, so a lone variant adds nothing.
    """
    keys = sorted({key for variant in variants for key in variant})
    differing = [key for key in keys if len({_text(each.get(key)) for each in variants}) > 1]
    found = []
    for variant in variants:
        given = [
            f"{key}={_text(variant[key])}" for key in differing if variant.get(key) is not None
        ]
        found.append(f" [{', '.join(given)}]" if given else "")
    return found


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, sort_keys=True, ensure_ascii=False)
