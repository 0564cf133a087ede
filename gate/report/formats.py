"""Every format of a report, by name."""

from importlib import import_module

from gate.model.report import Report
from gate.support.secrets import Redactor


def render(report: Report, form: str, redactor: Redactor) -> str:
    # Each is a module here. It is imported when it is needed, since JSON can do without Jinja.
    text: str = import_module(f"gate.report.{form}").render(report, redactor)
    return text
