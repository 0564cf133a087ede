import { createScorer, evalite } from "evalite";
import { answer } from "../agent";

const CASES = [
  { input: "Can I get a refund?", expected: ["30 days"] },
  { input: "How long does shipping take?", expected: ["2 days", "tracking"] },
  { input: "Is there a warranty?", expected: ["12 months"] },
];

const statesFacts = createScorer<string, string, string[]>({
  name: "states-facts",
  scorer: ({ output, expected: facts = [] }) => {
    const missing = facts.filter((fact) => !output.includes(fact));
    const rationale = missing.length
      ? `The reply leaves out: ${missing.join(", ")}.`
      : "Every fact is there.";
    return { score: 1 - missing.length / facts.length, metadata: { rationale } };
  },
});

evalite("Support", {
  data: CASES,
  task: async (question) => answer(question),
  scorers: [statesFacts],
});
