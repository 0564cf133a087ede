// Node loads this before evalite's command line, which takes no reporter and no setup file. It adds
// both, since evalite's export hides load errors, turns a missing score into 0 and is written last.
import { appendFileSync, existsSync, realpathSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";

const JOURNAL = new URL("journal.jsonl", import.meta.url);
const note = (entry) => appendFileSync(JOURNAL, JSON.stringify(entry) + "\n");

// What evalite has said of a row, latest last. Its messages are JSON, under a key that varies.
function messages(test) {
  return test
    .annotations()
    .filter((annotation) => annotation.message.startsWith('{"type":'))
    .map((annotation) => JSON.parse(annotation.message))
    .map((said) => said.result ?? said.eval ?? said.initialResult ?? said.initialEval);
}

const journal = {
  onTestRunStart(files) {
    note({ files: files.length });
  },

  onTestModuleCollected(module) {
    const [error] = module.errors();
    if (error) note({ problem: `${module.moduleId} failed: ${error.message}` });
    else note({ collected: module.moduleId });
  },

  onTestCaseResult(test) {
    const said = messages(test);
    // A plain vitest test in an eval file is not evalite's, and evalite does not report it either.
    if (!said.length) return;
    const result = said.find((each) => each.status === "success") ?? said.at(-1);
    const [error] = result.status === "success" ? [] : (test.result().errors ?? []);
    const thrown = error && { name: error.name, message: error.message };
    note({ file: test.module.moduleId, name: test.name, result, thrown });
  },

  onTestRunEnd(modules, errors) {
    for (const error of errors) note({ problem: `Unhandled error: ${error?.message ?? error}` });
    for (const module of modules) {
      for (const block of [module, ...module.children.allSuites()]) {
        for (const error of block.errors()) {
          note({ problem: `${module.moduleId} failed: ${error.message}` });
        }
      }
    }
    note({ done: true });
  },
};

async function attach(command) {
  const { default: Reporter } = await import(new URL("reporter.js", command));
  const { onInit } = Reporter.prototype;
  Reporter.prototype.onInit = function (vitest) {
    // evalite 1.0 serves stored answers from here, even under --noCache.
    const cache = this.opts.storage?.cache;
    if (cache) cache.get = async () => null;
    vitest.reporters.push(journal);
    vitest.provide("casegateEvalite", fileURLToPath(new URL("index.js", command)));
    for (const { config } of vitest.projects) {
      config.setupFiles.unshift(fileURLToPath(new URL("setup.mjs", import.meta.url)));
      config.passWithNoTests = true; // an eval may have no row in this launch
      config.bail = 0;
    }
    vitest.config.passWithNoTests = true;
    return onInit.call(this, vitest);
  };
}

// Every Node process of the launch loads this file, and only one of them is evalite.
const script = process.argv[1];
if (script && existsSync(script)) {
  const command = pathToFileURL(realpathSync(script));
  if (command.pathname.endsWith("/evalite/dist/bin.js")) await attach(command);
}
