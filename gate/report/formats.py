"""Every format of a report, by name."""

from importlib import import_module

from gate.model.report import Report
from gate.support.secrets import Redactor

# Each is a module here. It is imported when it is needed, since JSON can do without Jinja.
FORMATS = ("table", "json", "markdown", "junit", "html")


def render(report: Report, form: str, redactor: Redactor) -> str:
    text: str = import_module(f"gate.report.{form}").render(report, redactor)
    return text
