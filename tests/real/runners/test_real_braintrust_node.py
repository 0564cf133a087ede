"""Gates the TypeScript example with the real Braintrust."""

import json
from typing import ClassVar

from tests.real.runners.braintrust_common import BraintrustTests
from tests.real.runners.common import NODE_JUDGE, QUESTION

EXAMPLE = "braintrust-node"
MORE = """
import { readFile } from "node:fs/promises";
import { Eval, defaultErrorScoreHandler } from "braintrust";
import { answer } from "./agent.js";

async function main() {
  const texts = JSON.parse(await readFile(new URL("texts.json", import.meta.url), "utf8"));
  await Eval("Support", {
    data: async () => texts.map((input: string) => ({ input })),
    task: (text) => (text === "throws" ? answer(text).nonsense() : answer(text)),
    scores: [() => true, ({ input }) => (input === "unscored" ? null : 1)],
    errorScoreHandler: defaultErrorScoreHandler,
  });
}
main();
"""


class TestExample(BraintrustTests):
    judge_file = "evals/support.eval.ts"
    broken_judge = NODE_JUDGE
    interpreter = "node"
    own_cli = "../node_modules/.bin/braintrust"
    own_logger = """
import { initLogger } from "braintrust";
initLogger({ projectName: "app" }).log({ input: "started" });
"""
    three_trials = (
        "task: answer",
        "trialCount: 3, task: (text, hooks) => (hooks.trialIndex === 1 ? answer(text) : '')",
    )
    kill = ("const topic = ", 'if (question.includes("warranty")) process.exit(9); const topic = ')
    one_at_a_time = ("task: answer", "maxConcurrency: 1, task: answer")
    more_files: ClassVar = {
        "evals/x.eval.ts": MORE,
        "evals/texts.json": json.dumps(["Hello", "long " * 20, "refund", "throws", "unscored"]),
        "evals/broken.eval.ts": 'import "./absent";',
    }

    def add_cases(self, checkout, names):
        cases = [{"name": name, "question": QUESTION, "facts": ["30"]} for name in names]
        checkout.replace(self.judge_file, "CASES = [", f"CASES = [...{json.dumps(cases)},")
