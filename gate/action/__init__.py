"""The GitHub Action: a shell around the same use cases as the CLI."""
