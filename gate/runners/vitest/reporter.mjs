// A vitest reporter that selects a launch's tests and keeps a journal. Both of its files are beside
// it. The JSON report leaves out unhandled errors and those of hooks, and a kill leaves no report.
import { appendFileSync, readFileSync } from "node:fs";

const PLAN = new URL("casegate-plan.json", import.meta.url);
const JOURNAL = new URL("journal.jsonl", import.meta.url);
const note = (entry) => appendFileSync(JOURNAL, JSON.stringify(entry) + "\n");

// Vitest cuts each `$name` at 40 characters unless told otherwise, so long names would collide.
function keepTitlesWhole(config) {
  config.chaiConfig = { truncateThreshold: 0, ...config.chaiConfig };
  // The same in vitest 5, where the default is already filled in.
  if (config.taskTitleValueFormatTruncate === 40) config.taskTitleValueFormatTruncate = 2 ** 30;
}

// The pattern is not an argument, since a command line is short and cmd.exe would interpret it.
function select(vitest, pattern) {
  const own = vitest.config.testNamePattern;
  const within = own ? `(?=[^]*?(?:${own.source}))` : "";
  vitest.setGlobalTestNamePattern(new RegExp(`^${within}(?:${pattern})$`, own?.flags));
}

// A test in the shape of the JSON report.
function reported(test, status) {
  return {
    key: test.id,
    ancestorTitles: [],
    title: test.fullName,
    status,
    failureMessages: (test.result().errors ?? []).map((error) => error.stack || error.message),
    duration: test.diagnostic()?.duration,
    tags: test.tags,
    fails: test.options.fails,
    meta: test.meta(),
  };
}

const where = (module) => ({ file: module.moduleId, project: module.project.name });

export default class {
  onInit(vitest) {
    const { pattern } = JSON.parse(readFileSync(PLAN, "utf8"));
    if (pattern) select(vitest, pattern);
    for (const project of vitest.projects) keepTitlesWhole(project.config);
  }

  onTestRunStart(files) {
    note({ files: files.length });
  }

  onTestModuleCollected(module) {
    const tests = [...module.children.allTests()].map((test) =>
      reported(test, test.result().state),
    );
    note({ ...where(module), collected: true, error: module.errors()[0]?.message, tests });
  }

  onTestCaseResult(test) {
    const { state } = test.result();
    if (state !== "passed" && state !== "failed") return;
    note({ ...where(test.module), tests: [reported(test, state)] });
  }

  onTestRunEnd(modules, errors) {
    note({ projects: modules.map((module) => module.project.name) });
    for (const error of errors) note({ problem: `Unhandled error: ${error?.message ?? error}` });
    for (const suite of modules.flatMap((module) => [...module.children.allSuites()])) {
      for (const error of suite.errors()) {
        note({ problem: `${suite.fullName} failed: ${error.message}` });
      }
    }
  }
}
