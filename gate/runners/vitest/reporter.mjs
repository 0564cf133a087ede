// A vitest reporter that keeps a journal beside this file. The JSON report leaves out unhandled
// errors and those of hooks, and a run that is killed writes none.
import { appendFileSync } from "node:fs";

const JOURNAL = new URL("journal.jsonl", import.meta.url);
const note = (entry) => appendFileSync(JOURNAL, JSON.stringify(entry) + "\n");

export default class {
  onTestCaseResult(test) {
    const { state, errors = [] } = test.result();
    if (state !== "passed" && state !== "failed") return;
    const result = {
      ancestorTitles: [],
      title: test.fullName,
      status: state,
      failureMessages: errors.map((error) => error.stack || error.message),
      meta: test.meta(),
    };
    note({ name: test.module.moduleId, status: state, assertionResults: [result] });
  }

  onTestRunEnd(modules, errors) {
    for (const error of errors) note({ problem: `Unhandled error: ${error?.message ?? error}` });
    for (const suite of modules.flatMap((module) => [...module.children.allSuites()])) {
      for (const error of suite.errors()) {
        note({ problem: `${suite.fullName} failed: ${error.message}` });
      }
    }
  }
}
