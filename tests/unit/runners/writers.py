"""Writes a table of judges' values, by case, as each runner would. The rest is a real sample's."""

import json
from xml.sax.saxutils import quoteattr

from tests.unit.runners.support import SAMPLES, write

# For the runners that give each judge a verdict.
THRESHOLDS = {"stars": 3, "response_evaluation_score": 3, "leak": 1}


def sample(name):
    document = json.loads((SAMPLES / name).read_text())
    return json.loads(document) if isinstance(document, str) else document


def passes(name, value):
    return None if value is None else value >= THRESHOLDS.get(name, 0.1)


def all_pass(values):
    return all(passes(*judge) is not False for judge in values.items())


def saved(path, document):
    path.write_text(json.dumps(document))


def vitest(path, table):
    report = sample("vitest/base.json")
    (file,) = report["testResults"]
    first = file["assertionResults"][0]
    file["assertionResults"] = []
    for id, values in table.items():
        scores = [{"name": name, "score": value} for name, value in values.items()]
        meta = first["meta"] | {"eval": {"scores": scores, "thresholdFailed": False}}
        file["assertionResults"].append(first | {"title": id, "meta": meta})
    file["status"] = "passed"
    saved(path, report | {"numFailedTestSuites": 0, "success": True})


def evalite(path, table):
    export = sample("evalite/0.19.json")
    (suite,) = export["evals"]
    first = suite["results"][0]
    suite["results"] = []
    for order, (id, values) in enumerate(table.items()):
        scores = [{"name": name, "score": value} for name, value in values.items()]
        suite["results"].append(first | {"input": id, "colOrder": order, "scores": scores})
    saved(path, export)


def promptfoo(path, table):
    output = sample("promptfoo/base.json")
    first = output["results"]["results"][0]
    output["results"]["results"] = rows = []
    for index, (id, values) in enumerate(table.items()):
        checks = [
            {"score": value, "pass": passes(name, value), "assertion": {"metric": name}}
            for name, value in values.items()
        ]
        outcome = {"score": sum(values.values()) / len(values), "success": all_pass(values)}
        test = first["testCase"] | {"description": id}
        grading = {"componentResults": checks}
        rows.append(
            first | outcome | {"testIdx": index, "testCase": test, "gradingResult": grading}
        )
    saved(path, output)


def inspect(path, table):
    log = sample("inspect/base.json")
    first = log["samples"][0]
    log["samples"] = [
        first | {"id": id, "scores": {"rubric": {"value": values}}} for id, values in table.items()
    ]
    log["eval"]["dataset"]["sample_ids"] = list(table)
    saved(path, log)


def deepeval(path, table):
    run = sample("deepeval/base.json")
    first = run["testCases"][0]
    run["testCases"] = []
    for id, values in table.items():
        metrics = [
            {"name": name, "score": value, "success": passes(name, value)}
            | {"threshold": THRESHOLDS.get(name, 0.1)}
            for name, value in values.items()
        ]
        row = {"name": id, "success": all_pass(values), "metricsData": metrics}
        run["testCases"].append(first | row)
    saved(path, run)


def pydantic_evals(path, table):
    report = sample("pydantic-evals/base.json")
    first = report["cases"][0]
    report["cases"] = []
    for id, values in table.items():
        row = first | {"name": id, "scores": {}, "labels": {}, "assertions": {}}
        for name, value in values.items():
            kind = {str: "labels", bool: "assertions"}.get(type(value), "scores")
            row[kind][name] = {"name": name, "value": value}
        report["cases"].append(row)
    saved(path, report)


def harbor(path, table):
    files = {"result.json": json.dumps({"n_total_trials": len(table)})}
    first = sample("harbor/head-0.24/refund__fnZpu55/result.json")
    for id, values in table.items():
        trial = {"task_name": id, "task_id": {"path": id}, "verifier_result": {"rewards": values}}
        files[f"{id}__a/result.json"] = json.dumps(first | trial)
    write(path, files)


def adk(path, table):
    result = sample("adk/1.21.0.evalset_result.json")
    first = result["eval_case_results"][0]
    result["eval_case_results"] = runs = []
    status = {True: 1, False: 2, None: 3}
    for id, values in table.items():
        metrics = [
            {"metric_name": name, "score": value, "eval_status": status[passes(name, value)]}
            | {"threshold": THRESHOLDS.get(name, 0.1)}
            for name, value in values.items()
        ]
        run = {"eval_id": id, "final_eval_status": status[all_pass(values)]}
        runs.append(first | run | {"overall_eval_metric_results": metrics})
    saved(path, result)


def braintrust(path, table):
    lines = [{"journal": "braintrust"}, {"planned": dict.fromkeys(table, 1), "declared": {}}]
    for id, values in table.items():
        result = {"input": id, "scores": values, "scorer_errors": {}, "spans": []}
        lines.append({"id": id, "repeat": 0, "result": result})
    path.write_text("\n".join(map(json.dumps, [*lines, {"listed": True}, {"done": True}])))


def junit(path, table, tool="evals"):
    """A test records one score, so it is the first judge's."""
    tests = ""
    for id, values in table.items():
        name, value = next(iter(values.items()))
        failed = value == "FAIL" or (value != "PASS" and passes(name, value) is False)
        score = f'<properties><property name="score" value={quoteattr(str(value))}/></properties>'
        failure = '<failure message="assert False"/>' if failed else ""
        tests += f'<testcase classname="evals" name="{id}">{score}{failure}</testcase>'
    path.write_text(f'<testsuite name="{tool}">{tests}</testsuite>')


def pytest(path, table):
    junit(path, table, tool="pytest")
