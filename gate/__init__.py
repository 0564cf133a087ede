"""Gate changes to an AI agent on its evals, case by case."""

__version__ = "0.1.0"
