"""Tells a regression from noise: numbers in, numbers out. See docs/noise-method.md."""
