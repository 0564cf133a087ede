"""Stands in for a model, so the example needs no key and no network."""

ANSWERS = {
    "refund": "You can get a refund within 30 days.",
    "shipping": "Orders ship in 2 days, with tracking.",
    "warranty": "The warranty lasts 12 months.",
}


def answer(question: str) -> str:
    topics = [topic for topic in ANSWERS if topic in question.lower()]
    return ANSWERS[topics[0]] if topics else "Let me find a colleague who knows."
