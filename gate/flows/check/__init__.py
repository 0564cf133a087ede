"""`casegate check`: judges a change against its base commit."""
