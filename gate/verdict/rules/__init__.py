"""The rules for a suite as a whole. To add one, write its file and list it here."""

from gate.verdict.rules import cost, floor, must_pass, problem, suite_drop

RULES = (problem.RULE, suite_drop.RULE, floor.RULE, must_pass.RULE, cost.RULE)
