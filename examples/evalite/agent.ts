// Stands in for a model, so the example needs no key and no network.
const ANSWERS: Record<string, string> = {
  refund: "You can get a refund within 30 days.",
  shipping: "Orders ship in 2 days, with tracking.",
  warranty: "The warranty lasts 12 months.",
};

export function answer(question: string): string {
  const topic = Object.keys(ANSWERS).find((word) => question.toLowerCase().includes(word));
  return topic ? ANSWERS[topic] : "Let me find a colleague who knows.";
}
