"""Makes the next baseline: by hand from a stored run, or on the default branch after a merge."""
