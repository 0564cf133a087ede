"""Telling a regression from re-run noise. Pure and deterministic; docs/noise-method.md explains the method."""
