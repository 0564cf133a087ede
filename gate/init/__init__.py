"""`casegate init`."""
