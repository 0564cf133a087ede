rules:
  # `uses: $/` sits behind a server feature flag, and actionlint rejects it.
  self-repository:
    disable: true
