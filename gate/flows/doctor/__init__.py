"""`casegate doctor`."""
