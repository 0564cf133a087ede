"""A support agent that answers from the store's policy, or hands over to a person."""

import math
import random
import re
import sys
from dataclasses import dataclass
from pathlib import Path

MAX_SENTENCES = 2
MIN_RELEVANCE = 1.5
# Above 0, the agent varies as a sampled model does: it may misjudge a weak match, and hand over.
TEMPERATURE = 0
HANDOVER = "I can't answer that from our policy, so I'm passing you to a colleague."
FILLER = {
    "a",
    "an",
    "and",
    "are",
    "by",
    "can",
    "do",
    "for",
    "i",
    "in",
    "is",
    "it",
    "my",
    "of",
    "the",
    "to",
    "you",
}


@dataclass
class Section:
    title: str
    text: str


@dataclass
class Reply:
    text: str
    source: str | None = None


def terms(text: str) -> set[str]:
    return {
        re.sub("(ing|ed|s)$", "", word)
        for word in re.findall("[a-z]+", text.lower())
        if word not in FILLER
    }


def read_policy() -> list[Section]:
    policy = Path(__file__).with_name("policy.md").read_text(encoding="utf-8")
    return [
        Section(title, text) for title, text in re.findall(r"^## (.+)\n(.+)", policy, re.MULTILINE)
    ]


def relevance(question: str, section: Section, policy: list[Section]) -> float:
    """Shared terms count for more when they are rare in the policy, and double in a title."""
    total = 0.0
    for term in terms(question) & terms(f"{section.title} {section.text}"):
        rarity = math.log(
            len(policy) / sum(term in terms(f"{other.title} {other.text}") for other in policy)
        )
        total += rarity * (2 if term in terms(section.title) else 1)
    return total


def answer(question: str, seed: str = "") -> Reply:
    policy = read_policy()
    best = max(policy, key=lambda section: relevance(question, section, policy))
    slip = random.Random(f"{seed} {question}").uniform(0, TEMPERATURE)
    if relevance(question, best, policy) * (1 - slip) < MIN_RELEVANCE:
        return Reply(HANDOVER)
    return Reply(" ".join(re.split(r"(?<=\.) ", best.text)[:MAX_SENTENCES]), best.title)


if __name__ == "__main__":
    print(answer(" ".join(sys.argv[1:])).text)
