"""Errors, files, the log and secrets: what any program needs."""
