"""GitHub's API, as the few named operations that casegate needs."""
