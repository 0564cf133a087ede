"""A stable hash of plain data."""

import json


def digest(*parts: object) -> str:
    """Return the SHA-256 of the parts' JSON, in hexadecimal."""
    import hashlib  # slow to load, and most comparisons never need it

    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()
