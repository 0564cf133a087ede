"""`casegate baseline update`: the default branch's job."""
