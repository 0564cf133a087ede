import { expect } from "vitest";
import { createHarness, createJudge, describeEval } from "vitest-evals";
import { answer } from "../agent";

const CASES = [
  { name: "refund", question: "Can I get a refund?", facts: ["30 days"] },
  { name: "shipping", question: "How long does shipping take?", facts: ["2 days", "tracking"] },
  { name: "warranty", question: "Is there a warranty?", facts: ["12 months"] },
];

const harness = createHarness<string, string>({
  name: "support",
  run: async ({ input }) => {
    const output = answer(input);
    return {
      output,
      events: [
        { type: "message", role: "user", content: input },
        { type: "message", role: "assistant", content: output },
      ],
    };
  },
});

const StatesFacts = createJudge<string, string, { facts: string[] }>(
  "states-facts",
  ({ output, facts }) => {
    const missing = facts.filter((fact) => !output.includes(fact));
    const rationale = missing.length
      ? `The reply leaves out: ${missing.join(", ")}.`
      : "Every fact is there.";
    return { score: 1 - missing.length / facts.length, metadata: { rationale } };
  },
);

describeEval("Support", { harness }, (it) => {
  it.for(CASES)("$name", async ({ question, facts }, { run }) => {
    await expect(await run(question)).toSatisfyJudge(StatesFacts, { facts, threshold: 1 });
  });
});
