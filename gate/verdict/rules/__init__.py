"""The rules for a suite as a whole. To add one, write its file and list it here."""

from gate.verdict.rules import floor, must_pass, problem, suite_drop, usage

RULES = (problem.RULE, suite_drop.RULE, floor.RULE, must_pass.RULE, *usage.RULES)
