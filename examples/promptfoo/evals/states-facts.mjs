export default function (reply, { config: { facts } }) {
  const missing = facts.filter((fact) => !reply.includes(fact));
  return {
    pass: missing.length === 0,
    score: 1 - missing.length / facts.length,
    reason: missing.length
      ? `The reply leaves out: ${missing.join(", ")}.`
      : "Every fact is there.",
  };
}
