"""JUnit XML, for other CI systems. It fails whenever the gate does."""

from gate.model.report import Report
from gate.report.templating import fill
from gate.support.secrets import Redactor
from gate.support.text import inert


def render(report: Report, redactor: Redactor) -> str:
    return inert(fill("junit.xml.j2", redactor, report=report))
