"""`casegate release`: judges a commit against the previous release."""
