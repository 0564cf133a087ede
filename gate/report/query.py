"""A JMESPath query over a report's JSON."""

import jmespath
from jmespath.exceptions import JMESPathError

from gate.model.report import Report
from gate.report.data_table import as_table
from gate.report.json import as_data, as_json
from gate.support.errors import Refusal
from gate.support.secrets import Redactor


def answer(report: Report, query: str, form: str, redactor: Redactor) -> str:
    if form not in ("json", "table"):
        raise Refusal(f"--query cannot print {form}. Use -o json or -o table.")
    try:
        found = jmespath.search(query, redactor.data(as_data(report)))
    except (JMESPathError, RecursionError, TypeError, ValueError) as error:
        raise Refusal(
            f"--query is not a JMESPath expression that fits: {error}\nTry: cases[?blocking].id"
        ) from error
    if found is None and len(report.suites) > 1:
        raise Refusal(
            "The query found nothing. With several suites, choose one with -p, "
            "or start it with `suites[].`"
        )
    return as_json(found, redactor) if form == "json" else as_table(found, redactor)
