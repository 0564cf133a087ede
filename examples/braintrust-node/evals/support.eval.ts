import { Eval } from "braintrust";
import { answer } from "./agent";

const CASES = [
  { name: "refund", question: "Can I get a refund?", facts: ["30 days"] },
  { name: "shipping", question: "How long does shipping take?", facts: ["2 days", "tracking"] },
  { name: "warranty", question: "Is there a warranty?", facts: ["12 months"] },
];

function statesFacts({ output, expected: facts }: { output: string; expected: string[] }) {
  const missing = facts.filter((fact) => !output.includes(fact));
  const rationale = missing.length
    ? `The reply leaves out: ${missing.join(", ")}.`
    : "Every fact is there.";
  return { name: "StatesFacts", score: 1 - missing.length / facts.length, metadata: { rationale } };
}

Eval("Support", {
  data: CASES.map(({ name, question, facts }) => ({
    input: question,
    expected: facts,
    metadata: { name },
  })),
  task: answer,
  scores: [statesFacts],
});
