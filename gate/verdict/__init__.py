"""Compares, applies rules and acceptances, and works out the next baseline. Pure."""
